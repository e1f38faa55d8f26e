//! The types of keys and values, and how they are read.

use std::marker::PhantomData;

use mrhost_wire::{Column, Kind, NULL};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::plans;
use crate::{Bytes, Decimal, Put, Text};

/// The type of a key or a value: a [`Field`], a [`List`] of fields, a tuple of those, or `()`.
pub trait Data: 'static {
    /// How it is read without copying: text as [`Text`], and bytes as [`Bytes`].
    type Ref<'a>: Put<Self> + Clone;
    /// How it is kept.
    type Owned: Put<Self>;

    /// How many fields it has outside its list.
    #[doc(hidden)]
    const FIXED: usize;
    #[doc(hidden)]
    const HAS_LIST: bool = false;

    #[doc(hidden)]
    fn describe(list_length: usize, fields: &mut Vec<plans::Field>);

    /// Reads a row from the leading columns, and drops them from the slice.
    #[doc(hidden)]
    fn take<'a>(columns: &mut &'a [Column], list_length: usize, row: usize) -> Self::Ref<'a>;

    /// Copies what was read.
    fn own(value: Self::Ref<'_>) -> Self::Owned;
}

/// Reads a row of a block that has just the fields of a `D`.
#[inline(always)]
pub(crate) fn read<D: Data + ?Sized>(mut columns: &[Column], row: usize) -> D::Ref<'_> {
    let list_length = columns.len() - D::FIXED;
    D::take(&mut columns, list_length, row)
}

/// A type that is one field: `i64`, `f64`, [`Decimal`], `str` or `String`, `[u8]` or `Vec<u8>`,
/// [`Packed`], or an `Option` of one of those.
pub trait Field: Data {
    #[doc(hidden)]
    const KIND: Kind;
}

macro_rules! fields {
    ($($field:ty: $kind:ident, $read:ty, $owned:ty, |$column:ident, $row:ident| $get:expr, |$value:ident| $own:expr;)*) => {$(
        impl Field for $field {
            const KIND: Kind = Kind::$kind;
        }

        impl Data for $field {
            type Ref<'a> = $read;
            type Owned = $owned;
            const FIXED: usize = 1;

            fn describe(_: usize, fields: &mut Vec<plans::Field>) {
                fields.push(plans::Field { kind: Self::KIND.into(), optional: false, descending: false });
            }

            #[inline(always)]
            #[allow(clippy::needless_lifetimes)]
            fn take<'a>(columns: &mut &'a [Column], _: usize, $row: usize) -> $read {
                let $column = columns[0].view();
                *columns = &columns[1..];
                $get
            }

            #[inline(always)]
            fn own($value: Self::Ref<'_>) -> $owned {
                $own
            }
        }
    )*};
}

fields! {
    i64: Integer, i64, i64, |column, row| column.integer(row), |value| value;
    f64: Float, f64, f64, |column, row| column.float(row), |value| value;
    Decimal: Decimal, Decimal, Decimal, |column, row| column.decimal(row).expect("the host checks decimals"), |value| value;
    str: Text, Text<'a>, String, |column, row| Text::in_column(&column, row), |value| value.as_str().into();
    String: Text, Text<'a>, String, |column, row| Text::in_column(&column, row), |value| value.as_str().into();
    [u8]: Bytes, Bytes<'a>, Vec<u8>, |column, row| column.string(row), |value| value.to_vec();
    Vec<u8>: Bytes, Bytes<'a>, Vec<u8>, |column, row| column.string(row), |value| value.to_vec();
}

impl<F: Field> Data for Option<F> {
    type Ref<'a> = Option<F::Ref<'a>>;
    type Owned = Option<F::Owned>;
    const FIXED: usize = 1;

    fn describe(_: usize, fields: &mut Vec<plans::Field>) {
        fields.push(plans::Field { kind: F::KIND.into(), optional: true, descending: false });
    }

    #[inline(always)]
    fn take<'a>(columns: &mut &'a [Column], _: usize, row: usize) -> Self::Ref<'a> {
        let (first, rest) = columns.split_at(1);
        *columns = rest;
        (first[0].view().tag(row) != NULL).then(|| read::<F>(first, row))
    }

    fn own(value: Self::Ref<'_>) -> Self::Owned {
        value.map(F::own)
    }
}

impl<F: Field> Field for Option<F> {
    const KIND: Kind = F::KIND;
}

/// Any serde type, carried as bytes. As a key it groups, but its order means nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed<T>(pub T);

impl<T: Serialize + DeserializeOwned + Clone + 'static> Data for Packed<T> {
    type Ref<'a> = Self;
    type Owned = Self;
    const FIXED: usize = 1;

    fn describe(_: usize, fields: &mut Vec<plans::Field>) {
        <[u8]>::describe(0, fields);
    }

    fn take(columns: &mut &[Column], _: usize, row: usize) -> Self {
        Self(postcard::from_bytes(&<[u8]>::take(columns, 0, row)).expect("the bytes are not of the packed type"))
    }

    fn own(value: Self) -> Self {
        value
    }
}

impl<T: Serialize + DeserializeOwned + Clone + 'static> Field for Packed<T> {
    const KIND: Kind = Kind::Bytes;
}

/// Fields of one type, whose number depends on the parameters.
///
/// As a type, `List<F>` may stand once in a key and once in a value, with its length set by
/// [`Plan::key_list`](crate::Plan::key_list) or [`Plan::value_list`](crate::Plan::value_list).
/// As a value, `List(items)` writes whatever `items` iterates over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct List<T>(pub T);

/// The fields of a [`List`] being read.
pub struct Items<'a, F: ?Sized> {
    columns: &'a [Column],
    row: usize,
    field: PhantomData<F>,
}

impl<'a, F: Field + ?Sized> Items<'a, F> {
    #[inline(always)]
    pub(crate) fn new(columns: &'a [Column], row: usize) -> Self {
        Self { columns, row, field: PhantomData }
    }
}

impl<F: ?Sized> Clone for Items<'_, F> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, F: Field + ?Sized> Iterator for Items<'a, F> {
    type Item = F::Ref<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        (!self.columns.is_empty()).then(|| F::take(&mut self.columns, 0, self.row))
    }
}

impl<F: Field> Data for List<F> {
    type Ref<'a> = List<Items<'a, F>>;
    type Owned = List<Vec<F::Owned>>;
    const FIXED: usize = 0;
    const HAS_LIST: bool = true;

    fn describe(list_length: usize, fields: &mut Vec<plans::Field>) {
        (0..list_length).for_each(|_| F::describe(0, fields));
    }

    #[inline(always)]
    fn take<'a>(columns: &mut &'a [Column], list_length: usize, row: usize) -> Self::Ref<'a> {
        let (items, rest) = columns.split_at(list_length);
        *columns = rest;
        List(Items::new(items, row))
    }

    fn own(value: Self::Ref<'_>) -> Self::Owned {
        List(value.0.map(F::own).collect())
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit, unused_comparisons, clippy::extra_unused_lifetimes)]
        impl<$($part: Data),*> Data for ($($part,)*) {
            type Ref<'a> = ($($part::Ref<'a>,)*);
            type Owned = ($($part::Owned,)*);
            const FIXED: usize = 0 $(+ $part::FIXED)*;
            const HAS_LIST: bool = {
                let lists = 0 $(+ $part::HAS_LIST as usize)*;
                assert!(lists < 2, "a key or a value may hold only one `List`");
                lists == 1
            };

            fn describe(list_length: usize, fields: &mut Vec<plans::Field>) {
                $($part::describe(list_length, fields);)*
            }

            #[inline(always)]
            fn take<'a>(columns: &mut &'a [Column], list_length: usize, row: usize) -> Self::Ref<'a> {
                ($($part::take(columns, list_length, row),)*)
            }

            #[inline(always)]
            fn own(value: Self::Ref<'_>) -> Self::Owned {
                ($($part::own(value.$at),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

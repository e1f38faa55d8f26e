//! What can be written as a key, a value or a row.

use mrhost_wire::{Column, Kind};
use serde::Serialize;

use crate::{Bytes, Date, Decimal, Field, Line, List, Packed, Text};

/// The columns of a row being written, in turn.
pub trait Sink {
    fn column(&mut self, kind: Kind) -> &mut Column;
}

/// Numbers, text, bytes, and options, tuples and [`List`]s of those: all that a row may hold.
pub trait Fields {
    /// The kind of the column in which an absent `Self` stands.
    #[doc(hidden)]
    const KIND: Kind = Kind::Bytes;

    #[doc(hidden)]
    fn write(self, sink: &mut impl Sink);
}

/// What can be written where a `D` is declared, such as a `&str` or a [`Text`] for a `str`.
pub trait Put<D: ?Sized>: Fields {}

macro_rules! fields {
    ($kind:ident for $targets:tt, |$column:ident, $value:ident| { $($source:ty => $push:expr,)* }) => {$(
        impl Fields for $source {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn write(self, sink: &mut impl Sink) {
                let ($column, $value) = (sink.column(Kind::$kind), self);
                $push;
            }
        }

        fields!($source, $targets);
    )*};
    ($source:ty, [$($target:ty),*]) => {$(
        impl Put<$target> for $source {}
    )*};
}

fields!(Integer for [i64], |column, value| { i64 => column.push_integer(value), });
fields!(Float for [f64], |column, value| { f64 => column.push_float(value), });
fields!(Decimal for [Decimal], |column, value| { Decimal => column.push_decimal(value), });
fields!(Text for [str, String], |column, value| {
    Text<'_> => column.push_string(value.as_bytes()),
    Line<'_> => column.push_string(value.as_bytes()),
    &str => column.push_with(|bytes| bytes.extend_from_slice(value.as_bytes())),
    &String => column.push_string(value.as_bytes().into()),
    String => column.push_string(value.as_bytes().into()),
    Date => column.push_string(value.as_text().as_bytes()),
});
fields!(Bytes for [[u8], Vec<u8>], |column, value| {
    Bytes<'_> => column.push_string(value),
    Line<'_, Bytes<'_>> => column.push_string(*value),
    &[u8] => column.push_string(value.into()),
    Vec<u8> => column.push_string(value[..].into()),
});

impl<T: Serialize> Fields for Packed<T> {
    fn write(self, sink: &mut impl Sink) {
        sink.column(Kind::Bytes).push_with(|bytes| _ = postcard::to_io(&self.0, bytes).expect("serialising failed"));
    }
}

impl<T: Serialize> Put<Packed<T>> for Packed<T> {}
impl<T: Serialize> Put<Packed<T>> for Packed<&T> {}

impl<T: Fields> Fields for Option<T> {
    const KIND: Kind = T::KIND;

    #[inline(always)]
    fn write(self, sink: &mut impl Sink) {
        match self {
            Some(value) => value.write(sink),
            None => sink.column(T::KIND).push_null(),
        }
    }
}

impl<F: Field, T: Put<F>> Put<Option<F>> for Option<T> {}

impl<I: IntoIterator<Item: Fields>> Fields for List<I> {
    #[inline(always)]
    fn write(self, sink: &mut impl Sink) {
        for item in self.0 {
            item.write(sink);
        }
    }
}

impl<F: Field, I: IntoIterator<Item: Put<F>>> Put<List<F>> for List<I> {}

macro_rules! tuples {
    ($(($($source:ident $target:ident $at:tt),*))*) => {$(
        #[allow(unused_variables)]
        impl<$($source: Fields),*> Fields for ($($source,)*) {
            #[inline(always)]
            fn write(self, sink: &mut impl Sink) {
                $(self.$at.write(sink);)*
            }
        }

        impl<$($target, $source: Put<$target>),*> Put<($($target,)*)> for ($($source,)*) {}
    )*};
}

tuples! {
    ()
    (A U 0, B V 1)
    (A U 0, B V 1, C W 2)
    (A U 0, B V 1, C W 2, D X 3)
    (A U 0, B V 1, C W 2, D X 3, E Y 4)
    (A U 0, B V 1, C W 2, D X 3, E Y 4, F Z 5)
}

//! What can be written as a key, a value or a row.

use mrhost_wire::{Kind, NULL, WIDE};
use serde::Serialize;

use crate::{Bytes, Date, Decimal, Field, Line, List, Month, Packed, Text};

/// Takes the fields of a row in turn.
pub trait Sink {
    /// A number, or the absence of a value of any kind.
    fn cell(&mut self, kind: Kind, cell: i64, tag: i16);

    /// Text or bytes, or with the tag [`WIDE`] a decimal as text.
    fn span(&mut self, kind: Kind, bytes: Bytes<'_>, tag: i16);

    /// Text that cannot lie in the input. Nothing asks for its address, so it may stay in registers.
    #[inline(always)]
    fn made_text(&mut self, text: Text<'_>) {
        self.span(Kind::Text, text.as_bytes(), 0);
    }

    /// How many fields it has taken.
    fn written(&self) -> usize;
}

#[inline(always)]
fn write_decimal(value: Decimal, sink: &mut impl Sink) {
    #[cold]
    fn as_text(coefficient: i128, exponent: i32) -> String {
        Decimal::new(coefficient, exponent).to_string()
    }
    match value.as_cell() {
        Some((coefficient, tag)) => sink.cell(Kind::Decimal, coefficient, tag),
        None => sink.span(Kind::Decimal, as_text(value.coefficient(), value.exponent()).as_bytes().into(), WIDE),
    }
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
    ($kind:ident for $targets:tt, |$sink:ident, $value:ident| { $($source:ty => $write:expr,)* }) => {$(
        impl Fields for $source {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn write(self, $sink: &mut impl Sink) {
                let $value = self;
                $write;
            }
        }

        fields!($source, $targets);
    )*};
    ($source:ty, [$($target:ty),*]) => {$(
        impl Put<$target> for $source {}
    )*};
}

fields!(Integer for [i64], |sink, value| { i64 => sink.cell(Kind::Integer, value, 0), });
fields!(Float for [f64], |sink, value| { f64 => sink.cell(Kind::Float, value.to_bits() as i64, 0), });
fields!(Decimal for [Decimal], |sink, value| { Decimal => write_decimal(value, sink), });
fields!(Text for [str, String], |sink, value| {
    Text<'_> => sink.span(Kind::Text, value.as_bytes(), 0),
    Line<'_> => (*value).write(sink),
    &str => Text::from(value).write(sink),
    &String => value.as_str().write(sink),
    String => value.as_str().write(sink),
    Date => value.with_text(8, |text| sink.made_text(text)),
    Month => value.first_day().with_text(6, |text| sink.made_text(text)),
});
fields!(Bytes for [[u8], Vec<u8>], |sink, value| {
    Bytes<'_> => sink.span(Kind::Bytes, value, 0),
    Line<'_, Bytes<'_>> => (*value).write(sink),
    &[u8] => Bytes::from(value).write(sink),
    Vec<u8> => value.as_slice().write(sink),
});

impl<T: Serialize> Fields for Packed<T> {
    fn write(self, sink: &mut impl Sink) {
        postcard::to_io(&self.0, Vec::new()).expect("serialising failed").write(sink);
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
            None => sink.cell(T::KIND, 0, NULL),
        }
    }
}

impl<F: Field, T: Put<F>> Put<Option<F>> for Option<T> {}

impl<I: IntoIterator<Item: Fields>> Fields for List<I> {
    #[inline(always)]
    fn write(self, sink: &mut impl Sink) {
        // Most lists have one item, and each turn of a loop checks the clock.
        let mut items = self.0.into_iter();
        let Some(first) = items.next() else { return };
        first.write(sink);
        for item in items {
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

//! A borrowed column of numbers, and its way into and out of Arrow.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, PrimitiveArray, types};

macro_rules! columns {
    ($($variant:ident: $type:ty = $arrow:ident),*) => {
        /// Borrowed numbers. Any type will do for any column, as long as the values fit that column.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Column<'a> {
            $(#[doc = concat!("Values of `", stringify!($type), "`.")] $variant(&'a [$type])),*
        }

        impl<'a> Column<'a> {
            pub(super) fn rows(self) -> usize {
                match self { $(Self::$variant(values) => values.len()),* }
            }

            /// Copies the values.
            pub(super) fn to_array(self) -> ArrayRef {
                match self { $(Self::$variant(values) => Arc::new(PrimitiveArray::<types::$arrow>::from(values.to_vec()))),* }
            }

            /// For a column of a result, which has one of these types and no nulls.
            pub(super) fn of_array(array: &'a dyn Array) -> Self {
                $(if let Some(array) = array.as_primitive_opt::<types::$arrow>() {
                    return Self::$variant(array.values());
                })*
                unreachable!("no result has a column of {}", array.data_type())
            }

            /// Whole numbers beyond 2^53 are rounded.
            #[allow(clippy::unnecessary_cast)]
            pub(super) fn to_floats(self) -> Vec<f64> {
                match self { $(Self::$variant(values) => values.iter().map(|&value| value as f64).collect()),* }
            }
        }

        $(impl<'a> From<&'a [$type]> for Column<'a> {
            fn from(values: &'a [$type]) -> Self {
                Self::$variant(values)
            }
        })*
    };
}

columns!(
    I32: i32 = Int32Type,
    I64: i64 = Int64Type,
    U32: u32 = UInt32Type,
    U64: u64 = UInt64Type,
    F32: f32 = Float32Type,
    F64: f64 = Float64Type
);

impl Column<'_> {
    /// `None` for floats, and if a value does not fit `T`.
    pub(super) fn to_integers<T: TryFrom<i128>>(self) -> Option<Vec<T>> {
        fn convert<T: TryFrom<i128>>(values: &[impl Copy + Into<i128>]) -> Option<Vec<T>> {
            values.iter().map(|&value| T::try_from(value.into()).ok()).collect()
        }
        match self {
            Self::I32(values) => convert(values),
            Self::I64(values) => convert(values),
            Self::U32(values) => convert(values),
            Self::U64(values) => convert(values),
            Self::F32(_) | Self::F64(_) => (self.rows() == 0).then(Vec::new),
        }
    }
}

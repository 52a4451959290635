//! Borrowed columns, as the public API hands them over.

/// One value of a [`Column`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Cell {
    Whole(i128),
    Float(f64),
}

macro_rules! columns {
    ($($variant:ident $type:ty => $cell:ident),*) => {
        /// Borrowed numbers. Any type will do for any column, as long as the values fit it.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Column<'a> {
            $(#[doc = concat!("Values of `", stringify!($type), "`.")] $variant(&'a [$type])),*
        }

        impl Column<'_> {
            pub fn rows(self) -> usize {
                match self { $(Self::$variant(values) => values.len()),* }
            }

            pub fn cell(self, row: usize) -> Cell {
                match self { $(Self::$variant(values) => Cell::$cell(values[row].into())),* }
            }
        }

        $(impl<'a> From<&'a [$type]> for Column<'a> {
            fn from(values: &'a [$type]) -> Self {
                Self::$variant(values)
            }
        })*
    };
}

columns!(I32 i32 => Whole, I64 i64 => Whole, U32 u32 => Whole, U64 u64 => Whole, F32 f32 => Float, F64 f64 => Float);

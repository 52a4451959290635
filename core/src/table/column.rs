//! Columns whose element type is known only at run time.

/// A number that a column can hold.
pub trait Scalar: bytemuck::Pod + Default + Send + Sync {
    const TYPE: ScalarType;
    fn column(values: &[Self]) -> Column<'_>;
}

/// What generic code needs to change a column without knowing its type.
pub trait ColumnStorage: Send {
    /// Cuts the column short, or pads it with zeros.
    fn set_len(&mut self, rows: usize);
    /// Appends values given as bytes, which must be aligned for the element type.
    fn extend_from_bytes(&mut self, bytes: &[u8]);
}

impl<T: Scalar> ColumnStorage for Vec<T> {
    fn set_len(&mut self, rows: usize) {
        self.resize(rows, T::default());
    }

    fn extend_from_bytes(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytemuck::cast_slice(bytes));
    }
}

macro_rules! scalars {
    ($($variant:ident $type:ty),*) => {
        /// The element type of a column. Kernels compute with 32 bits, so they see only the lower
        /// half of a 64-bit value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ScalarType { $($variant),* }

        impl ScalarType {
            pub fn bytes(self) -> usize {
                match self { $(Self::$variant => size_of::<$type>()),* }
            }
        }

        /// A borrowed column.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Column<'a> { $($variant(&'a [$type])),* }

        impl<'a> Column<'a> {
            pub fn bytes(self) -> &'a [u8] {
                match self { $(Self::$variant(values) => bytemuck::cast_slice(values)),* }
            }

            pub fn scalar_type(self) -> ScalarType {
                match self { $(Self::$variant(_) => ScalarType::$variant),* }
            }

            pub fn rows(self) -> usize {
                match self { $(Self::$variant(values) => values.len()),* }
            }

            /// Returns one value, to be printed with the fewest digits that read back the same.
            pub fn display(self, row: usize) -> &'a dyn std::fmt::Debug {
                match self { $(Self::$variant(values) => &values[row]),* }
            }
        }

        $(impl Scalar for $type {
            const TYPE: ScalarType = ScalarType::$variant;
            fn column(values: &[Self]) -> Column<'_> {
                Column::$variant(values)
            }
        })*
    };
}

scalars!(U16 u16, I16 i16, U32 u32, I32 i32, F32 f32, U64 u64, I64 i64);

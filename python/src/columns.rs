//! Columns between Python's memory and Rust's, in both directions without a copy.

use helixa::Column;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// A column's name, Arrow's name for its type, its first byte and its rows.
pub type Address<'a> = (&'a str, &'static str, usize, usize);

fn values<T: Element>(buffer: &PyBuffer<T>) -> &[T] {
    // SAFETY: the buffer is held, and was checked for its type, alignment and contiguity. As for any reader
    // of Arrow's arrays, it is for the caller not to change them meanwhile.
    buffer.as_slice_ptr().filter(|values| !values.is_empty()).map_or(&[], |values| unsafe { values.as_ref() })
}

macro_rules! types {
    ($($variant:ident $type:ty = $name:literal),*) => {
        pub fn address<'a>((name, column): (&'a str, Column)) -> PyResult<Address<'a>> {
            match column {
                $(Column::$variant(values) => Ok((name, $name, values.as_ptr().expose_provenance(), values.len())),)*
                _ => Err(PyTypeError::new_err(format!("column `{name}` has a type that Arrow is not told of"))),
            }
        }

        /// Python's memory, which stays where it is while this lives.
        pub enum Buffer { $($variant(PyBuffer<$type>)),* }

        impl FromPyObject<'_, '_> for Buffer {
            type Error = PyErr;

            fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
                $(if let Ok(buffer) = PyBuffer::<$type>::get(&object) && buffer.is_c_contiguous() {
                    return Ok(Self::$variant(buffer));
                })*
                Err(PyTypeError::new_err("expected a contiguous, aligned buffer of numbers of 32 or 64 bits"))
            }
        }

        impl Buffer {
            pub fn column(&self) -> Column<'_> {
                match self { $(Self::$variant(buffer) => Column::$variant(values(buffer))),* }
            }
        }
    };
}

types!(F32 f32 = "float32", U64 u64 = "uint64", I64 i64 = "int64", I32 i32 = "int32", F64 f64 = "float64", U32 u32 = "uint32");

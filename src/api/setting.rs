//! The value of a setting.

use std::path::Path;

use toml::Value;

/// The value of a setting. It is made from a number, a `bool`, a string, a path, or a list of those.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting(pub(super) Value);

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl From<$type> for Setting {
            fn from(value: $type) -> Self {
                Self(value.into())
            }
        }
    )*};
}

scalars!(bool, i32, u32, i64, f64, &str, String);

impl From<&Path> for Setting {
    fn from(path: &Path) -> Self {
        Self(path.to_string_lossy().into_owned().into())
    }
}

impl<T: Into<Self>> From<Vec<T>> for Setting {
    fn from(items: Vec<T>) -> Self {
        Self(Value::Array(items.into_iter().map(|item| item.into().0).collect()))
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Setting {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

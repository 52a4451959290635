//! Settings as TOML: declared with a default, a meaning and a rule, and changed by dotted key.

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::{Error, Result};

/// A section of settings. Only the macro `settings!` implements it.
pub trait Settings: Serialize + DeserializeOwned + Default {
    /// The name of the TOML table.
    const SECTION: &'static str;
    /// Each key with the lines that explain it.
    #[doc(hidden)]
    const DOCS: &'static [(&'static str, &'static [&'static str])];
    #[doc(hidden)]
    fn validate(&self) -> Result<()>;
}

/// Declares a section of settings as `name: type = default, rule;`, with a rule from [`rules`].
/// The doc comments are what `helixa config` prints.
#[macro_export]
macro_rules! settings {
    ($(#[$meta:meta])* $vis:vis struct $name:ident($section:literal) {
        $($(#[doc = $doc:literal])* $key:ident: $type:ty = $default:expr $(, $rule:expr)?;)+
    }) => {
        #[derive(Clone, Debug, PartialEq, $crate::serde::Serialize, $crate::serde::Deserialize)]
        $(#[$meta])*
        #[serde(default, deny_unknown_fields)]
        $vis struct $name { $($(#[doc = $doc])* pub $key: $type),+ }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default),+ }
            }
        }

        impl $crate::settings::Settings for $name {
            const SECTION: &'static str = $section;
            const DOCS: &'static [(&'static str, &'static [&'static str])] =
                &[$((stringify!($key), &[$($doc),*])),+];

            fn validate(&self) -> $crate::Result<()> {
                #[allow(unused_imports)]
                use $crate::settings::rules::*;
                $($($crate::settings::check(
                    concat!($section, ".", stringify!($key)), self.$key, $rule)?;)?)+
                Ok(())
            }
        }
    };
}

/// The ranges that a numeric setting can be held to. For a value outside its range, a rule returns the range in words.
pub mod rules {
    /// Either success, or the allowed range in words.
    pub type Verdict = Result<(), String>;

    fn demand(met: bool, text: &str) -> Verdict {
        if met { Ok(()) } else { Err(text.to_owned()) }
    }

    /// Allows values above 0.
    pub fn positive(value: f64) -> Verdict {
        demand(value > 0.0, "above 0")
    }

    /// Allows values of 0 or more.
    pub fn non_negative(value: f64) -> Verdict {
        demand(value >= 0.0, "0 or more")
    }

    /// Allows values from 0 to 1.
    pub fn fraction(value: f64) -> Verdict {
        between(0.0, 1.0)(value)
    }

    /// Allows values from `low` to `high`, both included.
    pub fn between(low: f64, high: f64) -> impl Fn(f64) -> Verdict {
        move |value| demand((low..=high).contains(&value), &format!("from {low} to {high}"))
    }
}

/// A setting that a rule applies to.
pub trait Number {
    fn if_set(self) -> Option<f64>;
}

impl Number for f64 {
    fn if_set(self) -> Option<f64> {
        Some(self)
    }
}

impl Number for u32 {
    fn if_set(self) -> Option<f64> {
        Some(self.into())
    }
}

impl<T: Number> Number for Option<T> {
    fn if_set(self) -> Option<f64> {
        self.and_then(T::if_set)
    }
}

/// Applies a rule, and names the key if it fails.
pub fn check(key: &str, value: impl Number, rule: impl Fn(f64) -> rules::Verdict) -> Result<()> {
    let Some(value) = value.if_set() else { return Ok(()) };
    rule(value).map_err(|demand| Error::input(format!("setting `{key}` must be {demand}, not {value}")))
}

/// Reads a section of `document`, which may be absent, and checks it.
pub fn section<T: Settings>(document: &Table) -> Result<T> {
    let settings: T = match document.get(T::SECTION) {
        Some(value) => decode(T::SECTION, value.clone())?,
        None => T::default(),
    };
    settings.validate()?;
    Ok(settings)
}

/// Turns TOML into a typed value. An error names the key, starting from `path`.
pub fn decode<T: DeserializeOwned>(path: &str, value: Value) -> Result<T> {
    require_finite(path, &value)?;
    // Whole floats become integers only if the first try fails, so that a table that is kept as TOML keeps its floats.
    let again = |_| serde_path_to_error::deserialize(with_whole_numbers(value.clone()));
    value.clone().try_into().or_else(again).map_err(|error| {
        let key = join(path, error.path().to_string().trim_matches('.'));
        Error::input(format!("setting `{key}`: {}", error.inner().message()))
    })
}

/// Turns each whole float, such as 12.0, into an integer, which both integer and float settings accept.
fn with_whole_numbers(value: Value) -> Value {
    match value {
        Value::Float(number) if number as i64 as f64 == number => Value::Integer(number as i64),
        Value::Array(items) => Value::Array(items.into_iter().map(with_whole_numbers).collect()),
        Value::Table(table) => {
            Value::Table(table.into_iter().map(|(key, item)| (key, with_whole_numbers(item))).collect())
        }
        other => other,
    }
}

fn join(path: &str, key: &str) -> String {
    format!("{path}.{key}").trim_matches('.').to_owned()
}

fn require_finite(path: &str, value: &Value) -> Result<()> {
    match value {
        // Kernels work in single precision.
        Value::Float(number) if !(*number as f32).is_finite() => {
            Err(Error::input(format!("setting `{path}` must be a finite number, not {number}")))
        }
        Value::Array(items) => {
            items.iter().enumerate().try_for_each(|(index, item)| require_finite(&join(path, &index.to_string()), item))
        }
        Value::Table(table) => table.iter().try_for_each(|(key, item)| require_finite(&join(path, key), item)),
        _ => Ok(()),
    }
}

/// Lays `changes` over `base`. Tables merge key by key; anything else is replaced.
pub fn merge(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, change) => drop(base.insert(key, change)),
        }
    }
}

/// No setting lies nearly this deep, and TOML that nests without a limit overflows the stack.
const MAX_KEY_PARTS: usize = 32;

/// Sets a dotted key. An entry of a list is chosen by its position from 0, or by its `name`.
pub fn set(document: &mut Table, key: &str, value: Value) -> Result<()> {
    if let Some((end, _)) = key.match_indices('.').nth(MAX_KEY_PARTS - 1) {
        return Err(Error::input(format!("the key `{}...` has more than {MAX_KEY_PARTS} parts", &key[..end])));
    }
    let empty = || Value::Table(Table::new());
    let mut parts = key.split('.');
    let mut place = document.entry(parts.next().unwrap_or_default()).or_insert_with(empty);
    for part in parts {
        let choice = match place {
            Value::Array(items) if !items.is_empty() => {
                let names: Vec<_> = items.iter().filter_map(|item| item.get("name")?.as_str()).collect();
                let named = if names.is_empty() { String::new() } else { format!(", named {}", names.join(", ")) };
                format!("; the list has the entries 0 to {}{named}", items.len() - 1)
            }
            _ => String::new(),
        };
        place = match place {
            Value::Table(table) => Some(table.entry(part).or_insert_with(empty)),
            Value::Array(items) => match part.parse::<usize>() {
                Ok(index) => items.get_mut(index),
                Err(_) => items.iter_mut().find(|item| item.get("name").and_then(Value::as_str) == Some(part)),
            },
            _ => None,
        }
        .ok_or_else(|| Error::input(format!("setting `{key}`: there is no entry `{part}`{choice}")))?;
    }
    *place = value;
    Ok(())
}

/// A section with every key, defaults included, and their explanations.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub section: &'static str,
    pub values: Table,
    pub docs: &'static [(&'static str, &'static [&'static str])],
}

impl Resolved {
    pub fn of<T: Settings>(settings: &T) -> Self {
        let values = Table::try_from(settings).expect("settings are TOML tables");
        Self { section: T::SECTION, values, docs: T::DOCS }
    }

    /// Returns the section's name and values, as an entry of a whole document.
    pub fn entry(&self) -> (String, toml::Value) {
        (self.section.to_owned(), self.values.clone().into())
    }
}

/// Parses a TOML value. Any other text is taken as a string, so `vertex.method=dbscan` needs no quotes.
pub fn value_of(text: &str) -> toml::Value {
    text.trim().parse().unwrap_or_else(|_| toml::Value::from(text.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    settings! {
        struct Cuts("cuts") {
            /// Lowest momentum.
            pt: f64 = 0.5, positive;
            hits: u32 = 3, between(3.0, 9.0);
        }
    }

    fn read(text: &str) -> Result<Cuts> {
        section(&text.parse().unwrap())
    }

    #[test]
    fn absent_keys_take_their_defaults() {
        assert_eq!(read("cuts.pt = 2").unwrap(), Cuts { pt: 2.0, hits: 3 });
    }

    #[test]
    fn every_bad_value_names_its_key() {
        for line in ["pt = 0", "pt = -1", "pt = nan", "pt = 1e300", "pt = 'x'", "hits = 2", "hits = -3", "tp = 1"] {
            let message = read(&format!("cuts.{line}")).unwrap_err().to_string();
            let key = line.split(' ').next().unwrap();
            assert!(message.contains(&format!("cuts.{key}")), "{message}");
        }
    }

    #[test]
    fn a_key_of_very_many_parts_is_refused_in_a_short_message() {
        let key = vec!["a"; 50_000].join(".");
        let message = set(&mut Table::new(), &key, 1.into()).unwrap_err().to_string();
        assert!(message.ends_with("has more than 32 parts"), "{message}");
        assert!(message.len() < 200);
    }

    #[test]
    fn list_entries_are_set_by_position_or_name() {
        let mut document: Table = "layers = [{name = 'A', r = 1}, {name = 'B', r = 2}]".parse().unwrap();
        set(&mut document, "layers.0.r", 5.into()).unwrap();
        set(&mut document, "layers.B.r", 6.into()).unwrap();
        assert_eq!(document, "layers = [{name = 'A', r = 5}, {name = 'B', r = 6}]".parse().unwrap());
        assert!(set(&mut document, "layers.C.r", 7.into()).is_err());
    }
}

//! The settings that may vary. The search sees each as a position from 0 to 1.

use helixa_core::settings::value_of;
use helixa_core::{Error, Result};
use toml::{Table, Value};

/// A number without a stated range may change by this factor, either way.
const DEFAULT_FACTOR: f64 = 3.0;
/// A range of positive numbers that spans this factor is searched in the logarithm.
const LOGARITHMIC_SPAN: f64 = 5.0;
const SIGNIFICANT_DIGITS: usize = 4;

#[derive(serde::Serialize)]
#[serde(untagged)]
enum Domain {
    Range { low: f64, high: f64, is_whole: bool },
    Choices(Vec<Value>),
}

/// A setting that `--vary` names, with the values that it may take.
#[derive(serde::Serialize)]
pub struct Parameter {
    pub key: String,
    domain: Domain,
    /// Its value in the chain, if it has one.
    pub start: Option<Value>,
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64)).filter(|number| number.is_finite())
}

/// Splits at the commas that are outside brackets and braces.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from("[{".contains(character)) - i32::from("]}".contains(character));
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).collect()
}

fn look_up<'a>(settings: &'a Table, key: &str) -> Option<&'a Value> {
    let mut parts = key.split('.');
    let section = settings.get(parts.next()?)?;
    parts.try_fold(section, |value, part| {
        let is_named = |entry: &&Value| entry.get("name").and_then(Value::as_str) == Some(part);
        let by_name = || value.get(part).or_else(|| value.as_array()?.iter().find(is_named));
        part.parse::<usize>().map_or_else(|_| by_name(), |index| value.get(index))
    })
}

impl Parameter {
    /// Parses `key`, `key=low:high` or `key=a,b,c`. `settings` has the chain's defaults filled in.
    pub fn parse(text: &str, settings: &Table) -> Result<Self> {
        let refuse = |cause: &str| Error::input(format!("`--vary {text}`: {cause}"));
        let (key, stated) = text.split_once('=').map_or((text.trim(), None), |(key, rest)| (key.trim(), Some(rest)));
        let start = look_up(settings, key).cloned();
        let domain = match (stated, &start) {
            (Some(stated), _) if let Some((low, high)) = stated.split_once(':') => {
                let ends = [low, high].map(value_of);
                let is_whole = ends.iter().all(Value::is_integer) && start.as_ref().is_some_and(Value::is_integer);
                match ends.each_ref().map(number) {
                    [Some(low), Some(high)] if low < high => Domain::Range { low, high, is_whole },
                    _ => return Err(refuse("expected two numbers, the lower first")),
                }
            }
            (Some(stated), _) => match split_list(stated)[..] {
                [_] => return Err(refuse("expected low:high, or several values with commas")),
                ref words => Domain::Choices(words.iter().copied().map(value_of).collect()),
            },
            (None, Some(Value::Boolean(_))) => Domain::Choices(vec![false.into(), true.into()]),
            (None, Some(value)) if let Some(present) = number(value).filter(|&present| present > 0.0) => {
                let (low, high) = (present / DEFAULT_FACTOR, present * DEFAULT_FACTOR);
                Domain::Range { low, high, is_whole: value.is_integer() }
            }
            (None, Some(_)) => {
                return Err(refuse("this setting has no default range; give low:high, or several values with commas"));
            }
            (None, None) => {
                return Err(refuse("there is no value for this key; `helixa config` prints the settings"));
            }
        };
        Ok(Self { key: key.to_owned(), domain, start })
    }

    /// Returns the value at a position from 0 to 1, rounded to a few significant digits.
    pub fn value_at(&self, position: f64) -> Value {
        match self.domain {
            Domain::Choices(ref values) => {
                values[((position * values.len() as f64) as usize).min(values.len() - 1)].clone()
            }
            Domain::Range { low, high, is_whole } => {
                let value = if self.is_logarithmic() {
                    low * (high / low).powf(position)
                } else {
                    low + (high - low) * position
                };
                let rounded = format!("{value:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(value);
                if is_whole {
                    (value.round().clamp(low.ceil(), high.floor()) as i64).into()
                } else {
                    f64::clamp(rounded, low, high).into()
                }
            }
        }
    }

    /// Returns the position of a value. A number outside the range lies beyond 0 or 1, and any other unknown value at
    /// 0.5.
    pub fn position_of(&self, value: Option<&Value>) -> f64 {
        let position = value.and_then(|value| match self.domain {
            Domain::Choices(ref values) => {
                let is_same =
                    |choice: &Value| choice == value || (number(value).is_some() && number(choice) == number(value));
                values.iter().position(is_same).map(|index| (index as f64 + 0.5) / values.len() as f64)
            }
            Domain::Range { low, high, .. } if self.is_logarithmic() => {
                number(value).map(|value| (value / low).log(high / low))
            }
            Domain::Range { low, high, .. } => number(value).map(|value| (value - low) / (high - low)),
        });
        position.filter(|position| position.is_finite()).unwrap_or(0.5)
    }

    /// Warns of a tuned value that has moved to the lowest or the highest of a range.
    pub fn warning_of_end(&self, value: &Value) -> Option<String> {
        let is_range = matches!(self.domain, Domain::Range { .. });
        let is_at_an_end = is_range && [0.0, 1.0].iter().any(|&end| self.value_at(end) == *value);
        (is_at_an_end && self.start.as_ref() != Some(value)).then(|| {
            format!("{} = {value} is at the end of its range, so the best value may lie beyond. Widen the range in `--vary`.", self.key)
        })
    }

    fn is_logarithmic(&self) -> bool {
        matches!(self.domain, Domain::Range { low, high, .. } if low > 0.0 && high >= LOGARITHMIC_SPAN * low)
    }

    /// Fails if `accept` refuses any of its choices, or both ends and the middle of its range.
    pub fn check(&self, accept: impl Fn(Value) -> Result<()>) -> Result<()> {
        match &self.domain {
            Domain::Choices(values) => values.iter().cloned().try_for_each(accept),
            Domain::Range { .. } => {
                accept(self.value_at(0.0)).or(accept(self.value_at(1.0))).or(accept(self.value_at(0.5)))
            }
        }
    }

    pub fn describe(&self) -> String {
        match &self.domain {
            Domain::Choices(values) => values.iter().map(Value::to_string).collect::<Vec<_>>().join(", "),
            Domain::Range { .. } => format!("{} to {}", self.value_at(0.0), self.value_at(1.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameter(text: &str) -> Result<Parameter> {
        Parameter::parse(text, &"a = { real = 3.0, whole = 4, flag = true, list = [{ x = 0.5 }] }".parse().unwrap())
    }

    #[test]
    fn values_stay_in_their_range_and_return_to_their_place() {
        for (text, low, high) in [
            ("a.real", 1.0, 9.0),
            ("a.whole", 2.0, 12.0),
            ("a.real=-2:7", -2.0, 7.0),
            ("a.list.0.x=0.01:30", 0.01, 30.0),
        ] {
            let parameter = parameter(text).unwrap();
            let values: Vec<_> = (0..=100).map(|step| parameter.value_at(f64::from(step) / 100.0)).collect();
            assert_eq!([&values[0], &values[100]].map(number), [Some(low), Some(high)], "{text}");
            assert!(values.is_sorted_by(|a, b| number(a) <= number(b)), "{text}");
            assert!(
                values.iter().all(|value| parameter.value_at(parameter.position_of(Some(value))) == *value),
                "{text}"
            );
            assert_eq!(values[50].is_integer(), text == "a.whole");
        }
    }

    #[test]
    fn lists_keep_their_commas() {
        assert_eq!(split_list("[1, 2],{ a = 1, b = 2 }, c"), ["[1, 2]", "{ a = 1, b = 2 }", "c"]);
    }
}

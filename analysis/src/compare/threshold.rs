//! How far B's figures may be from A's.

use std::str::FromStr;

use helixa_core::{Error, Result};

use super::{Difference, HEADLINES};
use crate::page::number;

#[derive(Clone, Debug, PartialEq)]
pub struct Threshold {
    /// Without one, it holds for efficiency, fakes and duplicates.
    figure: Option<String>,
    /// B less A must lie between these.
    allowed: [f64; 2],
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (figure, limit) =
            text.split_once('=').map_or((None, text), |(name, limit)| (Some(name.trim().to_owned()), limit.trim()));
        let size = limit
            .parse::<f64>()
            .ok()
            .filter(|size| size.is_finite())
            .ok_or("expected a number, or FIGURE=NUMBER")?
            .abs();
        let allowed = match limit.chars().next() {
            Some('+' | '-') if figure.is_none() => {
                return Err("a sign needs a figure, as in efficiency=-0.5".to_owned());
            }
            Some('+') => [f64::NEG_INFINITY, size],
            Some('-') => [-size, f64::INFINITY],
            _ => [-size, size],
        };
        Ok(Self { figure, allowed })
    }
}

impl Threshold {
    /// A figure that could not be measured breaches any threshold.
    pub(super) fn breaches(&self, differences: &[Difference]) -> Result<Vec<String>> {
        let names: Vec<&str> =
            self.figure.as_deref().map_or_else(|| HEADLINES.map(|(name, _)| name).into(), |name| vec![name]);
        let mut breaches = Vec::new();
        for name in names {
            let difference = differences.iter().find(|own| own.name == name).ok_or_else(|| {
                let known: Vec<_> = differences.iter().map(|own| own.name).collect();
                Error::input(format!("`--threshold {name}`: the figures that both sides have are {}", known.join(", ")))
            })?;
            let [low, high] = self.allowed;
            breaches.extend(match difference.change() {
                None => Some(format!("{name} has no value on one side")),
                Some(change) if change < low => {
                    Some(format!("{name} falls by {}, more than {}", number(-change), number(-low)))
                }
                Some(change) if change > high => {
                    Some(format!("{name} rises by {}, more than {}", number(change), number(high)))
                }
                Some(_) => None,
            });
        }
        Ok(breaches)
    }
}

#[test]
fn a_sign_limits_one_direction() {
    let figures = [("efficiency", Some(98.0)), ("fake", Some(99.25)), ("duplicate", Some(99.0)), ("empty", None)];
    let differences = figures.map(|(name, value)| Difference { name, values: [Some(99.0), value] });
    let count = |text: &str| text.parse::<Threshold>().unwrap().breaches(&differences).map(|all| all.len()).ok();
    assert_eq!(["1", "0.5", "0"].map(count), [0, 1, 2].map(Some));
    assert_eq!(
        ["efficiency=-0.5", "efficiency=+0", "fake=-0", "fake=+0.2", "empty=100"].map(count),
        [1, 0, 0, 1, 1].map(Some)
    );
    assert_eq!(count("misspelt=1"), None);
    assert!(["nan", "fake=", "-1", "fake=inf"].iter().all(|text| text.parse::<Threshold>().is_err()));
}

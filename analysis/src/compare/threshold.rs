//! How far B's figures may be from A's.

use std::str::FromStr;

use helixa_core::{Error, Result};

use super::{Difference, HEADLINES};
use crate::page::number;

#[derive(Clone, Debug, PartialEq)]
pub struct Threshold {
    /// Without a figure, the threshold holds for the efficiency, the fake rate and the duplicate rate.
    figure: Option<String>,
    /// B − A must lie between these two values.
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
    /// Describes each figure that is beyond the threshold. A figure that could not be measured is beyond any.
    pub(super) fn breaches(&self, differences: &[Difference], letter: char) -> Result<Vec<String>> {
        let names: Vec<&str> =
            self.figure.as_deref().map_or_else(|| HEADLINES.map(|(name, _)| name).into(), |name| vec![name]);
        let mut breaches = Vec::new();
        for name in names {
            let Some(difference) = differences.iter().find(|difference| difference.name == name) else {
                let known: Vec<_> = differences.iter().map(|difference| difference.name).collect();
                let cause = format!("there is no such figure; both sides have {}", known.join(", "));
                return Err(Error::input(format!("`--threshold {name}`: {cause}")));
            };
            let [low, high] = self.allowed;
            breaches.extend(match difference.change() {
                None => Some(format!("{name} has no value on one side")),
                Some(change) if change < low => Some(format!(
                    "{name} falls by {} from A to {letter}, and may fall by {}",
                    number(-change),
                    number(-low)
                )),
                Some(change) if change > high => Some(format!(
                    "{name} rises by {} from A to {letter}, and may rise by {}",
                    number(change),
                    number(high)
                )),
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
    let count = |text: &str| text.parse::<Threshold>().unwrap().breaches(&differences, 'B').map(|all| all.len()).ok();
    assert_eq!(["1", "0.5", "0"].map(count), [0, 1, 2].map(Some));
    assert_eq!(
        ["efficiency=-0.5", "efficiency=+0", "fake=-0", "fake=+0.2", "empty=100"].map(count),
        [1, 0, 0, 1, 1].map(Some)
    );
    assert_eq!(count("misspelt=1"), None);
    assert!(["nan", "fake=", "-1", "fake=inf"].iter().all(|text| text.parse::<Threshold>().is_err()));
}

//! Maps values to pixels along an axis, and chooses its ticks.

use super::plot::Axis;
use super::text::number;

/// A fitted axis leaves this share of its span free at each end.
const MARGIN: f64 = 0.06;
/// Values beyond this, or this close to zero on a log axis, are not drawn: spans of them would overflow.
const MAX_MAGNITUDE: f64 = 1e100;
/// Values that differ by less than this share of their size count as one.
const MIN_RELATIVE_SPAN: f64 = 1e-9;
const MAX_LOG_LABELS: f64 = 8.0;
/// A log axis that spans at most this number of decades also labels 2 and 5.
const FEW_DECADES: f64 = 2.6;

pub struct Tick {
    pub value: f64,
    /// A minor tick has no label.
    pub label: Option<String>,
}

pub struct Scale<'a> {
    pub axis: &'a Axis,
    /// The ends, as logarithms on a log axis.
    ends: [f64; 2],
    /// The pixels at which the two ends are drawn.
    pub pixels: [f64; 2],
}

impl<'a> Scale<'a> {
    /// `is_tight` leaves no margin, as for the edges of bins.
    pub fn fit(axis: &'a Axis, values: impl Iterator<Item = f64>, is_tight: bool, pixels: [f64; 2]) -> Self {
        let mut scale = Self { axis, ends: [-0.5, axis.categories.len() as f64 - 0.5], pixels };
        if !axis.categories.is_empty() {
            return scale;
        }
        let anchor = axis.anchor.filter(|_| !axis.is_log);
        let values: Vec<f64> = axis.range.map_or_else(|| values.chain(anchor).collect(), Vec::from);
        let shown = values.into_iter().filter(|&value| scale.shows(value)).map(|value| scale.transform(value));
        let [low, high] =
            shown.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0.0, 1.0]);
        let is_single_value = high - low <= (MIN_RELATIVE_SPAN * high.abs()).max(1.0 / MAX_MAGNITUDE);
        let margin = if is_single_value {
            if axis.is_log || high.abs() < 1.0 / MAX_MAGNITUDE { 0.5 } else { MARGIN * high.abs() }
        } else if is_tight || axis.range.is_some() {
            0.0
        } else {
            MARGIN * (high - low)
        };
        scale.ends = [low - margin, high + margin];
        if let Some([least, most]) = axis.bounds.filter(|[least, most]| !axis.is_log && low >= *least && high <= *most)
        {
            // A marker on the upper bound needs room, but nothing can be read off below zero.
            scale.ends = [scale.ends[0].max(least), scale.ends[1].min(most + MARGIN * (most - scale.ends[0]))];
        }
        scale
    }

    pub fn shows(&self, value: f64) -> bool {
        value.abs() < MAX_MAGNITUDE && (!self.axis.is_log || value > 1.0 / MAX_MAGNITUDE)
    }

    fn transform(&self, value: f64) -> f64 {
        if self.axis.is_log { value.max(0.0).log10() } else { value }
    }

    /// Returns how far along the axis a value lies, from 0 to 1.
    fn fraction(&self, value: f64) -> f64 {
        (self.transform(value) - self.ends[0]) / (self.ends[1] - self.ends[0])
    }

    pub fn holds(&self, value: f64) -> bool {
        (-1e-9..=1.0 + 1e-9).contains(&self.fraction(value))
    }

    /// A value beyond an end is placed on it.
    pub fn place(&self, value: f64) -> f64 {
        let fraction = self.fraction(value);
        self.pixels[0] + if fraction > 0.0 { fraction.min(1.0) } else { 0.0 } * (self.pixels[1] - self.pixels[0])
    }

    /// Labels are about `spacing` pixels apart, or more.
    pub fn ticks(&self, spacing: f64) -> Vec<Tick> {
        let most = ((self.pixels[1] - self.pixels[0]).abs() / spacing).max(2.0);
        let mut ticks = if !self.axis.categories.is_empty() {
            self.axis
                .categories
                .iter()
                .zip(0..)
                .map(|(name, at)| Tick { value: at.into(), label: Some(name.clone()) })
                .collect()
        } else if !self.axis.is_log {
            even_ticks(self.ends, if self.axis.is_whole { most.min(self.ends[1] - self.ends[0]) } else { most })
        } else if self.ends[1] - self.ends[0] < 1.0 {
            even_ticks(self.ends.map(|end| 10f64.powf(end)), most)
        } else {
            decade_ticks(self.ends, most)
        };
        let is_possible = |value: f64| self.axis.bounds.is_none_or(|[_, most]| value <= most * (1.0 + 1e-9));
        ticks.retain(|tick| self.holds(tick.value) && is_possible(tick.value));
        ticks
    }
}

/// Makes evenly spaced ticks, of which about `most` at most are labelled, at steps of 1, 2 or 5 times a power of ten.
fn even_ticks([low, high]: [f64; 2], most: f64) -> Vec<Tick> {
    let least_step = (high - low) / most;
    let decade = 10f64.powf(least_step.log10().floor());
    let (factor, minor_per_label) = [(1.0, 5), (2.0, 4), (5.0, 5)]
        .into_iter()
        .find(|(factor, _)| factor * decade >= least_step)
        .unwrap_or((10.0, 5));
    let (step, minor) = (factor * decade, factor * decade / minor_per_label as f64);
    let decimals = (-(step.log10() + 1e-9).floor()).max(0.0) as usize;
    let tick = |index: i64| {
        let value = index as f64 * minor;
        let is_plain = decimals <= 6 && step < 1e6;
        let label = || if is_plain { format!("{value:.decimals$}") } else { format!("{:e}", value as f32) };
        Tick { value, label: (index % minor_per_label == 0).then(|| label().replace('-', "\u{2212}")) }
    };
    ((low / minor).floor() as i64..=(high / minor).ceil() as i64).map(tick).collect()
}

/// With more decades than there is room for `most` plain labels, they are written as powers.
fn decade_ticks([low, high]: [f64; 2], most: f64) -> Vec<Tick> {
    let stride = ((high - low) / MAX_LOG_LABELS).ceil() as i32;
    let is_plain = low >= -3.5 && high < 5.0 && high - low <= most;
    let tick = |(exponent, digit): (i32, i32)| {
        let value = f64::from(digit) * 10f64.powi(exponent);
        let label = match digit {
            1 if exponent % stride == 0 => Some(if is_plain { number(value) } else { power_of_ten(exponent) }),
            2 | 5 if high - low <= FEW_DECADES && is_plain => Some(number(value)),
            _ => None,
        };
        Tick { value, label }
    };
    let digits = if stride == 1 { 1..=9 } else { 1..=1 };
    (low.floor() as i32..=high.ceil() as i32)
        .flat_map(|exponent| digits.clone().map(move |digit| (exponent, digit)))
        .map(tick)
        .collect()
}

fn power_of_ten(exponent: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |character: char| character.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    format!("10{}", exponent.to_string().chars().map(raise).collect::<String>())
}

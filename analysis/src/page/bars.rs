//! A chart of named, horizontal bars.

use serde::Serialize;

use super::canvas::{Canvas, FOOT, INK, RIGHT, colour, shortened, text_width};
use super::plot::{Axis, Style};
use super::scale::Scale;
use super::text::number;

const MAX_NAME_WIDTH: f64 = 250.0;
const NAME_SIZE: f64 = 13.0;
const BAR_HEIGHT: f64 = 14.0;
const GAP: f64 = 7.0;
const PADDING: f64 = 9.0;
const VALUE_SIZE: f64 = 12.0;

#[derive(Clone, Debug, Serialize)]
pub struct Bars {
    /// Its key in the JSON, and the name of its SVG file.
    #[serde(skip)]
    pub name: String,
    pub title: String,
    pub notes: Vec<String>,
    pub axis: Axis,
    /// The name of each of a row's values. Rows with a single value need no legend.
    pub legend: Vec<String>,
    /// The rows run from the top down. A value is 0 or more, or NaN for no bar.
    pub rows: Vec<(String, Vec<f64>)>,
    /// If there are any, each row has one value, and this is its uncertainty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<f64>,
}

impl Bars {
    pub fn new(name: &str, title: &str, axis: Axis, rows: impl IntoIterator<Item = (String, Vec<f64>)>) -> Self {
        let (notes, legend, errors) = Default::default();
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            notes,
            axis,
            legend,
            errors,
            rows: rows.into_iter().collect(),
        }
    }

    /// Chooses the range of an axis of `length` pixels, so that the longest bar leaves room for its number.
    fn range(&self, length: f64) -> [f64; 2] {
        let values = || {
            self.rows.iter().flat_map(|(_, values)| values).copied().filter(|value| *value > 0.0 && value.is_finite())
        };
        let (least, most) = (values().reduce(f64::min).unwrap_or(1.0), values().reduce(f64::max).unwrap_or(1.0));
        let most = most + self.errors.iter().copied().fold(0.0, f64::max);
        let longest = 1.0 - (text_width(&number(most), VALUE_SIZE) + 3.0 * GAP) / length;
        if !self.axis.is_log {
            return [0.0, most / longest];
        }
        let low = 10f64.powf((0.5 * least).log10().floor());
        [low, low * (most / low).powf(1.0 / longest)]
    }

    /// Draws the chart as a whole SVG document.
    pub fn svg(&self) -> String {
        let mut canvas = Canvas::default();
        let legend: Vec<_> = self.legend.iter().map(|label| (label.as_str(), Style::Steps)).collect();
        let top = canvas.heading(GAP, &self.title, &self.notes, &legend);
        let widest = self.rows.iter().map(|(name, _)| text_width(name, NAME_SIZE)).fold(0.0, f64::max);
        let left = widest.min(MAX_NAME_WIDTH) + 3.0 * GAP;
        let axis = Axis { range: self.axis.range.or(Some(self.range(RIGHT - left))), ..self.axis.clone() };
        let scale = Scale::fit(&axis, [].into_iter(), true, [left, RIGHT]);
        let mut y = top + PADDING;
        for (row, (name, values)) in self.rows.iter().enumerate() {
            let baseline = y + 0.5 * (GAP + BAR_HEIGHT * values.len() as f64) + 4.5;
            canvas.text(
                [left - GAP, baseline],
                NAME_SIZE,
                "text-anchor=\"end\"",
                &shortened(name, NAME_SIZE, MAX_NAME_WIDTH),
            );
            y += 0.5 * GAP;
            for (series, &value) in values.iter().enumerate() {
                let end = scale.place(value);
                canvas.fill(
                    &format!("M{left:.1} {y:.1}H{end:.1}v{}H{left:.1}z", BAR_HEIGHT - 1.0),
                    colour(series),
                    0.85,
                );
                let error = self.errors.get(row).copied().unwrap_or(0.0);
                let [low, end] = [value - error, value + error].map(|value| scale.place(value));
                if error > 0.0 {
                    canvas.stroke(&format!("M{low:.1} {:.1}H{end:.1}", y + 0.5 * (BAR_HEIGHT - 1.0)), INK, 1.2, "");
                }
                canvas.text([end + 4.0, y + BAR_HEIGHT - 3.0], VALUE_SIZE, "", &number(value));
                y += BAR_HEIGHT;
            }
            y += 0.5 * GAP;
        }
        canvas.x_axis(&scale, [y + PADDING, top], true);
        canvas.frame(scale.pixels, [y + PADDING, top]);
        canvas.finish(&self.title, y + PADDING + FOOT)
    }
}

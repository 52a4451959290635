//! A plot as data. In titles, notes and axis labels, the words pT, d0 and z0 get their subscripts.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Axis {
    pub label: String,
    pub is_log: bool,
    /// Without a range, the axis fits the data.
    #[serde(skip)]
    pub range: Option<[f64; 2]>,
    /// The values cannot pass these bounds, such as 0 and 100 %. A fitted axis wastes no room beyond them.
    #[serde(skip)]
    pub bounds: Option<[f64; 2]>,
    /// Only whole numbers get a label.
    #[serde(skip)]
    pub is_whole: bool,
    /// A fitted, linear axis reaches this value too.
    #[serde(skip)]
    pub anchor: Option<f64>,
    /// If there are any, they are the names of the values 0, 1, 2, ...
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn log(label: impl Into<String>) -> Self {
        Self { is_log: true, ..Self::linear(label) }
    }

    pub fn percent(label: impl Into<String>) -> Self {
        Self { bounds: Some([0.0, 100.0]), ..Self::linear(label) }
    }

    pub fn categories(label: impl Into<String>, categories: Vec<String>) -> Self {
        Self { categories, ..Self::linear(label) }
    }

    #[must_use]
    pub fn including(self, value: f64) -> Self {
        Self { anchor: Some(value), ..self }
    }

    #[must_use]
    pub fn with_range(self, low: f64, high: f64) -> Self {
        Self { range: Some([low, high]), ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The edges of the point's bin in x.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bin: Option<[f64; 2]>,
    /// The ends of the error bar in y.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    /// The number of entries in the bin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<u64>,
}

impl Point {
    pub fn at(x: f64, y: f64) -> Self {
        Self { x, y, ..Self::default() }
    }

    /// Returns the lengths of the error bar below and above the point.
    fn uncertainties(&self) -> [f64; 2] {
        self.interval.map_or([0.0; 2], |[low, high]| [self.y - low, high - self.y])
    }

    /// Divides by another point, and propagates the two uncertainties as independent ones.
    fn over(&self, base: &Self) -> Self {
        let y = self.y / base.y;
        let [down, up] = self.uncertainties();
        let [base_down, base_up] = base.uncertainties();
        // A larger denominator lowers the ratio.
        let low = y - down.hypot(y * base_up) / base.y.abs();
        let high = y + up.hypot(y * base_down) / base.y.abs();
        let interval = self.interval.or(base.interval).map(|_| [low, high]);
        Self { y, interval, entries: None, ..*self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// Markers with error bars.
    Markers,
    /// Markers, joined in their order.
    Line,
    /// A histogram's outline, from the points' bins.
    Steps,
    /// A dashed line without markers, for a model or a limit.
    Curve,
    /// A solid line without markers, for a function that is known everywhere.
    Smooth,
    /// A line for each two points, for a drawing.
    Segments,
}

#[derive(Clone, Debug, Serialize)]
pub struct Series {
    /// An empty label is left out of the legend.
    pub label: String,
    pub style: Style,
    pub points: Vec<Point>,
}

impl Series {
    pub fn new(label: impl Into<String>, style: Style, points: impl IntoIterator<Item = Point>) -> Self {
        Self { label: label.into(), style, points: points.into_iter().collect() }
    }
}

/// A lower panel. Its first series belongs to the plot's second, and so on.
#[derive(Clone, Debug, Serialize)]
pub struct Ratios {
    pub y: Axis,
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Plot {
    /// Its key in the JSON, and the name of its SVG file.
    #[serde(skip)]
    pub name: String,
    pub title: String,
    /// Small lines under the title, such as the sample and the selection.
    pub notes: Vec<String>,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratios: Option<Ratios>,
}

impl Plot {
    pub fn new(name: impl Into<String>, title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { name: name.into(), title: title.into(), notes: Vec::new(), x, y, series: Vec::new(), ratios: None }
    }

    #[must_use]
    pub fn with(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds a panel with the ratio of each later series to the first, where both have a point at the same x.
    #[must_use]
    pub fn with_ratios(self, label: impl Into<String>) -> Self {
        let Some((first, others)) = self.series.split_first() else { return self };
        let ratio = |point: &Point| {
            first.points.iter().find(|base| base.x == point.x && base.y != 0.0).map(|base| point.over(base))
        };
        let style = if first.style == Style::Smooth { Style::Smooth } else { Style::Markers };
        let series = others.iter().map(|other| Series::new(&other.label, style, other.points.iter().filter_map(ratio)));
        Self { ratios: Some(Ratios { y: Axis::linear(label), series: series.collect() }), ..self }
    }
}

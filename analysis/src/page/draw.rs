//! A plot as SVG.

use super::canvas::{Canvas, FOOT, GREY, LABEL_SIZE, RIGHT, colour};
use super::plot::{Axis, Plot, Point, Series, Style};
use super::scale::Scale;
use super::text::number;

const LEFT: f64 = 74.0;
const FRAME_HEIGHT: f64 = 280.0;
const RATIO_HEIGHT: f64 = 100.0;
const PANEL_GAP: f64 = 14.0;
/// A bin with fewer entries is sparse.
const FEW_ENTRIES: u64 = 10;
/// A series of one point, such as the best of some trials, marks a point of another series.
const HIGHLIGHT_SCALE: f64 = 2.0;
/// The panel of ratios extends at least this far on either side of 1.
const MIN_RATIO_REACH: f64 = 0.005;

fn points(series: &[Series]) -> impl Iterator<Item = &Point> {
    series.iter().flat_map(|series| &series.points)
}

/// Returns the values that the y axis must hold. A sparse bin's error bar is left out, as it would flatten the rest.
fn heights(series: &[Series]) -> impl Iterator<Item = f64> {
    let is_sparse = |point: &Point| point.entries.is_some_and(|entries| entries < FEW_ENTRIES);
    let are_all_sparse = points(series).all(is_sparse);
    points(series).flat_map(move |point| {
        point.interval.filter(|_| are_all_sparse || !is_sparse(point)).into_iter().flatten().chain([point.y])
    })
}

impl Plot {
    /// Draws the plot as a whole SVG document.
    pub fn svg(&self) -> String {
        let mut canvas = Canvas::default();
        let legend: Vec<_> = self.series.iter().map(|series| (series.label.as_str(), series.style)).collect();
        let top = canvas.heading(LEFT, &self.title, &self.notes, &legend);
        let places = points(&self.series).flat_map(|point| point.bin.unwrap_or([point.x; 2]));
        let x = Scale::fit(&self.x, places, points(&self.series).any(|point| point.bin.is_some()), [LEFT, RIGHT]);
        let mut bottom = top + FRAME_HEIGHT;
        let y = Scale::fit(&self.y, heights(&self.series), false, [bottom, top]);
        panel(&mut canvas, [&x, &y], (0..).zip(&self.series), self.ratios.is_none());
        note_if_empty(&mut canvas, &self.series, 0.5 * (top + bottom), "No entries");
        if let Some(ratios) = &self.ratios {
            let top = bottom + PANEL_GAP;
            bottom = top + RATIO_HEIGHT;
            let axis = around_one(&ratios.y, &ratios.series);
            let y = Scale::fit(&axis, [].into_iter(), true, [bottom, top]);
            panel(&mut canvas, [&x, &y], (1..).zip(&ratios.series), true);
            canvas.line(&format!("M{LEFT} {:.1}H{RIGHT}", y.place(1.0)), 0, Style::Curve);
            note_if_empty(&mut canvas, &ratios.series, top + 0.3 * RATIO_HEIGHT, "No bin has a ratio");
        }
        canvas.finish(&self.title, bottom + FOOT)
    }
}

fn note_if_empty(canvas: &mut Canvas, series: &[Series], y: f64, text: &str) {
    if points(series).next().is_none() {
        canvas.text([0.5 * (LEFT + RIGHT), y], LABEL_SIZE, &format!("text-anchor=\"middle\" fill=\"{GREY}\""), text);
    }
}

/// The range holds every ratio and the median error bar, so that one wide bar does not flatten the rest.
fn around_one(axis: &Axis, series: &[Series]) -> Axis {
    let mut errors: Vec<f64> =
        points(series).filter_map(|point| point.interval).map(|[low, high]| high - low).collect();
    errors.sort_by(f64::total_cmp);
    let typical = errors.get(errors.len() / 2).copied().unwrap_or(0.0);
    let reach = |sign: f64| {
        let furthest = points(series).map(|point| sign * (point.y - 1.0)).fold(0.0, f64::max);
        (1.15 * furthest + typical).max(MIN_RATIO_REACH)
    };
    axis.clone().with_range(1.0 - reach(-1.0).min(1.0), 1.0 + reach(1.0))
}

fn panel<'a>(
    canvas: &mut Canvas,
    [x, y]: [&Scale; 2],
    all: impl Iterator<Item = (usize, &'a Series)>,
    is_lowest: bool,
) {
    canvas.y_axis(y, x.pixels);
    for (index, series) in all {
        let shown: Vec<_> =
            series.points.iter().filter(|point| x.shows(point.x) && x.holds(point.x) && point.y.is_finite()).collect();
        match series.style {
            Style::Steps => steps(canvas, [x, y], index, &shown),
            Style::Line | Style::Curve => {
                let corners: Vec<_> =
                    shown.iter().map(|point| format!("{:.1} {:.1}", x.place(point.x), y.place(point.y))).collect();
                if corners.len() > 1 {
                    canvas.line(&format!("M{}", corners.join("L")), index, series.style);
                }
            }
            Style::Markers => {}
        }
        if matches!(series.style, Style::Markers | Style::Line) {
            let is_highlight = index > 0 && matches!(series.points[..], [Point { bin: None, .. }]);
            let scale = if is_highlight { HIGHLIGHT_SCALE } else { 1.0 };
            shown.iter().filter(|point| y.holds(point.y)).for_each(|point| marker(canvas, [x, y], index, scale, point));
        }
    }
    canvas.x_axis(x, y.pixels, is_lowest);
    canvas.frame(x.pixels, y.pixels);
}

fn marker(canvas: &mut Canvas, [x, y]: [&Scale; 2], series: usize, scale: f64, point: &Point) {
    let (x_pixel, y_pixel) = (x.place(point.x), y.place(point.y));
    let (mut bars, mut tooltip) = (String::new(), format!("{}: {}", number(point.x), number(point.y)));
    if let Some([low, high]) = point.bin {
        bars += &format!("M{:.1} {y_pixel:.1}H{:.1}", x.place(low), x.place(high));
        tooltip = format!("{} to {}: {}", number(low), number(high), number(point.y));
    }
    if let Some([low, high]) = point.interval {
        bars += &format!("M{x_pixel:.1} {:.1}V{:.1}", y.place(low), y.place(high));
        tooltip += &format!(" [{}, {}]", number(low), number(high));
    }
    tooltip.extend(point.entries.map(|entries| format!(", {entries} entries")));
    canvas.line(&bars, series, Style::Markers);
    canvas.marker([x_pixel, y_pixel], series, scale, &tooltip);
}

fn steps(canvas: &mut Canvas, [x, y]: [&Scale; 2], series: usize, points: &[&Point]) {
    let edges = |point: &Point| point.bin.unwrap_or([point.x; 2]).map(|edge| x.place(edge));
    let floor = y.place(0.0);
    let mut path = String::new();
    for run in points.chunk_by(|a, b| a.bin.zip(b.bin).is_none_or(|(a, b)| a[1] == b[0])) {
        path += &format!("M{:.1} {floor:.1}", edges(run[0])[0]);
        path.extend(run.iter().map(|point| format!("V{:.1}H{:.1}", y.place(point.y), edges(point)[1])));
        path += &format!("V{floor:.1}");
    }
    if series == 0 {
        canvas.fill(&path, colour(series), 0.15);
    }
    canvas.line(&path, series, Style::Steps);
}

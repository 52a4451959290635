//! A plot as SVG.

use super::canvas::{Canvas, FOOT, GREY, LABEL_SIZE, RIGHT, colour};
use super::plot::{Axis, Plot, Point, Series, Style};
use super::scale::Scale;
use super::text::number;

const LEFT: f64 = 74.0;
const FRAME_HEIGHT: f64 = 280.0;
/// The width of a plot's frame over its height.
pub const ASPECT_RATIO: f64 = (RIGHT - LEFT) / FRAME_HEIGHT;
const RATIO_HEIGHT: f64 = 100.0;
const PANEL_GAP: f64 = 14.0;
/// A bin with fewer entries is sparse.
const FEW_ENTRIES: u64 = 10;
/// A series of one point, such as the best of some trials, marks a point of another series.
const HIGHLIGHT_SCALE: f64 = 2.0;
/// The panel of ratios extends at least this far on either side of 1.
const MIN_RATIO_REACH: f64 = 0.005;
/// It extends at most this many times as far as four fifths of the ratios do.
const MAX_OUTLIER_FACTOR: f64 = 3.0;
/// If it would still pass the first of these ratios it becomes logarithmic, and ends at the second.
const LOGARITHMIC_RATIOS: [f64; 2] = [5.0, 100.0];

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
        // Error bars alone would fill the frame, and look like a signal.
        let is_all_zero = self.y.bounds.is_some()
            && points(&self.series).count() > 0
            && points(&self.series).all(|point| point.y == 0.0);
        let y_axis = if is_all_zero { &self.y.clone().with_range(0.0, 1.0) } else { &self.y };
        let y = Scale::fit(y_axis, heights(&self.series), false, [bottom, top]);
        panel(&mut canvas, [&x, &y], (0..).zip(&self.series).filter(|_| !is_all_zero), self.ratios.is_none());
        if is_all_zero {
            note_if_empty(&mut canvas, &[], 0.5 * (top + bottom), "Zero in every bin");
        }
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

/// The range holds the median error bar and all ratios but far outliers, so that one bin does not flatten the rest.
fn around_one(axis: &Axis, series: &[Series]) -> Axis {
    let mut errors: Vec<f64> =
        points(series).filter_map(|point| point.interval).map(|[low, high]| high - low).collect();
    errors.sort_by(f64::total_cmp);
    let typical = errors.get(errors.len() / 2).copied().unwrap_or(0.0);
    let mut distances: Vec<f64> = points(series).map(|point| (point.y - 1.0).abs()).collect();
    distances.sort_by(f64::total_cmp);
    let usual = distances.get(distances.len().saturating_sub(1) * 4 / 5).copied().unwrap_or(0.0);
    let reach = |sign: f64| {
        let furthest = points(series).map(|point| sign * (point.y - 1.0)).fold(0.0, f64::max);
        (1.15 * furthest.min(MAX_OUTLIER_FACTOR * usual + typical) + typical.min(1.0)).max(MIN_RATIO_REACH)
    };
    let [linear_limit, limit] = LOGARITHMIC_RATIOS;
    if 1.0 + reach(1.0) > linear_limit {
        let lowest = points(series).map(|point| point.y).filter(|&ratio| ratio > 0.0).fold(0.5, f64::min);
        return Axis {
            is_log: true,
            ..axis.clone().with_range(lowest.max(1.0 / limit), (1.0 + reach(1.0)).min(limit))
        };
    }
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
            Style::Segments => {
                let place = |point: &Point| format!("{:.1} {:.1}", x.place(point.x), y.place(point.y));
                let lines =
                    series.points.chunks_exact(2).map(|ends| format!("M{}L{}", place(&ends[0]), place(&ends[1])));
                canvas.line(&lines.collect::<String>(), index, series.style);
            }
            Style::Line | Style::Curve | Style::Smooth => {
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
            for point in shown {
                if y.holds(point.y) {
                    marker(canvas, [x, y], index, scale, point)
                } else {
                    arrow(canvas, [x, y], index, point)
                }
            }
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

/// Points from the frame's edge to a value beyond it.
fn arrow(canvas: &mut Canvas, [x, y]: [&Scale; 2], series: usize, point: &Point) {
    let edge = y.place(point.y);
    let inwards = if edge == y.pixels[0] { -7.0 } else { 7.0 };
    canvas.fill(&format!("M{:.1} {edge:.1}l-3 {inwards}h6z", x.place(point.x)), colour(series), 0.6);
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

//! Drawings of detectors in r-z and x-y.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use glam::DVec2;
use helixa_core::detector::Detector;

use super::Design;
use crate::display::outline;
use crate::page::{ASPECT_RATIO, Axis, Plot, Point, Series, Style};

const CIRCLE_CORNERS: u32 = 96;
const MARGIN: f64 = 1.05;
/// A second drawing enlarges the centre, if the innermost layer's radius is less than this share of the whole.
const TINY_SHARE: f64 = 0.04;
/// It then reaches to this multiple of that radius.
const ENLARGED_RADII: f64 = 12.0;
/// A drawing has about this number of pixels across, and lines that they cannot tell apart are drawn once.
const PIXELS: f64 = 1500.0;

type Segment = [DVec2; 2];

/// The lines of one view, with z or x first.
struct Drawing<'a> {
    label: &'a str,
    sensors: Vec<Segment>,
    passive: Vec<Segment>,
}

fn circle(radius: f64) -> impl Iterator<Item = Segment> {
    let corner = move |index: u32| DVec2::from_angle(TAU * f64::from(index) / f64::from(CIRCLE_CORNERS)) * radius;
    (0..CIRCLE_CORNERS).map(move |index| [corner(index), corner(index + 1)])
}

fn drawings(design: &Design) -> [Drawing<'_>; 2] {
    let (lines, label, parts) = (outline::of(&design.detector), &design.label, &design.detector.description.passive);
    let in_rz = parts.iter().map(|part| [0, 1].map(|end| DVec2::new(part.z[end], part.r[end])));
    let central_tubes = parts.iter().filter(|part| part.is_tube() && part.z[0] <= 0.0 && part.z[1] >= 0.0);
    [
        Drawing { label, sensors: lines.segments_in_rz(), passive: in_rz.collect() },
        Drawing {
            label,
            sensors: lines.segments_in_xy(),
            passive: central_tubes.flat_map(|tube| circle(tube.r[0])).collect(),
        },
    ]
}

/// The part of a segment within a box, by Liang and Barsky's method.
fn clipped([start, end]: Segment, [low, high]: Segment) -> Option<Segment> {
    let (mut first, mut last, step) = (0f64, 1f64, end - start);
    for axis in 0..2 {
        if step[axis] == 0.0 && !(low[axis]..=high[axis]).contains(&start[axis]) {
            return None;
        }
        if step[axis] != 0.0 {
            let [one, other] = [low, high].map(|edge| (edge[axis] - start[axis]) / step[axis]);
            (first, last) = (first.max(one.min(other)), last.min(one.max(other)));
        }
    }
    (first <= last).then(|| [start + step * first, start + step * last])
}

fn series(label: &str, segments: &[Segment], frame: Segment) -> Series {
    let pixel = (frame[1] - frame[0]) / PIXELS;
    let within = segments.iter().filter_map(|&segment| clipped(segment, frame));
    let distinct: BTreeSet<_> =
        within.map(|ends| ends.map(|end| (end / pixel).round().as_ivec2().to_array())).collect();
    let points = distinct.into_iter().flatten().map(|[x, y]| Point::at(f64::from(x) * pixel.x, f64::from(y) * pixel.y));
    Series::new(label, Style::Segments, points)
}

/// One drawing shows its passive material. Several show only their sensors.
fn plot(name: &str, title: &str, labels: [&str; 2], drawings: &[&Drawing], frame: Segment) -> Plot {
    let [x, y] = [0, 1].map(|axis| Axis::linear(labels[axis]).with_range(frame[0][axis], frame[1][axis]));
    let plot = Plot::new(name, title, x, y);
    match drawings {
        [only] => plot.with(series("sensors", &only.sensors, frame)).with(series("passive", &only.passive, frame)),
        _ => drawings.iter().fold(plot, |plot, drawing| plot.with(series(drawing.label, &drawing.sensors, frame))),
    }
}

fn bounds_of(drawings: &[&Drawing]) -> Segment {
    let points = drawings.iter().flat_map(|drawing| drawing.sensors.iter().flatten());
    let [low, high] = points.fold([DVec2::ZERO; 2], |[low, high], &point| [low.min(point), high.max(point)]);
    let margin = ((MARGIN - 1.0) * (high - low)).max(DVec2::ONE);
    [low - margin, high + margin]
}

fn innermost_radius(detector: &Detector) -> f64 {
    detector.layers.iter().filter(|layer| layer.is_barrel).map(|layer| layer.position).fold(f64::INFINITY, f64::min)
}

pub(super) fn layout_plots(designs: &[Design]) -> Vec<Plot> {
    const RZ: [&str; 2] = ["z [mm]", "r [mm]"];
    let all: Vec<_> = designs.iter().map(drawings).collect();
    let [in_rz, in_xy] = [0, 1].map(|view| Vec::from_iter(all.iter().map(|views| &views[view])));
    let mut frame = bounds_of(&in_rz);
    frame[0].y = 0.0;
    let mut plots = vec![plot("layout_rz", "Layout in r-z", RZ, &in_rz, frame)];

    let innermost = designs.iter().map(|design| innermost_radius(&design.detector)).fold(f64::INFINITY, f64::min);
    if innermost < TINY_SHARE * frame[1].y {
        let share = ENLARGED_RADII * innermost / frame[1].y;
        let centre = [frame[0] * share.sqrt().min(1.0), DVec2::new(frame[1].x * share.sqrt(), frame[1].y * share)];
        plots.push(plot("layout_rz_centre", "The centre in r-z", RZ, &in_rz, centre));
    }
    if in_xy.iter().any(|drawing| !drawing.sensors.is_empty()) {
        let [low, high] = bounds_of(&in_xy);
        let half = 0.5 * (high.y - low.y).max((high.x - low.x) / ASPECT_RATIO) * DVec2::new(ASPECT_RATIO, 1.0);
        let square = [low.midpoint(high) - half, low.midpoint(high) + half];
        plots.push(plot("layout_xy", "Layout in x-y", ["x [mm]", "y [mm]"], &in_xy, square));
    }
    for (index, drawing) in in_rz.iter().enumerate().filter(|_| designs.len() > 1) {
        plots.push(plot(&format!("layout_rz_{index}"), drawing.label, RZ, &[drawing], frame));
    }
    plots
}

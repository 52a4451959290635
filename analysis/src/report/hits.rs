//! The plots of each track's hits, holes and shared hits.

use super::overlay::{Overlay, axis_of, joined};
use super::rates::mean_of;
use super::widths::non_negative_axis;
use crate::evaluate::{TrackCount, Variable};
use crate::page::{Axis, Page, Plot, Point, Series, Style};

const COUNTS: [(TrackCount, &str, &str); 3] = [
    (TrackCount::Hits, "hits", "Hits"),
    (TrackCount::Holes, "holes", "Holes"),
    (TrackCount::SharedHits, "shared_hits", "Shared hits"),
];

impl Overlay<'_> {
    pub(super) fn add_hits(&self, page: &mut Page) {
        let is_counted =
            |(count, ..): &(TrackCount, &str, &str)| self.all().any(|study| !study.tracks_by(*count).is_empty());
        let counts: Vec<_> = COUNTS.into_iter().filter(is_counted).collect();
        if counts.is_empty() {
            return;
        }
        page.section("Hits of tracks").paragraph(
            "A hole is a layer or a pad row between a track's first and last hit, which it crosses without a hit. A shared \
            hit is on another track too.",
        );
        for &(count, key, words) in &counts {
            let x = Axis { is_whole: true, ..Axis::linear(format!("{words} of the track")) };
            let plot = Plot::new(format!("{key}_per_track"), words, x, non_negative_axis("Tracks [%]"))
                .with_note("All tracks");
            page.plot(&self.fill(plot, |label, study| {
                let tracks = study.tracks_by(count);
                let all = tracks.iter().sum::<u64>() as f64;
                let point = |(&entries, value): (&u64, u32)| {
                    let (x, y) = (f64::from(value), 100.0 * entries as f64 / all);
                    Point { bin: Some([x - 0.5, x + 0.5]), entries: Some(entries), ..Point::at(x, y) }
                };
                Series::new(label, Style::Steps, tracks.iter().zip(0..).map(point))
            }));
        }
        for (count, key, words) in counts.into_iter().filter(|_| !self.studies[0].1.has_slopes) {
            let entries = joined(self.all().filter_map(|study| study.sums_of(count)));
            let (x, y) = (axis_of(Variable::AbsEta, "Track"), non_negative_axis(&format!("{words} per track")));
            let plot = Plot::new(format!("{key}_vs_abs_eta"), words, x, y).with_note("All tracks");
            if !entries.plot_bins().is_empty() {
                let mean_in = |study: &crate::evaluate::Study, bins: &_| mean_of(study.sums_of(count)?.within(bins));
                page.plot(&self.fill_bins(plot, (Variable::AbsEta, &entries), mean_in));
            }
        }
    }
}

//! The page of one design, or of several on top of each other.

use serde_json::{Map, Value, json};

use super::layout::layout_plots;
use super::profile::AtEta;
use super::resolution::Resolution;
use super::tables::{QUOTED_PTS, summary_table};
use super::{Design, Measured, is_symmetric, silicon_area};
use crate::page::{Axis, Page, Plot, Point, Series, Style};
use crate::settings_text::abridged;

/// The plots against eta go this far beyond where tracks have three layers.
const ETA_MARGIN: f64 = 0.5;

/// There is at least one, and their labels differ.
pub struct Designs(pub Vec<Design>);

type Quantity = fn(&AtEta) -> f64;

impl Design {
    fn json(&self) -> Map<String, Value> {
        let list = |quantity: Quantity| json!(Vec::from_iter(self.profile.iter().map(quantity)));
        let entries = [
            ("name", json!(self.label)),
            ("silicon_area", json!(silicon_area(&self.detector))),
            ("eta", list(|at| at.eta)),
            ("x0", list(|at| at.material)),
            ("hits", list(|at| at.hits)),
            ("coverage", list(|at| at.coverage[0])),
            ("resolution", json!(Vec::from_iter(self.resolutions.points()))),
            ("warnings", json!(self.warnings)),
        ];
        entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    fn curve(&self, label: &str, measured: Measured, x_of: impl Fn(&Resolution) -> Option<f64>) -> Series {
        let point = |at: &Resolution| Some(Point::at(x_of(at)?, measured.scale() * at.of(measured)?));
        Series::new(label, Style::Smooth, self.resolutions.points().filter_map(point))
    }
}

impl Designs {
    pub fn text(&self) -> String {
        let of_one = if let [only] = &self.0[..] {
            only.layers_table("layers").text_with_heading() + "\n"
        } else {
            String::new()
        };
        let has_layers = !self.0[0].detector.layers.is_empty();
        (if has_layers { of_one } else { String::new() }) + &summary_table(&self.0).text_with_heading()
    }

    pub fn page(&self) -> Page {
        let labels: Vec<_> = self.0.iter().map(|design| design.label.as_str()).collect();
        let noun = if labels.len() > 1 { "Detectors" } else { "Detector" };
        let mut page =
            Page::new(format!("{noun}: {}", labels.join(", ")), "From the description alone, without events");
        self.add_to(&mut page);
        page
    }

    pub fn add_to(&self, page: &mut Page) {
        // The first design's numbers stand at the top, so that a script for one detector reads any page.
        for (key, value) in self.0[0].json() {
            page.data(&key, value);
        }
        if self.0.len() > 1 {
            page.data("detectors", Vec::from_iter(self.0.iter().map(Design::json)));
        }
        for design in &self.0 {
            let prefix = if self.0.len() > 1 { format!("{}: ", design.label) } else { String::new() };
            design.warnings.iter().for_each(|warning| _ = page.warning(&format!("{prefix}{warning}")));
        }
        page.section("Layout");
        layout_plots(&self.0).iter().for_each(|plot| _ = page.drawing(plot));
        if self.0.iter().any(|design| !design.profile.is_empty()) {
            self.add_profiles(page);
            self.add_resolutions(page);
        } else {
            page.paragraph("A parallel beam has no η, so this page has no material, hits or resolution against it.");
        }
        page.section("Numbers").table(&summary_table(&self.0));
        for (index, design) in self.0.iter().enumerate().filter(|(_, design)| !design.detector.layers.is_empty()) {
            page.table(&design.layers_table(&if index == 0 { "layers".to_owned() } else { format!("layers_{index}") }));
        }
        page.section("Settings");
        for design in &self.0 {
            let document = toml::Table::try_from(&design.detector.description).unwrap_or_default();
            page.listing(&format!("Detector {}", design.label), &abridged(&document).to_string());
        }
    }

    fn eta_range(&self) -> [f64; 2] {
        let covered = self.0.iter().filter_map(Design::covered_etas);
        let [low, high] = covered.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([-3.0, 3.0]);
        let is_one_sided = self.0.iter().all(|design| is_symmetric(&design.detector));
        [if is_one_sided { 0.0 } else { low - ETA_MARGIN }, high + ETA_MARGIN]
    }

    /// One design shows all the `quantities`, and several show only the first.
    fn profile_plot(&self, name: &str, title: &str, y: Axis, quantities: &[(&str, Quantity)]) -> Plot {
        let [low, high] = self.eta_range();
        let series = |label: &str, design: &Design, quantity: Quantity| {
            let shown = design.profile.iter().filter(|at| (low..=high).contains(&at.eta));
            Series::new(label, Style::Smooth, shown.map(|at| Point::at(at.eta, quantity(at))))
        };
        let mut plot = Plot::new(name, title, Axis::linear("η").with_range(low, high), y.including(0.0));
        plot.series = match &self.0[..] {
            [only] => quantities.iter().map(|&(label, quantity)| series(label, only, quantity)).collect(),
            all => all.iter().map(|design| series(&design.label, design, quantities[0].1)).collect(),
        };
        plot
    }

    fn add_profiles(&self, page: &mut Page) {
        page.section("Material and hits").paragraph(
            "These are means over the azimuth for straight tracks from the centre of the beam spot, until they leave the \
            detector. The coverage is that of tracks from all along the beam spot.",
        );
        let from_zero = |label: &str| Axis { bounds: Some([0.0, f64::INFINITY]), ..Axis::linear(label) };
        let materials: [(_, Quantity); 3] = [
            ("all", |at| 100.0 * at.material),
            ("sensors", |at| 100.0 * at.material_of_sensors),
            ("passive", |at| 100.0 * (at.material - at.material_of_sensors)),
        ];
        page.plot(&self.profile_plot("material_vs_eta", "Material", from_zero("Material [% X₀]"), &materials));
        page.plot(&self.profile_plot("hits_vs_eta", "Hits", from_zero("Hits per track"), &[("", |at| at.hits)]));
        let coverages: [(_, Quantity); 2] =
            [("4 or more layers", |at| 100.0 * at.coverage[1]), ("3 or more layers", |at| 100.0 * at.coverage[0])];
        let plot = self.profile_plot("coverage_vs_eta", "Coverage", Axis::percent("Tracks [%]"), &coverages);
        page.plot(&if self.0.len() > 1 { plot.with_note("Hits on 4 or more layers") } else { plot });
    }

    fn add_resolutions(&self, page: &mut Page) {
        page.section("Resolution").paragraph(
            "These are the errors of an ideal fit to all hits of a pion, with multiple scattering in all material and \
            without the beam spot as a constraint. A track ends where it turns back, and needs hits on three layers.",
        );
        let is_measured = |measured: &Measured| {
            self.0.iter().flat_map(|design| design.resolutions.points()).any(|point| point.of(*measured).is_some())
        };
        let measured: Vec<_> = Measured::ALL.into_iter().filter(is_measured).collect();
        let etas = self.0[0].quoted_etas();
        let at_pt = |pt: f64| move |point: &Resolution| (point.pt == pt).then_some(point.eta);
        let at_eta = |eta: f64| move |point: &Resolution| (point.eta == eta).then_some(point.pt);
        let against_pt = etas.iter().map(|&eta| (format!("eta_{eta}"), format!("η = {eta}"), at_eta(eta)));
        self.add_curves(page, &measured, ("pt", Axis::log("pT [GeV]")), &against_pt.collect::<Vec<_>>());
        let against_eta = QUOTED_PTS.map(|pt| (format!("pt_{pt}"), format!("pT = {pt} GeV"), at_pt(pt)));
        self.add_curves(page, &measured, ("eta", Axis::linear("η")), &against_eta);
    }

    /// Each cut has a key, a label, and the x of the points that it takes. One design has all cuts in one plot, and
    /// several have a plot for each.
    fn add_curves<F: Fn(&Resolution) -> Option<f64>>(
        &self,
        page: &mut Page,
        all_measured: &[Measured],
        (variable, x): (&str, Axis),
        cuts: &[(String, String, F)],
    ) {
        let blank = |measured: Measured, suffix: &str| {
            let name = format!("{}_resolution_vs_{variable}{suffix}", measured.key());
            Plot::new(name, format!("Resolution of {}", measured.symbol()), x.clone(), Axis::log(measured.label()))
        };
        if let [only] = &self.0[..] {
            for &measured in all_measured {
                let curves = cuts.iter().map(|(_, label, x_of)| only.curve(label, measured, x_of));
                page.plot(&curves.fold(blank(measured, ""), Plot::with));
            }
            return;
        }
        for (key, label, x_of) in cuts {
            for &measured in all_measured {
                let curves = self.0.iter().map(|design| design.curve(&design.label, measured, x_of));
                let plot = blank(measured, &format!("_at_{key}")).with_note(label);
                page.plot(&curves.fold(plot, Plot::with).with_ratios("Ratio"));
            }
        }
    }
}

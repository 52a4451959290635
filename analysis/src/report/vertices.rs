//! The plots of vertices.

use helixa_shaders::evaluate::sums::{
    DISTRIBUTION_K0S_MASS, DISTRIBUTION_T0_PULL, DISTRIBUTION_VERTEX_PULL, DISTRIBUTION_VERTEX_T_PULL,
    DISTRIBUTION_VERTEX_X_PULL, DISTRIBUTION_VERTEX_Y_PULL, DISTRIBUTION_VERTEX_Z, VERTEX_Z_SLICES,
};

use super::overlay::{Overlay, axis_of, key_of};
use super::widths::{MICRONS_PER_MM, WIDTHS_SHOWN, non_negative_axis, width};
use crate::evaluate::Rate;
use crate::evaluate::Variable::{Multiplicity, PileUp};
use crate::page::{Axis, Page, Plot};

const PARTICLES: &str = "Particles from the beam, on 3 or more layers";
const TRACKS: &str = "Tracks of the vertex";
const FOUND: &str = "Found collisions";
const MEV_PER_GEV: f64 = 1000.0;
/// The plots that are drawn if their pulls have entries.
const FURTHER_PULLS: [(&str, &str, &str, u32); 4] = [
    ("vertex_x_pull", "x", FOUND, DISTRIBUTION_VERTEX_X_PULL),
    ("vertex_y_pull", "y", FOUND, DISTRIBUTION_VERTEX_Y_PULL),
    ("vertex_t_pull", "t", FOUND, DISTRIBUTION_VERTEX_T_PULL),
    ("t0_pull", "t0", "Timed tracks of prompt particles", DISTRIBUTION_T0_PULL),
];

impl Overlay<'_> {
    pub(super) fn add_vertices(&self, page: &mut Page) {
        if self.all().all(|study| study.rate(Rate::VerticesPerEvent, PileUp).is_none()) {
            return;
        }
        page.section("Vertices").paragraph(
            "A vertex matches a collision if it lies within 1 mm of it (10 mm in a TPC), and if at least 2 and at \
            least half of its tracks come from that collision. These plots do not depend on the chosen criteria.",
        );
        let count =
            Plot::new("vertices_vs_pileup", "Vertices", axis_of(PileUp, ""), non_negative_axis("Vertices per event"));
        page.plot(&self.rate_plot(count.with_note("All vertices"), Rate::VerticesPerEvent, PileUp));
        let rates = [
            (Rate::VertexEfficiency, "efficiency", "Vertex efficiency", "Efficiency [%]", "All collisions", PARTICLES),
            (Rate::VertexFakes, "fake", "Fake vertices", "Fake rate [%]", "All vertices", TRACKS),
        ];
        for (rate, key, title, label, note, members) in rates {
            let ideal = if rate == Rate::VertexFakes { 0.0 } else { 100.0 };
            for variable in [PileUp, Multiplicity] {
                let name = format!("vertex_{key}_vs_{}", key_of(variable));
                let plot = Plot::new(name, title, axis_of(variable, members), Axis::percent(label).including(ideal));
                page.plot(&self.rate_plot(plot.with_note(note), rate, variable));
            }
        }

        let (name, x) = ("vertex_z_resolution_vs_multiplicity", axis_of(Multiplicity, TRACKS));
        let plot = Plot::new(name, "Resolution of vertex z", x, non_negative_axis("σ(z) [µm]")).with_note(FOUND);
        page.plot(&self.width_plot(plot, Multiplicity, VERTEX_Z_SLICES, MICRONS_PER_MM));
        let widest = self.widest(DISTRIBUTION_VERTEX_Z, MICRONS_PER_MM);
        if widest > 0.0 {
            let (x, y) = (Axis::linear("z − true z [µm]"), non_negative_axis("Density [1/µm]"));
            let plot = Plot::new("vertex_z_residual", "Residual of vertex z", x, y).with_note(FOUND);
            page.plot(&self.distribution(plot, WIDTHS_SHOWN * widest, DISTRIBUTION_VERTEX_Z, MICRONS_PER_MM));
            page.plot(&self.pull_plot("vertex_z_pull", "z", FOUND, DISTRIBUTION_VERTEX_PULL));
        }
        for (name, symbol, note, pulls) in FURTHER_PULLS {
            if self.widest(pulls, 1.0) > 0.0 {
                page.plot(&self.pull_plot(name, symbol, note, pulls));
            }
        }
        let widest = self.widest(DISTRIBUTION_K0S_MASS, MEV_PER_GEV);
        if widest > 0.0 {
            let (x, y) = (Axis::linear("Mass − 497.6 [MeV]"), non_negative_axis("Density [1/MeV]"));
            let plot = Plot::new("k0s_mass", "Mass of K0S", x, y).with_note("All candidates");
            page.plot(&self.distribution(plot, WIDTHS_SHOWN * widest, DISTRIBUTION_K0S_MASS, MEV_PER_GEV));
        }
    }

    /// The largest width of a distribution among the studies, or 0 if none has enough entries.
    fn widest(&self, distribution: u32, scale: f64) -> f64 {
        let widths = self.all().filter_map(|study| width(&study.distribution(distribution), scale));
        widths.map(|(width, _)| width).fold(0.0, f64::max)
    }
}

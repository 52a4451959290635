//! A design's numbers as tables.

use super::profile::AtEta;
use super::{Design, Measured, area_of, silicon_area};
use crate::evaluate::Share;
use crate::page::{Cell, Table};

/// The values of pT in GeV at which a summary states the resolution.
pub(super) const QUOTED_PTS: [f64; 3] = [1.0, 10.0, 100.0];

impl Design {
    /// Where a summary quotes its figures: at 0, or else in the middle of what is covered.
    fn central_eta(&self) -> Option<f64> {
        let covered: Vec<_> = self.profile.iter().filter(|at| at.coverage[0] >= 0.5).map(|at| at.eta).collect();
        let forward: Vec<_> = covered.iter().copied().filter(|&eta| eta > 0.0).collect();
        let middle = forward.get(forward.len() / 2).or(covered.get(covered.len() / 2));
        if covered.contains(&0.0) { Some(0.0) } else { middle.map(|eta| (2.0 * eta).round() / 2.0) }
    }

    /// The values of eta at which it has curves against pT.
    pub(super) fn quoted_etas(&self) -> Vec<f64> {
        let has_points = |eta: &f64| self.resolutions.points().any(|point| point.eta == *eta);
        self.central_eta().iter().flat_map(|&eta| [eta, eta + 1.0, eta + 2.0]).filter(has_points).collect()
    }

    /// Each figure of the summary, with its name.
    fn summary(&self) -> Vec<(String, Cell)> {
        let detector = &self.detector;
        let eta = self.central_eta();
        let central = self.profile.iter().find(|at| Some(at.eta) == eta);
        let covered = self.profile.iter().filter(|at| at.coverage[0] >= 0.5);
        let percent = |at: &AtEta| 100.0 * at.material;
        let mut figures: Vec<(String, Cell)> = vec![
            ("layers".into(), detector.layers.len().into()),
            ("silicon area [m²]".into(), silicon_area(detector).into()),
            ("lowest η with 3 layers".into(), self.covered_etas().map(|[low, _]| low).into()),
            ("highest η with 3 layers".into(), self.covered_etas().map(|[_, high]| high).into()),
            ("most material there [% X₀]".into(), covered.map(percent).reduce(f64::max).into()),
            ("η of the figures below".into(), eta.into()),
            ("hits".into(), central.map(|at| at.hits).into()),
            ("material [% X₀]".into(), central.map(percent).into()),
        ];
        for (measured, pt) in Measured::ALL.into_iter().flat_map(|measured| QUOTED_PTS.map(|pt| (measured, pt))) {
            let point = self.resolutions.points().find(|point| point.pt == pt && Some(point.eta) == eta);
            let error = point.and_then(|point| point.of(measured)).map(|error| error * measured.scale());
            figures.push((format!("{} at {pt} GeV", measured.label()), error.into()));
        }
        figures
    }

    pub(super) fn layers_table(&self, name: &str) -> Table {
        let columns = [
            "layer",
            "shape",
            "r from",
            "r to",
            "z from",
            "z to",
            "material [% X₀]",
            "σu [µm]",
            "σv [µm]",
            "modules",
            "area [m²]",
            "coverage [%]",
        ];
        let mut table = Table::new(name, &format!("Layers of {}", self.label), &columns).with_caption(
            "Lengths are in mm. The coverage is the share of the straight tracks from the beam spot that have a hit on the \
            layer, among those that pass well within its edges.",
        );
        let detector = &self.detector;
        for (index, (layer, described)) in detector.layers.iter().zip(&detector.description.layers).enumerate() {
            let shape = if layer.is_barrel {
                "barrel"
            } else if described.disk.is_some() {
                "disk"
            } else {
                "plane"
            };
            let mut coverage = Share::default();
            self.profile.iter().for_each(|at| coverage.merge(at.of_layers[index]));
            let sensor = &layer.sensor;
            let material = 100.0 * sensor.material * f64::from(sensor.sides());
            let places = [layer.r, layer.z].into_iter().flatten().map(|length| (100.0 * length).round() / 100.0);
            let area = area_of(detector, layer.modules.iter().map(|&row| row as usize));
            let mut cells: Vec<Cell> = vec![layer.name.as_str().into(), shape.into()];
            cells.extend(places.chain([material, 1e3 * sensor.sigma_u, 1e3 * sensor.sigma_v]).map(Cell::from));
            cells.extend([
                layer.modules.len().into(),
                area.into(),
                coverage.percent().filter(|_| described.plane.is_none()).into(),
            ]);
            table.row(cells);
        }
        table
    }
}

pub(super) fn summary_table(designs: &[Design]) -> Table {
    let columns: Vec<_> = ["figure"].into_iter().chain(designs.iter().map(|design| design.label.as_str())).collect();
    let mut table = Table::new("summary", "Summary", &columns);
    let summaries: Vec<_> = designs.iter().map(Design::summary).collect();
    for (row, (name, _)) in summaries[0].iter().enumerate() {
        let cells: Vec<_> = summaries.iter().map(|summary| summary[row].1.clone()).collect();
        if cells.iter().any(|cell| *cell != Cell::Empty) {
            table.row([name.as_str().into()].into_iter().chain(cells));
        }
    }
    table
}

//! What an alignment has done, as a page and as text.

use glam::DVec3;
use nalgebra::Vector6;

use super::{Alignment, MIN_HITS_PER_MODULE, solve};
use crate::layers::{AXES, AxisResiduals, residual_plot};
use crate::page::{Axis, Cell, Page, Plot, Point, Series, Style, Table, count_of};

/// From mm to µm, and from rad to mrad.
const THOUSAND: f64 = 1000.0;
const MAX_DRAWN_LAYERS: usize = 12;
const PARAMETERS: [&str; 6] = [
    "shift along u",
    "shift along v",
    "shift along the normal",
    "tilt about u",
    "tilt about v",
    "rotation about the normal",
];

impl Alignment {
    /// The axes u and v of a module, and its normal.
    fn axes_of(&self, row: usize) -> [DVec3; 3] {
        let module = self.detector.modules.row(row);
        [module.u(), module.v(), module.normal()].map(|axis| axis.as_dvec3())
    }

    /// A unit move for each of the [`PARAMETERS`] of a module.
    fn unit_moves(&self, row: usize) -> [Vector6<f64>; 6] {
        let axes = self.axes_of(row);
        std::array::from_fn(|parameter| {
            let mut parts = [[0.0; 3]; 2];
            parts[parameter / 3] = axes[parameter % 3].to_array();
            Vector6::from_column_slice(parts.as_flattened())
        })
    }

    fn residual_table(&self) -> Table {
        let mut columns = vec!["layer".to_owned(), "hits".to_owned()];
        for (axis, time) in AXES.into_iter().flat_map(|axis| [(axis, "before"), (axis, "after")]) {
            columns.extend(["mean", "width"].map(|figure| format!("{figure} {axis} {time}")));
        }
        let mut table = Table::new("residuals", "Unbiased residuals, in µm", &columns)
            .with_caption("Both are of the tracks of the last round. A width is half of the central 68.27 % interval.");
        for (index, layer) in self.detector.layers.iter().enumerate() {
            let (before, after) = (&self.last.before[index], &self.last.after[index]);
            let figures = [&before[0], &after[0], &before[1], &after[1]].map(AxisResiduals::centre_and_width);
            table.row(
                [layer.name.as_str().into(), after[0].count().into()]
                    .into_iter()
                    .chain(figures.into_iter().flatten().map(Cell::from)),
            );
        }
        table
    }

    fn correction_table(&self) -> Table {
        let columns = [
            "layer",
            "modules",
            "with too few hits",
            "u [µm]",
            "v [µm]",
            "normal [µm]",
            "about u [mrad]",
            "about v [mrad]",
            "about normal [mrad]",
        ];
        let mut table = Table::new("corrections", "Shifts and rotations", &columns).with_caption(
            "A layer of one module has that module's correction, and any other the root mean square of all.",
        );
        for layer in &self.detector.layers {
            let size_of = |parameter: usize| {
                let values = layer
                    .modules
                    .iter()
                    .map(|&row| self.unit_moves(row as usize)[parameter].dot(&self.corrections[row as usize]));
                let count = layer.modules.len() as f64;
                let size: f64 = if count == 1.0 {
                    values.sum()
                } else {
                    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
                };
                // Less than a nanometre or a microradian is a rounding error.
                (THOUSAND * THOUSAND * size).round() / THOUSAND + 0.0
            };
            let sparse =
                layer.modules.iter().filter(|&&row| self.last.hits[row as usize] < MIN_HITS_PER_MODULE).count();
            let first = [layer.name.as_str().into(), layer.modules.len().into(), sparse.into()];
            table.row(first.into_iter().chain((0..PARAMETERS.len()).map(|parameter| size_of(parameter).into())));
        }
        table
    }

    /// The kinds of parameter that most modules' tracks measure less well than they are expected to be off.
    fn unmeasured_parameters(&self) -> Vec<&'static str> {
        let sizes = solve::sizes(self.expectation);
        let is_unmeasured = |&(parameter, _): &(usize, _)| {
            let with_hits = || (0..self.corrections.len()).filter(|&row| self.last.hits[row] > 0);
            let is_vague = |&row: &usize| {
                let expected = self.unit_moves(row)[parameter] * sizes[parameter];
                expected.dot(&(self.last.own_block(row as u32) * expected)) < 1.0
            };
            2 * with_hits().filter(is_vague).count() > with_hits().count()
        };
        PARAMETERS.into_iter().enumerate().filter(is_unmeasured).map(|(_, name)| name).collect()
    }

    fn weak_modes_in_words(&self) -> String {
        let mut text = match &self.fixed_modes[..] {
            [] => "The tracks see every distortion of the whole detector that was tried.".to_owned(),
            modes => format!("These weak modes, which the tracks cannot see, were fixed: {}.", modes.join(", ")),
        };
        if let parameters @ [_, ..] = &self.unmeasured_parameters()[..] {
            text += &format!(
                " These parameters of most modules are hardly measured, and stay near zero: {}.",
                parameters.join(", ")
            );
        }
        text
    }

    pub fn text(&self) -> String {
        let tables = [self.residual_table(), self.correction_table()].map(|table| table.text_with_heading());
        format!("{}\n{}\n{}\n", tables[0], tables[1], self.weak_modes_in_words())
    }

    fn width_plot(&self, axis: usize) -> Plot {
        let names = self.detector.layers.iter().map(|layer| layer.name.clone()).collect();
        let y = Axis::log(format!("Root mean square along {} [µm]", AXES[axis]));
        let plot = Plot::new(
            format!("residuals_{}", AXES[axis]),
            format!("Residuals along {}", AXES[axis]),
            Axis::categories("Layer", names),
            y,
        );
        let series = |label: &str, layers: &[[AxisResiduals; 2]]| {
            let point = |(index, layer): (usize, &[AxisResiduals; 2])| {
                let [centre, width] = layer[axis].centre_and_width();
                Some(Point::at(index as f64, centre?.hypot(width?)))
            };
            Series::new(label, Style::Markers, layers.iter().enumerate().filter_map(point))
        };
        plot.with_note("The mean and the width in quadrature")
            .with(series("before", &self.last.before))
            .with(series("after", &self.last.after))
    }

    fn add_steps(&self, page: &mut Page) {
        if !self.coarse.is_empty() {
            let mut table = Table::new(
                "coarse",
                "Coarse shifts from correlations",
                &["layer", "x [mm]", "y [mm]", "significance [σ]"],
            );
            for shift in &self.coarse {
                let numbers = [shift.shift.x, shift.shift.y, shift.significance].map(|value| f64::from(value).into());
                table.row([self.detector.layers[shift.layer].name.as_str().into()].into_iter().chain(numbers));
            }
            page.table(&table);
        }
        let mut table = Table::new(
            "rounds",
            "Rounds of the fit",
            &["round", "added error [µm]", "tracks", "χ² / ndof", "movement [µm]"],
        );
        for (index, round) in self.rounds.iter().enumerate() {
            table.row([
                (index + 1).into(),
                (THOUSAND * round.error).into(),
                round.tracks.into(),
                round.chi2_per_ndof.into(),
                (THOUSAND * round.movement).into(),
            ]);
        }
        page.table(&table);
    }

    pub fn page(&self) -> Page {
        let sample = format!("{} in {}", count_of(self.last.tracks, "track"), count_of(self.events as u64, "event"));
        let mut page = Page::new(format!("Alignment of {}", self.detector.description.name), sample);
        self.warnings.iter().for_each(|warning| _ = page.warning(warning));
        page.section("Residuals").table(&self.residual_table()).plot(&self.width_plot(0)).plot(&self.width_plot(1));
        for (index, layer) in
            self.detector.layers.iter().enumerate().filter(|_| self.detector.layers.len() <= MAX_DRAWN_LAYERS)
        {
            for (axis, name) in AXES.into_iter().enumerate() {
                let (before, after) = (&self.last.before[index][axis], &self.last.after[index][axis]);
                let Some(reach) = [before, after].into_iter().filter_map(AxisResiduals::reach).reduce(f64::max) else {
                    continue;
                };
                let plot = residual_plot(
                    format!("residuals_{name}_of_layer_{index}"),
                    format!("{} along {name}", layer.name),
                    name,
                );
                page.plot(&plot.with(before.series("before", reach)).with(after.series("after", reach)));
            }
        }
        page.section("Corrections").table(&self.correction_table());
        page.section("Weak modes").paragraph(&self.weak_modes_in_words());
        self.add_steps(page.section("Steps"));
        page.data("tracks", self.last.tracks).data("weak_modes", &self.fixed_modes);
        page.data("unmeasured_parameters", self.unmeasured_parameters());
        page
    }
}

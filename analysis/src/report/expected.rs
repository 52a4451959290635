//! The analytic resolution of the tracks that a plot holds.

use helixa_shaders::evaluate::sums::D0_SLICES;

use crate::design::{Measured, ResolutionGrid};
use crate::evaluate::{Study, Variable};
use crate::page::{Plot, Point, Series, Style};

const LABEL: &str = "analytic, with all layers";

/// The middle of each fine bin of a variable in which a study has fitted tracks, with their number.
fn population(study: &Study, variable: Variable) -> impl Iterator<Item = (f64, f64)> {
    study
        .slices(D0_SLICES, variable)
        .map(move |(bin, slice)| (variable.extent(&(bin..bin + 1))[1], slice.size() as f64))
}

/// Adds the curve to a plot against pT or eta. Within a bin, the tracks' pT and eta are taken to be independent.
pub(super) fn add_to_sample(
    plot: &mut Plot,
    grid: &ResolutionGrid,
    measured: Measured,
    study: &Study,
    variable: Variable,
) {
    let criteria = &study.criteria;
    let others: Vec<_> = match variable {
        Variable::Pt => population(study, Variable::Eta)
            .filter(|(eta, _)| eta.abs() < criteria.max_eta.unwrap_or(f64::MAX))
            .collect(),
        _ => population(study, Variable::Pt).filter(|&(pt, _)| pt >= criteria.min_pt).collect(),
    };
    add_curve(plot, measured, |[low, high]| {
        let within = population(study, variable).filter(|(value, _)| (low..high).contains(value));
        let tracks = within.flat_map(|(value, count)| {
            let pair = move |other| if variable == Variable::Pt { [value, other] } else { [other, value] };
            others.iter().map(move |&(other, weight)| (count * weight, pair(other)))
        });
        grid.of_sample(measured, tracks)
    });
}

/// Adds the curve to a plot against |eta| at one pT in GeV.
pub(super) fn add_at_fixed_pt(plot: &mut Plot, grid: &ResolutionGrid, measured: Measured, pt: f64) {
    const SHARES: [f64; 4] = [0.125, 0.375, 0.625, 0.875];
    add_curve(plot, measured, |[low, high]| {
        let etas = SHARES.into_iter().map(|share| low + share * (high - low)).flat_map(|eta| [eta, -eta]);
        grid.of_sample(measured, etas.map(|eta| (1.0, [pt, eta])))
    });
}

fn add_curve(plot: &mut Plot, measured: Measured, width_in: impl Fn([f64; 2]) -> Option<f64>) {
    let point = |simulated: &Point| Some(Point::at(simulated.x, measured.scale() * width_in(simulated.bin?)?));
    let points: Vec<_> = plot.series[0].points.iter().filter_map(point).collect();
    if !points.is_empty() {
        plot.series.push(Series::new(LABEL, Style::Curve, points));
    }
}

//! Shifts whole planes by the peak in the differences between their hits and those of the plane before.
//!
//! That needs particles whose direction one hit tells: those of a parallel beam or from a thin target, with no field.

use glam::{Vec2, Vec3};
use helixa_core::detector::{BeamKind, Detector};
use helixa_core::hits::Hits;
use helixa_core::table::Table;
use nalgebra::Vector6;

/// The differences of at most this number of pairs are taken for a plane.
const MAX_PAIRS: usize = 2_000_000;
/// A peak is sought within this distance in mm, in bins that are at least this wide.
const MAX_SHIFT_MM: f32 = 25.0;
const LEAST_BIN_MM: f32 = 0.1;
/// A peak must stand out from the bins on each side of it by this number of standard deviations.
const PEAK_SIGMAS: f32 = 6.0;
/// A wrong tilt or a turn widens a peak, so it is also sought at a larger width than expected.
const WIDTH_FACTORS: [f32; 2] = [1.0, 3.0];
const CENTRING_ROUNDS: usize = 8;

pub(super) struct CoarseShift {
    pub layer: usize,
    pub shift: Vec2,
    pub significance: f32,
}

impl CoarseShift {
    pub fn correction(&self) -> Vector6<f64> {
        Vector6::new(self.shift.x.into(), self.shift.y.into(), 0.0, 0.0, 0.0, 0.0)
    }
}

/// Returns the shift of each plane that has a clear peak. The first plane stays.
pub(super) fn shifts(detector: &Detector, events: &[Hits]) -> Vec<CoarseShift> {
    let description = &detector.description;
    if description.has_barrels() || !matches!(description.beam.kind, Some(BeamKind::Parallel | BeamKind::Target)) {
        return Vec::new();
    }
    let mut order = Vec::from_iter(0..detector.layers.len());
    order.sort_by(|&a, &b| detector.layers[a].position.total_cmp(&detector.layers[b].position));
    let is_field_free = |layer: &usize| match description.field.acting_dipole() {
        Some(dipole) => detector.layers[*layer].position <= dipole.z[0],
        None => description.field.is_off(),
    };
    let order = Vec::from_iter(order.into_iter().take_while(is_field_free));
    let mut shifts: Vec<CoarseShift> = Vec::new();
    for (place, &layer) in order.iter().enumerate() {
        // A plane without a peak is passed over, even if it is the first.
        let references = match shifts.last() {
            Some(last) => vec![(last.layer, last.shift)],
            None => order[..place].iter().map(|&earlier| (earlier, Vec2::ZERO)).collect(),
        };
        let against = |(reference, its_shift): (usize, Vec2)| {
            let differences = differences(detector, events, [reference, layer], its_shift);
            let width = expected_width(detector, [reference, layer]).max(0.5 * LEAST_BIN_MM);
            WIDTH_FACTORS.into_iter().find_map(|factor| peak_of(&differences, factor * width))
        };
        let peak = references.into_iter().find_map(against);
        shifts.extend(peak.map(|(peak, significance)| CoarseShift { layer, shift: -peak, significance }));
    }
    shifts
}

/// The spread in mm of a particle's hit about where its hit on the plane before points.
fn expected_width(detector: &Detector, pair: [usize; 2]) -> f32 {
    let beam = &detector.description.beam;
    let [before, after] = pair.map(|layer| &detector.layers[layer]);
    let angle =
        if beam.is_parallel() { beam.divergence() } else { beam.sigma_xy / (before.position - beam.z).abs().max(1.0) };
    let error = [before.resolution, after.resolution].as_flattened().iter().copied().fold(0.0, f64::max);
    (angle * (after.position - before.position)).hypot(error) as f32
}

fn differences(detector: &Detector, events: &[Hits], [reference, layer]: [usize; 2], shift: Vec2) -> Vec<Vec2> {
    let beam = &detector.description.beam;
    let target = Vec3::new(beam.x as f32, beam.y as f32, beam.z as f32);
    let of_beam = Vec2::from(beam.slopes().map(|slope| slope as f32));
    let on_layer = |hits: &Hits, layer: usize| {
        let rows = (0..hits.rows()).filter(|&row| usize::from(hits.layer[row]) == layer);
        Vec::from_iter(rows.map(|row| Vec3::new(hits.x[row], hits.y[row], hits.z[row])))
    };
    let (mut differences, mut pairs) = (Vec::new(), 0);
    for hits in events {
        let after = on_layer(hits, layer);
        for start in on_layer(hits, reference).into_iter().map(|point| point + shift.extend(0.0)) {
            let slopes = if beam.is_parallel() { of_beam } else { (start - target).truncate() / (start.z - target.z) };
            let misses = after.iter().map(|&end| (end - start).truncate() - slopes * (end.z - start.z));
            differences.extend(misses.filter(|miss| miss.abs().max_element() < MAX_SHIFT_MM));
            pairs += after.len();
            if pairs >= MAX_PAIRS {
                return differences;
            }
        }
    }
    differences
}

/// The centre of the clearest peak of about this width, and its significance.
fn peak_of(differences: &[Vec2], width: f32) -> Option<(Vec2, f32)> {
    let bin = 2.0 * width;
    // Four bins of margin on either side spare the sums any test of the edges.
    let side = (2.0 * MAX_SHIFT_MM / bin) as usize + 9;
    let mut counts = vec![0f32; side * side];
    for difference in differences {
        let [column, row] = ((*difference + MAX_SHIFT_MM) / bin).to_array().map(|place| place as usize + 4);
        counts[row * side + column] += 1.0;
    }
    let around = |column: usize, row: usize, reach: usize| {
        (row - reach..=row + reach)
            .map(|row| counts[row * side + column - reach..][..=2 * reach].iter().sum::<f32>())
            .sum::<f32>()
    };
    let significance_at = |(column, row): (usize, usize)| {
        let inside = around(column, row, 1);
        // A mirrored plane gives a ridge, which stands out on two sides only.
        let sides = [(column - 3, row), (column + 3, row), (column, row - 3), (column, row + 3)];
        let expected = sides.into_iter().map(|(column, row)| around(column, row, 1)).fold(0.0, f32::max);
        (Vec2::new(column as f32, row as f32), (inside - expected) / (inside + expected + 1.0).sqrt())
    };
    let places = (4..side - 4).flat_map(|row| (4..side - 4).map(move |column| (column, row)));
    let (place, significance) = places.map(significance_at).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let mut centre = (place - 3.5) * bin - MAX_SHIFT_MM;
    for _ in 0..CENTRING_ROUNDS {
        let near = differences.iter().filter(|difference| (**difference - centre).abs().max_element() < 1.5 * bin);
        let (sum, count) =
            near.fold((Vec2::ZERO, 0.0), |(sum, count), &difference| (sum + (difference - centre), count + 1.0));
        centre += sum / f32::max(count, 1.0);
    }
    (significance >= PEAK_SIGMAS).then_some((centre, significance))
}

//! The layers and the passive parts as stations, and which pairs of them seed.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use glam::{DVec3, Vec2};
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::{Layer, Matter, Passive, Readout};
use helixa_shaders::physics::material::Kinematics;
use helixa_shaders::planar::geometry::{COVERAGE_BINS, NO_INDEX, Partner, Station};

use crate::physics::kalman::loss_per_radiation_length;
use crate::prelude::*;

/// A pair of hits may skip this number of stations.
pub(super) const MAX_SKIPS: u32 = 2;
/// The coverage of a layer is found from about this number of points on its modules.
const COVERAGE_POINTS: usize = 4096;
/// The rays that find which barrels and disks follow each other, and the largest pseudorapidity among them.
const RAYS: i32 = 200;
const RAY_ETA: f64 = 5.0;
/// The field along a track is added up in this number of steps.
const BEND_STEPS: usize = 64;

/// A station before the stations are sorted.
pub(super) struct Described {
    pub is_cylinder: bool,
    pub station: Station,
}

fn of_material(thickness: f64, matter: &Matter) -> Station {
    let xi = loss_per_radiation_length(matter) as f32;
    let strength = Kinematics::new(1.0, 0.0, 0.0).scattering_variance(thickness as f32);
    Station { strength, stopping: thickness as f32 * xi, xi, layer: NO_INDEX, ..Station::default() }
}

fn single([low, high]: [f64; 2]) -> Vec2 {
    Vec2::new(low as f32, high as f32)
}

fn add_words(words: &mut Vec<u32>, more: impl IntoIterator<Item = u32>) -> u32 {
    let first = words.len() as u32;
    words.extend(more);
    first
}

pub(super) fn of_passive(part: &Passive, words: &mut Vec<u32>) -> Described {
    let (position, ends) = if part.is_tube() { (part.r[0], part.z) } else { (part.z[0], part.r) };
    let coverage_at = add_words(words, [1f32.to_bits(); COVERAGE_BINS as usize]);
    let material = of_material(part.material, &part.substance.matter());
    Described {
        is_cylinder: part.is_tube(),
        station: Station { position: position as f32, ends: single(ends), coverage_at, ..material },
    }
}

pub(super) fn of_layer(detector: &Detector, index: usize, is_searched: bool, words: &mut Vec<u32>) -> Described {
    let layer = &detector.layers[index];
    let sensor = &layer.sensor;
    let (depth, ends) = if layer.is_barrel { (layer.r, layer.z) } else { (layer.z, layer.r) };
    let has_pixels = sensor.readout == Readout::Pixels;
    // A hit of a single cell may have the error of its pitch, and a strip's may be anywhere along it.
    let error = sensor.sigma_u.max(sensor.sigma_v).max(if detector.has_cells {
        sensor.pitch_u.max(sensor.pitch_v) / 12f64.sqrt()
    } else {
        0.0
    });
    let station = Station {
        ends: single(ends),
        position: layer.position as f32,
        half_depth: (layer.position - depth[0]).max(depth[1] - layer.position) as f32,
        layer: index as u32,
        is_searched: is_searched.into(),
        has_pixels: has_pixels.into(),
        has_overlaps: (layer.modules.len() > 1).into(),
        has_two_sides: (sensor.sides() == 2).into(),
        variance: (error * error) as f32,
        density: density_of_one_hit(detector, layer) as f32,
        coverage_at: add_words(words, coverage(detector, layer).map(f32::to_bits)),
        modules_at: add_words(words, layer.modules.iter().copied()),
        modules: layer.modules.len() as u32,
        is_polar: detector.description.layers[index].plane.is_none().into(),
        ..of_material(sensor.material, &sensor.substance.matter())
    };
    Described { is_cylinder: layer.is_barrel, station }
}

fn density_of_one_hit(detector: &Detector, layer: &Layer) -> f64 {
    let beam = &detector.description.beam;
    if layer.is_barrel {
        return 1.0 / (TAU * layer.position * (layer.z[1] - layer.z[0]));
    }
    if !beam.is_parallel() {
        return 1.0 / (PI * ((layer.r[1].powi(2) + 1.0) / (layer.r[0].powi(2) + 1.0)).ln());
    }
    let area: f64 =
        layer.modules.iter().map(|&row| detector.shapes[row as usize].area(&detector.modules.row(row as usize))).sum();
    let width2 = beam.sigma_xy.powi(2) + (beam.divergence() * (layer.position - beam.z)).powi(2) + 1.0;
    1.0 / area.min(2.0 * TAU * width2)
}

/// The share of each of a layer's bins that its live modules cover.
fn coverage(detector: &Detector, layer: &Layer) -> [f32; COVERAGE_BINS as usize] {
    let [low, high] = if layer.is_barrel { layer.z } else { layer.r };
    let width = (high - low) / f64::from(COVERAGE_BINS);
    let per_side = (COVERAGE_POINTS / layer.modules.len()).isqrt().max(1);
    let mut areas = [0.0; COVERAGE_BINS as usize];
    for &row in layer.modules.iter().filter(|row| detector.known_dead_modules().binary_search(row).is_err()) {
        let module = detector.modules.row(row as usize);
        let facing = if layer.is_barrel { 1.0 } else { f64::from(module.normal().z.abs()) };
        let share = detector.shapes[row as usize].area(&module) * facing / (per_side * per_side) as f64;
        for point in 0..per_side * per_side {
            let place = (Vec2::new((point / per_side) as f32, (point % per_side) as f32) + 0.5) / per_side as f32;
            let point = module.point((2.0 * place - 1.0) * Vec2::new(module.half_u, module.half_v));
            let along = f64::from(if layer.is_barrel { point.z } else { point.truncate().length() });
            areas[(((along - low) / width) as usize).min(areas.len() - 1)] += share;
        }
    }
    std::array::from_fn(|bin| {
        let radius = if layer.is_barrel { layer.position } else { low + (bin as f64 + 0.5) * width };
        (areas[bin] / (TAU * radius * width)).min(1.0) as f32
    })
}

/// The stations with pixels that a straight line from this z on the axis crosses, in its order.
fn crossed_by_ray(stations: &[Station], planes: usize, z: f64, cot: f64) -> Vec<usize> {
    let radius_at = |index: usize| {
        let Station { position, ends, .. } = stations[index];
        let radius = if index < planes { (f64::from(position) - z) / cot } else { position.into() };
        let along = if index < planes { radius } else { z + radius * cot };
        (radius > 0.0 && (ends.x..ends.y).contains(&(along as f32))).then_some((radius, index))
    };
    let mut crossed: Vec<_> =
        (0..stations.len()).filter(|&index| seeds(&stations[index])).filter_map(radius_at).collect();
    crossed.sort_by(|a, b| a.0.total_cmp(&b.0));
    crossed.into_iter().map(|(_, index)| index).collect()
}

fn seeds(station: &Station) -> bool {
    station.is_searched != 0 && station.has_pixels != 0
}

/// The angle between the chord from `before` to `seed`, and the line to `seed` from where the particles start.
fn bend(detector: &Detector, start_z: f64, before: &Station, seed: &Station) -> f64 {
    let beam = &detector.description.beam;
    let (start_z, radius) =
        if beam.is_parallel() { (start_z, 0.0) } else { (beam.z, 0.25 * f64::from(seed.ends.x + seed.ends.y)) };
    let (start, end) = (DVec3::new(0.0, 0.0, start_z), DVec3::new(0.0, radius, seed.position.into()));
    let length = end.distance(start);
    let direction = (end - start).normalize_or_zero();
    let share_before = ((f64::from(before.position) - start_z) / (end.z - start_z)).clamp(-1e3, 1e3);
    // This is the deflection from the line at a share of its length.
    let deflection = |share: f64| {
        let kick_at = |step: usize| {
            let at = share * (step as f64 + 0.5) / BEND_STEPS as f64;
            direction.cross(detector.description.field.at_point(start.lerp(end, at))) * (share - at)
        };
        (0..BEND_STEPS).map(kick_at).sum::<DVec3>() * (GEV_PER_TESLA_MM * length * length * share / BEND_STEPS as f64)
    };
    let of_chord = (deflection(1.0) - deflection(share_before)) / (length * (1.0 - share_before));
    let of_line = if beam.is_parallel() { DVec3::ZERO } else { deflection(1.0) / length };
    Some((of_chord - of_line).length()).filter(|angle| angle.is_finite()).unwrap_or(0.0)
}

/// Ranks the sorted stations, and returns the partners of all. The first `planes` of them are planes.
pub(super) fn pair_up(
    detector: &Detector,
    stations: &mut [Station],
    planes: usize,
    has_barrels: bool,
    start_z: f64,
) -> Vec<Partner> {
    let seeding: Vec<_> = (0..stations.len()).filter(|&index| seeds(&stations[index])).collect();
    let beam = &detector.description.beam;
    let mut paths = vec![seeding.clone()];
    if has_barrels {
        let cots = (-RAYS..RAYS).map(|ray| ((f64::from(ray) + 0.5) * RAY_ETA / f64::from(RAYS)).sinh());
        let rays = cots.flat_map(|cot| [-2.0, 0.0, 2.0].map(|sigmas| (beam.z + sigmas * beam.sigma_z, cot)));
        paths = rays.map(|(z, cot)| crossed_by_ray(stations, planes, z, cot)).collect();
    }
    let mut skips = BTreeMap::new();
    for path in paths {
        for (place, &seed) in path.iter().enumerate() {
            for (skipped, &before) in (0..=MAX_SKIPS).zip(path[..place].iter().rev()) {
                let fewest = skips.entry((seed, before)).or_insert(skipped);
                *fewest = skipped.min(*fewest);
            }
        }
    }
    let mut partners = Vec::new();
    for (rank, &seed) in seeding.iter().enumerate() {
        let first_partner = partners.len() as u32;
        for (&(_, before), &skipped) in skips.range((seed, 0)..(seed + 1, 0)).rev() {
            let is_bent = !has_barrels && !detector.description.field.is_off();
            let bend = if is_bent { bend(detector, start_z, &stations[before], &stations[seed]) } else { 0.0 };
            partners.push(Partner { station: before as u32, skipped, bend: bend as f32 });
        }
        stations[seed] = Station {
            rank: rank as u32,
            first_partner,
            partners: partners.len() as u32 - first_partner,
            ..stations[seed]
        };
    }
    partners
}

//! Follows a particle through a detector's modules, passive parts and pad rows.
//!
//! It shares no code with the simulator, so that the two check each other.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, Vec2};
use helixa_core::detector::{Detector, Module, PadRow, Passive, Tpc};
use helixa_shaders::physics::material::LEAST_INCIDENCE_COSINE;

use super::covariance::LEAST_LAYERS;
use super::path::PathPoint;

/// A step is at most this long in mm, and turns by at most this angle in rad.
const STEP_MM: f64 = 20.0;
const STEP_TURN_RAD: f64 = 0.02;
/// A path ends after this number of steps, or where it turns back towards the beam.
const MAX_STEPS: usize = 4000;
/// Each layer lists its modules in this number of sectors.
const SECTORS: usize = 128;

/// Where a path meets something.
pub(super) struct Crossing {
    pub point: PathPoint,
    pub radiation_lengths: f64,
    /// The thickness of the whole scatterer, of which this crossing may be a slice.
    pub whole_radiation_lengths: f64,
    pub is_sensor: bool,
    pub hit: Option<ExpectedHit>,
}

pub(super) struct ExpectedHit {
    /// The layer or the pad row.
    pub layer: usize,
    /// The two directions that are measured, and the errors along them in mm.
    pub axes: [DVec3; 2],
    pub errors: [f64; 2],
}

pub(super) struct Tracer<'a> {
    pub detector: &'a Detector,
    /// A track with hits on fewer layers has no resolution.
    pub least_layers: usize,
    /// For each layer and sector, the modules that a step whose middle lies there can cross.
    sectors: Vec<Vec<Vec<NearModule>>>,
    pad_rows: Vec<PadRow>,
    /// The largest radius and |z| of anything.
    reach: DVec2,
}

#[derive(Clone, Copy)]
struct NearModule {
    row: u32,
    center: glam::Vec3,
    /// The square of the distance within which the middle of a step must come.
    reach2: f32,
}

fn sector_at(azimuth: f64) -> i64 {
    (azimuth * SECTORS as f64 / TAU).floor() as i64
}

fn sectors_of(detector: &Detector, rows: &[u32]) -> Vec<Vec<NearModule>> {
    let mut sectors = vec![Vec::new(); SECTORS];
    for &row in rows {
        let module = detector.modules.row(row as usize);
        let reach = f64::from(module.half_u.hypot(module.half_v)) + 0.5 * STEP_MM;
        // Along z, a barrel's module takes up no azimuth.
        let across =
            (module.half_u * module.u().truncate().length()).hypot(module.half_v * module.v().truncate().length());
        let center = module.center().truncate().as_dvec2();
        let sine = (2f64.sqrt() * f64::from(across) + 0.5 * STEP_MM) / center.length();
        let half_angle = if sine < 1.0 { sine.asin() } else { PI };
        let [first, last] = [-half_angle, half_angle].map(|angle| sector_at(center.to_angle() + angle));
        let near = NearModule { row, center: module.center(), reach2: (reach * reach) as f32 };
        for sector in first..=last.min(first + SECTORS as i64 - 1) {
            sectors[sector.rem_euclid(SECTORS as i64) as usize].push(near);
        }
    }
    sectors
}

fn thin_crossing(point: PathPoint, thickness: f64, normal: DVec3, hit: Option<ExpectedHit>) -> Crossing {
    let radiation_lengths = thickness / point.at.direction.dot(normal).abs().max(LEAST_INCIDENCE_COSINE.into());
    Crossing { point, radiation_lengths, whole_radiation_lengths: radiation_lengths, is_sensor: hit.is_some(), hit }
}

/// The share of a step at which a height that changes evenly passes zero.
fn share_at_zero(before: f64, after: f64) -> Option<f64> {
    ((before < 0.0) != (after < 0.0)).then(|| before / (before - after))
}

/// The two ends of a step.
type Step<'a> = [&'a PathPoint; 2];

impl<'a> Tracer<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        let description = &detector.description;
        let of_layers = detector.layers.iter().map(|layer| (layer.r, layer.z));
        let of_parts = description.passive.iter().map(|part| (part.r, part.z));
        let of_tpc = description.tpc.iter().map(|tpc| (tpc.gas_radii(), [tpc.drift_length; 2]));
        let corner = |(r, z): ([f64; 2], [f64; 2])| DVec2::new(r[0].max(r[1]), z[0].abs().max(z[1].abs()));
        Self {
            detector,
            least_layers: LEAST_LAYERS,
            sectors: detector.layers.iter().map(|layer| sectors_of(detector, &layer.modules)).collect(),
            pad_rows: description.tpc.iter().flat_map(Tpc::rows).collect(),
            reach: of_layers.chain(of_parts).chain(of_tpc).map(corner).fold(DVec2::ZERO, DVec2::max),
        }
    }

    /// All that a path crosses, in its order.
    pub fn follow(&self, start: PathPoint) -> Vec<Crossing> {
        let description = &self.detector.description;
        let (mut crossings, mut of_step, mut before) = (Vec::new(), Vec::new(), start);
        for _ in 0..MAX_STEPS {
            let curvature =
                if start.at.qop == 0.0 { 0.0 } else { (before.turning(&description.field) * start.at.qop).length() };
            let after = before.advanced(&description.field, STEP_MM.min(STEP_TURN_RAD / curvature));
            let step = [&before, &after];
            self.cross_modules(step, &mut of_step);
            of_step.extend(description.passive.iter().filter_map(|part| cross_passive(part, step)));
            description.tpc.iter().for_each(|tpc| self.cross_pad_rows(tpc, step, &mut of_step));
            of_step.sort_by(|a: &(f64, Crossing), b| a.0.total_cmp(&b.0));
            crossings.extend(of_step.drain(..).map(|(_, crossing)| crossing));

            let (position, direction) = (after.at.position, after.at.direction);
            let has_left =
                position.truncate().length() > self.reach.x || position.z * direction.z.signum() > self.reach.y;
            let turns_back = (position - start.at.position).truncate().dot(direction.truncate()) < 0.0;
            if has_left || (turns_back && description.field.is_solenoidal()) {
                break;
            }
            before = after;
        }
        crossings
    }

    fn cross_modules(&self, step: Step, found: &mut Vec<(f64, Crossing)>) {
        let [start, end] = step.map(|point| point.at.position);
        let middle = start.midpoint(end);
        let (radius, half_step) = (middle.truncate().length(), 0.5 * (end - start));
        let (slack_r, slack_z) = (half_step.truncate().length(), half_step.z.abs());
        for (layer, sectors) in self.detector.layers.iter().zip(&self.sectors) {
            let is_within =
                |value: f64, [low, high]: [f64; 2], slack: f64| low - slack <= value && value <= high + slack;
            if !is_within(radius, layer.r, slack_r) || !is_within(middle.z, layer.z, slack_z) {
                continue;
            }
            let near = &sectors[sector_at(middle.truncate().to_angle()).rem_euclid(SECTORS as i64) as usize];
            let in_reach =
                near.iter().filter(|module| module.center.distance_squared(middle.as_vec3()) <= module.reach2);
            found.extend(in_reach.filter_map(|module| self.cross_module(module.row, step)));
        }
    }

    fn cross_module(&self, row: u32, [before, after]: Step) -> Option<(f64, Crossing)> {
        let module = self.detector.modules.row(row as usize);
        let (center, normal) = (module.center().as_dvec3(), module.normal().as_dvec3().normalize());
        let share = share_at_zero((before.at.position - center).dot(normal), (after.at.position - center).dot(normal))?;
        let point = before.towards(after, share);
        let local =
            Vec2::from([module.u(), module.v()].map(|axis| (point.at.position - center).dot(axis.as_dvec3()) as f32));
        if self.detector.shapes[row as usize].distance_outside(&module, local, Vec2::ZERO) > 0.0 {
            return None;
        }
        let sensor = &self.detector.layers[module.layer as usize].sensor;
        let errors = [sensor.sigma_u, sensor.sigma_v];
        let hit = ExpectedHit { layer: module.layer as usize, axes: measured_axes(&module, local), errors };
        let mut crossing = thin_crossing(point, sensor.material, normal, Some(hit));
        crossing.hit.take_if(|_| self.detector.known_dead_modules().binary_search(&row).is_ok());
        Some((share, crossing))
    }

    fn cross_pad_rows(&self, tpc: &Tpc, [before, after]: Step, found: &mut Vec<(f64, Crossing)>) {
        let sector = (before.at.position.truncate().to_angle().rem_euclid(TAU) / tpc.sector_width()) as u32;
        let outwards = DVec2::from_angle(tpc.sector_angle(sector)).extend(0.0);
        let along_row = DVec3::Z.cross(outwards);
        let [inner, outer] = tpc.gas_radii();
        for (layer, row) in self.pad_rows.iter().enumerate() {
            let [first, second] = [before, after].map(|point| point.at.position.dot(outwards) - row.x);
            let Some(share) = share_at_zero(first, second) else { continue };
            let point = before.towards(after, share);
            let (position, direction) = (point.at.position, point.at.direction);
            if position.z.abs() > tpc.drift_length {
                continue;
            }
            let transverse = direction.truncate().length();
            let (sine, cot) = (direction.dot(along_row) / transverse, direction.z / transverse);
            let errors = tpc.errors.variances(row.pad_length, tpc.drift(position.z), sine, cot).map(f64::sqrt);
            let hit = ExpectedHit { layer, axes: [along_row, DVec3::Z], errors };
            let mut crossing = thin_crossing(point, row.pad_length / tpc.gas.radiation_length, outwards, Some(hit));
            crossing.whole_radiation_lengths *= (outer - inner) / row.pad_length;
            crossing.hit.take_if(|_| position.dot(along_row).abs() > row.half_width);
            found.push((share, crossing));
        }
    }
}

/// Radial strips measure across and along themselves.
fn measured_axes(module: &Module, local: Vec2) -> [DVec3; 2] {
    let from_focus = (local - Vec2::new(module.focus_u, module.focus_v)).normalize_or(Vec2::Y);
    let along = if module.has_radial_strips != 0 { from_focus } else { Vec2::Y };
    [-along.perp(), along].map(|axis| (module.u() * axis.x + module.v() * axis.y).as_dvec3())
}

fn cross_passive(part: &Passive, [before, after]: Step) -> Option<(f64, Crossing)> {
    let in_rz = |point: &PathPoint| DVec2::new(point.at.position.truncate().length(), point.at.position.z);
    let start = DVec2::new(part.r[0], part.z[0]);
    let length = DVec2::new(part.r[1], part.z[1]) - start;
    let share = share_at_zero(length.perp_dot(in_rz(before) - start), length.perp_dot(in_rz(after) - start))?;
    let point = before.towards(after, share);
    let normal = length.perp().normalize();
    let normal = (point.at.position.truncate().normalize_or_zero() * normal.x).extend(normal.y);
    let is_on_part = (0.0..length.length_squared()).contains(&length.dot(in_rz(&point) - start));
    is_on_part.then(|| (share, thin_crossing(point, part.material, normal, None)))
}

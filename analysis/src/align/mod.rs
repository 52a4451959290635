//! Finds where the modules really are, from the tracks through them.
//!
//! A coarse step shifts whole planes by the correlations of their hits. Rounds of a global least-squares fit follow, in
//! the manner of Millepede (Blobel and Kleinwort, arXiv:hep-ex/0208021): each track's own parameters are eliminated
//! exactly, which leaves equations for three shifts and three rotations of every module. Each round finds its tracks
//! anew, with errors that are wider by what may still be misaligned.

mod coarse;
mod doubts;
mod equations;
mod modes;
mod page;
mod solve;
mod track;

use std::sync::Arc;

use glam::{DQuat, DVec3};
use helixa_core::detector::{Detector, Modules};
use helixa_core::hits::Hits;
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_systems::planar::{Geometry, ScatteringSettings};
use nalgebra::Vector6;

use self::coarse::CoarseShift;
use self::equations::Equations;
use self::modes::Mode;
use self::track::TrackContext;

/// An alignment needs this number of tracks, and this number of hits on its median module.
const MIN_TRACKS: u64 = 100;
pub(crate) const MIN_HITS_PER_MODULE: u32 = 20;
/// The hits' errors are widened less by this factor in each round, until that is below this share of the finest error.
const NARROWING: f64 = 3.0;
const NEGLIGIBLE_ERROR: f64 = 0.5;
/// The rounds end once the modules move by less than this share of the finest error, in the root mean square.
const SETTLED_SHARE: f64 = 0.25;
const MAX_ROUNDS: usize = 12;

/// What the user expects of the misalignment. The fit holds what the tracks cannot tell within these sizes.
#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    /// In mm and rad.
    pub shift: f64,
    pub rotation: f64,
    /// Whether tracks from collisions are held to the beam line.
    pub uses_beam: bool,
}

/// The tracks of one event.
pub type Found = (Tracks, TrackHits);

/// Finds the tracks of all events in a detector, and returns how they scatter.
pub type Tracking<'a> = &'a mut (dyn FnMut(&Arc<Detector>, &[Hits]) -> Result<(Vec<Found>, ScatteringSettings)> + Send);

struct Round {
    /// The width in mm that was added to the hits' errors.
    error: f64,
    tracks: u64,
    chi2_per_ndof: f64,
    /// The root mean square of the modules' moves in their planes, in mm.
    movement: f64,
}

pub struct Alignment {
    /// Its `unaligned_modules` are where the hits of the input lie.
    pub detector: Detector,
    events: usize,
    coarse: Vec<CoarseShift>,
    rounds: Vec<Round>,
    fixed_modes: Vec<&'static str>,
    /// The equations of the last round, with the residuals before and after.
    last: Equations,
    /// Each module's shift and rotation since the start, along the detector's axes.
    corrections: Vec<Vector6<f64>>,
    expectation: Expectation,
    pub warnings: Vec<String>,
}

fn moved(modules: &Modules, corrections: &[Vector6<f64>]) -> Modules {
    let module = |(row, correction): (usize, &Vector6<f64>)| {
        let module = modules.row(row);
        let [shift, rotation] = [0, 3].map(|first| DVec3::from_slice(&correction.as_slice()[first..]));
        let axes = [module.u(), module.v()].map(|axis| (DQuat::from_scaled_axis(rotation) * axis.as_dvec3()).as_vec3());
        module.placed((module.center().as_dvec3() + shift).as_vec3(), axes)
    };
    corrections.iter().enumerate().map(module).collect()
}

/// The detector with other modules, and with errors that are wider by `error`.
fn detector_with(base: &Detector, modules: &Modules, error: f64) -> Result<Detector> {
    let mut description = base.description.clone();
    for sensor in description.sensors.values_mut().filter(|_| error > 0.0) {
        sensor.alignment_error = Some(sensor.alignment_error.unwrap_or(description.alignment_error).hypot(error));
    }
    base.with_moved_modules(description, modules)
}

fn hits_with(base: &Detector, events: &[Hits], modules: &Modules, error: f32) -> Vec<Hits> {
    let move_hits = |hits: &Hits| {
        let mut hits = hits.clone();
        hits.move_with_modules(&base.modules, modules);
        hits.sigma_u.iter_mut().chain(&mut hits.sigma_v).for_each(|sigma| *sigma = sigma.hypot(error));
        hits
    };
    events.iter().map(move_hits).collect()
}

fn check_modules_are_known(detector: &Detector, events: &[Hits]) -> Result<()> {
    if events.iter().flat_map(|hits| &hits.module).all(|&module| (module as usize) < detector.modules.rows()) {
        return Ok(());
    }
    Err(Error::input(
        "aligning needs to know each hit's module: give the hits a column `module_id`, and their table of modules as \
         `--modules`",
    ))
}

fn check_enough(equations: &Equations, events: usize) -> Result<()> {
    let mut hits = equations.hits.clone();
    hits.retain(|&count| count > 0);
    hits.sort_unstable();
    let median = hits.get(hits.len() / 2).copied().unwrap_or(0);
    if equations.tracks >= MIN_TRACKS && median >= MIN_HITS_PER_MODULE {
        return Ok(());
    }
    Err(Error::input(format!(
        "there are too few tracks to align: {events} events gave {}, with {median} hits on the median module, and it takes \
         {MIN_TRACKS} tracks and {MIN_HITS_PER_MODULE} hits. Give more events. If there should be more tracks, check the \
         detector, or raise `--shift` to the size of the misalignment",
        equations.tracks
    )))
}

impl Alignment {
    /// `events` lie on the modules of `base`. `progress` is told of each round as it ends.
    pub fn of(
        base: &Detector,
        events: &[Hits],
        expectation: Expectation,
        tracking: Tracking,
        mut progress: impl FnMut(String),
    ) -> Result<Self> {
        check_modules_are_known(base, events)?;
        let coarse = coarse::shifts(base, events);
        let shift_of = |&layer: &u32| {
            coarse
                .iter()
                .find(|shift| shift.layer == layer as usize)
                .map_or_else(Vector6::zeros, CoarseShift::correction)
        };
        let of_coarse: Vec<_> = base.modules.layer.iter().map(shift_of).collect();
        let mut corrections = of_coarse.clone();
        let finest = base.layers.iter().flat_map(|layer| layer.resolution).fold(f64::MAX, f64::min);
        let (mut rounds, mut error) = (Vec::<Round>::new(), expectation.shift);
        loop {
            let modules = moved(&base.modules, &corrections);
            let detector = Arc::new(detector_with(base, &modules, error)?);
            let hits = hits_with(base, events, &modules, error as f32);
            let (found, scattering) = tracking(&detector, &hits)?;
            let geometry = Geometry::new(&detector, &scattering, &[]);
            let context = TrackContext {
                detector: &detector,
                geometry: &geometry,
                corrections: &corrections,
                uses_beam: expectation.uses_beam,
            };
            let equations = Equations::of(&context, &hits, &found);
            check_enough(&equations, events.len())?;

            let weak: Vec<_> = Mode::all(&detector, &equations.hits)
                .into_iter()
                .filter(|mode| equations.is_blind_to(&mode.moves))
                .collect();
            let so_far: Vec<_> = corrections.iter().zip(&of_coarse).map(|(total, coarse)| total - coarse).collect();
            let (step, fixed_modes) = solve::step(&equations, &so_far, &weak, expectation);
            let movement = solve::movement(&detector, &equations.hits, &step);
            let round =
                Round { error, tracks: equations.tracks, chi2_per_ndof: equations.chi2 / equations.ndof, movement };
            progress(format!(
                "round {}: {} tracks, and the modules move by {:.2} µm",
                rounds.len() + 1,
                round.tracks,
                1000.0 * movement
            ));
            corrections.iter_mut().zip(step).for_each(|(total, more)| *total += more);
            rounds.push(round);

            let is_settled = error == 0.0 && movement < SETTLED_SHARE * finest;
            if is_settled || rounds.len() == MAX_ROUNDS {
                let mut detector = detector_with(base, &moved(&base.modules, &corrections), 0.0)?;
                detector.unaligned_modules =
                    Some(base.unaligned_modules.clone().unwrap_or_else(|| base.modules.clone()));
                let mut alignment = Self {
                    detector,
                    events: events.len(),
                    coarse,
                    rounds,
                    fixed_modes,
                    last: equations,
                    corrections,
                    expectation,
                    warnings: Vec::new(),
                };
                alignment.warnings = alignment.doubts(events, is_settled);
                return Ok(alignment);
            }
            // Modules that still move far are not yet where narrow errors would find them.
            error = (error / NARROWING).max(movement / NARROWING);
            error = if error < NEGLIGIBLE_ERROR * finest { 0.0 } else { error };
        }
    }
}

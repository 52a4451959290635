//! The follower's settings in the form in which both backends use them, and its work limits.

use std::sync::Arc;

use helixa_core::primitives::Ration;
use helixa_core::results::Seeds;
use helixa_core::settings::{Resolved, Settings, decode, merge};
use helixa_shaders::following::follow::constants::{
    CANDIDATE_BITS, DISPLACED_D0_MM, MIN_GAP_MM, OFF_BEAM_D0_SHARE, OFF_BEAM_SHARE, SCATTERING_GEV2, SEED_HITS,
};

use super::layer_links::LayerLinks;
use super::settings::{FollowSettings, PassSettings};
use crate::audit::Audit;
use crate::physics::dead::DeadPatches;
use crate::physics::kalman::Medium;
use crate::prelude::*;

const SEARCHES_CUT_SHORT: &str = "Some of the track follower's searches reached the work limit on the hits that they \
    may try, and ended with what they had found. Some tracks may be missing or short. Raise `follow.max_tries`.";
const TRACKS_AT_MAX_HITS: &str = "Some track candidates reached the work limit on their number of hits and were \
    followed no further, so they may lack their outermost hits. Raise `follow.max_hits`.";
const TOO_MANY_HITS_IN_A_CELL: &str = "A cell of the track follower's search grid held more hits than its work limit \
    allows, so those hits were left out. Tracks through it may be missing or short, and the rest of the event is \
    complete. Check the input for repeated hits. If the hits are real, raise `follow.max_hits_per_cell`.";
const TOO_MANY_SEED_TRIES: &str = "One pass of the track follower tried more hits in its search for seeds than its \
    work limit allows, so the event was stopped and has no tracks. Raise `follow.max_thousand_tries`, or narrow the \
    search with a higher `min_pt` or a lower `d0` in `follow.passes`.";
const TOO_MANY_SEEDS: &str = "One pass of the track follower had 1,048,576 seeds or more, which is a fixed limit, so \
    the event was stopped and has no tracks. Make fewer seeds, with a higher `min_pt` or `min_seed_score` in \
    `follow.passes`, or with tighter cuts in the stage that makes them.";

/// The z0 of a seed has at least this error, so that a point-like beam spot still has a width.
const MIN_Z0_ERROR_MM: f64 = 1.0;
/// A track at a slant scatters more, and has a longer lever in z. This factor holds at a pseudorapidity of 1.2.
const SLANT_FACTOR: f64 = 2.5;
/// `pass.min_seed_score` is clamped to this size, so that its exponential fits into single precision.
const MAX_SEED_SCORE: f64 = 60.0;

constants! {
    /// The settings of one pass. Lengths are in mm. A field without a comment is the setting of that name.
    pub(super) struct Pass {
        /// Half the curvature at the lowest pT, in 1/mm.
        max_bend: f32,
        /// The variance of the true d0 of seeds, with the width of the beam.
        var_d0: f32,
        /// The centre of the beam spot, and its variances. That in z includes the error of a seed's z0.
        beam_z: f32,
        var_beam_z: f32,
        var_beam_xy: f32,
        /// The largest distance of a seed's origin from `beam_z`.
        max_z0: f32,
        seed_chi2: f32,
        time_sigmas: f32,
        /// The exponential of `min_seed_score`.
        min_seed_odds: f32,
        min_inner_score: f32,
        min_score: f32,
        seeds_per_hit: u32,
        thin: u32,
        max_chi2: f32,
        max_holes: u32,
        branches: u32,
        branch_odds: f32,
        min_layers: u32,
        max_lost: f32,
        hole_chance: f32,
        overlap_chance: f32,
        end_chance: f32,
        displaced_share: f32,
        /// The half width of the d0 of displaced particles.
        displaced_d0: f32,
        loss_penalty: f32,
        max_hits: u32,
        max_tries: u32,
        off_beam: u32,
        max_event_hits: u32,
        max_tops: u32,
        kink_chance: f32,
        /// 1 in the pass that takes the seeds of an earlier stage.
        takes_seeds: u32,
        /// 1 in the pass for the cores of jets.
        is_for_cores: u32,
        /// In the pass before that one, the largest |q/pT| of the candidates that are left to it. It is 0 elsewhere.
        max_core_qopt: f32,
        core_width: f32,
        share_chance: f32,
        merged_error: f32,
        core_error: f32,
        /// The number of the grid's rows, summed over all surfaces.
        rows: u32,
        /// The indices of the notes `searches_cut_short` and `tracks_at_max_hits`.
        cut_short_note: u32,
        max_hits_note: u32,
    }
}

impl Pass {
    #[inline(always)]
    pub fn passes_max_chi2(&self, chi2: f32) -> bool {
        chi2 <= self.max_chi2
    }

    #[inline(always)]
    pub fn passes_min_inner_score(&self, score: f32) -> bool {
        score >= self.min_inner_score
    }

    #[inline(always)]
    pub fn passes_min_score(&self, score: f32) -> bool {
        score >= self.min_score
    }

    #[inline(always)]
    pub fn passes_min_layers(&self, layers: u32, dead_layers: u32) -> bool {
        layers >= SEED_HITS as u32 && layers + dead_layers >= self.min_layers
    }

    #[inline(always)]
    pub fn passes_max_lost(&self, lost: f32, hits: f32) -> bool {
        lost <= self.max_lost * hits
    }
}

/// The keys that one pass overrides, such as `pass.min_pt`, each with its full name, such as `follow.passes.0.min_pt`.
pub(super) struct PassKeys(Vec<(String, Arc<str>)>);

impl PassKeys {
    fn new(overrides: &toml::Table, path: &str) -> Self {
        Self(overrides.keys().map(|key| (format!("pass.{key}"), format!("{path}.{key}").into())).collect())
    }

    /// The full name of `key`, if this pass overrides it.
    pub fn of(&self, key: &str) -> Option<Arc<str>> {
        self.0.iter().find(|(general, _)| general == key).map(|(_, full)| full.clone())
    }
}

/// Why a pass without links can count on the optional table of seeds.
pub(super) const HAS_SEEDS: &str = "only a chain that writes seeds has a pass that takes them";

pub(super) struct Config {
    pub medium: Medium,
    pub dead: DeadPatches,
    /// A pass without links takes the seeds of an earlier stage, and finds none itself.
    pub passes: Vec<(Pass, Option<LayerLinks>)>,
    rounds: u32,
    core_runs: u32,
    pub cell_ration: Ration,
    pub try_limit: Limit,
    pub seed_limit: Limit,
    pub cut_short: Note,
    pub at_max_hits: Note,
    /// The audit, with the keys that each pass overrides.
    pub audit: Option<(Audit, Vec<PassKeys>)>,
}

impl Config {
    pub fn new(setup: &mut Setup) -> Result<Self> {
        let follow: FollowSettings = setup.settings()?;
        let common: PassSettings = setup.settings()?;
        let medium = Medium::new(setup)?;
        let dead = DeadPatches::new(setup)?;
        let cut_short = setup.note("searches_cut_short", SEARCHES_CUT_SHORT);
        let at_max_hits = setup.note("tracks_at_max_hits", TRACKS_AT_MAX_HITS);
        let detector = setup.detector;
        let beam = &detector.description.beam;
        let sigma_z0 = |pass: &PassSettings| beam.sigma_z.hypot(doublet_z0_error(detector, pass.min_pt));
        // After a hard radiation, an electron looks like a displaced track, which would be its duplicate.
        let max_event_hits = |pass: &PassSettings| {
            let is_asked_for = pass.max_event_hits != PassSettings::default().max_event_hits;
            if medium.radiates() && !is_asked_for { 0 } else { pass.max_event_hits }
        };
        let constants = |pass: &PassSettings| Pass {
            max_bend: (0.5 * detector.bending().abs() / pass.min_pt) as f32,
            var_d0: (pass.d0.powi(2) + beam.spread_xy().powi(2)) as f32,
            beam_z: beam.z as f32,
            var_beam_z: sigma_z0(pass).powi(2) as f32,
            var_beam_xy: beam.spread_xy().powi(2) as f32,
            max_z0: (pass.z_sigmas * sigma_z0(pass)) as f32,
            seed_chi2: pass.seed_chi2 as f32,
            time_sigmas: follow.time_sigmas as f32,
            min_seed_odds: pass.min_seed_score.clamp(-MAX_SEED_SCORE, MAX_SEED_SCORE).exp() as f32,
            min_inner_score: pass.min_inner_score as f32,
            min_score: pass.min_score as f32,
            seeds_per_hit: pass.seeds_per_hit,
            thin: pass.thin.into(),
            max_chi2: pass.max_chi2 as f32,
            max_holes: pass.max_holes,
            branches: pass.branches,
            branch_odds: pass.branch_odds as f32,
            min_layers: pass.min_layers,
            max_lost: pass.max_lost as f32,
            hole_chance: follow.hole_chance as f32,
            overlap_chance: follow.overlap_chance as f32,
            end_chance: follow.end_chance as f32,
            displaced_share: if pass.off_beam { OFF_BEAM_SHARE } else { follow.displaced_share as f32 },
            displaced_d0: DISPLACED_D0_MM.max(if pass.off_beam { OFF_BEAM_D0_SHARE * pass.d0 as f32 } else { 0.0 }),
            loss_penalty: follow.loss_penalty as f32,
            max_hits: follow.max_hits,
            max_tries: follow.max_tries,
            off_beam: pass.off_beam.into(),
            max_event_hits: max_event_hits(pass),
            max_tops: pass.max_tops,
            kink_chance: follow.kink_chance as f32,
            takes_seeds: 0,
            is_for_cores: 0,
            max_core_qopt: 0.0,
            core_width: follow.core_width as f32,
            share_chance: follow.share_chance as f32,
            merged_error: follow.merged_error as f32,
            core_error: follow.core_error as f32,
            rows: medium.rows() as u32,
            cut_short_note: cut_short.index(),
            max_hits_note: at_max_hits.index(),
        };

        let has_input_seeds = setup.chain_writes::<Seeds>();
        let mut passes = Vec::new();
        let mut keys = Vec::new();
        if has_input_seeds {
            let settings = with_overrides(&common, &follow.given, "follow.given")?;
            passes.push((Pass { takes_seeds: 1, ..constants(&settings) }, None));
            keys.push(PassKeys::new(&follow.given, "follow.given"));
        } else {
            check_without_input_seeds(&follow)?;
        }
        refuse_idle_keys(&common, follow.passes.iter().chain(has_input_seeds.then_some(&follow.given)))?;
        for (index, overrides) in follow.passes.iter().enumerate() {
            let path = format!("follow.passes.{index}");
            let settings = with_overrides(&common, overrides, &path)?;
            let pass = constants(&settings);
            passes.push((pass, Some(LayerLinks::trace(detector, &medium, &settings, &pass))));
            keys.push(PassKeys::new(overrides, &path));
        }
        let first_search = usize::from(has_input_seeds);
        if follow.core_runs > 0 && !follow.cores.is_empty() && !follow.passes.is_empty() {
            let settings = with_overrides(&common, &follow.cores, "follow.cores")?;
            // In a core, some other track is always in reach of a kink.
            let pass = Pass { is_for_cores: 1, kink_chance: 0.0, ..constants(&settings) };
            passes[first_search].0.max_core_qopt = settings.min_pt.recip() as f32;
            passes.insert(first_search + 1, (pass, Some(LayerLinks::trace(detector, &medium, &settings, &pass))));
            keys.insert(first_search + 1, PassKeys::new(&follow.cores, "follow.cores"));
        }

        // Lists of one length let all passes use the same compiled kernel.
        let most_links = passes.iter().flat_map(|(_, links)| links).map(|links| links.links.len()).max().unwrap_or(0);
        for links in passes.iter_mut().flat_map(|(_, links)| links) {
            links.links.resize(most_links, bytemuck::Zeroable::zeroed());
        }

        let too_many_hits = setup.note("too_many_hits_in_a_cell", TOO_MANY_HITS_IN_A_CELL);
        let too_many_tries = setup.note("too_many_seed_tries", TOO_MANY_SEED_TRIES);
        let too_many_seeds = setup.note("too_many_seeds", TOO_MANY_SEEDS);
        Ok(Self {
            medium,
            dead,
            passes,
            rounds: follow.rounds,
            core_runs: follow.core_runs,
            cell_ration: Limit { per_row: follow.max_hits_per_cell, per_event: u32::MAX, note: too_many_hits }
                .sparing(0),
            try_limit: Limit { per_row: u32::MAX, per_event: follow.max_thousand_tries, note: too_many_tries },
            seed_limit: Limit { per_row: u32::MAX, per_event: (1 << CANDIDATE_BITS) - 1, note: too_many_seeds },
            cut_short,
            at_max_hits,
            audit: setup.audit().map(|audit| (audit, keys)),
        })
    }

    /// In a core most candidates share a hit with a better one, and must wait for it.
    pub fn rounds_of(&self, pass: &Pass) -> u32 {
        if pass.is_for_cores != 0 { 2 * self.rounds } else { self.rounds }
    }

    /// How often a pass seeds, follows and competes on one grid.
    pub fn runs_of(&self, pass: &Pass) -> u32 {
        if pass.is_for_cores != 0 { self.core_runs } else { 1 }
    }
}

/// The error in mm of the z0 of a track of this pT, from its hits on the second and third barrels. A short beam is lost
/// in it if the detector is large or coarse.
fn doublet_z0_error(detector: &Detector, pt: f64) -> f64 {
    let mut barrels: Vec<_> = detector.layers.iter().filter(|layer| layer.is_barrel).collect();
    barrels.sort_by(|a, b| a.position.total_cmp(&b.position));
    let [_, middle, top, ..] = barrels[..] else { return MIN_Z0_ERROR_MM };
    let angle = (f64::from(SCATTERING_GEV2) * middle.sensor.material).sqrt() / pt;
    let gap = (top.position - middle.position).max(MIN_GAP_MM.into());
    let of_hits = (middle.sensor.sigma_v * top.position).hypot(top.sensor.sigma_v * middle.position) / gap;
    (SLANT_FACTOR * angle * middle.position).hypot(of_hits).max(MIN_Z0_ERROR_MM)
}

/// If no earlier stage makes seeds, `follow.given` means nothing, and the follower needs a pass.
fn check_without_input_seeds(follow: &FollowSettings) -> Result<()> {
    if !follow.given.is_empty() {
        return Err(Error::input(
            "setting `follow.given`: it applies to the seeds of an earlier stage, but no stage of this chain makes \
            seeds; remove it, or put the stage `seeds` or `track_seeds` before `follow`",
        ));
    }
    if follow.passes.is_empty() {
        return Err(Error::input(
            "setting `follow.passes`: it is empty and no earlier stage makes seeds, so there is nothing to follow; \
            add a pass, such as [{ min_pt = 0.5 }], or put the stage `seeds` or `track_seeds` before `follow`",
        ));
    }
    Ok(())
}

/// Refuses a changed key of `[pass]` that every pass overrides, because the change would do nothing.
fn refuse_idle_keys<'a>(common: &PassSettings, passes: impl Iterator<Item = &'a toml::Table> + Clone) -> Result<()> {
    let values = Resolved::of(common).values;
    let defaults = Resolved::of(&PassSettings::default()).values;
    let is_overridden_by_all = |key: &str| passes.clone().all(|pass| pass.contains_key(key));
    match values.keys().find(|key| values[*key] != defaults[*key] && is_overridden_by_all(key)) {
        Some(key) => Err(Error::input(format!(
            "setting `pass.{key}`: every pass overrides it, so changing it has no effect; change it in a pass \
            instead, such as `follow.passes.0.{key}`"
        ))),
        None => Ok(()),
    }
}

/// The settings of the pass whose `overrides` are at the key `path`, which its errors then name.
fn with_overrides(common: &PassSettings, overrides: &toml::Table, path: &str) -> Result<PassSettings> {
    let mut table = toml::Table::try_from(common).map_err(Error::failure)?;
    merge(&mut table, overrides.clone());
    let settings: PassSettings = decode(path, table.into())?;
    let with_path = |error: Error| Error::input(error.to_string().replacen("`pass.", &format!("`{path}."), 1));
    settings.validate().map_err(with_path)?;
    Ok(settings)
}

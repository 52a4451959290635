//! The follower's settings, and their form for the kernels.

use helixa_core::results::Seeds;
use std::sync::Arc;

use helixa_core::settings::{Resolved, Settings, decode, merge};

use super::steps::Steps;
use crate::audit::Audit;
use crate::physics::kalman::Medium;
use crate::prelude::*;

const SEARCHES_CUT_SHORT: &str = "Some searches for a hit's seeds or for a seed's track tried as many hits as they \
    may, and ended with what they had found. Some tracks may be missing or short. Raise `follow.max_tries`.";
const TRACKS_AT_MAX_HITS: &str = "Some track candidates reached the largest number of hits and were followed no \
    further, so they may lack their last hits. Raise `follow.max_hits`.";
const TOO_MANY_HITS_IN_A_CELL: &str = "One cell of the track follower's grid held more hits than the work limit \
    allows, so the event was given up and has no tracks. If the hits are real, raise `follow.max_hits_per_cell`.";
const TOO_MANY_SEED_TRIES: &str = "One pass of the track follower tried more hits for its seeds than the work limit \
    allows, so the event was given up and has no tracks. Raise `follow.max_thousand_tries`.";
const TOO_MANY_SEEDS: &str = "One pass of the track follower had 1,048,576 seeds or more, which is a fixed limit, so \
    the event was given up and has no tracks. Make fewer seeds, with a higher `min_pt` or `min_seed_score` in the \
    passes of `follow.passes`.";

/// A claim holds a candidate's number in so many bits, which limits an event's seeds in a pass.
pub(super) const CANDIDATE_BITS: u32 = 20;

settings! {
    pub struct FollowSettings("follow") {
        /// Each pass seeds and follows on the hits that those before it left. It is a table of the
        /// keys in which it departs from [pass].
        passes: Vec<toml::Table> = Vec::new();
        /// The same for the seeds of an earlier stage, if there is one. They go first.
        given: toml::Table = toml::Table::new();
        /// The chance that a particle leaves no hit in a layer that it crosses, ...
        hole_chance: f64 = 0.03, between(1e-6, 1.0);
        /// ... that it leaves one more in an overlapping module, ...
        overlap_chance: f64 = 0.2, between(1e-6, 1.0);
        /// ... that it ends before the next layer, ...
        end_chance: f64 = 0.05, between(1e-6, 1.0);
        /// ... and that it does not come from the beam.
        displaced_share: f64 = 0.05, between(1e-6, 0.999);
        /// Rounds in which the candidates of a pass compete for their hits.
        rounds: u32 = 5, between(1.0, 50.0);
        /// What a candidate's score loses with a hit that another has won, beyond that hit's share.
        loss_penalty: f64 = 2.0, non_negative;
        /// Work limit: a track is followed until it has so many hits.
        max_hits: u32 = 28, between(8.0, 256.0);
        /// Work limit: hits tried in the search for one hit's seeds, or for one seed's track.
        max_tries: u32 = 20_000, positive;
        /// Work limit: hits tried for all seeds of one pass of an event, in thousands.
        max_thousand_tries: u32 = 100_000, between(1.0, 1e7);
        /// Work limit: hits in one cell of a layer's grid.
        max_hits_per_cell: u32 = 250, positive;
    }
}

settings! {
    pub struct PassSettings("pass") {
        /// Lowest pT of a seed in GeV.
        min_pt: f64 = 0.5, between(0.01, 1e4);
        /// The spread of the seeds' d0 in mm, beside that from scattering and the hits' errors.
        d0: f64 = 0.05, between(0.0, 1000.0);
        /// Seeds meet the beam within so many of its widths in z.
        z_sigmas: f64 = 3.5, positive;
        /// Seeds are on pixels, and on the first so many strip layers along a track.
        strip_layers: u32 = 0;
        /// Seeds may skip a layer.
        skips: bool = false;
        /// Largest chi2 of a seed's bottom hit.
        seed_chi2: f64 = 16.0, positive;
        /// Scores are logarithms of the odds against chance. The lowest of a seed, ...
        min_seed_score: f64 = 0.0;
        /// ... of a candidate that has been followed to the beam, ...
        min_inner_score: f64 = 0.0;
        /// ... and of a track.
        min_score: f64 = 15.0;
        /// Seeds for each middle hit.
        seeds_per_hit: u32 = 1, between(1.0, 2.0);
        /// Follow about one seed for each track: the best that ends on a top hit, and only if no
        /// other continues it outwards.
        thin: bool = false;
        /// Largest chi2 of a hit.
        max_chi2: f64 = 30.0, positive;
        /// Following ends at so many holes in a row.
        max_holes: u32 = 2, between(1.0, 20.0);
        /// Second choices that are followed too, in each direction.
        branches: u32 = 2, between(0.0, 16.0);
        /// A second choice needs this share of the first one's odds.
        branch_odds: f64 = 0.03, fraction;
        /// Fewest layers with a hit.
        min_layers: u32 = 4, between(3.0, 256.0);
        /// The share of its hits that a candidate may lose to others.
        max_lost: f64 = 0.3, fraction;
    }
}

constants! {
    pub(super) struct Pass {
        /// Half the curvature at the lowest pT.
        max_bend: f32,
        var_d0: f32,
        beam_z: f32,
        var_beam_z: f32,
        var_beam_xy: f32,
        z_reach: f32,
        seed_chi2: f32,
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
        loss_penalty: f32,
        max_hits: u32,
        max_tries: u32,
        /// The rows of all surfaces.
        rows: u32,
        cut_short_note: u32,
        full_note: u32,
    }
}

impl Pass {
    #[inline(always)]
    pub fn fits(&self, chi2: f32) -> bool {
        chi2 <= self.max_chi2
    }

    pub fn is_promising(&self, inner_score: f32) -> bool {
        inner_score >= self.min_inner_score
    }

    pub fn is_convincing(&self, score: f32) -> bool {
        score >= self.min_score
    }
}

/// The keys of `pass` that one pass states for itself, each with its own full key.
pub(super) struct PassKeys(Vec<(String, Arc<str>)>);

impl PassKeys {
    fn new(changes: &toml::Table, path: &str) -> Self {
        Self(changes.keys().map(|key| (format!("pass.{key}"), format!("{path}.{key}").into())).collect())
    }

    pub fn of(&self, key: &str) -> Option<Arc<str>> {
        self.0.iter().find(|(general, _)| general == key).map(|(_, own)| own.clone())
    }
}

/// Why a pass without steps can count on the optional table of seeds.
pub(super) const HAS_SEEDS: &str = "only a chain that writes seeds has a pass that takes them";

pub(super) struct Rules {
    pub medium: Medium,
    /// Without steps, a pass takes the seeds of an earlier stage.
    pub passes: Vec<(Pass, Option<Steps>)>,
    pub rounds: u32,
    pub cell_limit: Limit,
    pub try_limit: Limit,
    pub seed_limit: Limit,
    pub cut_short: Note,
    pub full: Note,
    /// With the keys of each pass.
    pub audit: Option<(Audit, Vec<PassKeys>)>,
}

impl Rules {
    pub fn new(setup: &mut Setup) -> Result<Self> {
        let (follow, base): (FollowSettings, PassSettings) = (setup.settings()?, setup.settings()?);
        let medium = Medium::new(setup)?;
        let (cut_short, full) = (
            setup.note("searches_cut_short", SEARCHES_CUT_SHORT),
            setup.note("tracks_at_max_hits", TRACKS_AT_MAX_HITS),
        );
        let detector = setup.detector;
        let beam = &detector.description.beam;
        let constants = |pass: &PassSettings| Pass {
            max_bend: (0.5 * detector.bending().abs() / pass.min_pt) as f32,
            var_d0: (pass.d0.powi(2) + beam.sigma_xy.powi(2)) as f32,
            beam_z: beam.z as f32,
            var_beam_z: (beam.sigma_z.powi(2) + 1.0) as f32,
            var_beam_xy: beam.sigma_xy.powi(2) as f32,
            z_reach: (pass.z_sigmas * beam.sigma_z.hypot(1.0)) as f32,
            seed_chi2: pass.seed_chi2 as f32,
            min_seed_odds: pass.min_seed_score.clamp(-60.0, 60.0).exp() as f32,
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
            displaced_share: follow.displaced_share as f32,
            loss_penalty: follow.loss_penalty as f32,
            max_hits: follow.max_hits,
            max_tries: follow.max_tries,
            rows: medium.rows() as u32,
            cut_short_note: cut_short.index(),
            full_note: full.index(),
        };
        let (mut passes, mut keys) = (Vec::new(), Vec::new());
        if setup.chain_writes::<Seeds>() {
            passes.push((constants(&changed(&base, &follow.given, "follow.given")?), None));
            keys.push(PassKeys::new(&follow.given, "follow.given"));
        } else if !follow.given.is_empty() {
            return Err(Error::input(
                "setting `follow.given`: no stage of this chain makes seeds for `follow`; add `seeds` or `track_seeds`",
            ));
        } else if follow.passes.is_empty() {
            return Err(Error::input(
                "setting `follow.passes`: `follow` has no seeds; give it passes, or add the stage `seeds` or `track_seeds`",
            ));
        }
        refuse_hidden(&base, follow.passes.iter().chain((!passes.is_empty()).then_some(&follow.given)))?;
        for (index, changes) in follow.passes.iter().enumerate() {
            let path = format!("follow.passes.{index}");
            let settings = changed(&base, changes, &path)?;
            keys.push(PassKeys::new(changes, &path));
            let pass = constants(&settings);
            passes.push((pass, Some(Steps::derive(detector, &medium, &settings, &pass))));
        }
        let limit = |per_row, per_event, note| Limit { per_row, per_event, note };
        Ok(Self {
            passes,
            rounds: follow.rounds,
            cell_limit: limit(
                follow.max_hits_per_cell,
                u32::MAX,
                setup.note("too_many_hits_in_a_cell", TOO_MANY_HITS_IN_A_CELL),
            ),
            try_limit: limit(
                u32::MAX,
                follow.max_thousand_tries,
                setup.note("too_many_seed_tries", TOO_MANY_SEED_TRIES),
            ),
            seed_limit: limit(u32::MAX, (1 << CANDIDATE_BITS) - 1, setup.note("too_many_seeds", TOO_MANY_SEEDS)),
            medium,
            cut_short,
            full,
            audit: setup.audit().map(|audit| (audit, keys)),
        })
    }
}

/// A change under `pass` must not be hidden by every pass.
fn refuse_hidden<'a>(base: &PassSettings, passes: impl Iterator<Item = &'a toml::Table> + Clone) -> Result<()> {
    let (own, defaults) = (Resolved::of(base).values, Resolved::of(&PassSettings::default()).values);
    match own.keys().find(|key| own[*key] != defaults[*key] && passes.clone().all(|pass| pass.contains_key(*key))) {
        Some(key) => Err(Error::input(format!(
            "setting `pass.{key}`: every pass states its own; change such as follow.passes.0.{key}"
        ))),
        None => Ok(()),
    }
}

fn changed(base: &PassSettings, changes: &toml::Table, key: &str) -> Result<PassSettings> {
    let mut table = toml::Table::try_from(base).map_err(Error::failure)?;
    merge(&mut table, changes.clone());
    let settings: PassSettings = decode(key, table.into())?;
    let rename = |error: Error| Error::input(error.to_string().replacen("`pass.", &format!("`{key}."), 1));
    settings.validate().map_err(rename).map(|()| settings)
}

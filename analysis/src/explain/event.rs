//! Explaining one event.

use std::collections::BTreeMap;
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::audit::{Audit, Cut, Failure, Observer, Questions, Step};
use helixa_core::detector::Detector;
use helixa_core::results::TrackVertices;
use helixa_core::schedule::{Chain, Placement, Plugin, Slot};
use helixa_sim::truth::Particle;

use super::change::Change;
use super::collisions::{Fate, fates};
use super::history::{Candidate, Cause, History, MIN_TRACK_HITS};
use super::labelled::{Labelled, Product};
use super::labels::{Labels, Ownership};
use super::recorder::{CutRecorder, StepCounts};
use crate::evaluate::{Criteria, TruthView};

/// Silicon stages test every triplet of a particle's hits, so only its first hits are followed.
const MAX_HITS_PER_PARTICLE: usize = 40;
/// A TPC's stages test far fewer combinations of a particle's clusters.
const MAX_CLUSTERS_PER_PARTICLE: usize = 2000;
const ASSIGNED: &str = "track_vertices";

static MATCHING: Step =
    Step { stage: "matching", candidates: "tracks", costs_hits: false, cuts: &[&PURITY, &COMPLETENESS] };
static PURITY: Cut = Cut {
    step: &MATCHING,
    name: "criteria.purity",
    quantity: "fraction of the track's hits that the particle made",
    needs_hits: false,
    is_minor: false,
};
static COMPLETENESS: Cut = Cut {
    step: &MATCHING,
    name: "criteria.completeness",
    quantity: "fraction of the particle's hits that the track has",
    needs_hits: true,
    is_minor: false,
};
static LAST_STEPS: &[&Step] = &[&MATCHING];

/// A selected particle that no track has found, with the cut that lost it.
pub struct Missed {
    pub event: u64,
    pub particle: Particle,
    pub stage: &'static str,
    pub cut: String,
    pub quantity: String,
    /// The value and the limit are NaN for a cut without a number.
    pub value: f32,
    pub limit: f32,
    /// The cut that removed the particle's last candidate. It differs from `cut` if that only shortened the track.
    pub last_cut: String,
}

impl Missed {
    /// Describes a loss that has no number, and no separate last cut.
    fn new(event: &Labelled, particle: usize, stage: &'static str, cut: &str, quantity: &str) -> Self {
        Self {
            event: event.number,
            particle: event.truth_view().particle(particle),
            stage,
            cut: cut.to_owned(),
            quantity: quantity.to_owned(),
            value: f32::NAN,
            limit: f32::NAN,
            last_cut: cut.to_owned(),
        }
    }
}

/// Runs a chain on the CPU, one event at a time, and records what its cuts do.
pub struct Explainer {
    slot: Slot,
    recorder: Arc<CutRecorder>,
    pub product: Product,
    pub criteria: Criteria,
    max_hits_per_particle: usize,
    change: Option<Change>,
    has_vertices: bool,
    /// The number of collisions of each fate so far.
    pub collisions: BTreeMap<Fate, usize>,
}

impl Explainer {
    pub fn new(
        chain: &Chain,
        unchanged: Option<&Chain>,
        detector: &Arc<Detector>,
        criteria: &Criteria,
    ) -> Result<Self> {
        let recorder = Arc::new(CutRecorder::default());
        let audit = Audit::new(recorder.clone());
        let start_audit = Plugin::new("explain", move |setup| {
            setup.report_to(audit.clone());
            Ok(())
        });
        let mut audited = chain.clone();
        audited.plugins.insert(0, start_audit);
        let schedule = audited.schedule(detector)?;

        // A chain may list its stages in any order, and the steps must be in running order.
        let running_order = |counts: &StepCounts| schedule.stages().position(|(name, _)| name == counts.step.stage);
        recorder.records().steps.sort_by_key(running_order);
        recorder.declare(LAST_STEPS);

        let product = Product::of(&schedule)?;
        let is_tpc = detector.description.tpc.is_some();
        let max_hits_per_particle = if is_tpc { MAX_CLUSTERS_PER_PARTICLE } else { MAX_HITS_PER_PARTICLE };
        let change = match unchanged {
            Some(before) => Change::between(before, &schedule, detector)?,
            None => None,
        };
        let has_vertices =
            product == Product::Tracks && schedule.stages().any(|(_, written)| written.contains(&ASSIGNED));
        let outputs: Vec<_> = product.tables().iter().copied().chain(has_vertices.then_some(ASSIGNED)).collect();
        let slot = Slot::new(schedule, &Placement::default(), &outputs)?;
        let (criteria, collisions) = (product.criteria(criteria), BTreeMap::new());
        Ok(Self { slot, recorder, product, criteria, max_hits_per_particle, change, has_vertices, collisions })
    }

    /// Returns the cut flow of the chain's steps, summed over all events so far.
    pub fn step_counts(&self) -> Vec<StepCounts> {
        self.recorder.records().steps.iter().filter(|counts| !std::ptr::eq(counts.step, &MATCHING)).cloned().collect()
    }

    /// Returns the number of selected particles in an event, and those of them that are missed.
    pub fn explain(&mut self, event: &Labelled) -> Result<(usize, Vec<Missed>)> {
        let truth = event.truth_view();
        self.start_event(&truth, None);
        self.slot.run(&[&*event.hits])?;
        let tracks = self.product.hit_lists(&self.slot, 0);
        self.record_matching(&truth, &tracks);
        if let Some(assigned) = self.slot.get::<TrackVertices>().filter(|_| self.has_vertices) {
            for fate in fates(&truth, &tracks, &assigned.vertex_id) {
                *self.collisions.entry(fate).or_default() += 1;
            }
        }
        let verdicts = truth.judge(&self.criteria, tracks.iter().map(Vec::as_slice)).particles;
        let missed_before = match &mut self.change {
            Some(change) => Some(change.missed_before(event, self.product, &self.criteria)?),
            None => None,
        };

        let mut missed = Vec::new();
        for particle in (0..verdicts.len()).filter(|&particle| verdicts[particle].is_missed()) {
            let is_newly_missed = missed_before.as_ref().is_some_and(|was_missed| !was_missed[particle]);
            missed.push(self.describe_loss(event, particle, is_newly_missed));
        }
        let selected = verdicts.iter().filter(|verdict| verdict.is_selected).count();
        Ok((selected, missed))
    }

    /// Returns only the missed particles. That is far quicker, since the stages are asked about no others.
    pub fn explain_losses(&mut self, event: &Labelled) -> Result<Vec<Missed>> {
        let truth = event.truth_view();
        self.start_event(&truth, Some(&[]));
        self.slot.run(&[&*event.hits])?;
        let tracks = self.product.hit_lists(&self.slot, 0);
        let verdicts = truth.judge(&self.criteria, tracks.iter().map(Vec::as_slice)).particles;
        let missed: Vec<_> = (0..verdicts.len()).filter(|&particle| verdicts[particle].is_missed()).collect();
        if !missed.is_empty() {
            self.start_event(&truth, Some(&missed));
            self.slot.run(&[&*event.hits])?;
            self.record_matching(&truth, &tracks);
        }
        Ok(missed.into_iter().map(|particle| self.describe_loss(event, particle, false)).collect())
    }

    /// The stages are asked about all particles, or about `only` some, which are in ascending order.
    fn start_event(&self, truth: &TruthView, only: Option<&[usize]>) {
        let is_asked = |particle: usize| only.is_none_or(|only| only.binary_search(&particle).is_ok());
        let records = &mut *self.recorder.records();
        records.labels = Labels::new(truth, self.criteria.first_leg);
        records.purity = self.criteria.purity;
        let owners = records.labels.hits_of_owner.iter().enumerate();
        let with_hits = owners.filter(|&(owner, hits)| !hits.is_empty() && is_asked(owner));
        let groups = with_hits.map(|(_, hits)| hits[..hits.len().min(self.max_hits_per_particle)].to_vec()).collect();
        let mut questions = Questions::new(groups, truth.hit_ids.len());
        questions.skips_counts = only.is_some();
        records.questions = Arc::new(questions);
        let history_of =
            |(particle, is_selected): (usize, bool)| (is_selected && is_asked(particle)).then(History::default);
        records.histories = truth.selected(&self.criteria).enumerate().map(history_of).collect();
    }

    /// Records the matching rule as the last cut on each track.
    ///
    /// Every track is recorded as failing. That is harmless, since only the histories of missed particles are read.
    fn record_matching(&self, truth: &TruthView, tracks: &[Vec<u32>]) {
        let criteria = &self.criteria;
        let purity_only = Criteria { completeness: 0.0, incomplete_is_fake: false, ..criteria.clone() };
        let verdicts = truth.judge(&purity_only, tracks.iter().map(Vec::as_slice)).tracks;
        let records = &mut *self.recorder.records();
        let step = records.steps.len() - 1;
        for (hits, verdict) in tracks.iter().zip(verdicts) {
            let Some(Ownership { owner, hits: true_hits }) = records.labels.ownership(hits) else { continue };
            let particle_hits = records.labels.hits_of_owner[owner as usize].len();
            let (cut, denominator, limit) = match verdict.particle {
                Some(_) => (&COMPLETENESS, particle_hits, criteria.completeness),
                None if 2 * true_hits > particle_hits => (&PURITY, hits.len(), criteria.purity),
                None => continue,
            };
            let Some(history) = records.history_of(owner) else { continue };
            let value = true_hits as f32 / denominator as f32;
            let failures = vec![Failure { cut, value, limit: limit as f32, key: None }];
            history.add(Candidate { step, reached: step, failures, true_hits, wrong_hits: hits.len() - true_hits });
        }
    }

    /// `is_newly_missed` says that the chain finds the particle without the user's changes.
    fn describe_loss(&self, event: &Labelled, particle: usize, is_newly_missed: bool) -> Missed {
        let records = self.recorder.records();
        let hit_count = records.labels.hits_of_owner[particle].len();
        if hit_count < MIN_TRACK_HITS {
            let missed = Missed::new(event, particle, "detector", "too few hits", "number of hits");
            return Missed { value: hit_count as f32, limit: MIN_TRACK_HITS as f32, ..missed };
        }
        let notes = self.slot.notes();
        if notes.is_limited(0) {
            let limits: Vec<_> = notes.of(0).map(|(name, _)| name).collect();
            return Missed::new(event, particle, "event", "work limit", &limits.join(", "));
        }

        let steps: Vec<_> = records.steps.iter().map(|counts| counts.step).collect();
        let history = records.histories[particle].as_ref();
        let mut cause = history.map_or(Cause::NoCandidate, |history| history.cause(&steps, hit_count));
        let only_change = self.change.as_ref().and_then(|change| change.only_changed_cut(&steps));
        if is_newly_missed && let (Some(history), Some(change)) = (history, &self.change) {
            cause = history.prefer_changed_cut(cause, &change.keys);
            // A setting can also act before any candidate exists, as `walk.min_hits` does through the layer pairs.
            if let (Cause::Cut { first, .. }, Some(changed)) = (&mut cause, &only_change)
                && first.name() != changed.name()
            {
                *first = changed;
            }
        }
        match cause {
            Cause::Cut { first, last } => Missed {
                value: first.value,
                limit: first.limit,
                last_cut: last.unwrap_or(first).name().to_owned(),
                ..Missed::new(event, particle, first.cut.step.stage, first.name(), first.cut.quantity)
            },
            Cause::NoContinuation(step) => {
                let quantity = format!("no later candidate grew from the particle's {}", steps[step].candidates);
                Missed::new(event, particle, steps[step].stage, "no continuation", &quantity)
            }
            Cause::NoCandidate => {
                Missed::new(event, particle, steps[0].stage, "no candidate", "the particle's hits form no candidate")
            }
        }
    }
}

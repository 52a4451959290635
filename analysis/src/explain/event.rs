//! Explaining one event.

use std::sync::Arc;

use helixa_core::Result;
use helixa_core::audit::{Audit, Cut, Failure, Questions, Step, Witness};
use helixa_core::detector::Detector;
use helixa_core::schedule::{Placement, Plugin, Slot};
use helixa_sim::truth::Particle;

use super::change::Change;
use super::history::{Attempt, Blame, History, MIN_TRACK_HITS};
use super::labelled::{Labelled, Product};
use super::labels::Labels;
use super::ledger::{Flow, Ledger};
use crate::evaluate::{Criteria, TruthView};
use helixa_core::schedule::Chain;

/// The stages try all triples of the hits that they are asked about, but for those of a TPC.
const MOST_ASKED_HITS: usize = 40;
const MOST_ASKED_CLUSTERS: usize = 2000;

static MATCHING: Step =
    Step { stage: "matching", candidates: "tracks", costs_hits: false, cuts: &[&PURITY, &COMPLETENESS] };
static PURITY: Cut = Cut {
    step: &MATCHING,
    name: "criteria.purity",
    quantity: "its share of the track's hits",
    needs_hits: false,
    is_minor: false,
};
static COMPLETENESS: Cut = Cut {
    step: &MATCHING,
    name: "criteria.completeness",
    quantity: "the track's share of its hits",
    needs_hits: true,
    is_minor: false,
};
static LAST_STEPS: &[&Step] = &[&MATCHING];

pub struct Missed {
    pub event: u64,
    pub particle: Particle,
    pub stage: &'static str,
    pub cut: String,
    pub quantity: String,
    /// NaN where the cut has no number.
    pub value: f32,
    pub limit: f32,
    /// The cut that removed what `cut` left of it, or else the same.
    pub last_cut: String,
}

/// A chain on the CPU, whose stages report to a ledger.
pub struct Examiner {
    slot: Slot,
    ledger: Arc<Ledger>,
    pub product: Product,
    pub criteria: Criteria,
    most_asked: usize,
    change: Option<Change>,
}

impl Examiner {
    pub fn new(
        chain: &Chain,
        unchanged: Option<&Chain>,
        detector: &Arc<Detector>,
        criteria: &Criteria,
    ) -> Result<Self> {
        let ledger = Arc::new(Ledger::default());
        let audit = Audit::new(ledger.clone());
        let first = Plugin::new("explain", move |setup| {
            setup.report_to(audit.clone());
            Ok(())
        });
        let plugins = [first].into_iter().chain(chain.plugins.iter().cloned()).collect();
        let schedule = Chain { plugins, ..chain.clone() }.schedule(detector)?;
        // A chain may list its stages in any order.
        let rank = |flow: &Flow| schedule.stages().position(|(name, _)| name == flow.step.stage);
        ledger.book().flows.sort_by_key(rank);
        ledger.declare(LAST_STEPS);
        let product = Product::of(&schedule)?;
        let most_asked = if detector.description.tpc.is_some() { MOST_ASKED_CLUSTERS } else { MOST_ASKED_HITS };
        let change = unchanged.map(|before| Change::between(before, &schedule, detector)).transpose()?.flatten();
        let slot = Slot::new(schedule, &Placement::default(), product.tables())?;
        Ok(Self { slot, ledger, product, criteria: product.criteria(criteria), most_asked, change })
    }

    /// The counts of all events so far.
    pub fn flows(&self) -> Vec<Flow> {
        self.ledger.book().flows.iter().filter(|flow| !std::ptr::eq(flow.step, &MATCHING)).cloned().collect()
    }

    /// How many particles are selected, and those of them that are missed.
    pub fn examine(&mut self, event: &Labelled) -> Result<(usize, Vec<Missed>)> {
        let known = event.known();
        self.open_book(&known);
        self.slot.run(&[&*event.hits])?;
        let lists = self.product.lists(&self.slot, 0);
        self.judge_matching(&known, &lists);
        let verdicts = known.judge(&self.criteria, lists.iter().map(Vec::as_slice)).particles;
        let missed = (0..verdicts.len()).filter(|&place| verdicts[place].is_missed());
        let before = self.change.as_mut().map(|change| change.missed_before(event, self.product, &self.criteria));
        let before = before.transpose()?;
        let is_new = |place: usize| before.as_ref().is_some_and(|was_missed| !was_missed[place]);
        let missed = missed.map(|place| self.missed(event, place, is_new(place))).collect();
        Ok((verdicts.iter().filter(|verdict| verdict.is_selected).count(), missed))
    }

    fn open_book(&self, known: &TruthView) {
        let (book, criteria) = (&mut *self.ledger.book(), &self.criteria);
        (book.labels, book.purity) = (Labels::new(known, criteria.first_leg), criteria.purity);
        let groups = book.labels.hits.iter().filter(|hits| !hits.is_empty());
        let groups = groups.map(|hits| hits[..hits.len().min(self.most_asked)].to_vec()).collect();
        book.questions = Arc::new(Questions::new(groups, known.hit_ids.len()));
        book.histories = known
            .all_particles()
            .map(|particle| criteria.selects(&particle, known.beam).then(History::default))
            .collect();
    }

    /// For a particle that is missed though a track is largely its own, the matching rule is the last cut.
    fn judge_matching(&self, known: &TruthView, lists: &[Vec<u32>]) {
        let (criteria, book) = (&self.criteria, &mut *self.ledger.book());
        let by_purity = known.judge(
            &Criteria { completeness: 0.0, incomplete_is_fake: false, ..criteria.clone() },
            lists.iter().map(Vec::as_slice),
        );
        let step = book.flows.len() - 1;
        for (hits, verdict) in lists.iter().zip(by_purity.tracks) {
            let Some((owner, held)) = book.labels.owner(hits) else { continue };
            let all = book.labels.hits[owner as usize].len();
            let (cut, whole, limit) = match verdict.particle {
                Some(_) => (&COMPLETENESS, all, criteria.completeness),
                None if 2 * held > all => (&PURITY, hits.len(), criteria.purity),
                None => continue,
            };
            if let Some(Some(history)) = book.histories.get_mut(owner as usize) {
                let failure = Failure { cut, value: held as f32 / whole as f32, limit: limit as f32, key: None };
                history.add(Attempt { step, reached: step, failures: vec![failure], held, foreign: hits.len() - held });
            }
        }
    }

    fn missed(&self, event: &Labelled, place: usize, is_new: bool) -> Missed {
        let (book, notes) = (self.ledger.book(), self.slot.notes());
        let (steps, hits): (Vec<_>, _) =
            (book.flows.iter().map(|flow| flow.step).collect(), book.labels.hits[place].len());
        let missed = |stage, cut: &str, quantity: &str, [value, limit]: [f32; 2]| Missed {
            event: event.number,
            particle: event.known().particle(place),
            stage,
            cut: cut.to_owned(),
            quantity: quantity.to_owned(),
            value,
            limit,
            last_cut: cut.to_owned(),
        };
        if hits < MIN_TRACK_HITS {
            return missed("detector", "too few hits", "hits", [hits as f32, MIN_TRACK_HITS as f32]);
        } else if notes.is_stopped(0) {
            let names: Vec<_> = notes.of(0).map(|(name, _)| name).collect();
            return missed("event", "work limit", &names.join(", "), [f32::NAN; 2]);
        }
        let history = book.histories[place].as_ref();
        let mut blame = history.map_or(Blame::Unseen, |history| history.blame(&steps, hits));
        if let (Some(history), Some(change), true) = (history, &self.change, is_new) {
            blame = history.settle(blame, &change.keys);
        }
        match blame {
            Blame::Cut { first, last } => Missed {
                last_cut: last.unwrap_or(first).name().to_owned(),
                ..missed(first.cut.step.stage, first.name(), first.cut.quantity, [first.value, first.limit])
            },
            Blame::Astray(step) => {
                let quantity = format!("no later candidate grew from its own {}", steps[step].candidates);
                missed(steps[step].stage, "no continuation", &quantity, [f32::NAN; 2])
            }
            Blame::Unseen => missed(steps[0].stage, "no candidate", "its hits make none", [f32::NAN; 2]),
        }
    }
}

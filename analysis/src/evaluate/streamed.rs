//! Evaluates stored reconstructions event by event, on all cores and in bounded memory.

use std::mem::take;

use helixa_core::context::Context;
use helixa_core::schedule::run_in_order;
use helixa_core::{Error, Result};
use helixa_io::event_range::EventRange;
use helixa_io::events::truth::{EventTruth, TruthReader};
use helixa_io::pool::bundles;
use helixa_io::stream::{Numbered, Pass, TableRows, all_side_by_side, read_in_step, side_by_side};

use super::beam::true_beam;
use super::criteria::Criteria;
use super::report::Report;
use super::stored::{Evaluation, Stored};
use super::study::Study;
use super::tally::Tally;
use super::view::{EventView, Finds};
use super::{consistency, trackml};

/// The hits that a thread takes at once, in as many events as that takes, so that small events share the overhead.
const HITS_PER_JOB: usize = 10_000;
/// The overhead of an event, as a number of hits.
const HITS_PER_EMPTY_EVENT: usize = 100;

/// Learns something else from the events while they are evaluated.
pub trait Observer: Default {
    type Seen: Send;

    /// Looks at one side of an event, on any thread.
    fn look(truth: &EventTruth, view: &EventView) -> Self::Seen;

    /// Takes what was seen on each side whose input has this event. The events come in ascending order.
    fn add(&mut self, number: u64, sides: Vec<Option<Self::Seen>>);
}

impl Observer for () {
    type Seen = ();

    fn look(_: &EventTruth, _: &EventView) {}

    fn add(&mut self, _: u64, _: Vec<Option<()>>) {}
}

/// A reconstruction with all that it is judged by.
pub struct Evaluator<'a> {
    pub stored: &'a Stored<'a>,
    pub truth: &'a TruthReader<'a>,
    /// These are adapted to seeds, if the reconstruction has no tracks.
    pub criteria: Criteria,
    /// The true beam's x and y, in mm.
    pub beam: [f32; 2],
}

/// What the input and the reconstruction have of one event. At least one of them has it.
type EventSide<'a> = (Option<EventTruth>, Option<TableRows<'a>>);

/// Some events, each with its number and with what each side has of it.
type Bundle<T> = Vec<(u64, Vec<Option<T>>)>;

/// One thread's figures of one reconstruction. They add up in any order, so the threads leave no trace.
#[derive(Default)]
struct Sums {
    /// It keeps single residuals, so it is handed in after each job. Otherwise every thread's would grow.
    tally: Tally,
    study: Study,
}

/// What came of one side of an event.
enum Judged<S> {
    /// The reconstruction has rows of this event, and the input has none.
    NotInInput,
    InInput {
        has_hits: bool,
        seen: Result<S>,
    },
}

/// What all events together say on whether a reconstruction is of its input.
#[derive(Default)]
struct Mismatches {
    events_with_hits: usize,
    first_unknown_event: Option<u64>,
    /// It is kept to the end, because a wrong input would explain it better.
    first_fault: Option<Error>,
}

impl Mismatches {
    /// Returns what was seen of the event, if it could be evaluated.
    fn add<S>(&mut self, number: u64, judged: Judged<S>) -> Option<S> {
        let Judged::InInput { has_hits, seen } = judged else {
            self.first_unknown_event.get_or_insert(number);
            return None;
        };
        self.events_with_hits += usize::from(has_hits);
        seen.map_err(|fault| self.first_fault.get_or_insert(fault)).ok()
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(
        stored: &'a Stored<'a>,
        truth: &'a TruthReader<'a>,
        criteria: &Criteria,
        context: &Context,
    ) -> Result<Self> {
        let criteria = if stored.finds() == Finds::Seeds { criteria.for_seeds() } else { criteria.clone() };
        Ok(Self { stored, truth, criteria, beam: true_beam(stored.source.as_ref(), truth, context)? })
    }

    pub fn evaluate(&self, context: &Context) -> Result<Evaluation> {
        let (mut evaluations, ()) = Self::evaluate_together(&[self], context)?;
        Ok(evaluations.remove(0))
    }

    /// Evaluates several reconstructions in one pass, so that an observer can compare them event by event.
    pub fn evaluate_together<O: Observer>(sides: &[&Self], context: &Context) -> Result<(Vec<Evaluation>, O)> {
        let tables: Vec<_> =
            sides.iter().flat_map(|side| [side.truth.tables(), side.stored.tables()].concat()).collect();
        read_in_step(&tables, EventRange::ALL, context, |pass| {
            let streams = sides.iter().map(|side| side.events(pass, context)).collect::<Result<_>>()?;
            let jobs = bundles(all_side_by_side(streams), HITS_PER_JOB, |(_, event)| work_for(event));
            let mut sums: Vec<_> = (0..context.threads.count()).map(|_| one_for_each::<Sums>(sides)).collect();
            let mut mismatches = one_for_each::<Mismatches>(sides);
            let mut observer = O::default();
            let mut tallies = one_for_each::<Tally>(sides);
            let work = |sums: &mut Vec<Sums>, events: Result<_>| {
                let judged = Self::judge_events::<O>(sides, events?, sums);
                Ok((judged, Vec::from_iter(sums.iter_mut().map(|sums| take(&mut sums.tally)))))
            };
            run_in_order(&mut sums, jobs, work, |(events, parts)| {
                tallies.iter_mut().zip(parts).for_each(|(tally, part)| tally.merge(part));
                for (number, judged) in events {
                    let seen = mismatches.iter_mut().zip(judged).map(|(side, judged)| side.add(number, judged?));
                    observer.add(number, seen.collect());
                }
                context.interrupt.check()
            })?;

            for (side, found) in sides.iter().zip(mismatches) {
                side.stored.check_is_of_input(found.events_with_hits, found.first_unknown_event)?;
                found.first_fault.map_or(Ok(()), Err)?;
            }
            let total = |side: usize| {
                let studies = sums.iter_mut().map(|sums| take(&mut sums[side].study));
                sides[side].evaluation(take(&mut tallies[side]), studies, context)
            };
            Ok(((0..sides.len()).map(total).collect(), observer))
        })
    }

    fn events<'s, 'scope>(
        &'scope self,
        pass: &'s Pass<'_, 'scope>,
        context: &'s Context,
    ) -> Result<Numbered<'s, EventSide<'scope>>> {
        Ok(side_by_side(self.truth.events(pass, &context.messages)?, pass.rows_of(&self.stored.tables())?))
    }

    fn judge_events<O: Observer>(
        sides: &[&Self],
        events: Bundle<EventSide>,
        sums: &mut [Sums],
    ) -> Bundle<Judged<O::Seen>> {
        let mut judged = Vec::new();
        for (number, event) in events {
            let each_side = sides.iter().zip(event).zip(&mut *sums);
            let each_side = each_side.map(|((side, event), sums)| Some(side.judge::<O>(number, event?, sums)));
            judged.push((number, each_side.collect()));
        }
        judged
    }

    fn judge<O: Observer>(&self, number: u64, (truth, rows): EventSide, sums: &mut Sums) -> Judged<O::Seen> {
        let Some(truth) = truth else { return Judged::NotInInput };
        let seen = self.stored.event(number, &rows.unwrap_or_default(), &truth.hit_ids).map(|found| {
            let view = self.stored.view(&truth, &found, self.beam);
            view.add_to(&mut sums.tally, &mut sums.study, &self.criteria);
            consistency::examine(&view, &mut sums.tally);
            if self.stored.finds() != Finds::Seeds {
                trackml::evaluate(&view, &truth.weights, &mut sums.tally);
            }
            O::look(&truth, &view)
        });
        Judged::InInput { has_hits: !truth.hit_ids.is_empty(), seen }
    }

    fn evaluation(&self, mut tally: Tally, studies: impl Iterator<Item = Study>, context: &Context) -> Evaluation {
        let of_settings = [self.stored.warning_of_other_detector(), self.stored.warning_of_other_clusters()];
        tally.warnings = of_settings.into_iter().flatten().chain(consistency::warnings(&tally)).collect();
        tally
            .warnings
            .iter()
            .for_each(|warning| context.messages.warn(format!("{}: {warning}", self.stored.path.display())));
        let is_of_seeds = self.stored.finds() == Finds::Seeds;
        Evaluation { report: Report(tally), study: Study::merged(self.criteria.clone(), is_of_seeds, studies) }
    }
}

fn one_for_each<T: Default>(sides: &[&Evaluator]) -> Vec<T> {
    sides.iter().map(|_| T::default()).collect()
}

/// The work that all sides of an event take, as a number of hits.
fn work_for(sides: &[Option<EventSide>]) -> usize {
    let truths = sides.iter().flatten().filter_map(|(truth, _)| truth.as_ref());
    HITS_PER_EMPTY_EVENT + truths.map(|truth| truth.hit_ids.len()).sum::<usize>()
}

//! Each preset chain with what a test needs to know of it. All of that follows from its stages.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use helixa::internal::{Chain, Config, Engine};
use helixa_core::detector::Detector;
use helixa_core::schedule::{Placement, Slot};
use helixa_core::settings::{Resolved, set};
use helixa_core::{Result, table::Table};

use super::events::Event;
use super::outcome::Outcome;
use crate::common::{Rig, Shell};

/// What a chain is run for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    Tracks,
    Seeds,
    Links,
    Vertices,
}

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub detector_name: &'static str,
    pub detector: Arc<Detector>,
    pub chain: Chain,
    pub product: Product,
    /// The stages in running order, each with the tables that it writes.
    pub stages: Vec<(&'static str, Vec<&'static str>)>,
    pub settings: Vec<Resolved>,
    pub outputs: Vec<&'static str>,
    /// Three simulated events of some hundred particles.
    pub busy: Vec<Event>,
}

/// The chains for helices that `helixa config` lists, so that a new one is tested without being asked for.
pub fn subjects() -> &'static [Subject] {
    static ALL: OnceLock<Vec<Subject>> = OnceLock::new();
    ALL.get_or_init(|| {
        let listing = Shell::new().ok("config");
        let lines = listing.lines().skip_while(|line| *line != "--chain").skip(1);
        let names = lines.take_while(|line| line.starts_with(' ')).filter_map(|line| line.split_whitespace().next());
        let is_planar = |name: &str| planar_subjects().iter().any(|subject| subject.name == name);
        let all: Vec<_> = names.filter(|name| !is_planar(name)).map(Subject::new).collect();
        assert!(all.len() >= 11, "{listing}");
        all
    })
}

/// The chains through planes, with their residuals. Between them they have both followers, barrels and a field.
pub fn planar_subjects() -> &'static [Subject] {
    static ALL: OnceLock<Vec<Subject>> = OnceLock::new();
    ALL.get_or_init(|| {
        vec![
            Subject::planar("planes", "lhcb-velo", &[], "pp", &["collisions.pileup=4"]),
            Subject::planar("planes", "spectrometer", &[], "fixed-target", &["collisions.pileup=2"]),
            Subject::planar("straight", "cms-pixel", &["field.uniform=0"], "pp", &["collisions.pileup=4"]),
            Subject::planar("beam-tracks", "telescope", &["planes.exclude=['DUT']"], "test-beam", &["gun.count=30"]),
        ]
    })
}

/// It stands apart, because an event that is made from some rows of another has no times.
pub fn timed_planes() -> Subject {
    Subject::planar("planes", "lhcb-velo", &["sensors.pixel.sigma_t=0.05"], "pp", &["collisions.pileup=4"])
}

pub fn subject(name: &str) -> &'static Subject {
    subjects().iter().find(|subject| subject.name == name).unwrap()
}

/// Goes on after a failure, so that one run shows every chain that has the fault.
pub fn for_every_chain(check: impl Fn(&Subject)) {
    for_each_of(subjects(), check);
}

/// For a check that needs only simulated events, and no helices of its own.
pub fn for_chains_of_every_kind(check: impl Fn(&Subject)) {
    for_each_of(subjects().iter().chain(planar_subjects()), check);
}

pub fn for_each_of<'a>(subjects: impl IntoIterator<Item = &'a Subject>, check: impl Fn(&Subject)) {
    let fails = |subject: &&Subject| {
        println!("chain {} in {}", subject.name, subject.detector_name);
        catch_unwind(AssertUnwindSafe(|| check(subject))).is_err()
    };
    let failed: Vec<_> = subjects.into_iter().filter(fails).map(|subject| &subject.name).collect();
    assert!(failed.is_empty(), "these chains failed: {failed:?}");
}

pub fn name_of(placement: &Placement) -> &'static str {
    if placement.gpu.is_some() { "gpu" } else { "cpu" }
}

pub fn is_software(placement: &Placement) -> bool {
    placement.gpu.as_ref().is_some_and(|gpu| gpu.adapter().is_software())
}

impl Subject {
    fn new(name: &str) -> Self {
        Self::changed(name, &[], &[])
    }

    /// The chain with times in its pixels, and with secondary vertices.
    pub fn with_all_stages(name: &str) -> Self {
        let sensors: &[_] = if name == "ca" { &["barrel", "disk"] } else { &["pixel"] };
        let times = Vec::from_iter(sensors.iter().map(|sensor| format!("sensors.{sensor}.sigma_t=0.03")));
        Self::changed(name, &Vec::from_iter(times.iter().map(String::as_str)), &["secondary_vertices".to_owned()])
    }

    pub fn rig(&self) -> Rig {
        let mut rig = Rig::new("vertices", &[]);
        (rig.detector, rig.chain) = (self.detector.clone(), self.chain.clone());
        rig
    }

    pub fn changed(name: &str, changes: &[&str], kept: &[String]) -> Self {
        let is_for_tpc = Config::default().is_for_tpc(&name.into()).unwrap();
        let needs_strips =
            || Rig::new(name, &[]).chain.plugins.iter().any(|plugin| ["seeds", "follow"].contains(&plugin.name));
        let detector_name = match is_for_tpc {
            true => "alice-tpc",
            false if needs_strips() => "trackml",
            false => "cms-pixel",
        };
        let subject = Self::of_rig(name, detector_name, Rig::keeping(kept, detector_name, name, changes));
        Self { busy: subject.simulate(&["collisions.pileup=3", "ions.dn_deta=25"], 0..3), ..subject }
    }

    pub fn planar(name: &str, detector: &'static str, changes: &[&str], scenario: &str, of_scenario: &[&str]) -> Self {
        let mut rig = Rig::keeping(&["residuals".to_owned()], detector, name, &[changes, of_scenario].concat());
        let busy = rig.hits(scenario, 0..3).into_iter().map(Event::Hits).collect();
        let mut subject = Self { busy, ..Self::of_rig(name, detector, rig) };
        subject.outputs.push("probes");
        subject
    }

    fn of_rig(name: &str, detector_name: &'static str, Rig { detector, chain, .. }: Rig) -> Self {
        let schedule = chain.schedule(&detector).unwrap();
        let stages: Vec<_> = schedule.stages().map(|(stage, tables)| (stage, tables.to_vec())).collect();
        let writes = |table: &&str| stages.iter().any(|(_, tables)| tables.contains(table));
        let products: [(_, &[_]); 4] = [
            (
                Product::Tracks,
                &[
                    "tracks",
                    "track_couplings",
                    "track_hits",
                    "vertices",
                    "track_vertices",
                    "vertex_points",
                    "secondary_vertices",
                ],
            ),
            (Product::Seeds, &["seeds"]),
            (Product::Links, &["neighbours", "clusters"]),
            (Product::Vertices, &["vertices", "track_vertices"]),
        ];
        let (product, tables) = products.into_iter().find(|(_, tables)| writes(&tables[0])).unwrap();
        let (outputs, settings) = (tables.iter().copied().filter(writes).collect(), schedule.settings().to_vec());
        let (name, busy) = (name.to_owned(), Vec::new());
        Self { name, detector_name, detector, chain, product, stages, settings, outputs, busy }
    }

    pub fn is_for_tpc(&self) -> bool {
        self.detector.description.tpc.is_some()
    }

    pub fn has_stage(&self, name: &str) -> bool {
        self.stages.iter().any(|(stage, _)| *stage == name)
    }

    /// The busiest collisions that the chain is made for, but for `changes`.
    pub fn simulate(&self, changes: &[&str], numbers: Range<u64>) -> Vec<Event> {
        let applies = |change: &&str| change.starts_with("ions.") == self.is_for_tpc();
        let changes: Vec<_> = changes.iter().copied().filter(applies).collect();
        let scenario = if self.is_for_tpc() { "pbpb-central" } else { "ttbar-pu200" };
        let scenario = Config::new(None, &changes).unwrap().scenario(scenario).unwrap();
        let simulator = helixa_sim::Simulator::new(self.detector.clone(), scenario, 7);
        numbers.map(|number| Event::simulated(self, simulator.event(number))).collect()
    }

    /// One event of pile-up 200, or one central collision of lead.
    pub fn busiest(&self) -> Event {
        static KNOWN: Mutex<BTreeMap<(&str, bool), Event>> = Mutex::new(BTreeMap::new());
        let (mut known, key) = (KNOWN.lock().unwrap(), (self.detector_name, self.product == Product::Vertices));
        known.entry(key).or_insert_with(|| self.simulate(&[], 0..1).remove(0)).clone()
    }

    /// With those of the assignments whose section this chain has.
    pub fn with(&self, assignments: &[impl AsRef<str>]) -> Self {
        let mut changed = self.clone();
        for (key, value) in assignments.iter().map(|assignment| assignment.as_ref().split_once('=').unwrap()) {
            let resolved = self.settings.iter().find(|resolved| Some(resolved.section) == key.split('.').next());
            if let Some((section, values)) = resolved.map(Resolved::entry) {
                // An entry of a list can be changed only once the list is there.
                changed.chain.settings.entry(section).or_insert(values);
                set(&mut changed.chain.settings, key, value.parse().unwrap_or_else(|_| value.into())).unwrap();
            }
        }
        changed
    }

    /// On another detector, or a changed one.
    pub fn on(&self, detector: &str, changes: &[&str]) -> Self {
        let description = Config::new(None, changes).unwrap().detector(detector).unwrap();
        Self { detector: Arc::new(Detector::new(description).unwrap()), ..self.clone() }
    }

    /// In a uniform field, times `factor`, and without energy loss: particles are then exact helices.
    pub fn ideal(&self, factor: f64, changes: &[&str]) -> Self {
        let field = format!("field.uniform={:?}", factor * self.detector.description.field.central());
        self.on(self.detector_name, &[changes, &[&field]].concat()).with(&["kalman.energy_loss=0", "fit.energy_loss=0"])
    }

    pub fn try_slot(&self, placement: &Placement, outputs: &[&str]) -> Result<Slot> {
        Slot::new(self.chain.schedule(&self.detector)?, placement, outputs)
    }

    pub fn slot(&self, placement: &Placement) -> Slot {
        self.try_slot(placement, &self.outputs).unwrap()
    }

    /// Puts `stage` alone on the GPU, so that it gets the same input as its twin on the CPU.
    pub fn isolating(&self, stage: &str, placement: &Placement) -> Placement {
        assert!(self.has_stage(stage), "{stage}");
        let on_cpu = self.stages.iter().map(|(name, _)| *name).filter(|name| *name != stage).collect();
        Placement { on_cpu, ..placement.clone() }
    }

    pub fn try_run(&self, slot: &mut Slot, events: &[Event]) -> Result<Vec<Outcome>> {
        slot.run(&events.iter().map(Event::table).collect::<Vec<&dyn Table>>())?;
        Ok((0..events.len()).map(|event| Outcome::of(self, slot, event)).collect())
    }

    /// Runs the events as one batch.
    pub fn run(&self, slot: &mut Slot, events: &[Event]) -> Vec<Outcome> {
        self.try_run(slot, events).unwrap()
    }

    pub fn reconstruct(&self, placement: &Placement, events: &[Event]) -> Vec<Outcome> {
        self.run(&mut self.slot(placement), events)
    }

    pub fn engine(&self, placement: &Placement, in_flight: usize) -> Engine {
        Engine::new(&self.chain, &self.detector, placement.gpu.clone(), in_flight, &self.outputs).unwrap()
    }

    /// In batches of `size`. Also returns the number of parts that they were worked in.
    pub fn process(&self, engine: &mut Engine, events: &[Event], size: usize) -> (Vec<Outcome>, usize) {
        let mut parts = Vec::new();
        let batches = (0..events.len()).step_by(size).map(|first| first..events.len().min(first + size));
        let keep = |part| {
            parts.push(part);
            Ok(())
        };
        engine.process(batches, |slot, part| self.try_run(slot, &events[part]), keep).unwrap();
        (parts.concat(), parts.len())
    }

    /// Whether the one particle of an event came out as it should.
    pub fn has_found(&self, event: &Event, outcome: &Outcome) -> bool {
        let (hits, found) = (event.rows(), outcome.found.len());
        match self.product {
            // A cluster at a sector's edge may be passed by.
            Product::Tracks => found == 1 && outcome.longest() + 2 * usize::from(self.is_for_tpc()) >= hits,
            Product::Seeds => found > 0,
            // The two rows at each end of a sector's part have no links.
            Product::Links => 4 * found >= 3 * hits,
            Product::Vertices => found == 1 && outcome.longest() == hits,
        }
    }
}

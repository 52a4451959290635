//! The simulator against geometry and formulae.

/// Makes two tests of each of these functions. In one of them, [`simulator`] works on the CPU, and in the other on a GPU.
macro_rules! on_both_backends {
    ($($check:ident),+ $(,)?) => {
        mod on_cpu {
            $(#[test]
            fn $check() {
                super::$check();
            })+
        }

        mod on_gpu {
            $(#[test]
            fn $check() {
                let Some(gpu) = $crate::common::gpu() else { return };
                $crate::simulation::PLACEMENT.set(gpu);
                super::$check();
                $crate::simulation::PLACEMENT.take();
            })+
        }
    };
}

mod backends;
mod detectors;
mod documented;
mod generators;
mod hepmc;
mod hepmc_exotic;
mod matter;
mod readout;
mod reference;
mod scattering;
mod sensors;
mod tpc;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, Vec3};
use helixa::internal::Config;
use helixa_core::detector::Detector;
use helixa_core::hits::{EventNumber, EventNumbers};
use helixa_core::schedule::{Placement, Schedule, Slot};
use helixa_core::table::Table;
use helixa_sim::truth::{NOISE, Particle, TruthRow};
use helixa_sim::{SimulatedEvent, Simulator};

use crate::common::{GAUSSIAN_PHYSICS, Rig, Shell, cpu};
use crate::faults::subject::is_software;

/// With [`GAUSSIAN_PHYSICS`], this leaves nothing but geometry.
const EXACT: [&str; 4] =
    ["physics.scattering=false", "physics.smearing=false", "physics.hit_efficiency=1", "physics.noise=0"];

thread_local! {
    /// The backend of the test that is running.
    static PLACEMENT: RefCell<Placement> = RefCell::default();
}

/// The simulator as a stage on one backend. A batch that the GPU cannot finish is an error, and is not left to the CPU.
struct Placed(RefCell<Slot>);

impl Placed {
    fn new(detector: &Arc<Detector>, simulator: Simulator, placement: &Placement) -> Self {
        let schedule = Schedule::new(&[simulator.plugin()], detector, &toml::Table::new()).unwrap();
        let outputs = Vec::from_iter(schedule.stages().flat_map(|(_, tables)| tables).copied());
        Self(Slot::new(schedule, placement, &outputs).unwrap().into())
    }

    fn try_batch(&self, numbers: Range<u64>) -> helixa_core::Result<SimulatedEvent> {
        fn copy<T: bevy_ecs::component::Component + Clone + Default>(slot: &Slot) -> T {
            slot.get().cloned().unwrap_or_default()
        }
        let slot = &mut *self.0.borrow_mut();
        let numbers = Vec::from_iter(numbers.map(|event| EventNumbers::from_iter([EventNumber { event }])));
        slot.run(&crate::common::pieces(&numbers))?;
        Ok(SimulatedEvent {
            hits: copy(slot),
            hit_times: copy(slot),
            tpc_hits: copy(slot),
            ids: copy(slot),
            extras: copy(slot),
            truth: copy(slot),
            times: copy(slot),
            particles: copy(slot),
            ancestors: copy(slot),
            collisions: copy(slot),
        })
    }

    fn event(&self, number: u64) -> SimulatedEvent {
        self.try_batch(number..number + 1).unwrap()
    }
}

/// `settings` are `--set` assignments with spaces between them.
fn simulator(detector: &str, scenario: &str, settings: &str) -> (Arc<Detector>, Placed) {
    PLACEMENT.with_borrow(|placement| simulator_on(placement, detector, scenario, settings))
}

fn simulator_on(placement: &Placement, detector: &str, scenario: &str, settings: &str) -> (Arc<Detector>, Placed) {
    let mut config = Config::new(None, &settings.split_whitespace().collect::<Vec<_>>()).unwrap();
    let detector = Arc::new(Detector::new(config.detector(detector).unwrap()).unwrap());
    let simulator = Simulator::new(detector.clone(), config.scenario(scenario).unwrap(), 7);
    let placed = Placed::new(&detector, simulator, placement);
    (detector, placed)
}

/// All physics off, and then `settings`.
fn only(settings: &str) -> String {
    format!("{} {} {settings}", GAUSSIAN_PHYSICS.join(" "), EXACT.join(" "))
}

/// An event of the gun, with no physics but that in `settings`.
///
/// A software driver would take minutes over a large one. So it must only agree with the CPU on the first particles, and
/// the CPU's event is returned.
fn shoot(detector: &str, settings: &str) -> SimulatedEvent {
    let placement = PLACEMENT.with_borrow(Clone::clone);
    let on =
        |placement: &Placement, settings: &str| simulator_on(placement, detector, "muons", &only(settings)).1.event(0);
    if !is_software(&placement) {
        return on(&placement, settings);
    }
    let whole = on(&cpu(), settings);
    let count = if whole.tpc_hits.rows() > 0 { 30 } else { 400 };
    let [on_cpu, on_gpu] = [&cpu(), &placement].map(|backend| on(backend, &format!("{settings} gun.count={count}")));
    assert_eq!(on_cpu.particles.pdg, on_gpu.particles.pdg, "{settings}");
    assert_eq!(on_cpu.truth.rows(), on_gpu.truth.rows(), "{settings}");
    let paths = trajectories(&on_cpu).into_iter().zip(trajectories(&on_gpu));
    for (here, there) in paths.flat_map(|((_, here), (_, there))| here.into_iter().zip(there)) {
        assert!(position(&here).distance(position(&there)) < 0.02, "{settings}: {here:?} {there:?}");
        assert!(momentum(&here).distance(momentum(&there)) < 2e-5 * momentum(&here).length(), "{here:?} {there:?}");
    }
    whole
}

/// Settings for a gun of one pT, at right angles to the beam and at the origin.
fn beam_of(count: u32, pdg: u32, pt: f64) -> String {
    let spot = "beam.sigma_xy=0 beam.sigma_z=0";
    format!("gun.count={count} gun.pdg={pdg} gun.pt_min={pt} gun.pt_max={pt} gun.eta_min=0 gun.eta_max=0 {spot}")
}

fn particles(event: &SimulatedEvent) -> impl Iterator<Item = Particle> + Clone {
    (0..event.particles.rows()).map(|row| event.particles.row(row))
}

fn truth(event: &SimulatedEvent) -> impl Iterator<Item = TruthRow> + Clone {
    (0..event.truth.rows()).map(|row| event.truth.row(row))
}

/// Each particle with its rows of truth, in its order.
fn trajectories(event: &SimulatedEvent) -> Vec<(Particle, Vec<TruthRow>)> {
    let mut all: Vec<_> = particles(event).map(|particle| (particle, Vec::new())).collect();
    truth(event).filter(|row| row.particle_id != NOISE).for_each(|row| all[row.particle_id as usize - 1].1.push(row));
    all.iter_mut().for_each(|(_, rows)| rows.sort_by_key(|row| row.index));
    all
}

fn position(row: &TruthRow) -> DVec3 {
    Vec3::new(row.tx, row.ty, row.tz).as_dvec3()
}

fn momentum(row: &TruthRow) -> DVec3 {
    Vec3::new(row.tpx, row.tpy, row.tpz).as_dvec3()
}

fn birthplace(particle: &Particle) -> DVec3 {
    Vec3::new(particle.vx, particle.vy, particle.vz).as_dvec3()
}

fn first_momentum(particle: &Particle) -> DVec3 {
    let [pt, eta, phi] = [particle.pt, particle.eta, particle.phi].map(f64::from);
    pt * DVec3::new(phi.cos(), phi.sin(), eta.sinh())
}

/// NaN if there are none, which fails every check.
fn mean(values: impl IntoIterator<Item = impl Into<f64>>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value.into(), count + 1.0));
    sum / count
}

fn rms(values: impl IntoIterator<Item = impl Into<f64>>) -> f64 {
    mean(values.into_iter().map(|value| value.into().powi(2))).sqrt()
}

/// Prints the comparison too, for `--nocapture`.
#[track_caller]
fn assert_near(what: &str, found: f64, expected: f64, share: f64) {
    let report = format!("{what}: {found:.5e} for {expected:.5e}, ratio {:.3}", found / expected);
    println!("{report}");
    assert!((found / expected - 1.0).abs() <= share, "{report}");
}

#[test]
fn without_physics_every_hit_is_on_its_helix_and_its_module() {
    let mut rig =
        Rig::new("vertices", &[&GAUSSIAN_PHYSICS[..], &EXACT, &["gun.count=3000", "gun.pt_min=0.3"]].concat());
    let event = rig.simulate("muons", 0..1).remove(0);
    for row in 0..event.hits.rows() {
        let (hit, particle) = (event.hits.row(row), event.particles.row(event.truth.particle_id[row] as usize - 1));
        let radius = f64::from(particle.pt) / (rig.detector.bending() * f64::from(particle.charge));
        let [x, y, z, phi] =
            [hit.x - particle.vx, hit.y - particle.vy, hit.z - particle.vz, particle.phi].map(f64::from);
        let arc = 2.0 * radius * (x.hypot(y) / (2.0 * radius)).asin();
        assert!(((x - radius * phi.sin()).hypot(y + radius * phi.cos()) - radius.abs()).abs() < 2e-3);
        assert!((z - arc * f64::from(particle.eta).sinh()).abs() < 2e-3);
        let module = rig.detector.modules.row(hit.module as usize);
        let local = Vec3::new(hit.x, hit.y, hit.z) - module.center();
        assert!(local.dot(module.u().cross(module.v())).abs() < 1e-3);
        assert!(local.dot(module.u()).abs() <= module.half_u + 1e-3);
    }
    // A barrel's modules cover 64.8 mm of every 67 along z.
    let central: Vec<_> =
        (0..3000).map(|row| event.particles.row(row)).filter(|particle| particle.eta.abs() < 0.7).collect();
    let layers = central.iter().map(|particle| particle.n_layers).sum::<u32>() as f32 / central.len() as f32;
    assert!((layers - 4.0 * 64.8 / 67.0).abs() < 0.05, "{layers}");
}

/// The files of a sample must not depend on the threads, the batches or its split into jobs.
fn assert_reproducible(shell: &Shell, sample: &str) {
    let simulate = |folder: &str, options: &str| {
        shell.ok(&format!("simulate {sample} --format csv -o {folder} {options}"));
        ["hits", "truth", "particles", "ancestors", "vertices"]
            .map(|table| shell.read(&format!("{folder}/{table}.csv")).split_once('\n').unwrap().1.to_owned())
    };
    let whole = simulate("a", "--events 6 --threads 1");
    assert!(simulate("b", "--events 6 --threads 8 --batch 4") == whole);
    let (first, second) = (simulate("c", "--events 3"), simulate("d", "--events 3 --first-event 3"));
    assert!((0..5).all(|table| first[table].clone() + &second[table] == whole[table]));
    assert!(simulate("e", "--events 6 --seed 2")[0] != whole[0]);
}

#[test]
fn an_event_depends_only_on_settings_seed_and_number() {
    let shell = Shell::new();
    assert_reproducible(&shell, "--set collisions.pileup=3 --set defects.shift=0.1 --set defects.dead_fraction=0.1");
    assert_reproducible(&shell, "--detector alice-tpc --scenario pp");
}

#[test]
fn every_switch_changes_the_hits_and_spares_the_collisions() {
    let for_modules = "scattering=false scattering_tails=false energy_loss=false bremsstrahlung=false decays=false \
        conversions=false nuclear_interactions=false loopers=false max_turns=1 min_momentum=0.1 min_pt=0.1 \
        smearing=false cluster_sizes=false merging=false hit_efficiency=0.9 noise=0";
    let for_pads = "scattering=false energy_loss=false smearing=false diffusion=false sector_gaps=false merging=false";
    for (detector, switches) in [("cms-pixel", for_modules), ("alice-tpc", for_pads)] {
        let event =
            |change: &str| simulator(detector, "ttbar-pu50", &format!("collisions.pileup=5 {change}")).1.event(0);
        let usual = event("");
        for switch in switches.split_whitespace() {
            let changed = event(&format!("physics.{switch}"));
            assert!(changed.hits != usual.hits || changed.tpc_hits != usual.tpc_hits, "{switch}");
            assert_eq!(changed.collisions, usual.collisions, "{switch}");
        }
    }
}

fn truth_is_complete_and_every_particle_descends_from_its_collision() {
    for (detector, settings) in [("cms-pixel", ""), ("trackml", ""), ("alice-tpc", ""), ("trackml", "field.uniform=0")]
    {
        let event = simulator(detector, "ttbar-pu50", &format!("collisions.pileup=10 {settings}")).1.event(1);
        let mut hit_ids = event.truth.hit_id.clone();
        hit_ids.dedup();
        assert!(hit_ids == event.ids.hit_id);
        assert!(hit_ids.len() == event.hits.rows() + event.tpc_hits.rows());
        let ids = event.particles.particle_id.iter().chain(&event.ancestors.particle_id);
        assert!(ids.zip(1..).all(|(id, place)| *id == place));
        for (particle, rows) in trajectories(&event) {
            assert!(rows.iter().map(|row| row.index).eq(0..particle.n_hits));
            assert!(rows.is_sorted_by_key(|row| row.leg));
            assert!(rows.is_sorted_by(|a, b| momentum(a).length() > 0.999_999 * momentum(b).length()));
            assert!(particle.charge != 0);
            assert!([particle.eta, particle.d0, particle.z0].iter().all(|value| value.is_finite()));
            let (mut parent, mut z) = (particle.parent_id as usize, particle.vz);
            while parent != 0 {
                let (listed, others) = (&event.particles, &event.ancestors);
                let (next, vertex_id, vz) = match parent.checked_sub(listed.rows() + 1) {
                    Some(row) => (others.parent_id[row], others.vertex_id[row], others.vz[row]),
                    None => (listed.parent_id[parent - 1], listed.vertex_id[parent - 1], listed.vz[parent - 1]),
                };
                assert_eq!(vertex_id, particle.vertex_id);
                (parent, z) = (next as usize, vz);
            }
            assert_eq!(z, event.collisions.z[particle.vertex_id as usize]);
        }
        assert!((0..4).all(|origin| event.particles.origin.contains(&origin)), "{detector}");
    }
}

on_both_backends!(truth_is_complete_and_every_particle_descends_from_its_collision);

//! From crossings to hits: inefficiency, smearing, noise and merging.

mod merge;
mod modules;
mod pads;

use glam::{DVec2, DVec3, Vec2, Vec3};
use helixa_core::table::Table;
use rand::RngExt;

pub use self::modules::ModuleReadout;
pub use self::pads::PadReadout;
use crate::event::SimulatedEvent;
use crate::particle_tables::ParticleTables;
use crate::random::{Random, poisson};
use crate::scenario::Physics;
use crate::transport::Crossing;
use crate::truth::{NOISE, TruthRow};

/// The charge that one crossing, or noise, leaves on a module or a pad row.
#[derive(Clone, Copy)]
pub struct Cluster {
    /// The readout element: a module, or a pad row of one sector.
    pub element: u32,
    /// Its measured position, along u and v or along y and z.
    pub local: Vec2,
    /// The lowest and the highest corner of what it covers, in whatever units suit the readout.
    pub extent: [Vec2; 2],
    pub charge: f32,
}

/// How one kind of sensor turns crossings into hits.
pub trait Readout {
    /// The cluster that a crossing leaves, or `None` if it misses the active area.
    fn measure(&self, random: &mut Random, crossing: &Crossing) -> Option<Cluster>;
    /// A noise cluster, and where it is in space. `None` if the part that was drawn is dead.
    fn noise(&self, random: &mut Random) -> Option<(Cluster, DVec3)>;
    /// A rectangle that overlaps another cluster's if the two cannot be told apart.
    fn footprint(&self, cluster: &Cluster) -> [Vec2; 2];
    /// The layer of a module, or the row number of a pad row.
    fn layer(&self, element: u32) -> usize;
    fn add_hit(&self, cluster: &Cluster, event: &mut SimulatedEvent);
}

/// What made a cluster.
#[derive(Clone, Copy)]
enum Cause {
    /// A row of the crossings, and the cluster's number along the particle's trajectory.
    Crossing { row: u32, index: u32 },
    /// Noise at this global position.
    Noise(Vec3),
}

impl Cluster {
    /// One cluster at the charge-weighted mean of several.
    fn merged(clusters: impl Iterator<Item = Self>) -> Option<Self> {
        clusters.reduce(|a, b| Self {
            element: a.element,
            local: a.local.lerp(b.local, b.charge / (a.charge + b.charge)),
            extent: [a.extent[0].min(b.extent[0]), a.extent[1].max(b.extent[1])],
            charge: a.charge + b.charge,
        })
    }
}

fn anywhere_within(random: &mut Random, half: DVec2) -> DVec2 {
    half * (2.0 * DVec2::new(random.random(), random.random()) - 1.0)
}

/// Fills in an event's hits, their truth, and its particles.
pub fn read_out(
    readout: &impl Readout,
    physics: &Physics,
    random: &mut Random,
    crossings: &[Crossing],
    mut particles: ParticleTables,
    event: &mut SimulatedEvent,
) {
    let expected = (crossings.len() as f64 * (1.0 + physics.noise)) as usize;
    let (mut clusters, mut causes) = (Vec::with_capacity(expected), Vec::with_capacity(expected));
    for (crossing, row) in crossings.iter().zip(0..) {
        if random.random::<f64>() < physics.hit_efficiency
            && let Some(cluster) = readout.measure(random, crossing)
        {
            let index = particles.count_hit(crossing.particle, readout.layer(crossing.element));
            clusters.push(cluster);
            causes.push(Cause::Crossing { row, index });
        }
    }
    for _ in 0..poisson(random, physics.noise * clusters.len() as f64) {
        if let Some((cluster, position)) = readout.noise(random) {
            clusters.push(cluster);
            causes.push(Cause::Noise(position.as_vec3()));
        }
    }
    let ids = particles.write(&mut event.particles, &mut event.ancestors);

    event.truth.set_rows(clusters.len());
    let mut truth_row = 0;
    let members = merge::group(&clusters, |cluster| readout.footprint(cluster), physics.merging);
    for (group, hit_id) in members.chunk_by(|a, b| a.group == b.group).zip(0..) {
        let parts = group.iter().map(|member| clusters[member.cluster as usize]);
        readout.add_hit(&Cluster::merged(parts).expect("no group is empty"), event);
        event.ids.hit_id.push(hit_id);
        for member in group {
            let (particle_id, index, leg, position, momentum) = match causes[member.cluster as usize] {
                Cause::Crossing { row, index } => {
                    let Crossing { position, momentum, particle, leg, .. } = crossings[row as usize];
                    (ids[particle as usize], index, leg, position.as_vec3(), momentum)
                }
                Cause::Noise(position) => (NOISE, 0, 0, position, Vec3::ZERO),
            };
            let [tx, ty, tz] = position.to_array();
            let [tpx, tpy, tpz] = momentum.to_array();
            event.truth.set(truth_row, TruthRow { hit_id, particle_id, index, tx, ty, tz, tpx, tpy, tpz, leg });
            truth_row += 1;
        }
    }
}

//! The same particles as hits, as a TPC's clusters, or as a list of tracks: whatever a chain reads.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use helixa_core::detector::{Detector, Tpc};
use helixa_core::hits::{Hit, Hits, TpcHit, TpcHits};
use helixa_core::results::{ListedTrack, TrackList};
use helixa_core::table::Table;
use helixa_sim::SimulatedEvent;

use super::subject::{Product, Subject};
use crate::common::hit;

/// In a list of tracks a particle stands for the smallest vertex.
const TRACKS_PER_PARTICLE: usize = 3;

/// A particle leaves hits until it has turned by this angle in rad.
const MAX_TURN: f64 = 1.9;

#[derive(Clone)]
pub enum Event {
    Hits(Hits),
    Clusters(TpcHits),
    Tracks(TrackList),
}

/// An exact helix. `pt` has the sign of the charge, and `d0` and `z0` are measured from the beam spot.
#[derive(Clone, Copy, Debug)]
pub struct Particle {
    pub pt: f64,
    pub phi: f64,
    pub cot: f64,
    pub d0: f64,
    pub z0: f64,
}

/// It stays within one sector of a TPC.
pub const PLAIN: Particle = Particle { pt: 5.0, phi: 0.2, cot: 0.3, d0: 0.0, z0: 0.0 };

/// `count` particles from one point, evenly apart in azimuth, with `slopes` different slopes.
pub fn spray(count: usize, slopes: usize) -> impl Iterator<Item = Particle> {
    (0..count).map(move |index| Particle {
        phi: PLAIN.phi + TAU * index as f64 / count as f64,
        cot: PLAIN.cot + 0.7 * (index % slopes) as f64 / slopes as f64,
        ..PLAIN
    })
}

impl Particle {
    /// Where, on the way out, a distance from the axis reaches `wanted`.
    fn reaching(&self, detector: &Detector, wanted: f64, distance: impl Fn(DVec2) -> f64) -> Option<DVec3> {
        let (beam, curvature) = (&detector.description.beam, detector.bending() / self.pt);
        let start = DVec2::new(beam.x, beam.y) - self.d0 * DVec2::from_angle(self.phi).perp();
        let at = |arc: f64| {
            let half_turn = 0.5 * curvature * arc;
            let chord = if half_turn == 0.0 { arc } else { arc * half_turn.sin() / half_turn };
            start + chord * DVec2::from_angle(self.phi - half_turn)
        };
        // The distance grows no faster than the arc, so these steps come ever closer from below.
        let mut arc = 0.0;
        while (arc * curvature).abs() < MAX_TURN {
            let missing = wanted - distance(at(arc));
            if missing < 1e-9 {
                return Some(at(arc).extend(beam.z + self.z0 + self.cot * arc));
            }
            arc += missing;
        }
        None
    }

    fn hits(&self, detector: &Detector, most: usize) -> Vec<Hit> {
        let mut barrels: Vec<_> = detector.layers.iter().zip(0..).filter(|(layer, _)| layer.is_barrel).collect();
        barrels.sort_by(|a, b| a.0.position.total_cmp(&b.0.position));
        let crossings = barrels.into_iter().filter_map(|(layer, index)| {
            let point = self.reaching(detector, layer.position, DVec2::length)?;
            let (sigma_u, sigma_v) = (layer.sensor.sigma_u as f32, layer.sensor.sigma_v as f32);
            (point.z.abs() < layer.z[1]).then(|| Hit { sigma_u, sigma_v, ..hit(index, point.as_vec3().to_array()) })
        });
        crossings.take(most).collect()
    }

    fn clusters(&self, detector: &Detector, tpc: &Tpc, most: usize) -> Vec<TpcHit> {
        let sector_of = |point: DVec2| {
            let turns = (point.to_angle() - tpc.sector_angle(0)) / TAU;
            (turns * f64::from(tpc.sectors_per_side)).round().rem_euclid(tpc.sectors_per_side.into()) as u32
        };
        let local = |point: DVec2| DVec2::from_angle(-tpc.sector_angle(sector_of(point))).rotate(point);
        let crossings = tpc.rows().into_iter().zip(0..).filter_map(|(pads, row)| {
            let point = self.reaching(detector, pads.x, |point| local(point).x)?;
            let sector = sector_of(point.truncate()) + if point.z < 0.0 { tpc.sectors_per_side } else { 0 };
            let y = local(point.truncate()).y;
            (y.abs() < pads.half_width).then_some(TpcHit { sector: sector as u16, row, y: y as f32, z: point.z as f32 })
        });
        crossings.take(most).collect()
    }
}

/// Evaluates `$rows` for the table of any kind of event, and makes an event of the same kind from them.
macro_rules! remade {
    ($event:expr, |$table:ident| $rows:expr) => {
        match $event {
            Event::Hits($table) => Event::Hits($rows.collect()),
            Event::Clusters($table) => Event::Clusters($rows.collect()),
            Event::Tracks($table) => Event::Tracks($rows.collect()),
        }
    };
}

impl Event {
    pub fn simulated(subject: &Subject, event: SimulatedEvent) -> Self {
        if subject.is_for_tpc() {
            return Self::Clusters(event.tpc_hits);
        } else if subject.product != Product::Vertices {
            return Self::Hits(event.hits);
        }
        let mut slot = crate::common::Rig::new("ca", &[]).slot(&crate::common::cpu(), &[]);
        slot.run(&[&event.hits]).unwrap();
        let list = slot.get::<TrackList>().unwrap();
        Self::Tracks((0..list.rows()).map(|row| ListedTrack { is_selected: 1, ..list.row(row) }).collect())
    }

    /// Particle by particle, from the inside out.
    pub fn of(subject: &Subject, particles: impl IntoIterator<Item = Particle>) -> Self {
        Self::short(subject, particles, usize::MAX)
    }

    /// Each particle leaves only its innermost `hits` hits.
    pub fn short(subject: &Subject, particles: impl IntoIterator<Item = Particle>, hits: usize) -> Self {
        let (detector, particles) = (&*subject.detector, particles.into_iter());
        let listed = |particle: Particle| {
            let z0 = (detector.description.beam.z + particle.z0) as f32;
            [ListedTrack { z0, var_z0: 0.0025, pt: particle.pt.abs().min(1e6) as f32, is_selected: 1 };
                TRACKS_PER_PARTICLE]
        };
        match &detector.description.tpc {
            Some(tpc) => {
                Self::Clusters(particles.flat_map(|particle| particle.clusters(detector, tpc, hits)).collect())
            }
            None if subject.product == Product::Vertices => Self::Tracks(particles.flat_map(listed).collect()),
            None => Self::Hits(particles.flat_map(|particle| particle.hits(detector, hits)).collect()),
        }
    }

    /// Repeats the particle's first hit `copies[0]` times, its second `copies[1]` times, and so on.
    pub fn stacked(subject: &Subject, particle: Particle, copies: &[usize]) -> Self {
        let once = Self::of(subject, [particle]);
        once.pick((0..once.rows()).zip(copies).flat_map(|(row, &copies)| std::iter::repeat_n(row, copies)))
    }

    pub fn table(&self) -> &dyn Table {
        match self {
            Self::Hits(table) => table,
            Self::Clusters(table) => table,
            Self::Tracks(table) => table,
        }
    }

    pub fn rows(&self) -> usize {
        self.table().rows()
    }

    pub fn pick(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        remade!(self, |table| rows.into_iter().map(|row| table.row(row)))
    }

    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        self.pick((0..self.rows()).filter(|&row| keep(row)))
    }

    /// With the rows of `other` after its own.
    pub fn and(&self, other: &Self) -> Self {
        remade!(self, |table| {
            let mut both = table.clone();
            both.append(other.table());
            (0..both.rows()).map(move |row| both.row(row))
        })
    }

    /// With every fiftieth row twice, which makes ties at every stage.
    pub fn with_ties(&self) -> Self {
        self.and(&self.filter(|row| row % 50 == 0))
    }

    /// A hit's layer, or a cluster's pad row.
    pub fn layer(&self, row: usize) -> u16 {
        match self {
            Self::Hits(hits) => hits.layer[row],
            Self::Clusters(clusters) => clusters.row[row],
            Self::Tracks(_) => 0,
        }
    }

    /// The names of the columns of its file, and the lines after them.
    pub fn csv(&self, event: usize) -> (&'static str, Vec<String>) {
        let line = |row: usize| match self {
            Self::Hits(hits) => {
                format!("{event},{row},{},{},{},{}", hits.layer[row], hits.x[row], hits.y[row], hits.z[row])
            }
            Self::Clusters(clusters) => {
                format!(
                    "{event},{row},{},{},{},{}",
                    clusters.sector[row], clusters.row[row], clusters.y[row], clusters.z[row]
                )
            }
            Self::Tracks(list) => format!("{event},{row},{},{},{}", list.z0[row], list.var_z0[row], list.pt[row]),
        };
        let header = match self {
            Self::Hits(_) => "event,hit_id,layer,x,y,z",
            Self::Clusters(_) => "event,hit_id,sector,row,y,z",
            Self::Tracks(_) => "event,track_id,z0,var_z0,pt",
        };
        (header, (0..self.rows()).map(line).collect())
    }
}

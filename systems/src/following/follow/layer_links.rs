//! The layers on which a seed's neighbouring hits can be, found by tracing sample tracks through the detector.
//!
//! The samples are straight tracks and tracks of the pass's lowest pT, on a grid in eta and z0.

use std::collections::BTreeMap;
use std::f32::consts::FRAC_PI_2;

use helixa_shaders::following::follow::constants::{D0_SIGMAS, Z0_PER_D0};

use super::config::Pass;
use super::settings::PassSettings;
use crate::physics::kalman::{Medium, Surface};
use crate::physics::sensors;
use crate::prelude::*;

const MAX_ETA: f32 = 5.0;
/// The numbers of samples on each side of eta = 0, and on each side of the centre of the beam spot.
const ETA_SAMPLES: i32 = 250;
const Z_SAMPLES: i32 = 4;
/// Half the curvature in 1/mm of a straight sample. It is not 0, because [`cross`] divides by it.
const STRAIGHT_BEND: f32 = 1e-9;
/// The ends of a link's ranges are moved out by this length plus this share of their value, to cover the tracks between
/// the samples.
const MARGIN_MM: f32 = 5.0;
const MARGIN_SHARE: f32 = 0.03;

constants! {
    /// Says that tracks lead from a middle hit's surface to another.
    pub(super) struct LayerLink {
        /// The other surface.
        surface: u32,
        /// A factor on a seed's odds: 1, or `follow.hole_chance` if the link skips a layer.
        chance: f32,
        /// The range along the middle hit's surface in which those tracks cross it, in mm.
        from_low: f32,
        from_high: f32,
        /// Their range along the other surface, in mm.
        to_low: f32,
        to_high: f32,
    }
}

constants! {
    /// The links of one surface. Those from `first` lead inwards, and those from `first_outwards` until `end` outwards.
    pub(super) struct LinkRange { first: u32, first_outwards: u32, end: u32 }
}

pub(super) struct LayerLinks {
    pub links: Vec<LayerLink>,
    /// One for each surface.
    pub ranges: Vec<LinkRange>,
}

impl LayerLink {
    /// Whether a middle hit at this coordinate can use the link.
    #[inline(always)]
    pub fn starts_at(&self, along: f32) -> bool {
        along >= self.from_low && along <= self.from_high
    }

    fn widened(&self) -> Self {
        let margin = |value: f32| MARGIN_MM + MARGIN_SHARE * value.abs();
        Self {
            from_low: self.from_low - margin(self.from_low),
            from_high: self.from_high + margin(self.from_high),
            to_low: self.to_low - margin(self.to_low),
            to_high: self.to_high + margin(self.to_high),
            ..*self
        }
    }
}

/// A surface that seeds may use.
struct SeedingLayer {
    surface: u32,
    has_strips: bool,
}

/// Where a sample track crosses a seeding layer.
#[derive(Clone, Copy)]
struct Crossing<'a> {
    layer: &'a SeedingLayer,
    /// The transverse arc from the beam, in mm.
    arc: f32,
    along: f32,
}

/// The links so far, by the surface at which they start, whether they lead outwards, and the surface at which they end.
#[derive(Default)]
struct LinkMap(BTreeMap<(u32, bool, u32), LayerLink>);

impl LinkMap {
    /// Adds the links between two crossings of one track, in both directions.
    fn join(&mut self, inner: Crossing, outer: Crossing, chance: f32) {
        for (from, outwards, to) in [(inner, true, outer), (outer, false, inner)] {
            let link = self.0.entry((from.layer.surface, outwards, to.layer.surface)).or_insert(LayerLink {
                surface: to.layer.surface,
                chance,
                from_low: from.along,
                from_high: from.along,
                to_low: to.along,
                to_high: to.along,
            });
            link.chance = link.chance.max(chance);
            link.from_low = link.from_low.min(from.along);
            link.from_high = link.from_high.max(from.along);
            link.to_low = link.to_low.min(to.along);
            link.to_high = link.to_high.max(to.along);
        }
    }

    fn range_of(&self, surface: u32) -> LinkRange {
        let before = |from: u32, outwards: bool| self.0.range(..(from, outwards, 0)).count() as u32;
        LinkRange {
            first: before(surface, false),
            first_outwards: before(surface, true),
            end: before(surface + 1, false),
        }
    }
}

impl LayerLinks {
    pub fn trace(detector: &Detector, medium: &Medium, settings: &PassSettings, pass: &Pass) -> Self {
        let layers = seeding_layers(detector, medium, settings);
        let mut map = LinkMap::default();
        let mut crossings = Vec::new();
        let off_beam_z0 = if settings.off_beam { Z0_PER_D0 * D0_SIGMAS * pass.var_d0.sqrt() } else { 0.0 };
        for track in sample_tracks(pass, pass.max_z0 + off_beam_z0) {
            crossings.clear();
            crossings.extend(layers.iter().filter_map(|layer| cross(medium, layer, &track)));
            crossings.sort_by(|a, b| a.arc.total_cmp(&b.arc));
            let mut strip_layers = 0;
            crossings.retain(|crossing| {
                strip_layers += u32::from(crossing.layer.has_strips);
                !crossing.layer.has_strips || strip_layers <= settings.strip_layers
            });
            crossings.windows(2).for_each(|run| map.join(run[0], run[1], 1.0));
            if settings.skips {
                crossings.windows(3).for_each(|run| map.join(run[0], run[2], pass.hole_chance));
            }
        }
        Self {
            links: map.0.values().map(LayerLink::widened).collect(),
            ranges: (0..medium.physics.surfaces).map(|surface| map.range_of(surface)).collect(),
        }
    }
}

/// Ordered by surface.
fn seeding_layers(detector: &Detector, medium: &Medium, settings: &PassSettings) -> Vec<SeedingLayer> {
    let all = detector.layers.iter().zip(0..).map(|(layer, number)| SeedingLayer {
        surface: medium.surface_of(number),
        has_strips: sensors::has_strips(&layer.sensor),
    });
    let mut layers: Vec<_> = all.filter(|layer| !layer.has_strips || settings.strip_layers > 0).collect();
    layers.sort_by_key(|layer| layer.surface);
    layers
}

struct SampleTrack {
    /// Half the curvature, in 1/mm.
    bend: f32,
    z0: f32,
    cot: f32,
}

fn sample_tracks(pass: &Pass, max_z0: f32) -> Vec<SampleTrack> {
    let mut tracks = Vec::new();
    for bend in [STRAIGHT_BEND, pass.max_bend] {
        for z_sample in -Z_SAMPLES..=Z_SAMPLES {
            let z0 = pass.beam_z + max_z0 * z_sample as f32 / Z_SAMPLES as f32;
            for eta_sample in -ETA_SAMPLES..ETA_SAMPLES {
                let eta = MAX_ETA * (eta_sample as f32 + 0.5) / ETA_SAMPLES as f32;
                tracks.push(SampleTrack { bend, z0, cot: eta.sinh() });
            }
        }
    }
    tracks
}

/// A track from the beam has r = sin(bend arc) / bend and z = z0 + cot arc. It turns back at bend arc = pi / 2.
fn cross<'a>(medium: &Medium, layer: &'a SeedingLayer, track: &SampleTrack) -> Option<Crossing<'a>> {
    let SampleTrack { bend, z0, cot } = *track;
    let surface: &Surface = &medium.surfaces[layer.surface as usize];
    let (arc, along) = if surface.is_cylinder != 0 {
        let arc = (bend * surface.position).asin() / bend;
        (arc, z0 + cot * arc)
    } else {
        let arc = (surface.position - z0) / cot;
        (arc, (bend * arc).sin() / bend)
    };
    let is_outgoing = arc > 0.0 && bend * arc < FRAC_PI_2;
    (is_outgoing && along > surface.low && along < surface.high).then_some(Crossing { layer, arc, along })
}

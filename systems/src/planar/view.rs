//! The detector and the hits as the shared code sees them on the CPU.

use glam::{Vec2, Vec3};
use helixa_core::hits::{HitTimes, Hits};
use helixa_shaders::planar::filter::LineTrack;
use helixa_shaders::planar::geometry::{
    LineHit, LineHits, NO_FIELD, Partner, PlanarField, PlanarLayout, Planes, Station, Wafer, hit_on_layer,
};

use super::Geometry;

/// With `IS_PLAIN`, the compiler knows that the detector is simple and has no times, and leaves out all other code.
#[derive(Clone, Copy)]
pub(super) struct View<'a, const IS_PLAIN: bool> {
    pub geometry: &'a Geometry,
    pub hits: &'a Hits,
    pub times: Option<&'a HitTimes>,
}

impl<'a> View<'a, false> {
    pub fn as_plain(self) -> Option<View<'a, true>> {
        let Self { geometry, hits, times } = self;
        (geometry.is_simple && times.is_none()).then_some(View { geometry, hits, times })
    }
}

impl<const IS_PLAIN: bool> View<'_, IS_PLAIN> {
    #[inline(always)]
    pub fn position(&self, row: u32) -> Vec3 {
        Vec3::new(self.hits.x[row as usize], self.hits.y[row as usize], self.hits.z[row as usize])
    }
}

impl<const IS_PLAIN: bool> Planes for View<'_, IS_PLAIN> {
    #[inline(always)]
    fn field_kind(&self) -> u32 {
        if IS_PLAIN { NO_FIELD } else { self.geometry.field_kind }
    }

    #[inline(always)]
    fn has_cylinders(&self) -> bool {
        !IS_PLAIN && self.geometry.has_barrels
    }

    #[inline(always)]
    fn has_times(&self) -> bool {
        !IS_PLAIN && self.times.is_some()
    }

    #[inline(always)]
    fn is_simple(&self) -> bool {
        IS_PLAIN || self.geometry.is_simple
    }

    #[inline(always)]
    fn planar_layout(&self) -> &PlanarLayout {
        &self.geometry.layout
    }

    #[inline(always)]
    fn planar_field(&self) -> &PlanarField {
        &self.geometry.field
    }

    #[inline(always)]
    fn station(&self, index: u32) -> &Station {
        &self.geometry.stations[index as usize]
    }

    #[inline(always)]
    fn partner(&self, index: u32) -> &Partner {
        &self.geometry.partners[index as usize]
    }

    #[inline(always)]
    fn wafer(&self, index: u32) -> &Wafer {
        &self.geometry.wafers[index as usize]
    }

    #[inline(always)]
    fn planar_word(&self, position: u32) -> u32 {
        self.geometry.words[position as usize]
    }
}

impl<const IS_PLAIN: bool> LineHits for View<'_, IS_PLAIN> {
    #[inline(always)]
    fn line_hit(&self, row: u32) -> LineHit {
        let (hits, index) = (self.hits, row as usize);
        let sigma = Vec2::new(hits.sigma_u[index], hits.sigma_v[index]);
        hit_on_layer(self, self.position(row), sigma, hits.layer[index].into(), hits.module[index])
    }

    #[inline(always)]
    fn hit_time(&self, row: u32) -> Vec2 {
        self.times.map_or(Vec2::ZERO, |times| Vec2::new(times.t[row as usize], times.sigma_t[row as usize].powi(2)))
    }
}

/// The hits of one track.
#[derive(Clone, Copy)]
pub(super) struct TrackRows<'a> {
    pub first_of_event: u32,
    pub in_event: &'a [u32],
}

impl LineTrack for TrackRows<'_> {
    #[inline(always)]
    fn row_of_hit(&self, place: u32) -> u32 {
        self.first_of_event + self.in_event[place as usize]
    }
}

//! A detector as the planar stages read it, in the forms for both backends.

use helixa_core::detector::{Module, Readout, Sensor};
use helixa_core::gpu::{Launch, RecordType, Store};
use helixa_core::hits::{HitTimes, Hits};
use helixa_shaders::planar::geometry::{NO_FIELD, Partner, PlanarField, PlanarLayout, Station, Wafer};

use super::{field, stations};
use crate::prelude::*;

/// Tracks begin this far in mm ahead of the first material of a parallel beam.
const RUN_UP_MM: f64 = 1.0;
/// The momentum in GeV of a parallel beam that states none.
const USUAL_BEAM_GEV: f64 = 5.0;
/// The sectors of a station. With these, one holds a hit or two in a typical event.
const BEAM_SECTORS: u32 = 4;
const COLLISION_SECTORS: u32 = 64;
/// Pixels measure x and y about equally well if their errors differ by at most this factor.
const MAX_ERROR_RATIO: f64 = 2.0;

settings! {
    pub struct ScatteringSettings("scattering") {
        /// The momentum in GeV by which a track scatters where no field measures it. By default it is that of a parallel
        /// beam, and for tracks from collisions it follows from `typical_pt`.
        momentum: Option<f64> = None, between(0.01, 1e5);
        /// The transverse momentum in GeV that a track from a collision is taken to have where no field measures it.
        typical_pt: f64 = 0.3, between(0.01, 1e4);
        /// The lowest momentum in GeV of the tracks that are sought in a field. Windows widen in inverse proportion.
        min_momentum: f64 = 1.0, between(0.01, 1e4);
        /// The mass of the particles in GeV, which sets their speed and their loss of energy.
        mass: f64 = 0.13957, between(0.0, 1000.0);
    }
}

table! {
    /// All the lists of a [`Geometry`], one after another.
    pub struct PlanarWords("planar_detector") of PlanarWord { word: u32 }
}

constants! {
    /// Where each list starts in [`PlanarWords`].
    struct PlanarLists { stations: u32, partners: u32, wafers: u32, words: u32 }
}

static RECORDS: [RecordType; 3] = [RecordType::of::<Station>(), RecordType::of::<Partner>(), RecordType::of::<Wafer>()];

pub struct Geometry {
    pub(super) field_kind: u32,
    /// Passive tubes alone leave the states in the detector's frame, and scatter only on the way from the beam.
    pub(super) has_barrels: bool,
    pub(super) is_simple: bool,
    pub(super) layout: PlanarLayout,
    pub(super) field: PlanarField,
    pub(super) stations: Vec<Station>,
    pub(super) partners: Vec<Partner>,
    pub(super) wafers: Vec<Wafer>,
    pub(super) words: Vec<u32>,
    lists: PlanarLists,
}

fn wafer_of(detector: &Detector, row: usize) -> Wafer {
    let module: Module = detector.modules.row(row);
    Wafer {
        u: module.u(),
        v: module.v(),
        center: module.center(),
        half_u: module.half_u,
        half_v: module.half_v,
        has_radial_strips: module.has_radial_strips,
        focus: module.point([module.focus_u, module.focus_v].into()),
        is_dead: detector.known_dead_modules().binary_search(&(row as u32)).is_ok().into(),
    }
}

fn has_even_pixels(sensor: &Sensor) -> bool {
    let (finer, coarser) = (sensor.sigma_u.min(sensor.sigma_v), sensor.sigma_u.max(sensor.sigma_v));
    sensor.readout == Readout::Pixels && coarser <= MAX_ERROR_RATIO * finer
}

impl Geometry {
    /// No track takes a hit of the `excluded` layers.
    pub fn new(detector: &Detector, scattering: &ScatteringSettings, excluded: &[usize]) -> Self {
        let description = &detector.description;
        let mut words = Vec::new();
        let mut described =
            Vec::from_iter(description.tubes_and_plates().iter().map(|part| stations::of_passive(part, &mut words)));
        for layer in 0..detector.layers.len() {
            described.push(stations::of_layer(detector, layer, !excluded.contains(&layer), &mut words));
        }
        described
            .sort_by(|a, b| a.is_cylinder.cmp(&b.is_cylinder).then(a.station.position.total_cmp(&b.station.position)));
        let planes = described.iter().filter(|described| !described.is_cylinder).count();
        let mut stations: Vec<_> = described.into_iter().map(|described| described.station).collect();
        let station_of_layer_at = words.len() as u32;
        let station_of =
            |layer: u32| stations.iter().position(|station| station.layer == layer).expect("each layer has one");
        words.extend((0..detector.layers.len() as u32).map(|layer| station_of(layer) as u32));

        let beam = &description.beam;
        let of_planes = stations[..planes].iter().map(|station| f64::from(station.position - station.half_depth));
        let start_z = of_planes.fold(f64::from(f32::MAX), f64::min) - RUN_UP_MM;
        let has_barrels = description.has_barrels();
        let partners = stations::pair_up(detector, &mut stations, planes, has_barrels, start_z);
        let (field_kind, field) = field::of(detector, &mut words);
        let of_beam = beam.is_parallel().then(|| beam.momentum.unwrap_or(USUAL_BEAM_GEV));
        let [beam_dxdz, beam_dydz] = beam.slopes().map(|slope| slope as f32);
        let layout = PlanarLayout {
            planes: planes as u32,
            stations: stations.len() as u32,
            modules: detector.modules.rows() as u32,
            station_of_layer_at,
            least_radius: detector.layers.iter().map(|layer| layer.r[0] as f32).fold(f32::MAX, f32::min),
            greatest_radius: detector.layers.iter().map(|layer| layer.r[1] as f32).fold(0.0, f32::max),
            beam_x: beam.x as f32,
            beam_y: beam.y as f32,
            beam_z: beam.z as f32,
            beam_dxdz,
            beam_dydz,
            beam_sigma_xy: beam.sigma_xy as f32,
            beam_sigma_z: beam.sigma_z as f32,
            is_parallel: beam.is_parallel().into(),
            divergence: beam.divergence() as f32,
            start_z: start_z as f32,
            momentum: scattering.momentum.or(of_beam).unwrap_or(0.0) as f32,
            typical_pt: scattering.typical_pt as f32,
            mass2: scattering.mass.powi(2) as f32,
            qop_error: if field_kind == NO_FIELD { 0.0 } else { (0.5 / scattering.min_momentum) as f32 },
            sectors: if beam.is_parallel() { BEAM_SECTORS } else { COLLISION_SECTORS },
        };
        let wafers = (0..detector.modules.rows()).map(|row| wafer_of(detector, row)).collect();
        let mut searched = detector.layers.iter().enumerate().filter(|(index, _)| !excluded.contains(index));
        let is_simple =
            field_kind == NO_FIELD && !has_barrels && searched.all(|(_, layer)| has_even_pixels(&layer.sensor));
        let lists = PlanarLists::default();
        Self { field_kind, has_barrels, is_simple, layout, field, stations, partners, wafers, words, lists }
    }

    /// Reads the settings that all planar stages share, and gives the batch the table of the lists.
    ///
    /// A chain that finds helices has none of those sections, and then the defaults hold.
    pub(super) fn set_up(setup: &mut Setup) -> Result<Self> {
        crate::require_layers(setup.detector)?;
        let (mut scattering, mut excluded) = (ScatteringSettings::default(), Vec::new());
        if super::is_in_chain(setup) {
            scattering = setup.settings()?;
            excluded = setup.settings::<super::search::PlaneSettings>()?.excluded_layers(setup.detector)?;
        }
        let mut geometry = Self::new(setup.detector, &scattering, &excluded);
        let mut store = Store::default();
        geometry.lists = PlanarLists {
            stations: store.add_records(&geometry.stations),
            partners: store.add_records(&geometry.partners),
            wafers: store.add_records(&geometry.wafers),
            words: store.add_words(&geometry.words),
        };
        setup.constant_table(PlanarWords::from_iter(store.words().iter().map(|&word| PlanarWord { word })))?;
        Ok(geometry)
    }

    pub(super) fn has_field(&self) -> bool {
        self.field_kind != NO_FIELD
    }

    /// Gives a kernel the detector and the hits.
    pub(super) fn bind<'a>(
        &self,
        launch: Launch<'a>,
        words: &PlanarWords,
        hits: &Hits,
        times: Option<&HitTimes>,
    ) -> Launch<'a> {
        launch
            .read_store(words, &RECORDS)
            .read(hits)
            .read_optional(times)
            .constant("lists", &self.lists)
            .constant("planar_layout", &self.layout)
            .constant("planar_field", &self.field)
            .define("PLANAR_FIELD_KIND", self.field_kind)
            .define("HAS_CYLINDERS", self.has_barrels.into())
            .define("IS_SIMPLE", self.is_simple.into())
            .define("HAS_HIT_TIMES", times.is_some().into())
    }
}

//! The kinds of track, each of which is judged by rules of its own.

use helixa_core::detector::Description;
use helixa_core::schedule::Chain;
use helixa_io::run_json::RunInfo;
use helixa_systems::planar::FIT_STAGE;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TrackKind {
    #[default]
    Helices,
    Tpc,
    /// Straight tracks through barrels, which have no momentum.
    Straight,
    /// Tracks from collisions through planes.
    Planes,
    /// The particles of a parallel beam.
    Beam,
}

impl TrackKind {
    pub(super) fn in_detector(detector: &Description, is_planar_chain: bool) -> Self {
        match () {
            () if detector.tpc.is_some() => Self::Tpc,
            () if !is_planar_chain => Self::Helices,
            () if detector.beam.is_parallel() => Self::Beam,
            () if detector.has_barrels() => Self::Straight,
            () => Self::Planes,
        }
    }

    pub fn of(detector: &Description, chain: &Chain) -> Self {
        Self::in_detector(detector, chain.has_stage(FIT_STAGE))
    }

    /// Another program's tracks have no `reconstruction`, and then the detector of the `simulation` decides.
    pub fn of_stored(reconstruction: Option<&RunInfo>, simulation: Option<&RunInfo>, is_tpc: bool) -> Self {
        let is_fit = |stage: &toml::Value| stage.as_str() == Some(FIT_STAGE);
        let has_fit = |info: &RunInfo| {
            info.settings.get("stages").and_then(toml::Value::as_array).is_some_and(|stages| stages.iter().any(is_fit))
        };
        let is_planar_chain = reconstruction.map(has_fit);
        let info = reconstruction.or(simulation).filter(|_| !is_tpc && is_planar_chain != Some(false));
        let Some(detector) = info.and_then(|info| Description::from_toml(info.detector.clone()).ok()) else {
            return if is_tpc { Self::Tpc } else { Self::Helices };
        };
        let has_only_planes = detector.layers.iter().all(|layer| layer.plane.is_some());
        Self::in_detector(&detector, is_planar_chain.unwrap_or(has_only_planes))
    }

    pub fn is_planar(self) -> bool {
        matches!(self, Self::Straight | Self::Planes | Self::Beam)
    }

    /// Whether momenta and slopes take the place of pT and eta.
    pub fn has_slopes(self) -> bool {
        matches!(self, Self::Planes | Self::Beam)
    }
}

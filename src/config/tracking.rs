//! The section `[tracking]`, from which a preset's other settings are derived together with the detector.
//!
//! The derived values lie between the preset and all that a user has written, so a user's own value always wins.

use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::schedule::Chain;
use helixa_core::settings::{Resolved, Settings, section};
use helixa_core::{Error, Result};
use helixa_systems::adapt::TrackingSettings;
use toml::Table;

use super::changes::overlay;
use super::definition::Definition;
use super::presets::Kind;
use super::resolver::{Config, Layer};

/// `doublets.min_pt` opens the later cuts only for tracks down to this, in GeV. Beyond it, soft fakes cost hard tracks
/// in crowded events, which the user must ask for with `tracking.min_pt`.
const LEAST_IMPLIED_PT: f64 = 0.15;

impl Config {
    /// The chain of these layers, with the settings that follow from the detector and from `[tracking]`.
    pub(super) fn adapted_chain(&self, name: &str, layers: &[Layer], detector: &Arc<Detector>) -> Result<Chain> {
        let [presets, own] = self.presets_and_own(layers)?;
        let tuned: TrackingSettings = section(&presets)?;
        let stated: TrackingSettings = section(&own)?;
        let build = |stated: TrackingSettings| {
            let min_pt = stated.min_pt.or_else(|| lowered_doublet_pt(&own, &tuned));
            self.chain_of_layers(name, layers, detector, &TrackingSettings { min_pt, ..stated })
        };
        let chain = build(stated.clone())?;

        let without_min_pt = TrackingSettings { min_pt: tuned.min_pt, ..stated.clone() };
        let without_max_d0 = TrackingSettings { max_d0: tuned.max_d0, ..stated.clone() };
        for (key, value, without) in
            [("min_pt", stated.min_pt, without_min_pt), ("max_d0", stated.max_d0, without_max_d0)]
        {
            if value.is_some()
                && without != stated
                && build(without).is_ok_and(|other| other.settings == chain.settings)
            {
                return Err(Error::input(format!(
                    "setting `tracking.{key}`: it has no effect on chain `{name}`. It acts on `ca`, `ca-follow`, \
                     `triplet` and the chains that extend them, through the cuts that you have not set yourself"
                )));
            }
        }
        Ok(chain)
    }

    /// The values of `[tracking]` from which a chain's settings are derived, unless it derives none from them.
    pub fn tracking(&mut self, definition: &Definition) -> Result<Option<Resolved>> {
        let layers = self.layers(Kind::Chain, definition)?;
        let [presets, own] = self.presets_and_own(&layers)?;
        let tuned: TrackingSettings = section(&presets)?;
        let stated: TrackingSettings = section(&own)?;
        let min_pt = stated.min_pt.or_else(|| lowered_doublet_pt(&own, &tuned)).or(tuned.min_pt);
        let in_force = TrackingSettings { min_pt, max_d0: stated.max_d0.or(tuned.max_d0) };
        Ok(tuned.min_pt.map(|_| Resolved::of(&in_force)))
    }

    /// What the presets among the layers state, and what the user does, with the changes that bear on `[tracking]`.
    fn presets_and_own(&self, layers: &[Layer]) -> Result<[Table; 2]> {
        let presets = merged(layers.iter().filter(|layer| layer.is_built_in));
        let mut own = merged(layers.iter().filter(|layer| !layer.is_built_in));
        for change in self.changes.iter().filter(|change| ["tracking", "doublets"].contains(&change.section())) {
            // A change to an entry of a list needs the whole chain, and is applied and checked there.
            if !change.has_position() {
                change.apply(&mut own)?;
            }
        }
        Ok([presets, own])
    }
}

/// Whether a preset's settings follow the detector. One that reproduces another program has no `[tracking]`.
pub(super) fn is_adaptable(presets: &Table) -> bool {
    presets.contains_key(TrackingSettings::SECTION)
}

fn merged<'a>(layers: impl Iterator<Item = &'a Layer>) -> Table {
    let mut document = Table::new();
    layers.for_each(|layer| overlay(&mut document, layer.document.clone()));
    document
}

/// A user who lowers `doublets.min_pt` wants softer tracks, which the later cuts must then let through.
fn lowered_doublet_pt(own: &Table, tuned: &TrackingSettings) -> Option<f64> {
    let pt = own.get("doublets")?.get("min_pt")?.as_float()?;
    (pt < tuned.min_pt?).then_some(pt.max(LEAST_IMPLIED_PT))
}

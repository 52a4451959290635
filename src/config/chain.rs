//! From a chain's document to its stages.
//!
//! A section of settings that no stage reads is an error, so that no setting is silently ignored. But a user who
//! removes or replaces a stage has not written the settings that it leaves behind, and those are dropped.

use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::schedule::{Chain, Plugin};
use helixa_core::settings::{Resolved, Settings, decode};
use helixa_core::{Error, Result};
use helixa_io::events::cells::read_mask;
use helixa_systems::adapt::{TrackingSettings, adapt};
use helixa_systems::cells;
use helixa_systems::planar::{FIT_STAGE, residuals};
use toml::Table;

use super::changes::overlay;
use super::definition::Definition;
use super::presets::Kind;
use super::resolver::{Config, Layer};
use super::start;
use super::tracking::is_adaptable;

/// The keys that list a chain's stages.
const STAGE_LISTS: [&str; 2] = ["stages", "more_stages"];
pub(super) const CLUSTERS: &str = "clusters";
/// The stages that a chain gets without listing them.
const TRACK_TIMES: &str = "track_times";
const SECONDARY_VERTICES: &str = "secondary_vertices";
/// To keep one of these tables adds that stage.
pub(super) const SECONDARY_TABLES: [&str; 2] = ["secondary_vertices", "secondary_tracks"];

impl Config {
    /// The chain, checked against a detector.
    pub fn chain(&mut self, definition: impl Into<Definition>, detector: &Arc<Detector>) -> Result<Chain> {
        let definition = definition.into();
        self.detector_for_auto = Some(detector.clone());
        let layers = self.layers(Kind::Chain, &definition)?;
        self.adapted_chain(&definition.to_string(), &layers, detector).map_err(|error| self.locate(error))
    }

    /// Lays the documents over each other, and adapts the presets among them before the first of a user's comes.
    pub(super) fn chain_of_layers(
        &self,
        name: &str,
        layers: &[Layer],
        detector: &Arc<Detector>,
        tracking: &TrackingSettings,
    ) -> Result<Chain> {
        let presets = layers.iter().filter(|layer| layer.is_built_in).count();
        let mut document = Table::new();
        for (layer, count) in layers.iter().zip(1..) {
            let mut next = document.clone();
            overlay(&mut next, layer.document.clone());
            self.drop_settings_of_removed_stages(&mut document, &next, detector);
            overlay(&mut document, layer.document.clone());
            if count == presets && is_adaptable(&document) {
                adapt(&mut document, detector, tracking)?;
            }
        }
        document.remove(TrackingSettings::SECTION);
        self.build_chain(name, document, detector)
    }

    /// For a document that is complete, such as the one in a `run.json`. Messages call it by `name`.
    pub fn chain_from(&self, name: &str, document: Table, detector: &Arc<Detector>) -> Result<Chain> {
        self.build_chain(name, document, detector).map_err(|error| self.locate(error))
    }

    /// Whether a chain starts from a TPC's clusters.
    pub fn is_for_tpc(&mut self, definition: &Definition) -> Result<bool> {
        Ok(self.stages_of(definition)?.iter().any(|stage| stage.reads("tpc_hits")))
    }

    /// A preset detector that suits a chain.
    pub fn usual_detector(&mut self, definition: &Definition) -> Result<&'static str> {
        let stages = self.stages_of(definition)?;
        let writes = |table| stages.iter().any(|stage| stage.writes(table));
        let is_planar = stages.iter().any(|stage| stage.name == FIT_STAGE);
        Ok(match () {
            () if self.is_for_tpc(definition)? => super::DEFAULT_TPC,
            () if is_planar && writes("vertices") => "lhcb-velo",
            () if is_planar => "telescope",
            () => super::DEFAULT_DETECTOR,
        })
    }

    /// The presets whose stages offer this table to `--keep`.
    pub fn chains_that_make(&mut self, table: &str) -> Vec<&'static str> {
        let mut names: Vec<_> = self.registry.presets(Kind::Chain).into_iter().map(|(name, _)| name).collect();
        names.retain(|&name| {
            let stages = self.stages_of(&name.into()).unwrap_or_default();
            stages.iter().any(|stage| stage.exported_tables().contains(&table))
        });
        names
    }

    fn stages_of(&mut self, definition: &Definition) -> Result<Vec<Plugin>> {
        let document = self.document(Kind::Chain, definition)?;
        let list = || self.unchecked_chain(&definition.to_string(), self.changed(Kind::Chain, document)?);
        Ok(list().map_err(|error| self.locate(error))?.plugins)
    }

    fn build_chain(&self, name: &str, mut document: Table, detector: &Arc<Detector>) -> Result<Chain> {
        // Settings that have lost their stage go before the changes come, so that none of the changes is dropped.
        // Whatever fails here may yet be mended by the changes, and otherwise fails again below.
        if let Ok(chain) = self.unchecked_chain(name, document.clone())
            && let Ok(chain) = self.with_start(self.without_settings_of_replaced_stages(chain, detector), detector)
        {
            document = document_of(chain);
        }
        let mut restaged = document.clone();
        for change in self.changes.iter().filter(|change| STAGE_LISTS.contains(&change.section())) {
            change.apply(&mut restaged)?;
        }
        self.drop_settings_of_removed_stages(&mut document, &restaged, detector);
        self.spell_out_changed_lists(name, &mut document, detector);

        let mut document = self.changed(Kind::Chain, document)?;
        // Its changes have already had their effect on the other sections.
        document.remove(TrackingSettings::SECTION);
        let chain = self.unchecked_chain(name, with_mask_from_file(document)?)?;
        let chain = self.with_implied_stages(self.with_start(chain, detector)?, detector)?;
        chain.schedule(detector)?;
        Ok(chain)
    }

    /// Cells are clustered first, tracks get times exactly if hits have them, and `--keep` may ask for more stages.
    fn with_implied_stages(&self, mut chain: Chain, detector: &Detector) -> Result<Chain> {
        let known = self.registry.stages();
        let writes = |chain: &Chain, table| chain.plugins.iter().any(|stage| stage.writes(table));
        chain.plugins.retain(|stage| stage.name != TRACK_TIMES && !cells::STAGES.contains(&stage.name));
        if detector.has_cells {
            let names = &cells::STAGES[..cells::STAGES.len() - usize::from(!detector.has_times)];
            chain.plugins.splice(..0, names.iter().map(|name| stage_named(name, &known)).collect::<Result<Vec<_>>>()?);
        } else if let Some(key) = chain.settings.get(CLUSTERS).and_then(|section| section.as_table()?.keys().next()) {
            return Err(Error::input(format!(
                "setting `{CLUSTERS}.{key}`: it applies to an input of cells, and this is none"
            )));
        }
        if detector.has_times && writes(&chain, "tracks") && writes(&chain, "track_hits") {
            let after_tracks = chain.plugins.iter().rposition(|stage| stage.writes("tracks")).map_or(0, |at| at + 1);
            chain.plugins.insert(after_tracks, stage_named(TRACK_TIMES, &known)?);
        }
        if self.keeps_any(&residuals::TABLES)
            && !chain.has_stage(residuals::stage_for(detector))
            && writes(&chain, "tracks")
            && writes(&chain, "track_hits")
        {
            chain.plugins.push(stage_named(residuals::stage_for(detector), &known)?);
        }
        if self.keeps_any(&SECONDARY_TABLES) && !chain.has_stage(SECONDARY_VERTICES) {
            if detector.layers.is_empty() || !writes(&chain, "tracks") || !writes(&chain, "vertices") {
                return Err(Error::input(
                    "`--keep secondary_vertices` needs layers of sensors, and a chain that finds tracks and vertices in \
                     them, such as `triplet`",
                ));
            }
            chain.plugins.push(stage_named(SECONDARY_VERTICES, &known)?);
        }
        Ok(chain)
    }

    /// Looks up the stages, and leaves their settings as they are.
    fn unchecked_chain(&self, name: &str, mut settings: Table) -> Result<Chain> {
        let missing = || Error::input(format!("chain `{name}` has neither `stages` nor `extends`"));
        let mut names: Vec<String> = decode("stages", settings.remove("stages").ok_or_else(missing)?)?;
        if let Some(more) = settings.remove("more_stages") {
            let mut more: Vec<String> = decode("more_stages", more)?;
            more.retain(|name| !names.contains(name));
            names.extend(more);
        }
        if names.is_empty() {
            return Err(Error::input("setting `stages`: the list is empty"));
        }
        let known = self.registry.stages();
        let plugins = names.iter().map(|name| stage_named(name, &known)).collect::<Result<_>>()?;
        Ok(Chain { plugins, settings })
    }

    /// Drops the sections of `document` that are read by its own stages, but by none of those that `next` lists.
    fn drop_settings_of_removed_stages(&self, document: &mut Table, next: &Table, detector: &Arc<Detector>) {
        if STAGE_LISTS.iter().all(|key| document.get(*key) == next.get(*key)) {
            return;
        }
        let [Ok(before), Ok(after)] = [&*document, next].map(|stages| self.unchecked_chain("", stages.clone())) else {
            return;
        };
        if before.plugins.iter().all(|stage| after.has_stage(stage.name)) {
            return;
        }
        let kept = Chain { settings: before.settings, ..after }.without_settings_of(&before.plugins, detector).settings;
        document.retain(|section, _| STAGE_LISTS.contains(&section) || kept.contains_key(section));
    }

    /// A user's stage may have the name of a built-in one, and then does not know that one's settings.
    fn without_settings_of_replaced_stages(&self, chain: Chain, detector: &Arc<Detector>) -> Chain {
        if !self.registry.has_user_stages() {
            return chain;
        }
        let built_in = helixa_systems::plugins();
        let original = |stage: &Plugin| stage_named(stage.name, &built_in).unwrap_or_else(|_| stage.clone());
        let originals: Vec<_> = chain.plugins.iter().map(original).collect();
        chain.without_settings_of(&originals, detector)
    }

    /// An entry of a list can be changed only once the list is in the document, and it may be there only by default.
    fn spell_out_changed_lists(&self, name: &str, document: &mut Table, detector: &Arc<Detector>) {
        let changes = self.changes.iter().filter(|change| change.has_position());
        let sections: Vec<_> = changes.map(|change| change.section()).collect();
        if !sections.is_empty()
            && let Ok(chain) = self.unchecked_chain(name, document.clone())
            && let Ok(schedule) = chain.schedule(detector)
        {
            let changed = schedule.settings().iter().filter(|resolved| sections.contains(&resolved.section));
            document.extend(changed.map(Resolved::entry));
        }
    }

    /// Makes the chain start from the user's table, if the job has one.
    fn with_start(&self, chain: Chain, detector: &Arc<Detector>) -> Result<Chain> {
        match (self.start, start::imported_table(&chain).map(|table| table.name())) {
            (Some(table), _) => start::starting_from(&chain, table, detector, &self.registry.stages()),
            (None, Some(table)) => Err(Error::input(format!(
                "the chain starts from a user's own `{table}`, and runs only in `reconstruct --from {table}=FILE`"
            ))),
            (None, None) => Ok(chain),
        }
    }
}

/// Replaces the name of a file of masked cells by its contents, so that `run.json` holds them.
fn with_mask_from_file(mut document: Table) -> Result<Table> {
    if let Some(masked) = document.get_mut(CLUSTERS).and_then(|section| section.get_mut("masked"))
        && let Some(path) = masked.as_str()
    {
        *masked = toml::Value::try_from(read_mask(path.as_ref())?).map_err(Error::input)?;
    }
    Ok(document)
}

fn document_of(chain: Chain) -> Table {
    let stages: Vec<_> = chain.plugins.iter().map(|stage| stage.name).collect();
    [("stages".to_owned(), stages.into())].into_iter().chain(chain.settings).collect()
}

fn stage_named(name: &str, known: &[Plugin]) -> Result<Plugin> {
    known.iter().find(|stage| stage.name == name).cloned().ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|stage| stage.name).collect();
        Error::input(format!("setting `stages`: unknown stage `{name}`; there are {}", names.join(", ")))
    })
}

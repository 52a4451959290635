//! The chain that is left when a user brings their own doublets, seeds or track candidates.

use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::imported::Given;
use helixa_core::schedule::{Chain, Import, Plugin, Role};
use helixa_core::{Error, Result};

fn import_of(plugin: &Plugin) -> Option<&'static Import> {
    if let Role::Import(import) = plugin.role { Some(import) } else { None }
}

/// Returns the user's table that the chain starts from, if any.
pub fn imported_table(chain: &Chain) -> Option<Given> {
    chain.plugins.iter().find_map(import_of).map(|import| import.table)
}

/// Returns the chain that follows a user's seeds or fits their candidates, and then goes on as `chain` does.
///
/// `known` holds every stage that a chain can name. Of two with one name, the first is taken.
pub fn starting_from(chain: &Chain, given: Given, detector: &Arc<Detector>, known: &[Plugin]) -> Result<Chain> {
    let refusal = |cause: &str| Error::input(format!("cannot start from `{}`: {cause}", given.name()));
    match imported_table(chain) {
        Some(table) if table == given => return Ok(chain.clone()),
        Some(table) => return Err(refusal(&format!("this chain starts from `{}`", table.name()))),
        None => (),
    }
    if detector.description.tpc.is_some() {
        return Err(refusal("a TPC's fit takes only its own tracklets; `evaluate` takes any file of track_hits"));
    }
    if chain.has_stage(helixa_systems::planar::FIT_STAGE) {
        return Err(refusal(
            "the fit through planes takes only its own tracks; `evaluate` takes any file of track_hits",
        ));
    }
    let built_in = helixa_systems::plugins();
    let (tracking, rest): (Vec<_>, Vec<_>) = chain.plugins.iter().partition(|plugin| is_tracking(plugin, &built_in));
    if !tracking.iter().any(|plugin| plugin.writes("tracks")) {
        return Err(refusal("this chain fits no tracks; take one that does, such as `ca` or `triplet`"));
    }
    let import = choose_import(chain, given, &built_in)
        .ok_or_else(|| refusal("this chain links no doublets; take `ca`, or `ca-follow` for a detector with strips"))?;
    let named = |name: &&str| {
        let plugin = known.iter().find(|plugin| plugin.name == *name);
        plugin.cloned().ok_or_else(|| refusal(&format!("that needs the stage `{name}`, which this program lacks")))
    };
    let mut plugins = import.stages.iter().map(named).collect::<Result<Vec<_>>>()?;
    if given == Given::Doublets {
        // The automaton goes on as usual, so only the stage that would search for doublets gives way.
        let in_place =
            |plugin: &Plugin| if Some(plugin.name) == import.for_chains_with { &plugins[0] } else { plugin }.clone();
        plugins = chain.plugins.iter().map(in_place).collect();
    } else {
        plugins.extend(rest.into_iter().cloned());
    }
    let mut started = Chain { plugins, ..chain.clone() }.without_settings_of(&chain.plugins, detector);
    (import.adapt_settings)(&mut started.settings);
    Ok(started)
}

/// A user's stage that replaces a built-in tracking stage is one too, whatever role it declares.
fn is_tracking(plugin: &Plugin, built_in: &[Plugin]) -> bool {
    let replaced = built_in.iter().filter(|other| other.name == plugin.name);
    replaced.chain([plugin]).any(|plugin| matches!(plugin.role, Role::Tracking))
}

/// Prefers the import that keeps the chain's kind of fit to the one that suits any chain.
fn choose_import(chain: &Chain, given: Given, plugins: &[Plugin]) -> Option<&'static Import> {
    let imports = plugins.iter().filter_map(import_of).filter(|import| import.table == given);
    let suitable = imports.filter(|import| import.for_chains_with.is_none_or(|stage| chain.has_stage(stage)));
    suitable.max_by_key(|import| import.for_chains_with.is_some())
}

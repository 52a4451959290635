//! `helixa config` and `helixa devices`.

use std::fmt::Write;
use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::gpu::{INSTALL_HINT, adapters};
use helixa_core::{Error, Result};

use super::arguments::{DEFAULT_DETECTOR, Show};
use super::console;
use crate::presets::Kind;
use helixa_core::schedule::{commented, commented_chain};

/// What a chain for a TPC is checked against.
const DEFAULT_TPC: &str = "alice-tpc";
const DETECTOR_KEYS: &str = include_str!("../config/detector_keys.txt");

pub fn config(arguments: &Show) -> Result<()> {
    let named =
        [(Kind::Chain, &arguments.chain), (Kind::Scenario, &arguments.scenario), (Kind::Detector, &arguments.detector)];
    let (kind, name) =
        match (&arguments.preset, named.into_iter().find_map(|(kind, name)| Some((kind, name.as_ref()?)))) {
            (Some(name), _) => {
                let unknown = || Error::input(format!("unknown preset `{name}`; `helixa config` lists them"));
                (Kind::ALL.into_iter().find(|kind| kind.preset(name).is_some()).ok_or_else(unknown)?, name)
            }
            (None, Some(named)) => named,
            (None, None) => return arguments.changes.resolve(&[]).and_then(|_| console::print(preset_list())),
        };
    let text = match kind {
        Kind::Detector => {
            let description = arguments.changes.resolve(&[kind])?.detector(name)?;
            let is_unchanged = arguments.changes.config.is_none() && arguments.changes.set.is_empty();
            let text = match kind.preset(name).filter(|_| is_unchanged) {
                Some(commented) => commented.to_owned(),
                None => toml::to_string(&description).map_err(Error::failure)?,
            };
            format!("{text}\n{DETECTOR_KEYS}")
        }
        Kind::Scenario => commented(&arguments.changes.resolve(&[kind])?.scenario(name)?.settings()),
        Kind::Chain => {
            let mut config = arguments.changes.resolve(&[Kind::Detector, kind])?;
            let usual = if config.is_for_tpc(name)? { DEFAULT_TPC } else { DEFAULT_DETECTOR };
            let detector = Arc::new(Detector::new(config.detector(arguments.detector.as_deref().unwrap_or(usual))?)?);
            commented_chain(&config.chain(name, &detector)?.schedule(&detector)?)
        }
    };
    console::print(text.trim_end().to_owned() + "\n")
}

fn preset_list() -> String {
    let mut text = String::new();
    for kind in Kind::ALL {
        let _ = writeln!(text, "--{}", kind.name());
        for (name, preset) in kind.presets() {
            let _ =
                writeln!(text, "  {name:<14}{}", preset.lines().next().unwrap_or_default().trim_start_matches("# "));
        }
    }
    text
}

pub fn devices() -> Result<()> {
    let (adapters, mut text) = (adapters(), String::new());
    for adapter in &adapters {
        let (mebibytes, timestamps) =
            (adapter.max_binding_bytes() >> 20, if adapter.has_timestamps() { "with" } else { "no" });
        let _ = writeln!(
            text,
            "gpu: {adapter}\n     driver {}; buffers up to {mebibytes} MiB; {timestamps} timestamps",
            adapter.driver()
        );
    }
    if adapters.is_empty() {
        let _ = writeln!(text, "gpu: none found; {INSTALL_HINT}");
    }
    let _ = writeln!(text, "cpu: {} threads", helixa_core::context::Threads::all_cores());
    let automatic =
        adapters.iter().find(|adapter| !adapter.is_software()).map_or("the CPU".to_owned(), ToString::to_string);
    console::print(format!("{text}`--backend auto` takes {automatic}\n"))
}

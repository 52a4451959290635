//! What `config`, `devices` and `completions` print.

use std::fmt::Write;

use clap_complete::Shell;
use helixa_core::context::Threads;
use helixa_core::gpu::{INSTALL_HINT, VISIBLE_DEVICES, adapters, allotted};
use helixa_core::{Error, Result};

use super::arguments::{Arguments, Show};
use crate::config::{AUTO, Config, Definition, Kind, Registry};
use crate::job::{Environment, ShowJob};

pub fn config(arguments: Show, environment: &Environment) -> Result<String> {
    let (registry, changes) = (&environment.registry, arguments.changes.parse()?);
    let detector = arguments.detector.clone().map(Definition::Named);
    let (kind, name) = match arguments {
        Show { preset: Some(name), .. } if name == AUTO => (Kind::Chain, name),
        Show { preset: Some(name), .. } => {
            let kind = Kind::ALL.into_iter().find(|&kind| registry.preset(kind, &name).is_some());
            let unknown = format!(
                "unknown preset `{name}`; `helixa config` lists them. To check a file, give it with `--detector`, \
                 `--scenario` or `--chain`"
            );
            (kind.ok_or_else(|| Error::input(unknown))?, name)
        }
        Show { chain: Some(name), .. } => (Kind::Chain, name),
        Show { scenario: Some(name), .. } => (Kind::Scenario, name),
        Show { detector: Some(name), .. } => (Kind::Detector, name),
        // A change would have no effect on the list, so it is refused.
        _ => return Config::with(registry, &changes, &[]).map(|_| presets(registry)),
    };
    ShowJob { kind, definition: Definition::Named(name), detector, changes }.run(environment)
}

/// Each preset with the first line of its text.
fn presets(registry: &Registry) -> String {
    let mut text = String::new();
    for kind in Kind::ALL {
        let _ = writeln!(text, "--{}", kind.name());
        for (name, preset) in registry.presets(kind) {
            let summary = preset.lines().next().unwrap_or_default().trim_start_matches("# ");
            let _ = writeln!(text, "  {name:<14}{summary}");
        }
    }
    text
}

pub fn devices() -> String {
    let (adapters, mut text) = (adapters(), String::new());
    let allotted = allotted(&adapters);
    for (number, adapter) in adapters.iter().enumerate() {
        let mebibytes = adapter.max_binding_bytes() >> 20;
        let timestamps = if adapter.has_timestamps() { "with" } else { "no" };
        let _ = writeln!(text, "gpu: {adapter}");
        let _ =
            writeln!(text, "     driver {}; buffers up to {mebibytes} MiB; {timestamps} timestamps", adapter.driver());
        let uuid = adapter.uuid().map_or(String::new(), |uuid| format!("; UUID {uuid}"));
        let is_left_out = !adapter.is_software() && !allotted.contains(&number);
        let remark = if is_left_out { format!("; not in {VISIBLE_DEVICES}") } else { String::new() };
        let _ = writeln!(text, "     `--device {number}`{uuid}{remark}");
    }
    if adapters.is_empty() {
        let _ = writeln!(text, "gpu: none found; {INSTALL_HINT}");
    }
    let _ = writeln!(text, "cpu: {} threads", Threads::all_cores());
    let hardware = allotted.first().map(|&number| &adapters[number]);
    let _ = writeln!(text, "`--backend auto` takes {}", hardware.map_or("the CPU".to_owned(), ToString::to_string));
    text
}

pub fn completions(shell: Shell, registry: &Registry) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::definition(registry), "helixa", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

//! Every kernel is valid WGSL within WebGPU's default limits, and repeats no constant. This needs no adapter.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use helixa::internal::{Config, Given};
use helixa_analysis::evaluate::Criteria;
use helixa_core::schedule::Chain;
use helixa_sim::Simulator;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::cells::rig_of_cells;
use crate::common::Rig;
use crate::evaluating::with_evaluation;
use crate::faults::subject::{Subject, planar_subjects, subject, subjects};

const DEFAULT_STORAGE_BUFFERS: usize = 8;

#[test]
fn every_kernel_is_valid() {
    let (mut seen, mut faults) = (BTreeSet::new(), BTreeSet::new());
    let given = [("ca", Given::Seeds), ("ca", Given::TrackHits), ("triplet", Given::TrackHits)].map(|(name, given)| {
        let chain = Config::default().starting_from(Some(given)).chain(name, &subject(name).detector).unwrap();
        Subject { chain, ..subject(name).clone() }
    });
    let fused = subject("vertices").with(&["vertex.fused=true"]);
    let simulating = [("ca", "ttbar-pu50"), ("triplet", "ttbar-pu200"), ("tpc", "pp")].map(|(name, scenario)| {
        let scenario = Config::default().scenario(scenario).unwrap();
        let plugins = vec![Simulator::new(subject(name).detector.clone(), scenario, 1).plugin()];
        Subject { chain: Chain { plugins, settings: toml::Table::new() }, ..subject(name).clone() }
    });
    let evaluating = Subject { chain: with_evaluation(&subject("ca").chain, Criteria::cms()), ..subject("ca").clone() };
    let extended = ["ca", "triplet"].map(|name| {
        let subject = Subject::with_all_stages(name);
        let mut chain = with_evaluation(&subject.chain, Criteria::cms());
        let scenario = Config::default().scenario("muons").unwrap();
        chain.plugins.push(Simulator::new(subject.detector.clone(), scenario, 1).plugin());
        Subject { chain, ..subject }
    });
    let planar = planar_subjects().iter().map(|subject| {
        let mut chain = with_evaluation(&subject.chain, Criteria::cms());
        let scenario = Config::new(None, &["cells.enabled=true"]).unwrap().scenario("muons").unwrap();
        chain.plugins.push(Simulator::new(subject.detector.clone(), scenario, 1).plugin());
        Subject { chain, ..subject.clone() }
    });
    let Rig { chain, detector, .. } = rig_of_cells(&["sensors.hybrid.sigma_t=1", "clusters.time_window=2"]);
    let beyond_barrels = Vec::from_iter(planar.chain([Subject { chain, detector, ..subject("ca").clone() }]));
    for Subject { chain, detector, .. } in subjects()
        .iter()
        .chain(&given)
        .chain([&fused, &evaluating])
        .chain(&simulating)
        .chain(&extended)
        .chain(&beyond_barrels)
    {
        for (name, source) in chain.schedule(detector).unwrap().kernels().unwrap() {
            seen.insert(name);
            let checked = naga::front::wgsl::parse_str(&source)
                .map_err(|error| error.emit_to_string(&source))
                .and_then(|module| {
                    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
                    validator.validate(&module).map_err(|error| error.emit_to_string(&source))
                });
            faults.extend(checked.err().map(|fault| format!("{name}: {fault}")));
            assert!(source.matches("var<storage").count() <= DEFAULT_STORAGE_BUFFERS, "{name} binds too many buffers");
        }
    }
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    let unused: Vec<_> =
        helixa_shaders::ALL.iter().filter(|kernel| !seen.contains(kernel.entry)).map(|kernel| kernel.entry).collect();
    assert!(unused.is_empty(), "not validated: {unused:?}");
}

/// The files below a folder of the project that have this extension, with their text.
fn files_in(folder: &Path, extension: &str) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path, extension));
        } else if path.extension().is_some_and(|found| found == extension) {
            files.push((path.clone(), fs::read_to_string(path).unwrap()));
        }
    }
    files
}

/// The name of each constant that Rust or WGSL declares in `text`, and the rest of its line.
fn constants_in(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().map(|line| line.split("//").next().unwrap_or_default());
    lines.filter_map(|line| line.split_once("const ")?.1.split_once([':', '=']))
}

/// A constant that both backends need belongs in a Rust file under `shaders/wgsl`, which both then read.
///
/// Renaming one copy does not help it through: WGSL may declare no floating-point constant at all. What it may
/// declare are integers that only the GPU needs, such as the sizes of its work.
#[test]
fn no_constant_is_typed_in_both_languages() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let shaders = root.join("shaders/wgsl");
    let wgsl_files = files_in(&shaders, "wgsl");
    assert!(!wgsl_files.is_empty());
    let mut twice = BTreeSet::new();
    for (path, wgsl) in &wgsl_files {
        let path = path.strip_prefix(&shaders).unwrap();
        let family = root.join("systems/src").join(path.iter().next().unwrap());
        let twins = [shaders.clone(), root.join("core/src"), family].into_iter().filter(|folder| folder.is_dir());
        let rust: String = twins.flat_map(|folder| files_in(&folder, "rs")).map(|(_, text)| text).collect();
        let in_rust: BTreeSet<&str> = constants_in(&rust).map(|(name, _)| name).collect();
        for (name, rest) in constants_in(wgsl) {
            let is_float = rest.contains("f32") || !rest.contains('=');
            if is_float || in_rust.contains(name) {
                twice.insert(format!("{}: {name}", path.display()));
            }
        }
    }
    assert!(twice.is_empty(), "move these to a constants.rs:\n{}", Vec::from_iter(twice).join("\n"));
}

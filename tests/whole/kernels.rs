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
use crate::common::{Rig, Shell};
use crate::evaluating::with_evaluation;
use crate::faults::subject::{Subject, planar_subjects, subject, subjects};
use crate::pages::browser::Browser;

const DEFAULT_STORAGE_BUFFERS: usize = 8;

/// The name and the source of each kernel, in every form in which the chains launch it.
fn all_kernels() -> &'static BTreeSet<(&'static str, String)> {
    static KERNELS: std::sync::OnceLock<BTreeSet<(&str, String)>> = std::sync::OnceLock::new();
    KERNELS.get_or_init(record_kernels)
}

fn record_kernels() -> BTreeSet<(&'static str, String)> {
    let mut kernels = BTreeSet::new();
    let given =
        [("ca", Given::Doublets), ("ca", Given::Seeds), ("ca", Given::TrackHits), ("triplet", Given::TrackHits)].map(
            |(name, given)| {
                let chain = Config::default().starting_from(Some(given)).chain(name, &subject(name).detector).unwrap();
                Subject { chain, ..subject(name).clone() }
            },
        );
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
        .chain([&fused, &evaluating, &Subject::changed("tpc", &[], &["residuals".to_owned()])])
        .chain(&simulating)
        .chain(&extended)
        .chain(&beyond_barrels)
    {
        kernels.extend(chain.schedule(detector).unwrap().kernels().unwrap());
    }
    kernels
}

/// Validates a kernel, and translates it for Vulkan, Metal and DirectX.
fn translate(source: &str) -> Result<(), String> {
    use naga::back::{hlsl, msl, spv};
    let module = naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(source))?;
    spv::write_vec(&module, &info, &Default::default(), None).map_err(|error| format!("SPIR-V: {error}"))?;
    let metal = msl::Options { lang_version: (2, 1), ..Default::default() };
    let (_, written) =
        msl::write_string(&module, &info, &metal, &Default::default()).map_err(|error| format!("MSL: {error}"))?;
    written.entry_point_names[0].as_ref().map_err(|error| format!("MSL: {error}"))?;
    let (options, pipeline) =
        (hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..Default::default() }, Default::default());
    let written = hlsl::Writer::new(String::new(), &options, &pipeline)
        .write(&module, &info, None)
        .map_err(|error| format!("HLSL: {error}"))?;
    written.entry_point_names[0].as_ref().map(drop).map_err(|error| format!("HLSL: {error}"))
}

/// naga does not enforce WGSL's rule that a barrier is in uniform control flow. Chromium's compiler, Tint, does.
#[test]
fn every_kernel_keeps_to_the_uniformity_rule() {
    const DIVERGENT: &str = "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) lane: u32) { \
        if (lane == 0) { workgroupBarrier(); } }";
    let (Some(mut browser), shell) = (Browser::with_webgpu(), Shell::new()) else { return };
    shell.write("empty.html", "<!doctype html>");
    browser.open(&shell.path("empty.html"));
    browser.eval("void (window.device = await (await navigator.gpu.requestAdapter()).requestDevice())");
    let mut errors_in = |source: &str| {
        let module = format!("device.createShaderModule({{ code: {} }})", serde_json::json!(source));
        let messages = browser.eval(&format!(
            "(await {module}.getCompilationInfo()).messages.map((m) => [m.type, m.lineNum, m.message])"
        ));
        let messages: Vec<(String, usize, String)> = serde_json::from_value(messages).unwrap();
        let described = |(kind, line, text): &(String, usize, String)| {
            format!("{kind}: {text}: {}\n", source.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim())
        };
        messages.iter().any(|(kind, ..)| kind == "error").then(|| messages.iter().map(described).collect::<String>())
    };
    assert!(errors_in(DIVERGENT).unwrap().contains("uniform"));
    let faults: BTreeSet<_> =
        all_kernels().iter().filter_map(|(name, source)| Some(format!("{name}: {}", errors_in(source)?))).collect();
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
}

#[test]
fn every_kernel_is_valid_and_translates_for_every_system() {
    let (mut seen, mut faults) = (BTreeSet::new(), BTreeSet::new());
    for (name, source) in all_kernels() {
        seen.insert(*name);
        faults.extend(translate(source).err().map(|fault| format!("{name}: {fault}")));
        assert!(source.matches("var<storage").count() <= DEFAULT_STORAGE_BUFFERS, "{name} binds too many buffers");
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

//! Every kernel is valid WGSL within WebGPU's default limits. This needs no adapter.

use std::collections::BTreeSet;
use std::sync::Arc;

use helixa::internal::{Config, Given};
use helixa_core::detector::Detector;
use naga::valid::{Capabilities, ValidationFlags, Validator};

const DEFAULT_STORAGE_BUFFERS: usize = 8;

#[test]
fn every_kernel_is_valid() {
    let (mut seen, mut faults) = (BTreeSet::new(), BTreeSet::new());
    let fused = ("vertices", &["vertex.fused=true"][..], None);
    let given = [("ca", Given::Seeds), ("ca", Given::TrackHits), ("triplet", Given::TrackHits)];
    for (chain, settings, given) in ["ca", "ca-patatrack", "ca-follow", "seeds-confirm", "triplet", "tpc"]
        .map(|chain| (chain, &[][..], None))
        .into_iter()
        .chain([fused])
        .chain(given.map(|(chain, given)| (chain, &[][..], Some(given))))
    {
        let mut config = Config::new(None, settings).unwrap().starting_from(given);
        let detector = Arc::new(
            Detector::new(config.detector(if chain == "tpc" { "alice-tpc" } else { "cms-pixel" }).unwrap()).unwrap(),
        );
        for (name, source) in config.chain(chain, &detector).unwrap().schedule(&detector).unwrap().kernels().unwrap() {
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

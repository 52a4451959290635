//! Every kernel is valid WGSL within WebGPU's default limits. This needs no adapter.

use std::collections::BTreeSet;

use helixa::internal::{Config, Given};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::faults::subject::{Subject, subject, subjects};

const DEFAULT_STORAGE_BUFFERS: usize = 8;

#[test]
fn every_kernel_is_valid() {
    let (mut seen, mut faults) = (BTreeSet::new(), BTreeSet::new());
    let given = [("ca", Given::Seeds), ("ca", Given::TrackHits), ("triplet", Given::TrackHits)].map(|(name, given)| {
        let chain = Config::default().starting_from(Some(given)).chain(name, &subject(name).detector).unwrap();
        Subject { chain, ..subject(name).clone() }
    });
    let fused = subject("vertices").with(&["vertex.fused=true"]);
    for Subject { chain, detector, .. } in subjects().iter().chain(&given).chain([&fused]) {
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

//! Gives any bytes to one of the readers. The fuzzer in `fuzz/` shares this file with the tests.

use std::sync::{Arc, LazyLock};

use helixa::Result;
use helixa::internal::{Config, HitOptions, RunInfo, read_hits, read_modules, read_tpc_hits, read_truth};
use helixa_core::detector::Detector;

fn detector(name: &str) -> Arc<Detector> {
    Arc::new(Config::default().detector(name).and_then(Detector::new).unwrap())
}

static PIXELS: LazyLock<Arc<Detector>> = LazyLock::new(|| detector("cms-pixel"));
static CHAMBER: LazyLock<Arc<Detector>> = LazyLock::new(|| detector("alice-tpc"));

fn resolve(mut config: Config) -> Result<()> {
    config.scenario("muons")?;
    let description = config.detector("cms-pixel")?;
    config.chain(&description.chain, &PIXELS).map(drop)
}

/// The bytes are a Parquet file of hits, or a line that names a kind of file and then that file.
/// `None` if they are neither.
pub fn read(bytes: &[u8]) -> Option<Result<()>> {
    let (name, body) = if bytes.starts_with(b"PAR1") {
        ("hits.parquet", bytes)
    } else {
        let end = bytes.iter().position(|&byte| byte == b'\n')?;
        (str::from_utf8(&bytes[..end]).ok()?, &bytes[end + 1..])
    };
    // Settings can name files, which must not lead out of the folder.
    let is_table = name.ends_with(".csv") || name.ends_with(".parquet");
    if !is_table && body.iter().any(|byte| b"/\\".contains(byte)) {
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = || {
        std::fs::write(folder.path().join(name), body).unwrap();
        folder.path().join(name)
    };
    let context = Default::default();
    let (shown, options) = (|| path().display().to_string(), HitOptions::new(&context));
    let naming = |key: &str| Config::new(None, &[format!("{key}='{}'", shown())]);
    Some(match name {
        "hits.csv" | "hits.parquet" => read_hits(&path(), &PIXELS, &options).map(drop),
        "clusters.csv" => read_tpc_hits(&path(), CHAMBER.description.tpc.as_ref()?, options).map(drop),
        "modules.csv" => read_modules(&path().into(), PIXELS.description.clone(), &context).map(drop),
        "truth.csv" => {
            std::fs::write(path().with_file_name("hits.csv"), "event,hit_id\n0,0\n0,1\n1,0\n").unwrap();
            read_truth(folder.path(), false, &context).map(drop)
        }
        "map.csv" => naming("field.map").and_then(|mut config| config.detector("cms-pixel")).map(drop),
        "events.hepmc" => naming("hepmc.signal").and_then(|mut config| config.scenario("muons")).map(drop),
        "--set" => Config::new(None, &Vec::from_iter(str::from_utf8(body).ok()?.lines())).and_then(resolve),
        "config.toml" => Config::new(Some(&path()), &[""; 0]).and_then(resolve),
        "detector.toml" => Config::default().detector(&shown()).and_then(Detector::new).map(drop),
        "scenario.toml" => Config::default().scenario(&shown()).map(drop),
        "chain.toml" => Config::default().chain(&shown(), &PIXELS).map(drop),
        "run.json" => RunInfo::read(path().parent()?).transpose()?.and_then(|info| {
            let detector = Arc::new(Detector::new(Config::default().detector_from(info.detector)?)?);
            Config::default().chain_from("of run.json", info.settings, &detector).map(drop)
        }),
        _ => return None,
    })
}

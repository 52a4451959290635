//! `helixa profile`, and the choices of a schedule that it measures.

use serde_json::Value;

use crate::common::{Shell, gpu, read_csv};

/// The shortest chain with a branch and a fused kernel, on small events.
const QUICK: &str = "--chain ca-patatrack --scenario muons --events 3 --seconds 0.05 --megabytes 1";
const PHASES: [&str; 10] =
    ["fill", "submit", "upload", "compute", "read_back", "waiting", "unpack", "cpu_stages", "other", "idle"];

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn named<'a>(items: &'a Value, name: &str) -> &'a Value {
    list(items).iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("there is no `{name}`"))
}

fn mean_time(step: &Value) -> f64 {
    number(&step["microseconds_per_event"]["mean"])
}

fn assert_close(a: f64, b: f64) {
    assert!((a - b).abs() <= 1e-6 * a.abs().max(b.abs()), "{a} is not {b}");
}

/// No phase is negative, and together they are the time per event that the rate gives.
fn assert_phases_add_up(profile: &Value) {
    let (times, wall) = (
        PHASES.map(|name| profile["phases"][name].as_f64().unwrap_or(0.0)),
        1e6 / number(&profile["events_per_second"]),
    );
    assert!(times.iter().all(|time| *time >= -1e-9 * wall), "{}", profile["phases"]);
    assert_close(times.iter().sum(), wall);
}

/// On each track, two slices are apart or one holds the other. Returns the names on a process's tracks.
fn slices_of(trace: &Value, process: u64) -> Vec<&str> {
    let is_own = |event: &&Value| event["ph"] == "X" && event["pid"] == process;
    let slices: Vec<_> = list(&trace["traceEvents"]).iter().filter(is_own).collect();
    let place =
        |slice: &&Value| (slice["tid"].as_u64(), number(&slice["ts"]), number(&slice["ts"]) + number(&slice["dur"]));
    let places: Vec<_> = slices.iter().map(place).collect();
    for (track, start, end) in &places {
        let straddles =
            |other: &(_, f64, f64)| other.0 == *track && *start < other.1 && other.1 < *end && *end < other.2;
        assert!(*start >= 0.0 && !places.iter().any(straddles));
    }
    slices.iter().map(|slice| slice["name"].as_str().unwrap()).collect()
}

#[test]
fn a_profile_on_the_cpu_has_the_rows_of_the_files_and_the_graph_of_the_chain() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 1 --format csv -o sim");
    shell.ok("reconstruct sim --backend cpu --format csv --keep doublets -o reco");
    let line = "profile sim --backend cpu --threads 2 --seconds 0.1 --megabytes 1";
    let profile = shell.json(&format!("{line} --json --trace trace.json --graph graph.dot"));
    assert_phases_add_up(&profile);
    assert!(profile["timestamps"].is_null() && number(&profile["phases"]["cpu_stages"]) > 0.0);
    for (folder, table) in [("sim", "hits"), ("reco", "doublets"), ("reco", "track_hits")] {
        let rows = read_csv(&shell.path(&format!("{folder}/{table}.csv"))).len() as f64;
        assert_close(number(&named(&profile["tables"], table)["rows_per_event"]), rows);
    }
    // The detector's modules far outnumber the hits, but are no part of an event.
    let (modules, fit) = (named(&profile["tables"], "modules"), named(&profile["stages"], "fit"));
    assert!(modules["is_constant"] == true && list(&fit["reads"]).contains(&modules["name"]));
    assert!(modules["rows_per_event"] == 0.0 && number(&fit["bytes_in"]) < number(&modules["peak_bytes"]));
    let stages = list(&profile["stages"]);
    assert_close(stages.iter().map(mean_time).sum(), 2.0 * number(&profile["phases"]["cpu_stages"]));

    let path: Vec<_> = list(&profile["critical_path"]["stages"])
        .iter()
        .map(|name| named(&profile["stages"], name.as_str().unwrap()))
        .collect();
    assert!(path[0]["name"] == "hit_index" && path.len() > 5);
    assert!(
        path.windows(2)
            .all(|pair| list(&pair[0]["writes"]).iter().any(|table| list(&pair[1]["reads"]).contains(table)))
    );
    assert_close(path.into_iter().map(mean_time).sum(), number(&profile["critical_path"]["microseconds_per_event"]));
    assert!(shell.read("graph.dot").contains(r#""table hits" -> "hit_index""#));

    let trace = serde_json::from_str(&shell.read("trace.json")).unwrap();
    assert!(slices_of(&trace, 1).contains(&"doublets") && slices_of(&trace, 2).is_empty());
    // An earlier trace and graph may be replaced.
    let text = shell.ok(&format!("{line} --trace trace.json --graph graph.dot"));
    assert!(["wall time", "rows in", "* hit_index"].iter().all(|words| text.contains(words)), "{text}");
}

#[test]
fn a_profile_on_the_gpu_times_every_kernel_and_transfer() {
    let Some(placement) = gpu() else { return };
    let shell = Shell::new();
    let profile =
        shell.json(&format!("profile {QUICK} --backend gpu --batch 3 --on-cpu fit --json --trace trace.json"));
    let on_cpu = shell.json(&format!("profile {QUICK} --backend cpu --batch 3 --json"));
    assert_phases_add_up(&profile);
    let rows = |profile: &Value, table| number(&named(&profile["tables"], table)["rows_per_event"]);
    ["hits", "doublets", "tracks"]
        .into_iter()
        .for_each(|table| assert_close(rows(&profile, table), rows(&on_cpu, table)));
    let hit_bytes = number(&named(&profile["tables"], "hits")["bytes_per_event"]);
    assert!(
        number(&profile["uploaded_bytes_per_event"]) > hit_bytes && number(&profile["device_memory_bytes"]) > hit_bytes
    );
    let [fit, doublets] = ["fit", "doublets"].map(|name| named(&profile["stages"], name));
    assert!(fit["backend"] == "cpu" && mean_time(fit) > 0.0 && doublets["backend"] == "gpu");
    let by_stages: f64 = list(&profile["stages"]).iter().map(|stage| number(&stage["reruns"])).sum();
    assert!(by_stages > 0.0 && fit["reruns"] == 0);
    assert_eq!(by_stages, number(&profile["warm_up_reruns"]) + number(&profile["reruns"]));

    assert_eq!(profile["timestamps"], placement.gpu.unwrap().has_timestamps());
    if profile["timestamps"] == true {
        assert!(mean_time(doublets) > 0.0 && number(&profile["phases"]["compute"]) > 0.0);
        assert_close(list(&doublets["kernels"]).iter().map(mean_time).sum(), mean_time(doublets));
        let trace = serde_json::from_str(&shell.read("trace.json")).unwrap();
        assert!(["fill", "wait", "fit"].iter().all(|name| slices_of(&trace, 1).contains(name)));
        assert!(slices_of(&trace, 2).iter().any(|name| name.starts_with("doublets/")));
    }
}

#[test]
fn an_empty_event_and_a_gpu_without_timestamps_are_profiled() {
    let shell = Shell::new();
    let empty = format!("profile {QUICK} --set gun.count=0 --set physics.noise=0 --batch 1");
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        let profile = shell.json(&format!("{empty} --backend {backend} --json"));
        assert_phases_add_up(&profile);
        assert!(
            profile["hits_per_event"] == 0.0
                && list(&profile["stages"]).iter().all(|stage| stage["rows_out"].is_number())
        );
    }
    if gpu().is_some() {
        let line = format!("{empty} --backend gpu --no-timestamps");
        let (profile, text) = (shell.json(&format!("{line} --json")), shell.ok(&line));
        assert_phases_add_up(&profile);
        assert!(profile["timestamps"] == false && profile["phases"]["compute"].is_null());
        assert!(
            number(&profile["phases"]["waiting"]) > 0.0 && profile["stages"][0]["microseconds_per_event"].is_null()
        );
        assert!(text.contains("no GPU timestamps") && !text.contains("NaN"), "{text}");
    }
}

#[test]
fn sweeps_vary_what_they_name() {
    let shell = Shell::new();
    let column =
        |sweep: &Value, key: &str| list(&sweep["points"]).iter().map(|point| number(&point[key])).collect::<Vec<_>>();
    let profile = shell.json(&format!("profile {QUICK} --backend cpu --threads 3 --pileups 5,0 --json --sweep"));
    let [batch, threads, fused, pileup, backend] = list(&profile["sweeps"]) else { panic!("there are five sweeps") };
    assert_eq!((column(batch, "batch"), column(threads, "in_flight")), (vec![1.0, 2.0, 4.0], vec![1.0, 2.0, 3.0]));
    assert!(column(pileup, "hits_per_event").is_sorted_by(|a, b| a < b));
    assert!(column(pileup, "table_bytes_per_event").is_sorted_by(|a, b| a < b));
    assert!([fused, backend].iter().all(|sweep| sweep["advice"].as_str().unwrap().contains("needs a GPU")));
    let latency = &batch["points"][0]["batch_latency_ms"];
    assert!(0.0 < number(&latency["median"]) && number(&latency["median"]) <= number(&latency["p99"]));
    if gpu().is_none() {
        return;
    }
    let profile =
        shell.json(&format!("profile {QUICK} --backend gpu --batch 3 --in-flight 1 --json --sweep fused,backend"));
    let [fused, backend] = list(&profile["sweeps"]) else { panic!("there are two sweeps") };
    assert_eq!(fused["points"][1]["options"], "--set vertex.fused=true");
    assert_eq!(list(&backend["points"]).len(), list(&profile["stages"]).len() + 2);
    assert_eq!(column(backend, "device_memory_bytes").last(), Some(&0.0));
    let tracks = [column(fused, "tracks_per_event"), column(backend, "tracks_per_event")].concat();
    assert!(tracks[0] > 90.0 && tracks.iter().all(|count| *count == tracks[0]), "{tracks:?}");
}

#[test]
fn a_mixed_chain_and_a_tight_budget_give_the_same_tracks() {
    if gpu().is_none() {
        return;
    }
    let shell = Shell::new();
    shell.ok("simulate --set collisions.pileup=3 --events 6 -o sim");
    let hits_of_tracks = |options: &str| {
        shell.ok(&format!("reconstruct sim --chain ca-patatrack --backend gpu --format csv {options} -o out"));
        shell.read("out/track_hits.csv")
    };
    let expected = hits_of_tracks("");
    assert!(expected.lines().count() > 1000);
    for options in ["--on-cpu doublets,fit,vertices", "--gpu-memory 1 --in-flight 3 --batch 4"] {
        assert!(hits_of_tracks(options) == expected, "{options}");
    }
}

#[test]
fn the_gpus_memory_stays_within_its_budget() {
    if gpu().is_none() {
        return;
    }
    let shell = Shell::new();
    shell.ok("simulate --set collisions.pileup=10 --events 1 -o sim");
    let bench = |options: &str| {
        let line =
            format!("bench sim --chain ca-patatrack --backend gpu --seconds 0.01 --megabytes 1 --json {options}");
        let ran = shell.run_with(&[], &line);
        let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err));
        assert!(number(&report["batch_latency_ms"]["p99"]) > 0.0);
        (number(&report["device_memory_bytes"]) / f64::from(1 << 20), ran.err.contains("--gpu-memory"))
    };
    let (one_event, _) = bench("--batch 1 --in-flight 1");
    assert!(one_event > 1.0);
    // Batches are split, then one event runs alone, and then that in two runs of GPU stages.
    for (events, options) in [(5.0, "--in-flight 2"), (1.3, "--in-flight 3"), (3.0, "--in-flight 1 --on-cpu walk")] {
        let budget = (events * one_event).ceil();
        let (taken, is_warned) = bench(&format!("--gpu-memory {budget} --batch 4 {options}"));
        assert!(one_event <= taken && taken <= budget && !is_warned, "{options}: {taken} of {budget} MiB");
    }
    assert_eq!(bench("--gpu-memory 1 --batch 1 --in-flight 2"), (one_event, true));
}

#[test]
fn bad_requests_are_refused() {
    let shell = Shell::new();
    shell.write("empty.csv", "x,y,z\n");
    shell.refused("profile empty.csv --detector cms-pixel", &["empty.csv", "no event"]);
    for option in ["--trace", "--graph"] {
        shell.refused(&format!("profile {option} empty.csv"), &["empty.csv", "no earlier"]);
        assert_eq!(shell.read("empty.csv"), "x,y,z\n");
    }
    shell.refused("profile --trace lost/trace.json", &["lost/trace.json", "folder"]);
    shell.refused("profile --trace same --graph same", &["a file each"]);
    shell.refused("profile --pileups 1,2", &["--sweep"]);
    shell.refused("profile --chain vertices", &["starts from"]);
    shell.refused("profile --sweep colour", &["colour", "in-flight"]);
    shell.refused("profile --sweep pileup --pileups 9999", &["collisions.pileup"]);
    shell.refused(&format!("profile {QUICK} --on-cpu fitt"), &["fitt", "hit_index"]);
}

#[test]
fn the_followers_time_is_split_by_pass_and_step() {
    let shell = Shell::new();
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        let profile = shell.json(&format!(
            "profile --chain triplet --set collisions.pileup=3 --events 2 --seconds 0.1 --megabytes 1 --batch 2 --json --backend {backend}"
        ));
        let follow = profile["stages"].as_array().unwrap().iter().find(|stage| stage["name"] == "follow").unwrap();
        let parts = follow["parts"].as_array().unwrap();
        assert!(parts.iter().any(|part| part["pass"] == 1 && part["step"] == "follow seeds"), "{parts:?}");
        let sum: f64 = parts.iter().map(|part| part["microseconds_per_event"].as_f64().unwrap()).sum();
        assert!(sum > 0.0 && sum <= follow["microseconds_per_event"]["mean"].as_f64().unwrap(), "{backend}");
    }
}

//! Bad input ends with status 2 and a message that names the file, the line and the cause.

use crate::common::Shell;

#[test]
fn bad_hits() {
    let shell = Shell::new();
    let cases: [(&str, &[&str]); 15] = [
        ("x,y,z\n29,0,0\n29,nan,0\n", &["hits.csv:3", "`y`", "finite"]),
        ("x,y,z\r\n29,0,0\r\n\r\n29,0,inf\r\n", &["hits.csv:4", "`z`", "finite"]),
        ("x,y,z\n29,0,1e99\n", &["hits.csv:2", "`z`", "finite"]),
        ("x,y,z\n29,,0\n", &["hits.csv:2", "`y`"]),
        ("x,y,z\n29,zero,0\n", &["hits.csv:2", "`y`", "zero"]),
        ("x,y,z\n29,0\n", &["hits.csv:2", "2 fields"]),
        ("x,y\n29,0\n", &["hits.csv:1", "no column `z`"]),
        ("x,y,z,sigma_w\n29,0,0,1\n", &["hits.csv:1", "unknown column `sigma_w`"]),
        ("x,y,z,x\n29,0,0,1\n", &["hits.csv:1", "two columns"]),
        ("hit_id,x,y,z\n4,29,0,0\n4,68,0,0\n", &["hits.csv:3", "hit_id 4", "hits.csv:2"]),
        ("hit_id,x,y,z\n-1,29,0,0\n", &["hits.csv:2", "`hit_id`"]),
        ("layer,x,y,z\n10,29,0,0\n", &["hits.csv:2", "no layer 10"]),
        ("x,y,z,sigma_u\n29,0,0,0\n", &["hits.csv:2", "`sigma_u`"]),
        ("x,y,z\n2.9,0,0\n", &["hits.csv:2", "in mm"]),
        ("", &["hits.csv", "empty"]),
    ];
    for (text, words) in cases {
        shell.write("in/hits.csv", text);
        shell.refused("reconstruct in --detector cms-pixel -o out", words);
        assert!(!shell.path("out").exists());
    }
    shell.write("in/hits.csv", "x,y,z,time\n29,0,0,1\n");
    shell.ok("reconstruct in --detector cms-pixel --ignore-column time -o out");
}

#[test]
fn missing_and_broken_files() {
    let shell = Shell::new();
    shell.write("in/hits.csv", "module_id,x,y,z\n5000,29,0,0\n");
    shell.write("broken/hits.parquet", "PAR1 and nothing");
    shell.write("broken/cut.csv.gz", "not gzip");
    shell.write("newer/run.json", "{\"format_version\": 99}");
    shell.ok("simulate --events 0 --format csv -o sim");
    shell.refused("reconstruct nowhere --detector cms-pixel -o out", &["nowhere", "no such file"]);
    shell.refused("reconstruct . --detector cms-pixel -o out", &["hits.csv"]);
    shell.refused("reconstruct in -o out", &["--detector"]);
    shell.refused("reconstruct newer -o out", &["run.json", "format version 99"]);
    shell.refused("reconstruct in --detector cms-pixel --modules gone.csv -o out", &["gone.csv"]);
    shell.refused(
        "reconstruct in --detector cms-pixel --modules sim/modules.csv -o out",
        &["hits.csv:2", "module 5000"],
    );
    shell.refused("reconstruct broken --detector cms-pixel -o out", &["hits.parquet"]);
    shell.refused("reconstruct broken/cut.csv.gz --detector cms-pixel -o out", &["cut.csv.gz"]);
    shell.refused("evaluate in sim", &["truth"]);
    shell.write("in/truth.csv", "particle_id\n1\n2\n");
    shell.refused("evaluate in sim", &["truth.csv", "2 for 1"]);
    shell.write("in/truth.csv", "hit_id,particle_id\n");
    shell.refused("evaluate in sim", &["truth.csv", "no row for any"]);
}

#[test]
fn bad_presets_and_settings() {
    let shell = Shell::new();
    shell.refused("run --detector atlas", &["unknown detector `atlas`", "cms-pixel"]);
    shell.refused("run --scenario higgs", &["unknown scenario `higgs`", "muons"]);
    shell.refused("run --chain kalman", &["unknown chain `kalman`", "ca-early"]);
    shell.refused("run --chain gone.toml", &["gone.toml"]);
    shell.refused("run --chain vertices", &["finds none"]);
    shell.refused("run --threads 0", &["--threads"]);
    shell.refused("config nothing", &["unknown preset"]);
    shell.refused("simulate -o out --set walk.min_hits=4", &["walk.min_hits"]);
    let assignments = [
        "walk.min_hit=4",
        "wlak.min_hits=4",
        "walk.min_hits=2",
        "walk.min_hits=40",
        "doublets.min_pt=0",
        "doublets.min_pt=-1",
        "doublets.max_z0=nan",
        "vertex.method=magic",
        "vertex.fused=2",
        "doublets.max_layer_error=0.001",
        "adaptive.rounds=0",
        "field.uniform=0",
        "beam.sigma_z=-1",
        "gun.pt_max=0.5",
        "physics.hit_efficiency=2",
        "layers.B1.barrel.radius=-3",
        "walk.min_hits",
    ];
    for assignment in assignments {
        shell.refused(&format!("run --set {assignment}"), &[assignment.split('=').next().unwrap()]);
    }
    assert!(!shell.path("helixa-out").exists());
}

#[test]
fn bad_toml_is_blamed_on_its_line() {
    let shell = Shell::new();
    let cases = [
        ("--config", "[walk]\n\nmin_hits = 1\n", "bad.toml:3"),
        ("--config", "# note\n[walk\n", "bad.toml:2"),
        ("--chain", "extends = 'ca'\n[links]\ntheta = 1\n", "bad.toml:3"),
        ("--detector", "", "bad.toml: missing field `name`"),
        ("--chain", "extends = 'bad.toml'\n", "circle"),
        ("--chain", "stages = ['hit_index', 'fit']\n", "no stage of this chain writes"),
        ("--detector", "extends = 'cms-pixel'\n[sensors.disk]\npitch_u = 0\n", "bad.toml:3"),
    ];
    for (option, text, place) in cases {
        shell.write("bad.toml", text);
        shell.refused(&format!("run {option} bad.toml"), &[place]);
    }
}

#[test]
fn no_command_overwrites_what_it_did_not_write() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 1 --format csv -o sim");
    let truth = shell.read("sim/vertices.csv");
    shell.refused("reconstruct sim --format csv -o sim", &["holds a simulation"]);
    shell.ok("reconstruct sim -o reco");
    shell.refused("reconstruct reco --chain vertices -o reco/.", &["holds the input"]);
    shell.ok("simulate --scenario muons --events 1 --seed 2 -o other");
    shell.refused("evaluate other reco", &["seed 1", "seed 2"]);
    shell.write("mine/tracks.csv", "precious");
    shell.refused("reconstruct sim --format csv -o mine", &["tracks.csv"]);
    assert!(shell.read("sim/vertices.csv") == truth && shell.read("mine/tracks.csv") == "precious");
}

#[test]
fn numpys_header_is_read_and_one_of_two_spellings_can_be_ignored() {
    let shell = Shell::new();
    shell.write("numpy.csv", "# event x y z\n0.0e+00 2.9e+01 0.0e+00 1.0e+00\n2.0e+00 2.9e+01 0.0e+00 1.0e+00\n");
    shell.write("twice.csv", "event,Z,x,y,z\n0,9999,29,0,1\n2,9999,29,0,1\n");
    let line = |input: &str| format!("reconstruct {input} --detector cms-pixel --backend cpu -o out");
    shell.refused(&line("twice.csv"), &["two columns are named `z`"]);
    for input in ["numpy.csv", "twice.csv --ignore-column Z"] {
        assert!(shell.ok(&line(input)).starts_with("2 events"), "{input}");
    }
}

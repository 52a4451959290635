//! A stage that declares its cuts, its files, its role and a note.

use helixa::stage::{
    Audit, Batch, Export, Gpu, Hits, Kernel, Note, Role, Seeds, Setup, Stage, Step, Table, Verdict, constants,
    settings, steps, table,
};
use serde_json::Value;

use super::{backends, column, ok, run};
use crate::common::{Shell, read_csv};

const EVENTS: usize = 60;
const MAX_Z_MM: f64 = 70.0;
const CHAIN: &str = "stages = ['central_seeds']";

settings! {
    struct CentralSettings("central_seeds") {
        max_z: f64 = MAX_Z_MM, positive;
    }
}

steps! { "central_seeds":
    SEEDS "seeds" {
        MAX_Z "central_seeds.max_z" "|z| of the first hit in mm";
    }
}

table! {
    struct Choices("choices") of Choice { count: u32, first: u32 }
}

table! {
    pub struct Anchors("anchors") of Anchor { innermost: u32, z: f32 }
}

constants! {
    struct Central { max_z: f32, note: u32 }
}

static CHOOSE: Kernel = Kernel::new(
    "choose",
    "choose.wgsl",
    "fn choose(event: u32) {
        let first_hit = hits_begin(event);
        let is_chosen = hits_end(event) - first_hit >= 3u && abs(hits_z(first_hit)) < given.central.max_z;
        if (!filling()) {
            set_choices_count(event, u32(is_chosen));
            if (!is_chosen) { add_note(event, given.central.note); }
        } else if (is_chosen) {
            var seed: Seed;
            seed.middle = 1u;
            seed.top = 2u;
            set_seeds(choices_first(event), seed);
            set_anchors(choices_first(event), Anchor(0u, hits_z(first_hit)));
        }
    }",
);

/// Makes a seed of each event's first three hits, if the first is central.
pub struct CentralSeeds {
    central: Central,
    unseeded: Note,
    audit: Option<Audit>,
}

impl Stage for CentralSeeds {
    const NAME: &'static str = "central_seeds";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits,);
    type Writes = (Seeds, Anchors);

    fn new(setup: &mut Setup) -> helixa::Result<Self> {
        let CentralSettings { max_z } = setup.settings()?;
        let unseeded = setup.note("unseeded", "The event got no seed. Raise `central_seeds.max_z`.");
        Ok(Self { central: Central { max_z: max_z as f32, note: unseeded.index() }, unseeded, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, (hits,): (&Hits,), (seeds, anchors): (&mut Seeds, &mut Anchors)) {
        let choices = &mut Choices::default();
        gpu.shape_per_event(choices, 1);
        gpu.shape_like(anchors, seeds);
        let launch = gpu.for_rows(&CHOOSE, choices).read(hits).write(choices).write(seeds).write(anchors);
        launch.constant("central", &self.central).notes();
        gpu.scan(choices, "count", "first", seeds);
        gpu.fill_pass(&CHOOSE);
    }

    fn on_cpu(&self, batch: &Batch, (hits,): (&Hits,), (seeds, anchors): (&mut Seeds, &mut Anchors)) {
        for event in 0..batch.events() {
            match hits.z[hits.event(event)] {
                [z, _, _, ..] if self.is_central(z) => {
                    let row = seeds.add_row();
                    (seeds.middle[row], seeds.top[row]) = (1, 2);
                    anchors.push(Anchor { innermost: 0, z });
                }
                _ => batch.add_note(event, self.unseeded),
            }
            seeds.end_event();
            anchors.end_event();
        }
    }

    fn exports() -> Vec<Export> {
        vec![Export::table::<Anchors>().named("starts").always().hit_columns(&["innermost"]).rename("z", "z_mm")]
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
    }
}

impl CentralSeeds {
    fn is_central(&self, z: f32) -> bool {
        let (distance, limit) = (z.abs(), self.central.max_z);
        if let Some(audit) = &self.audit {
            audit.judge(&SEEDS, &[0, 1, 2], &Verdict::default().test(&MAX_Z, distance < limit, distance, limit));
        }
        distance < limit
    }
}

fn single_muons() -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("simulate --scenario muons --set gun.count=1 --events {EVENTS} --format csv -o sim"));
    shell.write("central.toml", CHAIN);
    shell
}

#[test]
fn explain_names_the_cut_of_a_users_stage() {
    let shell = single_muons();
    let explain = |more: &str| {
        let text = ok(&shell, &format!("own explain sim --json --chain central.toml {more}"));
        serde_json::from_str::<Value>(&text).unwrap()
    };
    let (tight, loose) = (explain(""), explain("--set central_seeds.max_z=1e4"));
    let missed = |explanation: &Value| explanation["missed"].as_array().unwrap().clone();
    let was_found = |row: &Value| missed(&loose).iter().all(|other| other["event"] != row["event"]);
    let lost: Vec<_> = missed(&tight).into_iter().filter(was_found).collect();
    assert!(lost.len() >= 10, "{tight}");
    for row in &lost {
        assert!(row["stage"] == "central_seeds" && row["cut"] == "central_seeds.max_z", "{row}");
        assert!(row["limit"] == MAX_Z_MM && row["value"].as_f64().unwrap() >= MAX_Z_MM, "{row}");
    }
    assert_eq!(tight["cuts"][0]["cut"], "central_seeds.max_z");
    assert!(tight["cuts"][0]["true_removed"].as_u64().unwrap() >= lost.len() as u64, "{tight}");
}

#[test]
fn a_stage_chooses_its_files_and_counts_its_notes() {
    let shell = single_muons();
    let hits = read_csv(&shell.path("sim/hits.csv"));
    let events = hits.chunk_by(|a, b| a["event"] == b["event"]);
    let seeded = events.filter(|hits| hits.len() >= 3 && hits[0]["z"].parse::<f64>().unwrap().abs() < MAX_Z_MM);
    let rows: Vec<_> = seeded.map(|hits| ["event", "hit_id", "z"].map(|name| &*hits[0][name]).join(",")).collect();
    assert!((10..EVENTS).contains(&rows.len()));
    for (name, _) in backends() {
        ok(&shell, &format!("own reconstruct sim --chain central.toml --backend {name} --format csv -o {name}"));
        let file = shell.read(&format!("{name}/starts.csv"));
        assert_eq!(file.lines().next(), Some("event,innermost,z_mm"));
        assert_eq!(Vec::from_iter(file.lines().skip(1)), rows);
        assert_eq!(column(&shell, &format!("{name}/seeds.csv"), "bottom").len(), rows.len());
        let run: Value = serde_json::from_str(&shell.read(&format!("{name}/run.json"))).unwrap();
        assert_eq!(run["counts"]["unseeded"], EVENTS - rows.len());
    }
    let ran = run(&shell, "own reconstruct sim --chain central.toml --keep doublets -o none");
    assert!(ran.status == Some(2) && ran.err.contains("can keep `seeds`"), "{}", ran.err);
}

#[test]
fn a_tracking_stage_gives_way_to_a_users_seeds() {
    let shell = single_muons();
    ok(&shell, "own reconstruct sim --chain central.toml --backend cpu --format csv -o seeded");
    shell.write("whole.toml", "stages = ['central_seeds', 'follow', 'kalman_fit']\ncentral_seeds.max_z = 1");
    ok(&shell, "own reconstruct sim --chain whole.toml --from seeds=seeded/seeds.csv --backend cpu -o reco");
    let run: Value = serde_json::from_str(&shell.read("reco/run.json")).unwrap();
    assert_eq!(run["settings"]["stages"], serde_json::json!(["given_seeds", "follow", "kalman_fit"]));
}

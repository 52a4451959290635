//! The commands that study stored events stream them, and read only those that they need.

use helixa::internal::job::{Environment, EvaluateJob, ReportTarget};
use helixa_core::context::Threads;
use helixa_io::dataset::Dataset;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::READ_WHOLE;
use crate::common::Shell;

const TABLES: [&str; 7] =
    ["sim/hits", "sim/truth", "sim/particles", "sim/vertices", "reco/tracks", "reco/track_hits", "reco/vertices"];
const EVALUATE: &str = "evaluate out/sim out/reco --json --no-report";

/// A folder `out` of small events with pile-up.
fn with_run(options: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("run --set collisions.pileup=1 --backend cpu --no-report -o out {options}"));
    shell
}

/// The files of a table that is stored in parts, in their order.
fn parts_of(shell: &Shell, table: &str) -> Vec<std::path::PathBuf> {
    helixa_io::folder::parquet_parts(&shell.path(&format!("out/{table}"))).unwrap()
}

fn page_of_event(shell: &Shell, options: &str) -> String {
    shell.ok(&format!("display out {options} -o event.html"));
    shell.read("event.html")
}

/// What the commands say of the folder `out`, and the messages of `evaluate`.
fn findings(shell: &Shell) -> ([String; 3], String) {
    let evaluated = shell.run_with(&[], EVALUATE);
    assert_eq!(evaluated.status, Some(0), "{}", evaluated.err);
    let explained = shell.ok("explain out/sim --events 2 --json");
    ([evaluated.out, explained, page_of_event(shell, "--event 1")], evaluated.err)
}

#[test]
fn a_table_in_any_order_is_held_in_memory_and_gives_what_it_gives_streamed() {
    let shell = with_run("--events 4 --format csv");
    let (expected, messages) = findings(&shell);
    assert!(!messages.contains(READ_WHOLE), "{messages}");
    for table in TABLES {
        let file = format!("out/{table}.csv");
        let original = shell.read(&file);
        let mut lines: Vec<_> = original.lines().collect();
        lines[1..].shuffle(&mut rand_pcg::Pcg64::seed_from_u64(1));
        shell.write(&file, &lines.join("\n"));
        let (found, messages) = findings(&shell);
        assert!(found == expected, "{table}");
        assert!(messages.contains(&format!("{file} is {READ_WHOLE}")), "{messages}");
        assert!(messages.matches(READ_WHOLE).count() == 1 && !messages.contains("warning"), "{messages}");
        shell.write(&file, &original);
    }
}

#[test]
fn parts_in_another_order_give_the_same() {
    let shell = with_run("--events 6 --events-per-file 2");
    let (expected, _) = findings(&shell);
    for table in ["sim/hits", "sim/truth", "reco/track_hits"] {
        let parts = parts_of(&shell, table);
        let [first, last] = [0, 2].map(|part| std::fs::read(&parts[part]).unwrap());
        std::fs::write(&parts[0], last).unwrap();
        std::fs::write(&parts[2], first).unwrap();
        let (found, messages) = findings(&shell);
        assert!(found == expected && !messages.contains("warning"), "{table}: {messages}");
    }
}

#[test]
fn only_the_events_that_are_asked_for_are_read() {
    let shell = with_run("--events 8 --events-per-file 2");
    let explain = "explain out/sim --events 2 --json";
    let expected = (page_of_event(&shell, ""), page_of_event(&shell, "--event 4"), shell.ok(explain));
    for table in TABLES {
        std::fs::write(&parts_of(&shell, table)[3], "cut short").unwrap();
    }
    assert!(page_of_event(&shell, "") == expected.0 && shell.ok(explain) == expected.2);
    shell.refused(EVALUATE, &["sim/hits/", "damaged"]);

    // The footers say which events a row group holds, so the pages of earlier events are not read either.
    for table in TABLES {
        let part = &parts_of(&shell, table)[1];
        let mut bytes = std::fs::read(part).unwrap();
        bytes[4..12].fill(0xff);
        std::fs::write(part, bytes).unwrap();
    }
    assert!(page_of_event(&shell, "--event 4") == expected.1);
    shell.refused("display out --event 2", &["sim/hits/", "damaged"]);
}

#[test]
fn bench_reads_only_the_events_that_fill_its_memory() {
    let shell = Shell::new();
    shell.ok("simulate --events 6 --events-per-file 1 -o out");
    std::fs::write(&parts_of(&shell, "hits")[5], "cut short").unwrap();
    let bench = "bench out --backend cpu --seconds 0.01 --set doublets.min_pt=10 --megabytes";
    let ran = shell.run_with(&[], &format!("{bench} 1"));
    assert!(ran.status == Some(0) && ran.err.contains("no more are read"), "{}", ran.err);
    shell.refused(&format!("{bench} 10"), &["damaged"]);
}

#[test]
fn figures_reports_and_errors_do_not_depend_on_the_threads() {
    let shell = with_run("--events 60 --format csv");
    let [input, reconstruction] = ["out/sim", "out/reco"].map(|folder| shell.path(folder));
    let evaluate = |threads: usize| {
        let mut environment = Environment::default();
        environment.context.threads = Threads::new(threads);
        let job = EvaluateJob { report: ReportTarget::Beside, ..EvaluateJob::default() };
        let outcome = job.run(Dataset::Path(&input), Dataset::Path(&reconstruction), &environment);
        outcome.map(|_| shell.read("out/reco/report.json")).map_err(|error| error.to_string())
    };
    assert!(evaluate(1).unwrap() == evaluate(5).unwrap());

    // Each table gets a fault in event 30 and one in the last event. Those of the truth come first.
    for (table, rest_of_row) in [("reco/track_hits", "0,999999"), ("sim/truth", "999999,1,0,0,0,0,0,0,0,0")] {
        let file = format!("out/{table}.csv");
        let text = shell.read(&file);
        let (before, after) = text.split_once("\n30,").unwrap();
        shell.write(&file, &format!("{before}\n30,{rest_of_row}\n30,{after}59,{rest_of_row}\n"));
        let expected = format!("{table}.csv:{}: event 30 has no hit 999999", before.lines().count() + 1);
        for threads in [1, 5] {
            let error = evaluate(threads).unwrap_err();
            assert!(error.ends_with(&expected), "{error}");
        }
    }
}

//! Past a stated limit comes a clear refusal, within a cap on memory and CPU time.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::process::Command;

use crate::common::Shell;
use crate::messy_tables::parquet_sample;

/// The address space, in which each thread takes about 100 MB before it has done anything.
const MAX_KIB: u32 = 1_200_000;
const MAX_CPU_SECONDS: u32 = 30;
const MIB: usize = 1 << 20;
const RECONSTRUCT: &str = "reconstruct --detector cms-pixel --backend cpu --threads 1 -o out";
const HEPMC_START: &str = "HepMC::Asciiv3-START_EVENT_LISTING\n";

fn refused(shell: &Shell, line: &str, words: &[&str]) {
    let program = std::env::var("HELIXA_PROGRAM").unwrap_or_else(|_| env!("CARGO_BIN_EXE_helixa").to_owned());
    let script = format!("ulimit -v {MAX_KIB} && ulimit -t {MAX_CPU_SECONDS} && exec \"$0\" \"$@\"");
    let mut command = Command::new("sh");
    let ran =
        command.args(["-c", &script, &program]).args(line.split(' ')).current_dir(shell.0.path()).output().unwrap();
    let messages = String::from_utf8_lossy(&ran.stderr);
    assert!(
        ran.status.code() == Some(2) && words.iter().all(|word| messages.contains(word)),
        "{line}: {messages:.2000}"
    );
    assert!(!shell.path("out").exists());
}

/// Writes a gzipped file that unpacks to `start`, and then to 4 GiB of `filler`.
fn write_bomb(shell: &Shell, name: &str, start: &str, filler: &str) {
    let packed = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let members = packed(&filler.repeat(MIB / filler.len())).repeat(4096);
    std::fs::write(shell.path(name), [packed(start), members].concat()).unwrap();
}

#[test]
fn gzip_bombs() {
    let (shell, blank) = (Shell::new(), " ".repeat(1000) + "\n");
    let cases: [(&str, &str, &[&str]); 5] = [
        ("", "x", &["bomb.csv.gz:1:", "longer than the limit of 1 MiB"]),
        (&("x,y,z\n".to_owned() + &"29,0,0\n".repeat(200)), "0", &["bomb.csv.gz:202:", "limit of 1 MiB"]),
        ("x,y,z\n29,0,\"", "\n", &["bomb.csv.gz:2:", "quote"]),
        ("x,y,z\n", &blank, &["bomb.csv.gz:", "limit of 128 MiB plus 100 times its size"]),
        ("x,y,z\n", "29,0,0\n", &["bomb.csv.gz:10000002:", "limit of 10000000 rows"]),
    ];
    for (start, filler, words) in cases {
        write_bomb(&shell, "bomb.csv.gz", start, filler);
        refused(&shell, &format!("{RECONSTRUCT} bomb.csv.gz"), words);
    }
}

#[test]
fn a_line_may_be_as_long_as_the_limit_wherever_it_is() {
    let shell = Shell::new();
    for rows_before in [0, 200] {
        let write = |bytes: usize| {
            let long = format!("29,0,0{}\n", " ".repeat(bytes - 7));
            shell.write("hits.csv", &format!("x,y,z\n{}{long}29,0,0\n", "68,0,0\n".repeat(rows_before)));
        };
        write(MIB + 1);
        refused(&shell, &format!("{RECONSTRUCT} hits.csv"), &[&format!("hits.csv:{}:", rows_before + 2), "limit"]);
        write(MIB);
        shell.ok(&format!("{RECONSTRUCT}{rows_before} hits.csv"));
    }
}

#[test]
fn parquet_bombs_and_lies() {
    let shell = Shell::new();
    for (name, cause) in [
        ("group", "a row group unpacks to more than the limit"),
        ("groups", "this file unpacks to more than the limit"),
        ("footer-lies", "more values than the footer states"),
        ("page-states-much", "pages unpack to more than the limit"),
        ("page-states-little", "pages unpack to more than the limit"),
    ] {
        std::fs::copy(parquet_sample(&format!("bomb-{name}.parquet")), shell.path("bomb.parquet")).unwrap();
        refused(&shell, &format!("{RECONSTRUCT} bomb.parquet"), &["bomb.parquet", cause]);
    }
}

#[test]
fn hepmc() {
    let (shell, line) = (Shell::new(), "simulate --set hepmc.signal=bomb.gz --threads 1 -o out");
    write_bomb(&shell, "bomb.gz", HEPMC_START, "A");
    refused(&shell, line, &["bomb.gz:2:", "limit of 1 MiB"]);
    write_bomb(&shell, "bomb.gz", HEPMC_START, &format!("A {}\n", "a".repeat(1000)));
    refused(&shell, line, &["bomb.gz:", "100 times its size"]);
    shell.write("bomb.gz", &format!("{HEPMC_START}E 0 1 10000001\n"));
    refused(&shell, line, &["bomb.gz:2:", "limit of 10000000"]);
}

#[test]
fn settings_detectors_and_run_json() {
    let shell = Shell::new();
    shell.write("in/hits.csv", "x,y,z\n");
    for name in ["large.toml", "in/run.json"] {
        std::fs::File::create(shell.path(name)).unwrap().set_len(4 << 30).unwrap();
    }
    refused(&shell, "run --config large.toml -o out", &["large.toml", "limit of 16 MiB"]);
    refused(&shell, &format!("{RECONSTRUCT} in"), &["run.json", "limit of 128 MiB"]);
    let most =
        |layer| format!("--set layers.{layer}.barrel.staves=1000 --set layers.{layer}.barrel.modules_per_stave=1000");
    refused(&shell, &format!("run {} -o out", ["B1", "B2"].map(most).join(" ")), &["number of modules", "2000000"]);
}

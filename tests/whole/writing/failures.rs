//! Runs that are killed, or cannot write.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::Duration;

use super::{MUONS, contents, messages};
use crate::common::Shell;

const RESUMING: &str = "resuming the";
const MOMENT: Duration = Duration::from_millis(2);
const MOST_DOUBLINGS: u32 = 5;

/// The program, after some commands of a shell.
fn command(shell: &Shell, first: &str, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{first} exec \"$0\" {line}"), env!("CARGO_BIN_EXE_helixa")]);
    command.current_dir(shell.0.path());
    command
}

/// A run was over before the test could break it off.
struct EndedTooSoon;

type Attempt = Result<(), EndedTooSoon>;

/// Gives `attempt` a new folder and ever more events, until its runs last long enough to be broken off. So no test
/// depends on the speed of the machine or on its load.
fn with_enough_events(fewest: usize, attempt: impl Fn(&Shell, usize) -> Attempt) {
    let mut counts = (0..=MOST_DOUBLINGS).map(|doublings| fewest << doublings);
    assert!(counts.any(|events| attempt(&Shell::new(), events).is_ok()), "every run ended too soon");
}

struct Running(Child);

impl Running {
    fn start(shell: &Shell, line: &str) -> Self {
        let line = format!("{line} --threads 1");
        Self(command(shell, "", &line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
    }

    fn goes_on(&mut self) -> Attempt {
        self.0.try_wait().unwrap().map_or(Ok(()), too_soon)
    }

    fn wait_until(&mut self, is_there: impl Fn() -> bool) -> Attempt {
        while !is_there() {
            self.goes_on()?;
            sleep(MOMENT);
        }
        Ok(())
    }

    /// Checkpoints go by the clock. So the run is held up until it writes a new one, however fast the machine is.
    fn reach_checkpoint(&mut self, shell: &Shell, folder: &str) -> Attempt {
        let size = || shell.path(folder).join("checkpoint.partial").metadata().map(|file| file.len()).ok();
        let (before, mut pause) = (size(), Duration::from_millis(150));
        while size() == before {
            self.goes_on()?;
            self.signal("STOP");
            sleep(pause);
            self.signal("CONT");
            (0..10).take_while(|_| size() == before).for_each(|_| sleep(MOMENT));
            pause = Duration::from_secs(1).min(3 * pause);
        }
        Ok(())
    }

    /// The signal has come in time if the file `unfinished` is still there.
    fn end_with(mut self, signal: &str, unfinished: &Path) -> Attempt {
        self.signal(signal);
        let status = self.0.wait().unwrap();
        if status.signal().is_none() {
            return too_soon(status);
        }
        if unfinished.exists() { Ok(()) } else { Err(EndedTooSoon) }
    }
}

fn too_soon(status: ExitStatus) -> Attempt {
    assert!(status.success(), "the run failed");
    Err(EndedTooSoon)
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Kills a command at a checkpoint, once the file `begun` has grown to `bytes`.
fn interrupt(shell: &Shell, line: &str, (begun, bytes): (&str, u64), signal: &str) -> Attempt {
    let mut running = Running::start(shell, &format!("{line} -o out"));
    running.wait_until(|| shell.path("out").join(begun).metadata().is_ok_and(|file| file.len() >= bytes))?;
    running.reach_checkpoint(shell, "out")?;
    running.end_with(signal, &shell.path("out/checkpoint.partial"))
}

/// Runs a command into `out` and into a new folder. Returns the messages of the first.
fn assert_ends_as_if_unbroken(shell: &Shell, line: &str) -> String {
    let [(resumed, told), (unbroken, _)] = ["out", "unbroken"].map(|folder| {
        let ran = shell.run_with(&[], &format!("{line} -o {folder}"));
        assert_eq!(ran.status, Some(0), "{}", ran.err);
        let mut files = contents(&shell.path(folder));
        // Times differ.
        let printed = ran.out.split("Time of the command").next().unwrap().replace(&format!(" in {folder}"), "");
        let report = files.remove("report.json").map(|bytes| {
            let mut numbers: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
            numbers["plots"].as_object_mut().unwrap().retain(|name, _| !name.contains("time"));
            [numbers["figures"].take(), numbers["plots"].take()]
        });
        files.retain(|name, _| name != "report.html" && !name.starts_with("earlier/"));
        ((files, printed, report), ran.err)
    });
    assert_eq!(resumed.0.keys().collect::<Vec<_>>(), unbroken.0.keys().collect::<Vec<_>>());
    resumed.0.iter().for_each(|(name, bytes)| assert!(*bytes == unbroken.0[name], "{name}"));
    assert_eq!((resumed.1, resumed.2), (unbroken.1, unbroken.2));
    told
}

#[test]
fn a_run_in_parts_goes_on_after_kills_and_gives_the_files_and_figures_of_an_unbroken_one() {
    with_enough_events(700, |shell, events| {
        let line = format!("run {MUONS} --events {events} --events-per-file 20");
        shell.ok(&format!("run {MUONS} --events 1 -o out"));
        let earlier = contents(&shell.path("out"));
        for signal in ["KILL", "TERM"] {
            interrupt(shell, &line, ("reco/tracks.partial", 0), signal)?;
            let mut left = contents(&shell.path("out"));
            left.retain(|name, _| !name.contains(".partial") && !name.ends_with(".lock"));
            assert!(left == earlier, "{signal}");
        }
        assert!(assert_ends_as_if_unbroken(shell, &line).contains(RESUMING));
        assert!(contents(&shell.path("out/earlier/1")) == earlier);
        Ok(())
    });
}

#[test]
fn a_run_without_tables_goes_on_too() {
    with_enough_events(700, |shell, events| {
        let line = format!("run {MUONS} --events {events} --no-tables");
        let mut running = Running::start(shell, &format!("{line} -o out"));
        running.wait_until(|| shell.path("out/reco/tables.json.partial").exists())?;
        // Its first checkpoint is due only after ten seconds, which it need not spend on events.
        sleep(10 * MOMENT);
        running.signal("STOP");
        sleep(Duration::from_secs(10));
        running.reach_checkpoint(shell, "out")?;
        running.end_with("KILL", &shell.path("out/checkpoint.partial"))?;
        assert!(assert_ends_as_if_unbroken(shell, &line).contains(RESUMING));
        Ok(())
    });
}

#[test]
fn single_files_go_on_too() {
    // The first row groups are on the disk by then, and some rows wait for the next.
    for (format, fewest) in [("parquet", 64), ("csv", 24)] {
        with_enough_events(fewest, |shell, events| {
            let line = format!("simulate --events {events} --format {format}");
            interrupt(shell, &line, (&format!("hits.{format}.partial"), 100_000), "KILL")?;
            assert!(!shell.path("out/run.json").exists());
            assert!(assert_ends_as_if_unbroken(shell, &line).contains(RESUMING), "{line}");
            Ok(())
        });
    }
}

#[test]
fn a_checkpoint_serves_only_the_same_command_on_the_same_input() {
    with_enough_events(1000, |shell, events| {
        let line = "reconstruct sim --backend cpu --keep doublets --submission --events-per-file 25";
        shell.ok(&format!("simulate {MUONS} --events {events} -o sim"));
        let cut_short = || interrupt(shell, line, ("tracks.partial", 0), "KILL");
        let starts_afresh = |line: &str, why: &str| {
            let told = messages(shell, &format!("{line} -o out"));
            assert!(told.contains("starting afresh") && told.contains(why), "{told}");
        };
        cut_short()?;
        shell.refused("evaluate sim out", &["no tracks.parquet"]);
        assert!(assert_ends_as_if_unbroken(shell, &format!("{line} --batch 7")).contains(RESUMING));

        cut_short()?;
        starts_afresh(&format!("{line} --set doublets.min_pt=30 --force"), "differs in its settings");
        cut_short()?;
        std::fs::remove_file(shell.path("out/tracks.partial/part-000000.parquet")).unwrap();
        starts_afresh(line, "lost some of its files");
        cut_short()?;
        let hits = std::fs::File::options().write(true).open(shell.path("sim/hits.parquet")).unwrap();
        hits.set_modified(std::time::SystemTime::now()).unwrap();
        starts_afresh(line, "differs in its input");
        assert!(contents(&shell.path("out")).keys().all(|name| !name.contains("partial")));
        Ok(())
    });
}

#[test]
fn a_second_run_into_a_folder_is_refused() {
    with_enough_events(100_000, |shell, events| {
        shell.ok(&format!("simulate {MUONS} --events 1 -o sim"));
        let tracks = shell.path("out/reco/tracks.parquet.partial");
        let mut running = Running::start(shell, &format!("run {MUONS} --events {events} -o out"));
        running.wait_until(|| tracks.exists())?;
        running.signal("STOP");
        for line in ["run --events 1 -o out", "simulate --events 1 -o out/sim/.", "reconstruct sim -o out/reco --force"]
        {
            shell.refused(line, &["another run is writing here"]);
        }
        running.end_with("KILL", &tracks)?;
        shell.ok(&format!("run {MUONS} --events 1 --format csv --no-report -o out"));
        assert!(contents(&shell.path("out")).keys().all(|name| name.ends_with(".csv") || name.ends_with("run.json")));
        Ok(())
    });
}

#[test]
fn a_scan_goes_on_after_a_kill() {
    with_enough_events(60, |shell, events| {
        let scan = format!("run {MUONS} --events {events} --scan gun.count=2,3,4,5,30,40");
        let checkpoint = shell.path("scan/scan.partial");
        let mut running = Running::start(shell, &format!("{scan} -o scan"));
        running.wait_until(|| checkpoint.exists())?;
        running.end_with("KILL", &checkpoint)?;
        assert!(messages(shell, &format!("{scan} -o scan")).contains(RESUMING) && !checkpoint.exists());
        shell.ok(&format!("{scan} -o whole-scan"));
        let [resumed, unbroken] = ["scan", "whole-scan"].map(|folder| {
            let mut rows = crate::common::read_csv(&shell.path(folder).join("scan.csv"));
            rows.iter_mut().for_each(|row| row.retain(|column, _| !column.starts_with("ms")));
            rows
        });
        assert!(resumed.len() == 6 && resumed == unbroken, "{resumed:?}\n{unbroken:?}");
        Ok(())
    });
}

#[test]
fn a_search_goes_on_after_a_kill() {
    with_enough_events(60, |shell, events| {
        shell.ok(&format!("simulate {MUONS} --events {events} -o sim"));
        let tune = "tune sim --backend cpu --vary links.max_d0 --vary doublets.min_pt --trials 14";
        let trials = shell.path("tune/trials.jsonl");
        let mut running = Running::start(shell, &format!("{tune} -o tune"));
        running.wait_until(|| trials.exists() && shell.read("tune/trials.jsonl").lines().count() > 2)?;
        running.end_with("KILL", &trials)?;
        shell.refused(&format!("{tune} --seed 2 -o tune"), &["an earlier search"]);
        assert!(messages(shell, &format!("{tune} -o tune")).contains(RESUMING));
        shell.ok(&format!("{tune} -o whole-tune"));
        assert_eq!(shell.read("tune/tuned.toml"), shell.read("whole-tune/tuned.toml"));
        assert_eq!(shell.read("tune/trials.jsonl").lines().count(), 15);
        Ok(())
    });
}

#[test]
fn a_write_that_fails_leaves_all_as_it_was() {
    let shell = Shell::new();
    let run = format!("run {MUONS} --events 2 -o out");
    let lines = [&run, "display out -o event.html", "compare out out", "evaluate out/sim out/reco -o mine.html"];
    lines.iter().for_each(|line| drop(shell.ok(line)));
    let before = contents(shell.0.path());
    for line in lines.into_iter().chain([&format!("{run} --events-per-file 1")[..]]) {
        // A file cannot grow beyond a few kB, as on a full disk.
        let ran = command(&shell, "trap '' XFSZ; ulimit -f 8;", &format!("{line} --force")).output().unwrap();
        let told = String::from_utf8_lossy(&ran.stderr);
        assert!(ran.status.code() == Some(1) && told.contains("cannot write"), "{line}: {told}");
        assert!(contents(shell.0.path()) == before, "{line}");
    }
    #[cfg(target_os = "linux")]
    {
        let ran = shell.run_with(&[], "display out -o /dev/full");
        assert!(ran.status == Some(1) && ran.err.contains("cannot write /dev/full"), "{}", ran.err);
    }
}

#[test]
fn a_folder_in_the_middle_of_a_swap_is_refused_until_a_run_settles_it() {
    let (shell, simulate) = (Shell::new(), format!("simulate {MUONS} --events 1 -o sim"));
    shell.ok(&simulate);
    let before = contents(&shell.path("sim"));
    let plan = r#"{"old": ["run.json", "hits.parquet"], "new": ["run.json", "hits.parquet"], "keeps_old": false}"#;
    shell.write("sim/earlier.partial/.helixa-swap.json", plan);
    std::fs::rename(shell.path("sim/run.json"), shell.path("sim/earlier.partial/run.json")).unwrap();
    for line in ["reconstruct sim --detector cms-pixel -o reco", "display sim/hits.parquet", "explain sim"] {
        shell.refused(line, &["only some of its files"]);
    }
    shell.ok(&format!("{simulate} --seed 2"));
    assert!(contents(&shell.path("sim/earlier/1")) == before);
}

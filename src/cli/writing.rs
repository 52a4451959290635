//! What the commands that write files share: their options, their messages, and the checkpoints of long runs.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use helixa_core::gpu::Gpu;
use helixa_core::{ErrorKind, Result};
use indicatif::ProgressBar;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::arguments::{Common, Source, count_up_to};
use super::console;
use super::resolve::{Job, Start};
use helixa_io::store::{Destination, Document, Fingerprint, Found, Guard, Output, Storage};

/// The time until the first checkpoint. It then doubles, since each one halts the work for a moment.
const FIRST_STRETCH: Duration = Duration::from_secs(1);
/// Between two parts there is less to save.
const FIRST_STRETCH_OF_PARTS: Duration = Duration::from_millis(100);
const LONGEST_STRETCH: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Overwrite {
    /// Replace files that are in the way, and keep no earlier results. Input is never replaced
    #[arg(long)]
    force: bool,
}

impl Overwrite {
    pub fn guard(&self) -> Guard {
        Guard::new(self.force)
    }

    /// For a command that runs a chain on an input.
    pub fn guard_of(&self, source: &Source, job: &Job) -> Guard {
        let guard = self.guard().reading(&job.settings_files).reading(&source.modules);
        if job.starts_from == Start::Tracks {
            guard.reading_results(&source.input)
        } else {
            guard.reading_events(&source.input)
        }
    }
}

#[derive(clap::Args)]
pub struct Writing {
    /// Write each table as NAME/part-000000.parquet and so on, with so many events in a part
    #[arg(long, value_name = "N", value_parser = count_up_to(u32::MAX.into()))]
    events_per_file: Option<usize>,
    #[command(flatten)]
    pub overwrite: Overwrite,
}

impl Writing {
    pub fn storage(&self, common: &Common) -> Result<Storage> {
        Storage::new(common.format, self.events_per_file)
    }
}

/// Of the program, the input and the backend. Threads and batches leave no trace in the results.
pub fn fingerprint_of(guard: &Guard, gpu: Option<&Gpu>, common: &Common) -> Fingerprint {
    Fingerprint::new(guard).with("backend", gpu.map(|gpu| (gpu.adapter().to_string(), &common.on_cpu)))
}

pub fn tell_kept(folders: Vec<PathBuf>) {
    for folder in folders {
        let folder = folder.strip_prefix(".").unwrap_or(&folder).display();
        console::message(format!("earlier results moved to {folder}; `--force` replaces them instead"));
    }
}

pub fn write_documents(guard: &Guard, documents: Vec<Document>) -> Result<()> {
    guard.write(documents).map(tell_kept)
}

/// Says whether a run goes on from an earlier one. `done` tells how far that had come.
pub fn resumed<T>(found: Found<T>, folder: &Path, done: impl FnOnce(&T) -> String) -> Option<T> {
    let earlier = format!("the unfinished run in {}", folder.display());
    match found {
        Found::Nothing => None,
        Found::Usable(state) => {
            console::message(format!("resuming {earlier} after {}", done(&state)));
            Some(state)
        }
        Found::Unusable(why) => {
            console::message(format!("starting afresh: {earlier} {why}"));
            None
        }
    }
}

/// The events between two checkpoints.
pub type Stretch<'a, E> = &'a mut (dyn Iterator<Item = Result<E>> + Send);

/// Gives `work` the events that no earlier run with this fingerprint has done, stretch by stretch.
/// It must write all of them, and add them to the `sums`, which a checkpoint holds too.
pub fn work_in_stretches<'a, E: Send, S: Serialize + DeserializeOwned>(
    (destination, fingerprint): (&'a Destination, Fingerprint),
    (events, progress): (impl Iterator<Item = Result<E>> + Send, &ProgressBar),
    sums: &mut S,
    mut work: impl FnMut(Stretch<E>, &mut Output<'a>, &mut S) -> Result<()>,
) -> Result<Output<'a>> {
    let (mut output, found) = Output::start(destination, fingerprint)?;
    if let Some(saved) =
        progress.suspend(|| resumed(found, &destination.root, |_| format!("{} events", output.events())))
    {
        *sums = saved;
    }
    let (mut events, per_part) = (events.peekable(), destination.storage.events_per_file());
    let mut length = per_part.map_or(FIRST_STRETCH, |_| FIRST_STRETCH_OF_PARTS);
    let work_through = || {
        events.by_ref().take(output.events()).try_for_each(|event| event.map(drop))?;
        progress.set_position(output.events() as u64);
        progress.reset_eta();
        loop {
            let end = Instant::now() + length;
            let goes_on = |&taken: &usize| taken == 0 || taken % per_part.unwrap_or(1) != 0 || Instant::now() < end;
            work(&mut (0..).take_while(goes_on).map_while(|_| events.next()).fuse(), &mut output, sums)?;
            if events.peek().is_none() {
                return Ok(());
            }
            output.save(sums)?;
            length = LONGEST_STRETCH.min(2 * length);
        }
    };
    let outcome: Result<()> = { work_through }();
    match outcome {
        Ok(()) => Ok(output),
        Err(error) => {
            // The same command would only fail again.
            if error.kind() == ErrorKind::Input {
                output.abandon();
            }
            Err(error)
        }
    }
}

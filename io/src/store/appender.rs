//! The thread that appends encoded rows to one file.
//!
//! One thread cannot hand the system all that a GPU makes, and the system lets only one at a time write to a file.
//! So each file has its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use arrow_buffer::Buffer;
use helixa_core::Result;

use super::tail::Tail;
use super::writers::{SummedTime, Writers};
use crate::format::cannot_write;
use crate::format::parquet::writer::GroupSummary;
use crate::pool::Promise;

/// The bytes of a group of rows.
pub struct Encoded {
    pub pieces: Vec<Buffer>,
    /// Only Parquet has this.
    pub summary: Option<GroupSummary>,
}

/// A file with what its footer must say of the groups in it.
pub struct GrowingFile {
    pub tail: Tail,
    pub groups: Vec<GroupSummary>,
}

pub struct Appender {
    path: PathBuf,
    writers: Writers,
    /// The thread has the file while it runs. After a failure, neither has.
    file: Option<GrowingFile>,
    running: Option<Running>,
}

struct Running {
    queue: SyncSender<Promise<Encoded>>,
    thread: JoinHandle<Result<GrowingFile>>,
}

impl Appender {
    pub fn new(file: GrowingFile, path: &Path, writers: &Writers) -> Self {
        Self { path: path.to_owned(), writers: writers.clone(), file: Some(file), running: None }
    }

    /// Queues a group that is being encoded. This waits while the queue is full, which bounds the memory.
    pub fn append(&mut self, group: Promise<Encoded>) -> Result<()> {
        if let Some(file) = self.file.take() {
            self.running = Some(self.start(file)?);
        }
        match &self.running {
            Some(running) if running.queue.send(group).is_ok() => Ok(()),
            // The thread leaves its queue only after a failure.
            _ => self.settle().map(drop),
        }
    }

    fn start(&self, file: GrowingFile) -> Result<Running> {
        // One file alone can keep all threads busy with encoding.
        let (queue, groups) = mpsc::sync_channel(self.writers.threads.count());
        let (path, time) = (self.path.clone(), self.writers.appending.clone());
        let thread = thread::Builder::new().spawn(move || append_all(file, groups, &path, &time));
        Ok(Running { queue, thread: thread.map_err(|error| cannot_write(&self.path, error))? })
    }

    /// Waits until all groups are in the file.
    pub fn settle(&mut self) -> Result<&mut GrowingFile> {
        if let Some(Running { queue, thread }) = self.running.take() {
            drop(queue);
            self.file = Some(thread.join().map_err(|_| cannot_write(&self.path, "its thread has failed"))??);
        }
        self.file.as_mut().ok_or_else(|| cannot_write(&self.path, "an earlier write has failed"))
    }
}

impl Drop for Appender {
    /// No thread may go on writing to a file that the next run takes up or removes.
    fn drop(&mut self) {
        let _ = self.settle();
    }
}

fn append_all(
    mut file: GrowingFile,
    groups: Receiver<Promise<Encoded>>,
    path: &Path,
    time: &SummedTime,
) -> Result<GrowingFile> {
    for group in groups {
        let Encoded { pieces, summary } = group.wait()?;
        let written = time.measure(|| pieces.into_iter().try_for_each(|piece| file.tail.write_all(&piece)));
        written.map_err(|error| cannot_write(path, error))?;
        file.groups.extend(summary);
    }
    Ok(file)
}

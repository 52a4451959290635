//! The growing end of an output file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::thread::{self, JoinHandle};

/// Shorter pieces are gathered, since each would be a system call. Longer ones are not worth the copy.
const BUFFER_BYTES: usize = 1 << 18;
/// After this many bytes another thread starts to flush the file, so that a checkpoint has little to wait for.
const UNSYNCED_BYTES: usize = 8 << 20;

pub struct Tail {
    file: BufWriter<File>,
    unsynced_bytes: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Tail {
    pub fn new(file: File) -> Self {
        Self { file: BufWriter::with_capacity(BUFFER_BYTES, file), unsynced_bytes: 0, syncing: None }
    }

    /// Hands all bytes to the system, and reports what failed on the other thread: the system tells that only once.
    pub fn settle(&mut self) -> io::Result<()> {
        self.flush()?;
        self.syncing.take().map_or(Ok(()), |thread| thread.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())))
    }

    /// Brings all bytes to the disk, and returns their number.
    pub fn sync(&mut self) -> io::Result<u64> {
        self.settle()?;
        self.file.get_ref().sync_all()?;
        Ok(self.file.get_ref().metadata()?.len())
    }

    fn sync_behind(&mut self) -> io::Result<()> {
        self.settle()?;
        let file = self.file.get_ref().try_clone()?;
        // Without that thread, the next checkpoint only takes longer.
        (self.syncing, self.unsynced_bytes) = (thread::Builder::new().spawn(move || file.sync_data()).ok(), 0);
        Ok(())
    }
}

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced_bytes >= UNSYNCED_BYTES && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.sync_behind()?;
        }
        self.file.write(bytes).inspect(|count| self.unsynced_bytes += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_byte_is_lost_while_another_thread_syncs() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bytes = Vec::from_iter((0..2 * UNSYNCED_BYTES + 77).map(|index| (index % 251) as u8));
        let mut tail = Tail::new(file.reopen().unwrap());
        bytes.chunks(9_973).for_each(|chunk| tail.write_all(chunk).unwrap());
        assert!(tail.syncing.is_some());
        assert_eq!(tail.sync().unwrap(), bytes.len() as u64);
        assert!(std::fs::read(file.path()).unwrap() == bytes);
    }
}

//! Per-event counts of anything that was limited or failed.

mod allowance;

pub use allowance::Allowance;

/// A count that is kept for each event, and reported with the run. A stage gets it from `Setup::note`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note(pub(crate) u32);

impl Note {
    /// This note is set for an event that reached a work limit. All its later tables are empty.
    pub(crate) const STOPPED: Self = Self(0);
    /// This note is set for an event of which a work limit has given up a part.
    pub(crate) const RATIONED: Self = Self(1);

    /// Returns the number by which kernels know the note.
    pub fn index(self) -> u32 {
        self.0
    }
}

/// The name of a count that stages keep for themselves.
const UNREPORTED: &str = "";

/// The notes of a batch: for each event, a count of each [`Note`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    names: Vec<&'static str>,
    counts: Vec<u32>,
}

impl Notes {
    pub(crate) fn new() -> Self {
        Self { names: vec!["stopped", UNREPORTED], counts: Vec::new() }
    }

    pub(crate) fn register(&mut self, name: &'static str) -> Note {
        let index = self.names.iter().position(|known| *known == name).unwrap_or_else(|| {
            self.names.push(name);
            self.names.len() - 1
        });
        Note(index as u32)
    }

    pub(crate) fn register_unreported(&mut self) -> Note {
        self.names.push(UNREPORTED);
        Note(self.names.len() as u32 - 1)
    }

    pub(crate) fn reset(&mut self, events: usize) {
        self.counts.clear();
        self.counts.resize(events * self.names.len(), 0);
    }

    pub fn events(&self) -> usize {
        self.counts.len() / self.names.len()
    }

    pub fn add(&mut self, event: usize, note: Note) {
        self.counts[event * self.names.len() + note.0 as usize] += 1;
    }

    /// Adds `more` to an event's count, and returns the new count.
    pub(crate) fn add_many(&mut self, event: usize, note: Note, more: u32) -> u32 {
        let count = &mut self.counts[event * self.names.len() + note.0 as usize];
        *count = count.saturating_add(more);
        *count
    }

    /// Sets an event's count back to zero.
    pub fn forget(&mut self, event: usize, note: Note) {
        self.counts[event * self.names.len() + note.0 as usize] = 0;
    }

    /// Gives up on an event, for the reason that `note` names.
    pub fn stop(&mut self, event: usize, note: Note) {
        if !self.is_stopped(event) {
            self.set(event, Note::STOPPED);
            self.set(event, note);
        }
    }

    /// Records that the work limit of `note` has given up a part of an event. The note counts events, not parts.
    pub fn give_up_part(&mut self, event: usize, note: Note) {
        self.set(event, Note::RATIONED);
        self.set(event, note);
    }

    fn set(&mut self, event: usize, note: Note) {
        self.counts[event * self.names.len() + note.0 as usize] = 1;
    }

    /// Tells whether a work limit has given up an event, or a part of it.
    pub fn is_limited(&self, event: usize) -> bool {
        self.is_stopped(event) || self.counts[event * self.names.len() + Note::RATIONED.0 as usize] != 0
    }

    pub(crate) fn stopped_events(&self) -> usize {
        (0..self.events()).filter(|&event| self.is_stopped(event)).count()
    }

    pub fn is_stopped(&self, event: usize) -> bool {
        self.counts[event * self.names.len()] != 0
    }

    /// Returns the names and counts of an event's notes that are not zero.
    pub fn of(&self, event: usize) -> impl Iterator<Item = (&'static str, u32)> {
        let counts = &self.counts[event * self.names.len()..];
        self.names
            .iter()
            .copied()
            .zip(counts.iter().copied())
            .skip(1)
            .filter(|&(name, count)| count > 0 && name != UNREPORTED)
    }

    pub(crate) fn per_event(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn words(&self) -> &[u32] {
        &self.counts
    }

    pub(crate) fn words_mut(&mut self) -> &mut [u32] {
        &mut self.counts
    }
}

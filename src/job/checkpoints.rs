//! Long runs save their state now and then, so that the same command can go on after it was stopped.

use std::path::Path;
use std::time::{Duration, Instant};

use helixa_core::context::Messages;
use helixa_core::{ErrorKind, Result};
use helixa_io::store::{Destination, Fingerprint, Found, Output};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::environment::Meter;

/// The time until the first checkpoint. The gaps then grow, since each one halts the work for a moment.
const FIRST_STRETCH: Duration = Duration::from_secs(1);
/// Between two parts of a table there is less to save.
const FIRST_STRETCH_OF_PARTS: Duration = Duration::from_millis(100);
/// Without tables a GPU does a hundred thousand events in less than this, and such a run should not halt at all.
const FIRST_STRETCH_WITHOUT_TABLES: Duration = Duration::from_secs(10);
const LONGEST_STRETCH: Duration = Duration::from_secs(30);
const STRETCH_GROWTH: u32 = 4;

/// Says whether a run goes on from an earlier one. `done` describes how far that one had come.
pub fn resumed<T>(found: Found<T>, folder: &Path, messages: &Messages, done: impl FnOnce(&T) -> String) -> Option<T> {
    let earlier = format!("the unfinished run in {}", folder.display());
    match found {
        Found::Nothing => None,
        Found::Usable(state) => {
            messages.status(format!("resuming {earlier} after {}", done(&state)));
            Some(state)
        }
        Found::Unusable(why) => {
            messages.status(format!("starting afresh: {earlier} {why}"));
            None
        }
    }
}

/// The events between two checkpoints.
pub type Stretch<'a, E> = &'a mut (dyn Iterator<Item = Result<E>> + Send);

/// A run that writes into a folder.
pub struct Resumable<'a, 'b> {
    pub destination: &'a Destination,
    /// An earlier run is taken up only if it had the same.
    pub fingerprint: Fingerprint,
    pub meter: &'b Meter<'b>,
    pub messages: &'b Messages,
}

impl<'a> Resumable<'a, '_> {
    /// Gives `work` the events that no earlier run has done, one stretch at a time. It must write all of them and
    /// add them to the `sums`, which a checkpoint holds too.
    pub fn work_through<E: Send, S: Serialize + DeserializeOwned>(
        self,
        events: impl Iterator<Item = Result<E>> + Send,
        sums: &mut S,
        work: impl FnMut(Stretch<E>, &mut Output<'a>, &mut S) -> Result<()>,
    ) -> Result<Output<'a>> {
        let (mut output, found) = Output::start(self.destination, self.fingerprint)?;
        let done = output.events();
        if let Some(saved) = resumed(found, &self.destination.root, self.messages, |_| format!("{done} events")) {
            *sums = saved;
        }
        match work_in_stretches(events, self.destination, self.meter, &mut output, sums, work) {
            Ok(()) => Ok(output),
            // The same command would only fail again, so there is nothing to go on from.
            Err(error) if error.kind() == ErrorKind::Input => {
                output.abandon();
                Err(error)
            }
            Err(error) => Err(error),
        }
    }
}

fn work_in_stretches<'a, E: Send, S: Serialize>(
    events: impl Iterator<Item = Result<E>> + Send,
    destination: &Destination,
    meter: &Meter,
    output: &mut Output<'a>,
    sums: &mut S,
    mut work: impl FnMut(Stretch<E>, &mut Output<'a>, &mut S) -> Result<()>,
) -> Result<()> {
    let mut events = events.peekable();
    for done in events.by_ref().take(output.events()) {
        done?;
    }
    meter.skip_to(output.events());
    let events_per_part = destination.storage.events_per_file();
    let mut length = match events_per_part {
        _ if !destination.has_tables() => FIRST_STRETCH_WITHOUT_TABLES,
        Some(_) => FIRST_STRETCH_OF_PARTS,
        None => FIRST_STRETCH,
    };
    loop {
        let end = Instant::now() + length;
        // A stretch has at least one event, and ends only where a part does.
        let goes_on = |&taken: &usize| taken == 0 || taken % events_per_part.unwrap_or(1) != 0 || Instant::now() < end;
        let mut stretch = (0..).take_while(goes_on).map_while(|_| events.next()).fuse();
        work(&mut stretch, output, sums)?;
        if events.peek().is_none() {
            return Ok(());
        }
        output.save(sums)?;
        length = LONGEST_STRETCH.min(STRETCH_GROWTH * length);
    }
}

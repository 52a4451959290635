//! What a reader has to say of a file that it accepts.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::cli::console;

pub fn tell(text: String) {
    once(format!("note: {text}"));
}

pub fn warn(text: String) {
    once(format!("warning: {text}"));
}

/// A table may be opened many times, or have a file for each event.
fn once(message: String) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone()) {
        console::message(message);
    }
}

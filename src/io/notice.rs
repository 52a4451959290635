//! What a reader has to say of a file that it accepts.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::cli::console;

/// Each text is told once, since a table may be opened many times or have a file for each event.
pub fn tell(text: String) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
        console::message(format!("note: {text}"));
    }
}

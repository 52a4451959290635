//! No file may make a reader panic, hang or run out of memory, and every refusal blames the input.

#![no_main]

#[path = "../../tests/whole/any_bytes.rs"]
mod any_bytes;

use helixa::ErrorKind;
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    match any_bytes::read(bytes) {
        Some(Err(error)) if error.kind() != ErrorKind::Input => panic!("{error}"),
        Some(_) => Corpus::Keep,
        None => Corpus::Reject,
    }
});

//! No file may make a reader panic, hang or run out of memory, and every refusal blames the input.

#![no_main]

#[path = "../../tests/whole/any_bytes.rs"]
mod any_bytes;

use helixa::ErrorKind;
use libfuzzer_sys::{Corpus, fuzz_target};

/// libFuzzer's hook aborts at any panic, even at one of the Parquet library that the reader turns into an error.
/// Without the hook, it still aborts at a panic that nobody catches.
fn excuse_caught_panics() {
    drop(std::panic::take_hook());
}

fuzz_target!(init: excuse_caught_panics(), |bytes: &[u8]| -> Corpus {
    match any_bytes::read(bytes) {
        Some(Err(error)) if error.kind() != ErrorKind::Input => panic!("{error}"),
        Some(_) => Corpus::Keep,
        None => Corpus::Reject,
    }
});

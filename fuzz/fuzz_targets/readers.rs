//! No file may make a reader panic, hang or run out of memory, and every refusal blames the input.

#![no_main]

#[path = "../../tests/whole/any_bytes.rs"]
mod any_bytes;

use helixa::ErrorKind;
use libfuzzer_sys::{Corpus, fuzz_target};

/// The fuzzer aborts at any panic, even at one of the Parquet library that the reader turns into an error.
fn excuse_caught_panics() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !helixa::internal::is_decoding() {
            abort(panic);
        }
    }));
}

fuzz_target!(init: excuse_caught_panics(), |bytes: &[u8]| -> Corpus {
    match any_bytes::read(bytes) {
        Some(Err(error)) if error.kind() != ErrorKind::Input => panic!("{error}"),
        Some(_) => Corpus::Keep,
        None => Corpus::Reject,
    }
});

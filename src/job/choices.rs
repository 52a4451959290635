//! The options that take one of a few words. The command line, `Options` and Python spell them alike.

use helixa_analysis::design::Measured;
use helixa_analysis::profile::sweep::Choice;
use helixa_core::{Error, Result};
use helixa_io::format::Format;
use helixa_io::unit::Unit;

use super::compute::Backend;

/// An option with its words. Each word comes with its value and its meaning.
pub struct Choices<T: 'static> {
    pub option: &'static str,
    pub words: &'static [(&'static str, T, &'static str)],
}

impl<T: Copy> Choices<T> {
    pub fn parse(&self, text: &str) -> Result<T> {
        self.words.iter().find(|(word, ..)| *word == text).map(|&(_, value, _)| value).ok_or_else(|| {
            let words: Vec<_> = self.words.iter().map(|(word, ..)| *word).collect();
            Error::input(format!("`{}` must be one of {}, not `{text}`", self.option, words.join(", ")))
        })
    }

    pub fn all(&self) -> Vec<T> {
        self.words.iter().map(|&(_, value, _)| value).collect()
    }
}

pub const BACKENDS: Choices<Backend> = Choices {
    option: "--backend",
    words: &[
        ("auto", Backend::Auto, "Use a hardware GPU if there is one, and otherwise the CPU"),
        ("gpu", Backend::Gpu, "Use the best GPU, even if it is a software driver"),
        ("cpu", Backend::Cpu, "Use the CPU"),
    ],
};

pub const FORMATS: Choices<Format> =
    Choices { option: "--format", words: &[("parquet", Format::Parquet, ""), ("csv", Format::Csv, "")] };

pub const UNITS: Choices<Unit> =
    Choices { option: "--unit", words: &[("mm", Unit::Mm, ""), ("cm", Unit::Cm, ""), ("m", Unit::M, "")] };

pub const MEASURED: Choices<Measured> = Choices {
    option: "--minimise",
    words: &[("pt", Measured::Pt, ""), ("d0", Measured::D0, ""), ("z0", Measured::Z0, "")],
};

pub const SWEEPS: Choices<Choice> = Choices {
    option: "--sweep",
    words: &[
        ("batch", Choice::Batch, "Vary the number of events in a batch"),
        ("in-flight", Choice::InFlight, "Vary the number of batches in flight, or of threads on the CPU"),
        ("fused", Choice::Fused, "Find vertices with one kernel, and with one kernel for each step"),
        ("pileup", Choice::Pileup, "Simulate events at each pile-up of `--pileups`"),
        ("backend", Choice::Backend, "Move each stage in turn to the other backend"),
    ],
};

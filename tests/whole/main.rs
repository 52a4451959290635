//! Tests of whole chains and of the program. They are one binary, so that it is linked once.

mod bad_input;
mod common;
mod explaining;
mod following;
mod foreign;
mod gpu_runtime;
mod kernels;
mod library;
mod pages;
mod profiling;
mod program;
mod promises;
mod reference;
mod simulation;
mod stored;
mod streaming;
mod tpc;
mod tracking;
mod tuning;
mod vertexing;
mod writing;

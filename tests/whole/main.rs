//! Tests of whole chains and of the program. They are one binary, so that it is linked once.

mod bad_input;
mod common;
mod following;
mod foreign;
mod gpu_runtime;
mod kernels;
mod program;
mod promises;
mod reference;
mod simulation;
mod tpc;
mod tracking;
mod vertexing;

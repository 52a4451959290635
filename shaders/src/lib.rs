//! helixa's WGSL kernels, and the constants and track maths that they share with their CPU twins.
//!
//! The folders under `wgsl/` are named as those of the twins in `helixa-systems`. The build script makes each a module
//! of this crate, so no list of files exists.
//!
//! # WGSL files
//!
//! A kernel is a function that handles one row, or one workgroup. The core supplies `main`, the bindings, an accessor
//! for every column, and the files of `wgsl/prelude`. All else is declared by a line that starts with `#`:
//!
//! | Line | Meaning |
//! |---|---|
//! | `#import ca/hit_index/window.wgsl` | This file uses items of that one, which may be WGSL or Rust. Imports are not passed on. |
//! | `#kernel FIND` | The next function is a kernel. In `wgsl/ca/doublets` it becomes [`ca::doublets::FIND`]. |
//! | `#probe NAME` | The next function is a kernel that only tests launch. |
//! | `#expects cost_of` | This file calls a function that another file of the kernel must define. |
//!
//! A kernel gets only the items that it uses, so an import costs no compile time. The build fails on an unknown file, a
//! cycle, an ambiguous name, and WGSL that no kernel uses.
//!
//! # Shared Rust files
//!
//! A Rust file under `wgsl/` is an ordinary module, such as [`physics::material`]. The CPU runs it as it is, and a kernel
//! that imports it gets a translation of the items that it uses. A stage's constants are in `constants.rs` in its folder.
//! Items that no kernel uses may be any Rust. The others must keep to this subset:
//!
//! | Rust | WGSL |
//! |---|---|
//! | `f32`, `u32`, `i32`, `bool`, `Vec2`, `Vec3`, `Vec3A`, `Mat2`, `Mat3A`, arrays, structs | Their like. `usize` is `u32`, and `&T` is a copy. |
//! | `const` | `const`. One of type `f64` is rounded where it is used. |
//! | `use crate::folder::file::Item`, `use super::file::Item` | An import of that file. A type brings its methods along. |
//! | `let`, assignments, `if`, `return`, operators, `as` | The same, in the same order. A block cannot declare a name twice. |
//! | `while`, `for index in first..end`, `break`, `continue` | The same. The index is a `u32`. |
//! | A parameter `name: &mut T` | A pointer to a whole variable of the caller. Write `*name` to pass on its value. |
//! | `if` as a value, for numbers and vectors | `select`, which computes both sides |
//! | Methods of `f32` and `glam` | Built-in functions, by the tables of `build/translate/library.rs` |
//! | Method `name` of `Type` | `Type_name(value, ..)` if it takes `self` |
//! | The same with `&self` or `&mut self` | `Type_name(&variable, ..)`, for a `var<private>`. Shared code calls these on `self` only. |
//! | A parameter `detector: &impl Trait`, or `&mut impl Trait` | None. `detector.name(..)` calls `Trait_name(..)`, which a WGSL file defines from the bindings. |
//! | A `#[repr(C)]` struct | It implements [`Constants`], and the launch that binds it declares it. |
//! | A `#[repr(C, align(4))]` struct | An ordinary struct. Only the CPU needs its layout, to keep it in vector registers. |
//! | `crate::cast::towards_zero(value)` | `i32(value)` |
//!
//! There are no tuples, closures or enums. A whole number without a type is an `i32` in WGSL, so write `0u32`.
//! Reconstruction's search loops are tuned for each backend, and so are written for each.

mod cast;

/// A function to launch, with its helpers.
#[derive(Debug, PartialEq, Eq)]
pub struct Kernel {
    pub entry: &'static str,
    pub sources: &'static [&'static str],
}

/// A struct of 32-bit numbers that kernels read. Declare one with the macro `constants!`.
pub trait Constants: bytemuck::Pod {
    #[doc(hidden)]
    const NAME: &'static str;
    /// The name and the WGSL type of each.
    #[doc(hidden)]
    const FIELDS: &'static [(&'static str, &'static str)];
}

/// Part of every kernel.
pub const BATCH: &str = include_str!("../wgsl/prelude/batch.wgsl");
/// Part of the kernels that report to the host.
pub const NOTES: &str = include_str!("../wgsl/prelude/notes.wgsl");
/// Part of every kernel on a software driver.
pub const LOOP_CHECK: &str = include_str!("../wgsl/prelude/loop_check.wgsl");

include!(concat!(env!("OUT_DIR"), "/modules.rs"));

// Cargo runs no tests of a build script, so the linker's tests are here.
#[cfg(test)]
#[path = "../build/link.rs"]
mod link;
#[cfg(test)]
#[path = "../build/source.rs"]
#[expect(dead_code, reason = "only the translator makes items that have no translation")]
mod source;
#[cfg(test)]
mod tests;

//! The one error type.

use std::fmt::Display;

/// The kind of cause that an [`Error`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A bad file, setting or argument.
    Input,
    /// A batch needs a larger buffer than the GPU can bind.
    TooLarge,
    /// A software driver cannot finish the loops of an event in the batch.
    TooDense,
    /// Anything else, such as a lost device or a full disk.
    Failure,
}

/// What went wrong, as a message for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Makes an error for a bad file, setting or argument.
    pub fn input(message: impl Display) -> Self {
        Self { kind: ErrorKind::Input, message: message.to_string() }
    }

    /// Makes an error for a failure that better input would not have avoided.
    pub fn failure(message: impl Display) -> Self {
        Self { kind: ErrorKind::Failure, message: message.to_string() }
    }

    pub(crate) fn too_large(message: impl Display) -> Self {
        Self { kind: ErrorKind::TooLarge, message: message.to_string() }
    }

    pub(crate) fn too_dense(message: impl Display) -> Self {
        Self { kind: ErrorKind::TooDense, message: message.to_string() }
    }

    /// Returns the kind of cause, such as bad input.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts a place, such as a file name, in front of the message.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self { kind: self.kind, message: format!("{place}: {}", self.message) }
    }
}

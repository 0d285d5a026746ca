//! What can go wrong with a device.

use std::fmt;

/// A failure of a device, its driver or its compiler. The message names the cause and, if there is one, the remedy.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Cause>);

#[derive(Clone, PartialEq, Eq)]
struct Cause {
    message: String,
    out_of_memory: bool,
}

/// The result of an operation that needs a device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Cause { message: message.into(), out_of_memory: false }))
    }

    #[cold]
    pub(crate) fn out_of_memory(message: impl Into<String>) -> Self {
        Self(Box::new(Cause { message: message.into(), out_of_memory: true }))
    }

    /// Whether memory ran out. The device is still usable then, and no data was lost.
    pub fn is_out_of_memory(&self) -> bool {
        self.0.out_of_memory
    }

    /// Panics with the message, for callers whose signature has no room for an error.
    #[cold]
    #[track_caller]
    pub(crate) fn raise(self) -> ! {
        panic!("{self}")
    }
}

/// `unwrap` with the bare message.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> T;
}

impl<T> OrRaise<T> for Result<T> {
    #[inline]
    #[track_caller]
    fn or_raise(self) -> T {
        match self {
            Ok(value) => value,
            Err(error) => error.raise(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `unwrap` and a failing `main` print this form, so it is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

//! What is wrong with a piece of offloaded code.

/// A place in the user's code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// An index into [`crate::ir::Program::files`].
    pub file: u32,
    /// The line in that file.
    pub line: u32,
    /// An index into the macro's table of spans.
    pub node: u32,
}

/// A reason why code cannot be offloaded as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The tokens at fault.
    pub at: Location,
    /// Why the loop would go wrong.
    pub message: String,
    /// What to write instead.
    pub help: Vec<String>,
    /// A second place that takes part, and what happens there.
    pub other: Option<(Location, String)>,
}

impl Problem {
    pub(crate) fn new(at: Location, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), help: Vec::new(), other: None }
    }

    pub(crate) fn help(mut self, remedy: impl Into<String>) -> Self {
        self.help.push(remedy.into());
        self
    }

    pub(crate) fn with(mut self, at: Location, what: impl Into<String>) -> Self {
        self.other = Some((at, what.into()));
        self
    }
}

/// The help for a call that is lent all of the array `name`.
pub(crate) fn lend_a_part(name: &str) -> String {
    format!(
        "a call may write all that it is lent: pass this iteration's part, as in `&mut {name}[i]` or `&mut {name}[start..end]`"
    )
}

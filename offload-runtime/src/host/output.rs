//! Holds back what a stretch prints until those before it have printed.

use std::cell::RefCell;

/// Each piece of text, and whether it goes to standard error.
pub(crate) type Printed = Vec<(bool, String)>;

thread_local! {
    static HELD: RefCell<Option<Printed>> = const { RefCell::new(None) };
}

/// What `print!` and `eprint!` mean in offloaded code and in routines.
pub fn print(to_stderr: bool, text: std::fmt::Arguments) {
    if HELD.try_with(|held| held.borrow().is_some()) == Ok(true) {
        let text = text.to_string();
        HELD.with_borrow_mut(|held| held.as_mut().map(|held| held.push((to_stderr, text))));
    } else if to_stderr {
        eprint!("{text}");
    } else {
        print!("{text}");
    }
}

pub(crate) fn release(printed: Printed) {
    printed.into_iter().for_each(|(to_stderr, text)| print(to_stderr, format_args!("{text}")));
}

/// Holds what this thread prints while it lives. That is dropped with it, unless a panic drops it.
pub(crate) struct Holding {
    outer: Option<Printed>,
}

fn hold(printed: Option<Printed>) -> Option<Printed> {
    HELD.try_with(|held| held.replace(printed)).ok().flatten()
}

impl Holding {
    pub fn start() -> Self {
        Self { outer: hold(Some(Vec::new())) }
    }

    pub fn finish(self) -> Printed {
        hold(None).unwrap_or_default()
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        hold(self.outer.take()).filter(|_| std::thread::panicking()).into_iter().for_each(release);
    }
}

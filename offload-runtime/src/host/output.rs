//! Holds back what a stretch prints until those before it have printed.

use std::cell::RefCell;

/// Each piece of text, and whether it goes to standard error.
type Printed = Vec<(bool, String)>;

thread_local! {
    static HELD: RefCell<Option<Printed>> = const { RefCell::new(None) };
}

/// What `print!` and `eprint!` mean in offloaded code and in routines.
pub fn print(to_stderr: bool, text: std::fmt::Arguments) {
    if HELD.try_with(|held| held.borrow().is_some()) == Ok(true) {
        let text = text.to_string();
        HELD.with_borrow_mut(|held| held.iter_mut().for_each(|held| held.push((to_stderr, text.clone()))));
    } else if to_stderr {
        eprint!("{text}");
    } else {
        print!("{text}");
    }
}

/// Runs `work`, which must not unwind, and returns what it printed.
pub(crate) fn held<R>(work: impl FnOnce() -> R) -> (R, Printed) {
    let outer = HELD.replace(Some(Vec::new()));
    let result = work();
    (result, HELD.replace(outer).unwrap_or_default())
}

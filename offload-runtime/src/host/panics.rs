//! Makes one panic of those of many threads.
//!
//! std prints a panic before anything can catch it. So a hook is put in front of the program's own, which gets every
//! panic except those within [`attempt`]. If the program sets another hook later, that sees each thread's panic.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_ATTEMPTING: Cell<bool> = const { Cell::new(false) };
    /// The message and the place of the panic that the hook last kept quiet.
    static SILENCED: Cell<Option<String>> = const { Cell::new(None) };
}

/// A panic that was caught.
pub(super) struct Caught {
    payload: Box<dyn Any + Send>,
    unsaid: Option<String>,
}

impl Caught {
    /// Goes on with it, in the form that a GPU's failure has.
    pub fn raise(self) -> ! {
        match self.unsaid {
            Some(message) => panic!("{message}"),
            None => panic::resume_unwind(self.payload),
        }
    }
}

/// Called before any attempt, by the thread that starts them.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    // A panic that aborts has only this chance to be seen, and a panicking thread may not change the hook.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let programs = panic::take_hook();
            panic::set_hook(Box::new(move |info| match (info.payload_as_str(), info.location()) {
                (Some(message), Some(at)) if IS_ATTEMPTING.replace(false) => {
                    _ = SILENCED
                        .try_with(|silenced| silenced.set(Some(format!("{message} (at {}:{})", at.file(), at.line()))));
                }
                _ => programs(info),
            }));
        });
    }
}

/// Runs `work`, and returns its panic unprinted.
pub(super) fn attempt<R>(work: impl FnOnce() -> R) -> Result<R, Caught> {
    let outer = IS_ATTEMPTING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_ATTEMPTING.set(outer);
    outcome.map_err(|payload| Caught { payload, unsaid: SILENCED.try_with(Cell::take).ok().flatten() })
}

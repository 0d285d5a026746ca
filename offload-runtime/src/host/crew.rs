//! Shares numbered tasks between the calling thread and rayon's.
//!
//! A parallel iterator would put the caller to sleep, and cost two wake-ups in a row before it went on. Here the caller
//! starts at once, and waits only for tasks that are under way. So a helper that comes late costs nothing, and a busy pool
//! cannot hold the loop up.
//!
//! Each thread begins with a batch of neighbouring tasks, and then helps with the others' batches. One queue for all would
//! deal out memory in small pieces, which slows a streaming loop by a quarter.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// A wait shorter than this is not worth going to sleep for.
const PATIENCE: Duration = Duration::from_micros(100);

type Task<'a> = dyn Fn(usize) + Sync + 'a;

struct Crew {
    /// Valid while any task is unfinished.
    task: *const Task<'static>,
    /// For each thread: the next task of its batch, and where that ends.
    batches: Vec<(AtomicUsize, usize)>,
    unfinished: AtomicUsize,
    /// The helpers that have turned up.
    arrivals: AtomicUsize,
    caller: Thread,
}

// SAFETY: the task is `Sync`, and the other fields are `Send` and `Sync`.
unsafe impl Send for Crew {}
// SAFETY: as above.
unsafe impl Sync for Crew {}

/// Calls `task` on each of `0..count`, and returns when all are done.
///
/// # Safety
/// `task` does not unwind.
pub(super) unsafe fn share_out(count: usize, task: &Task) {
    let threads = rayon::current_num_threads().min(count);
    let edge = |batch: usize| count * batch / threads;
    let crew = Arc::new(Crew {
        // SAFETY: it is called only for a task that is unfinished, and so while this function waits.
        task: unsafe { std::mem::transmute::<*const Task, *const Task<'static>>(task) },
        batches: (0..threads).map(|batch| (edge(batch).into(), edge(batch + 1))).collect(),
        unfinished: count.into(),
        arrivals: 0.into(),
        caller: thread::current(),
    });
    crew.summon(threads.saturating_sub(1));
    crew.work(0);
    let start = Instant::now();
    while crew.unfinished.load(Acquire) > 0 {
        if start.elapsed() < PATIENCE { thread::yield_now() } else { thread::park() }
    }
    // A thread of the pool has queued the summons for itself, where many would pile up.
    if threads > 1 && crew.arrivals.load(Relaxed) == 0 {
        rayon::yield_local();
    }
}

impl Crew {
    /// Wakes one helper, who wakes the rest by halves.
    fn summon(self: &Arc<Self>, helpers: usize) {
        if helpers == 0 || self.batches.iter().all(|(next, end)| next.load(Relaxed) >= *end) {
            return;
        }
        let crew = Arc::clone(self);
        rayon::spawn(move || {
            let batch = 1 + crew.arrivals.fetch_add(1, Relaxed);
            crew.summon(helpers / 2);
            crew.summon((helpers - 1) / 2);
            if crew.work(batch) {
                crew.caller.unpark();
            }
        });
    }

    /// Takes tasks until none is left, starting with the batch `own`. Returns whether this thread finished the last.
    fn work(&self, own: usize) -> bool {
        let numbers = self.batches[own..].iter().chain(&self.batches[..own]).flat_map(|(next, end)| {
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(move |number| number < end)
        });
        // SAFETY: this task counts as unfinished until below.
        let done = numbers.map(|number| unsafe { (*self.task)(number) }).count();
        done > 0 && self.unfinished.fetch_sub(done, Release) == done
    }
}

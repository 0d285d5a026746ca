//! Timing, the line format, and keeping one failure from ending the run.

use std::{
    fmt::Display,
    hint::black_box,
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

const TIME_PER_CELL: Duration = Duration::from_millis(60);
pub const LEAST_RUNS: usize = 3;

/// The microseconds that each run took.
pub struct Timing(pub Vec<f64>);

impl Timing {
    /// Also sorts the times.
    pub fn median(&mut self) -> f64 {
        self.0.sort_by(f64::total_cmp);
        self.0[self.0.len() / 2]
    }

    /// The times for one of the `units` of work in each run.
    pub fn per(self, units: usize) -> Self {
        Self(self.0.into_iter().map(|time| time / units as f64).collect())
    }
}

/// Times `run` to completion, after one warm-up, and returns its last result. `prepare` makes its input, off the clock.
pub fn measure_with<I, O>(mut prepare: impl FnMut() -> I, mut run: impl FnMut(I) -> O) -> (Timing, O) {
    repeat(|| {
        let input = prepare();
        clock(|| run(input))
    })
}

/// Times `run` to completion, after one warm-up, and returns its last result.
pub fn measure<O>(mut run: impl FnMut() -> O) -> (Timing, O) {
    repeat(|| clock(&mut run))
}

/// As [`measure`], for a job that is complete when it returns its result.
pub fn measure_answer<O>(mut run: impl FnMut() -> O) -> (Timing, O) {
    repeat(|| clock_answer(&mut run))
}

/// The microseconds from an idle device until `run` returns.
pub fn clock_answer<O>(run: impl FnOnce() -> O) -> (f64, O) {
    offload::sync();
    let start = Instant::now();
    let output = black_box(run());
    (start.elapsed().as_secs_f64() * 1e6, output)
}

/// The time for each call, with `depth` of them queued behind one wait.
pub fn measure_queued(depth: usize, mut call: impl FnMut()) -> Timing {
    measure(|| (0..depth).for_each(|_| call())).0.per(depth)
}

/// The microseconds from an idle device until `run` and all that it started are done.
pub fn clock<O>(run: impl FnOnce() -> O) -> (f64, O) {
    clock_answer(|| {
        let output = run();
        offload::sync();
        output
    })
}

/// Collects the times that `clocked` returns, all but the first.
pub fn repeat<O>(mut clocked: impl FnMut() -> (f64, O)) -> (Timing, O) {
    clocked();
    let (start, mut times) = (Instant::now(), Vec::new());
    loop {
        let (time, output) = clocked();
        times.push(time);
        if times.len() >= LEAST_RUNS && start.elapsed() >= TIME_PER_CELL {
            return (Timing(times), output);
        }
    }
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, relative: f64) {
    assert!(
        (actual - expected).abs() <= relative * expected.abs(),
        "{actual} is not within {relative:e} of {expected}"
    );
}

/// One job, at several sizes.
pub struct Row {
    name: &'static str,
    quick: bool,
    failed: std::cell::Cell<bool>,
}

impl Row {
    pub fn new(name: &'static str, quick: bool) -> Self {
        Self { name, quick, failed: false.into() }
    }

    pub fn failed(&self) -> bool {
        self.failed.get()
    }

    /// Runs `body` for each size.
    pub fn sizes<S: Display>(&self, sizes: impl IntoIterator<Item = S>, body: impl Fn(&Cell, S)) {
        self.cases(sizes.into_iter().map(|size| (size.to_string(), size)), body);
    }

    /// Runs `body` for each case, which comes with its label for the size column.
    pub fn cases<C>(&self, cases: impl IntoIterator<Item = (impl Display, C)>, body: impl Fn(&Cell, C)) {
        for (size, case) in cases.into_iter().take(if self.quick { 1 } else { usize::MAX }) {
            let cell = Cell { row: self, size: size.to_string() };
            let largest = std::env::var("SCOREBOARD_LARGEST").ok().and_then(|largest| largest.parse::<u64>().ok());
            if cell.size.parse::<u64>().ok().zip(largest).is_none_or(|(size, largest)| size <= largest) {
                cell.survive("set-up", || body(&cell, case));
            }
        }
    }
}

/// One size of one row.
pub struct Cell<'a> {
    row: &'a Row,
    size: String,
}

impl Cell<'_> {
    /// Prints the timing that `checked` returns. `bytes` is the job's least memory traffic, or zero.
    pub fn contend(&self, contender: &str, bytes: usize, checked: impl FnOnce() -> Timing) {
        self.survive(contender, || {
            let mut timing = checked();
            let (median, least, most) = (timing.median(), timing.0[0], timing.0[timing.0.len() - 1]);
            println!("{}\t{}\t{contender}\t{median:.3}\t{least:.3}\t{most:.3}\t{bytes}", self.row.name, self.size);
        });
    }

    fn survive(&self, part: &str, body: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(body)) {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let reason = message.and_then(|message| message.lines().next()).unwrap_or("no message");
            println!("# {} {} {part} failed: {reason}", self.row.name, self.size);
            self.row.failed.set(true);
        }
    }
}

//! Runs a function and its plain twin on the same inputs, and checks both the answer and how it was computed.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use offload::stats;

use crate::support::{has_gpu, is_slow, on_emulator, on_gpu};

/// Inputs, and what is expected for each.
pub struct Cases<I> {
    inputs: Vec<I>,
    /// An input that leaves loops with no iterations, which launch nothing.
    empty: Option<I>,
    parallel_loops: u64,
    serial_loops: u64,
    launches: Option<u64>,
    panic: Option<&'static str>,
    schedule: &'static [&'static str],
}

/// For each input, one parallel loop, which on a GPU is one launch.
pub fn each<I>(inputs: impl IntoIterator<Item = I>) -> Cases<I> {
    let inputs = inputs.into_iter().collect();
    Cases { inputs, empty: None, parallel_loops: 1, serial_loops: 0, launches: None, panic: None, schedule: &[] }
}

/// One odd length, of several tiles on a GPU and of several stretches on CPU threads.
pub fn once() -> Cases<usize> {
    each([if is_slow() { 9001 } else { 200_003 }])
}

/// That length and a few small ones. Each may cost a kernel, so the emulator has fewer.
pub fn sizes() -> Cases<usize> {
    once().and(if is_slow() { &[][..] } else { &[1, 33, 257, 9001] }.iter().copied()).or_empty(0)
}

/// The lengths around each power of two that a warp, a block or a tile may have.
pub fn boundaries() -> Cases<usize> {
    once().and([1, 2]).and((5..=13).flat_map(|log| (1 << log) - 1..=(1 << log) + 1)).or_empty(0)
}

impl<I: Copy + Debug> Cases<I> {
    pub fn and(mut self, inputs: impl IntoIterator<Item = I>) -> Self {
        self.inputs.extend(inputs);
        self
    }

    /// Adds inputs that would take too long on the emulator, for their kernels or their size.
    pub fn and_if_fast(self, inputs: impl IntoIterator<Item = I>) -> Self {
        if is_slow() { self } else { self.and(inputs) }
    }

    /// Adds inputs that only a real GPU treats differently.
    pub fn and_at_full_size(self, inputs: impl IntoIterator<Item = I>) -> Self {
        if on_gpu() && has_gpu() { self.and_if_fast(inputs) } else { self }
    }

    pub fn or_empty(self, input: I) -> Self {
        Self { empty: Some(input), ..self }
    }

    pub fn loops(self, parallel_loops: u64) -> Self {
        Self { parallel_loops, ..self }
    }

    /// The launches on a GPU, where that is not one for each parallel loop.
    pub fn launches(self, launches: u64) -> Self {
        Self { launches: Some(launches), ..self }
    }

    pub fn serial_loops(self, serial_loops: u64) -> Self {
        Self { serial_loops, ..self }
    }

    /// The one loop fails its launch test.
    pub fn runs_serially(self) -> Self {
        self.loops(0).serial_loops(1)
    }

    /// The plain function panics with a message that contains `part`, and the other with that whole message.
    pub fn panics(self, part: &'static str) -> Self {
        Self { panic: Some(part), ..self }
    }

    /// What `OFFLOAD_REPORT` says of the first input on the emulator, whose size is fixed.
    pub fn scheduled(self, schedule: &'static [&'static str]) -> Self {
        Self { schedule, ..self }
    }

    #[track_caller]
    pub fn compare<A: Debug, P: Debug>(&self, annotated: impl Fn(I) -> A, plain: impl Fn(I) -> P) {
        if !self.schedule.is_empty()
            && let Some(outcome) = on_emulator(&[("OFFLOAD_REPORT", "1")], || {
                let run = || drop(annotated(self.inputs[0]));
                if self.panic.is_some() { drop(panic_of(run)) } else { run() }
            })
        {
            outcome.assert_passed();
            for part in self.schedule {
                assert!(outcome.output.contains(part), "the report lacks `{part}`:\n{outcome}");
            }
        }
        for (at, &input) in self.inputs.iter().chain(&self.empty).enumerate() {
            let before = stats();
            if let Some(part) = self.panic {
                let (actual, expected) = (panic_of(|| format!("{:?}", annotated(input))), panic_of(|| plain(input)));
                assert!(expected.contains(part), "for {input:?}, the plain function panics with `{expected}`");
                assert!(actual.starts_with(&expected), "for {input:?}, expected `{expected}`, but got `{actual}`");
                assert!(!on_gpu() || (stats() - before).launches > 0, "for {input:?}, nothing was launched");
                continue;
            }
            let actual = annotated(input);
            let done = stats() - before;
            assert_same(&actual, &plain(input), input);
            let loops = (done.parallel_loops, done.serial_loops);
            assert_eq!(loops, (self.parallel_loops, self.serial_loops), "parallel and serial loops for {input:?}");
            if at < self.inputs.len() {
                let launches = if on_gpu() { self.launches.unwrap_or(self.parallel_loops) } else { 0 };
                assert_eq!(done.launches, launches, "launches for {input:?}");
            }
        }
    }
}

/// Compares the printed values, in which a NaN equals itself and the two zeros differ.
#[track_caller]
pub fn assert_same(actual: &impl Debug, expected: &impl Debug, input: impl Debug) {
    let (actual, expected) = (format!("{actual:?}"), format!("{expected:?}"));
    if actual != expected {
        let at = actual.bytes().zip(expected.bytes()).take_while(|(a, b)| a == b).count();
        let near = |text: &str| text.chars().skip(at.saturating_sub(60)).take(140).collect::<String>();
        panic!(
            "for {input:?}, the answers differ after {} commas\n  offloaded: {}\n      plain: {}",
            actual.bytes().take(at).filter(|&byte| byte == b',').count(),
            near(&actual),
            near(&expected)
        );
    }
}

/// The message with which `work` panics.
#[track_caller]
pub fn panic_of<R>(work: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(work)).err().expect("there was no panic");
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    text.expect("the panic has a message").to_owned()
}

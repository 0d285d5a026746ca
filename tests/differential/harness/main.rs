//! Runs the generated loops whose seeds are given, or all of them, and prints those that differ from their twins.

#![allow(warnings, arithmetic_overflow, unconditional_panic)]

mod support;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use support::{Inputs, Results};

struct Case {
    seed: u64,
    source: &'static str,
    offloaded: fn(&mut Inputs) -> Results,
    plain: fn(&mut Inputs) -> Results,
}

// Declares the modules and `CASES`.
include!("cases.rs");

fn run(twin: fn(&mut Inputs) -> Results, inputs: &mut Inputs) -> Result<Results, String> {
    panic::catch_unwind(AssertUnwindSafe(|| twin(inputs))).map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().expect("a panic carries text").to_string(),
    })
}

/// What is wrong with one run of `case`, and whether it should panic.
fn judge(case: &Case, round: u64) -> (Option<String>, bool) {
    let mut inputs = Inputs::new(case.seed, round);
    let wanted = run(case.plain, &mut inputs);
    let before = offload::stats();
    let got = run(case.offloaded, &mut Inputs::new(case.seed, round));
    let counts = offload::stats() - before;
    let on_gpu = env::var("OFFLOAD_DEVICE").is_ok_and(|device| device.starts_with("cuda"));
    let fault = difference(&got, &wanted).or_else(|| match () {
        () if wanted.is_err() || !inputs.ran => None,
        () if counts.serial_loops > 0 => Some("it runs serially".into()),
        () => (on_gpu && counts.launches == 0).then(|| "it stays on the host".into()),
    });
    (fault.map(|fault| format!("with extents {:?}, {fault}", inputs.shape)), wanted.is_err())
}

/// rustc breaks the text of a long assertion into lines.
fn unwrapped(message: &str) -> String {
    message.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn difference(got: &Result<Results, String>, wanted: &Result<Results, String>) -> Option<String> {
    match (got, wanted) {
        (Ok(got), Ok(wanted)) => got.iter().zip(wanted).find(|(got, wanted)| got != wanted).map(|(got, wanted)| {
            let mut pairs = got.1.split(", ").zip(wanted.1.split(", ")).enumerate();
            let (at, (is, should_be)) = pairs.find(|(_, (a, b))| a != b).unwrap_or_default();
            format!("value {at} of `{}` is {is}, not {should_be}", got.0)
        }),
        (Err(got), Err(wanted)) if unwrapped(got).contains(&unwrapped(wanted)) => None,
        (Err(got), Err(wanted)) => Some(format!("it panics with {got:?}, not {wanted:?}")),
        (Err(got), Ok(_)) => Some(format!("only the offloaded loop panics: {got}")),
        (Ok(_), Err(wanted)) => Some(format!("only the plain loop panics: {wanted}")),
    }
}

fn main() -> ExitCode {
    let find = |seed: String| CASES.iter().find(|case| case.seed.to_string() == seed).ok_or(seed);
    let cases = match env::args().skip(1).map(find).collect::<Result<Vec<_>, _>>() {
        Ok(chosen) if chosen.is_empty() => CASES.iter().collect(),
        Ok(chosen) => chosen,
        Err(seed) => {
            eprintln!("this binary has no loop with the seed `{seed}`");
            return ExitCode::FAILURE;
        }
    };

    let rounds = env::var("DIFFERENTIAL_ROUNDS").map_or(2, |rounds| rounds.parse().expect("a number of rounds"));
    panic::set_hook(Box::new(|_| {}));
    let (queue, panicking, differing) = (Mutex::new(cases.iter()), AtomicUsize::new(0), AtomicUsize::new(0));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(2, |cores| cores.get().max(2)) {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let mut faults = (0..rounds).filter_map(|round| {
                        let (fault, panics) = judge(case, round);
                        panicking.fetch_add(panics.into(), Relaxed);
                        fault
                    });
                    if let Some(difference) = faults.next() {
                        differing.fetch_add(1, Relaxed);
                        println!("DIFFERS: seed {}: {difference}\n{}", case.seed, case.source);
                    }
                }
            });
        }
    });
    let differing = differing.into_inner();
    println!(
        "{} loops, {rounds} runs each, of which {} should panic: {differing} differ",
        cases.len(),
        panicking.into_inner()
    );
    ExitCode::from(u8::from(differing > 0))
}

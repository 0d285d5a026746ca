//! Runs the generated loops whose seeds are given, or all of them, and prints those that differ from their twins.

#![allow(warnings, arithmetic_overflow, unconditional_panic)]

mod support;

use std::panic;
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

fn run(twin: fn(&mut Inputs) -> Results, seed: u64) -> Result<Results, String> {
    panic::catch_unwind(|| twin(&mut Inputs::new(seed))).map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().expect("a panic carries text").to_string(),
    })
}

fn difference(got: &Result<Results, String>, wanted: &Result<Results, String>) -> Option<String> {
    match (got, wanted) {
        (Ok(got), Ok(wanted)) => got.iter().zip(wanted).find_map(|((name, got), (_, wanted))| {
            let at = (0..got.len().max(wanted.len())).find(|&at| got.get(at) != wanted.get(at))?;
            let [got, wanted] = [got, wanted].map(|items| items.get(at).map_or("missing", String::as_str));
            Some(format!("element {at} of `{name}` is {got}, not {wanted}"))
        }),
        (Err(got), Err(wanted)) if got.contains(wanted) => None,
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

    panic::set_hook(Box::new(|_| {}));
    let (queue, panicking, differing) = (Mutex::new(cases.iter()), AtomicUsize::new(0), AtomicUsize::new(0));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(2, |cores| cores.get().max(2)) {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let wanted = run(case.plain, case.seed);
                    panicking.fetch_add(wanted.is_err().into(), Relaxed);
                    if let Some(difference) = difference(&run(case.offloaded, case.seed), &wanted) {
                        differing.fetch_add(1, Relaxed);
                        println!("DIFFERS: seed {}: {difference}\n{}", case.seed, case.source);
                    }
                }
            });
        }
    });
    let differing = differing.into_inner();
    println!("{} loops, of which {} should panic: {differing} differ", cases.len(), panicking.into_inner());
    ExitCode::from(u8::from(differing > 0))
}

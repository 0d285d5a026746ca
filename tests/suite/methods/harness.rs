//! Runs each expression of a table in an offloaded loop and in plain Rust, and compares values and panics.

use std::cell::Cell;
use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// Any result: an integer, a flag or `is_some`, and the two parts of a number.
pub type Seen = (u128, bool, f64, f64);
pub const BLANK: Seen = (0, false, 0.0, 0.0);

/// How far a float may be from plain Rust's.
#[derive(Clone, Copy, PartialEq)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// The same bits, except that all NaNs are alike.
pub const EXACT: Tolerance = Tolerance { relative: 0.0, absolute: 0.0 };

/// How many of the inputs on which an expression panics get a launch of their own.
const PANICS_TRIED: usize = 12;

/// Defines a test with one kernel, which evaluates whichever of the expressions it is asked for.
///
/// The lists sort the expressions by how their result becomes a [`Seen`]. A macro cannot be called inside an offloaded
/// loop, so this one writes the whole function.
macro_rules! methods {
    (
        $(#[offload $clauses:tt])? $test:ident($operands:tt: $input:ty = $inputs:expr) within $tolerance:expr;
        $(whole: [$($whole:expr),* $(,)?])?
        $(optional: [$($optional:expr),* $(,)?])?
        $(flagged: [$($flagged:expr),* $(,)?])?
        $(real: [$($real:expr),* $(,)?])?
        $(optional_real: [$($optional_real:expr),* $(,)?])?
        $(real_pair: [$($real_pair:expr),* $(,)?])?
        $(complex: [$($complex:expr),* $(,)?])?
        $(half: [$($half:expr),* $(,)?])?
    ) => {
        methods!(@twins $test [$($clauses)?] $input, $inputs, $tolerance, $operands seen
            $($($whole, { seen.0 = $whole as u128; })*)?
            $($($optional, { if let Some(v) = $optional { seen = (v as u128, true, 0.0, 0.0); } })*)?
            $($($flagged, { let (v, flag) = $flagged; seen = (v as u128, flag, 0.0, 0.0); })*)?
            $($($real, { seen.2 = $real as f64; })*)?
            $($($optional_real, { if let Some(v) = $optional_real { seen = (0, true, v as f64, 0.0); } })*)?
            $($($real_pair, { let (x, y) = $real_pair; seen = (0, false, x as f64, y as f64); })*)?
            $($($complex, { let z = $complex; seen = (0, false, z.re as f64, z.im as f64); })*)?
            $($($half, { seen.2 = $half.to_f64(); })*)?
        );
    };
    (
        @twins $test:ident [$($clauses:tt)?] $input:ty, $inputs:expr, $tolerance:expr,
        $operands:tt $seen:ident $($expression:expr, $record:tt)*
    ) => {
        #[test]
        fn $test() {
            use $crate::methods::harness::{BLANK, Seen, compare};

            fn plain(mut countdown: i32, $operands: $input) -> Seen {
                let mut $seen = BLANK;
                $(if countdown == 0 $record countdown -= 1;)*
                $seen
            }

            #[offload::offload]
            fn offloaded(which: i32, inputs: &[$input], out: &mut [Seen]) {
                #[offload $($clauses)?]
                for i in 0..inputs.len() {
                    let $operands = inputs[i];
                    let mut countdown = which;
                    let mut $seen = (0, false, 0.0, 0.0);
                    $(if countdown == 0 $record countdown -= 1;)*
                    out[i] = $seen;
                }
            }

            compare(&[$(stringify!($expression)),*], &$inputs, $tolerance, plain, offloaded);
        }
    };
}

/// Fails with one example for each expression whose twins disagree.
pub fn compare<I: Copy + Debug>(
    expressions: &[&str],
    inputs: &[I],
    tolerance: Tolerance,
    plain: fn(i32, I) -> Seen,
    offloaded: fn(i32, &[I], &mut [Seen]),
) {
    let launch = |which, inputs: &[I]| {
        let mut out = vec![BLANK; inputs.len()];
        catch(|| offloaded(which, inputs, &mut out)).map(|()| out)
    };
    let first_difference = |which| {
        let (mut returning, mut wanted, mut panicking) = (Vec::new(), Vec::new(), Vec::new());
        for &input in inputs {
            match catch(|| plain(which, input)) {
                Ok(value) => {
                    returning.push(input);
                    wanted.push(value);
                }
                Err(message) => panicking.push((input, message)),
            }
        }
        let values = match launch(which, &returning) {
            Ok(values) => values,
            Err(message) => return Some(format!("panicked where plain Rust does not: {message}")),
        };
        if let Some(at) = (0..values.len()).find(|&at| !agree(values[at], wanted[at], tolerance)) {
            return Some(format!("at {:?} is {:?}, not {:?}", returning[at], values[at], wanted[at]));
        }
        panicking.iter().step_by(panicking.len().div_ceil(PANICS_TRIED).max(1)).find_map(|(input, message)| {
            // std appends the operands to some messages.
            let reason = message.split(". min = ").next().unwrap_or(message);
            let outcome = launch(which, &[*input]);
            let same = outcome.as_ref().is_err_and(|text| text.contains(reason));
            (!same).then(|| format!("at {input:?} gives {outcome:?}, not the panic {message:?}"))
        })
    };
    let differences: Vec<String> = (0..)
        .zip(expressions)
        .filter_map(|(which, expression)| Some(format!("`{expression}` {}", first_difference(which)?)))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn agree(got: Seen, want: Seen, tolerance: Tolerance) -> bool {
    let size = [want.2, want.3].into_iter().filter(|part| part.is_finite()).map(f64::abs).fold(0.0, f64::max);
    let close = |got: f64, want: f64| {
        got.to_bits() == want.to_bits()
            || (got.is_nan() && want.is_nan())
            || (tolerance != EXACT && (got - want).abs() <= tolerance.relative * size + tolerance.absolute)
    };
    (got.0, got.1) == (want.0, want.1) && close(got.2, want.2) && close(got.3, want.3)
}

/// Returns the message of a panic, and keeps the thousands that are expected out of the test's output.
fn catch<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    thread_local!(static QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !QUIET.get() {
                report(info);
            }
        }));
    });
    QUIET.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    QUIET.set(false);
    outcome.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().expect("a panic carries text").to_string(),
    })
}

/// Every pair of `values`, with a third value, and with each of `extras` beside each first value.
pub fn combinations<T: Copy, E: Copy>(values: &[T], extras: &[E]) -> Vec<(T, T, T, E)> {
    let len = values.len();
    assert!(extras.len() <= len);
    let pairs = (0..len).flat_map(|i| (0..len).map(move |j| (i, j)));
    pairs
        .map(|(i, j)| (values[i], values[j], values[(3 * i + 2 * j + 1) % len], extras[(i + j) % extras.len()]))
        .collect()
}

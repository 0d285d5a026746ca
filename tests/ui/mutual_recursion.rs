//! Free routines that call each other.
use offload::offload;

#[offload(routine)]
fn is_even(n: u64) -> bool { n == 0 || is_odd(n - 1) }

#[offload(routine)]
fn is_odd(n: u64) -> bool { n != 0 && is_even(n - 1) }

fn main() {}

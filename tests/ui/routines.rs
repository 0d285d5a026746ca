//! What cannot be a routine.
use offload::{Offload, offload};

#[offload(routine)]
fn factorial(n: u64) -> u64 { if n == 0 { 1 } else { n * factorial(n - 1) } }

#[offload(routine)]
fn opaque(f: impl Fn(f64) -> f64) -> f64 { f(1.0) }

#[offload(routine)]
fn object(f: &dyn Fn(f64) -> f64) -> f64 { f(1.0) }

#[offload(routine)]
async fn later() {}

#[offload(routine)]
fn conditional(#[cfg(any())] scale: f64, x: f64) -> f64 { x }

#[offload(routine)]
fn with_a_loop(v: &mut [f64]) {
    #[offload]
    for x in v.iter_mut() { *x = 0.0; }
}

#[derive(Clone, Copy, Offload)]
struct Generator { state: u64 }

impl Generator {
    #[offload(routine)]
    fn alone(&self) -> u64 { self.state }
}

#[offload(routine)]
impl Generator {
    fn ping(&self, n: u64) -> u64 { if n == 0 { self.state } else { self.pong(n - 1) } }
    fn pong(&self, n: u64) -> u64 { Self::ping(self, n) }
    fn next(&mut self) -> u64 {
        self.state += 1;
        self.state
    }
}

#[offload]
fn hidden_write(generators: &mut [Generator], out: &mut [u64]) {
    #[offload]
    for i in 0..out.len() { out[i] = generators[i].next(); }
}

#[offload]
fn hidden_write_to_a_variable(mut generator: Generator, out: &mut [u64]) {
    #[offload]
    for i in 0..out.len() { out[i] = generator.next(); }
}

// A routine that was refused gives its callers no further errors.
#[offload]
fn caller(out: &mut [u64]) {
    #[offload]
    for i in 0..out.len() { out[i] = factorial(i as u64); }
}

fn main() {}

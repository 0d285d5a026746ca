//! A function that is still being typed keeps its place, so its callers get no errors.
use offload::offload;

#[offload]
fn unfinished(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = v[i].; }
}

fn main() {
    unfinished(&mut [1.0]);
}

//! An unchecked claim is unsafe code.
#![forbid(unsafe_code)]
use offload::offload;

#[offload]
fn scatter(to: &[usize], out: &mut [usize]) {
    #[offload(unsafe(independent))]
    for i in 0..to.len() { out[to[i]] = i; }
}

fn main() {
    scatter(&[0], &mut [0]);
}

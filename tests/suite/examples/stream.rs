#[path = "../../../examples/babelstream/stream.rs"]
mod babelstream;

use super::{assert_close, at_full_size};
use babelstream::{Kernel, Stream};
use num_traits::Float;
use offload::Offload;

fn dot_after<T: Offload + Float>(len: usize, rounds: usize) -> T {
    let mut stream = Stream::<T>::new(len);
    for _ in 0..rounds {
        Kernel::ROUND.into_iter().for_each(|kernel| stream.run(kernel));
    }
    stream.verify(rounds)
}

#[test]
fn traffic_is_counted_as_published() {
    assert_eq!(Kernel::ROUND.map(Kernel::arrays), [2, 2, 3, 3, 2]);
}

#[test]
fn a_hundred_rounds_give_the_reference_product() {
    let (len, dot_per_element) = (if at_full_size() { 1 << 25 } else { 1001 }, 39.79103702713014 / (1 << 25) as f64);
    assert_close(dot_after(len, 100), dot_per_element * len as f64, 1e-9);
    assert_close(dot_after::<f32>(1001, 100).into(), dot_per_element * 1001.0, 1e-4);
}

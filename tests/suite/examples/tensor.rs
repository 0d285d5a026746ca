#[path = "../../../examples/tensor/nests.rs"]
mod nests;

use super::at_full_size;
use nests::{agree, checksum, counting};
use offload::{Array, blas, ops};

fn check_swapped_pairs([a, b, c, d]: [usize; 4], start: &[f64], sum: u64) {
    let (tensor, mut swapped) = (counting([a, b, c, d]), Array::zeros([c, d, a, b]));
    nests::swap_pairs(&tensor, &mut swapped);
    assert_eq!(checksum(&swapped), sum);
    assert!(agree(&swapped, &ops::permute(&tensor, [2, 3, 0, 1]), 0.0));
    assert!(agree(&tensor, &counting([a, b, c, d]), 0.0), "the input changed");
    assert!(swapped.as_slice().starts_with(start));
}

#[test]
fn permutations_have_the_reference_checksums() {
    check_swapped_pairs([2, 3, 4, 5], &[0.0, 20.0, 40.0, 60.0, 80.0, 100.0, 1.0], 455770);
    let permuted = ops::permute(&counting([2, 3, 4, 5]), [1, 3, 0, 2]);
    assert_eq!(checksum(&permuted), 498700);
    assert!(permuted.as_slice().starts_with(&[0.0, 5.0, 10.0, 15.0, 60.0, 65.0, 70.0]));
    if at_full_size() {
        check_swapped_pairs([45; 4], &[0.0, 2025.0, 4050.0, 6075.0], 17243797584606615000);
    }
}

#[test]
fn the_contraction_matches_the_plain_nest() {
    let (x1, x2) = (counting([3, 7, 5, 2]), counting([4, 2, 7, 6]));
    let contracted = blas::contract("aicj,bjid->abcd", &x1, &x2).unwrap();
    assert!(agree(&contracted, &nests::contract(&x1, &x2), 1e-14));
    assert!(!agree(&contracted, &counting([3, 4, 5, 6]), 0.1));
}

//! `offload::blas::contract` against plain sums. The elements are small integers, so every order of summing is exact.

use num_complex::{Complex32, Complex64};
use offload::Array;
use offload::blas::{Scalar, contract};

/// Differs for each letter, so that a mix-up of axes shows. `z` is empty.
fn extent(letter: u8) -> usize {
    if letter == b'z' { 0 } else { usize::from(letter - b'a') + 2 }
}

fn shape<const RANK: usize>(letters: &str) -> [usize; RANK] {
    std::array::from_fn(|axis| extent(letters.as_bytes()[axis]))
}

fn tensor<T: Scalar, const RANK: usize>(letters: &str, element: fn(f32) -> T) -> Array<T, RANK> {
    Array::from_fn(shape(letters), |at| element((at.iter().fold(1, |hash, i| hash * 31 + i) % 7) as f32 - 3.0))
}

#[track_caller]
fn check<T: Scalar + PartialEq, const A: usize, const B: usize, const C: usize>(spec: &str, element: fn(f32) -> T) {
    let [first, second, output] = spec.split([',', '-', '>']).filter(|term| !term.is_empty()).collect::<Vec<_>>()[..]
    else {
        panic!("{spec}")
    };
    let (a, b) = (tensor::<T, A>(first, element), tensor::<T, B>(second, element));
    let letters: Vec<u8> = (b'a'..=b'z').filter(|letter| spec.as_bytes().contains(letter)).collect();
    let (mut expected, mut values) = (Array::<T, C>::zeros(shape(output)), [0; 128]);
    for mut number in 0..letters.iter().map(|&letter| extent(letter)).product() {
        for &letter in &letters {
            (values[usize::from(letter)], number) = (number % extent(letter), number / extent(letter));
        }
        let value = |term: &str, axis: usize| values[usize::from(term.as_bytes()[axis])];
        let term =
            a[std::array::from_fn(|axis| value(first, axis))] * b[std::array::from_fn(|axis| value(second, axis))];
        let sum = &mut expected[std::array::from_fn(|axis| value(output, axis))];
        *sum = *sum + term;
    }
    assert!(contract(spec, &a, &b).unwrap() == expected, "{spec}");
}

#[test]
fn matrices_in_every_orientation() {
    for first in ["ab", "ba"] {
        for second in ["bc", "cb"] {
            for output in ["ac", "ca"] {
                check::<f64, 2, 2, 2>(&format!("{first},{second}->{output}"), f64::from);
            }
        }
    }
}

#[test]
fn tensors_of_every_type() {
    check::<f32, 4, 4, 4>("aecf,bfed->abcd", |x| x);
    check::<f64, 3, 3, 3>("abc,acd->abd", f64::from);
    check::<Complex32, 3, 3, 3>("bac,dca->dba", |x| Complex32::new(x, 1.0 - x));
    check::<Complex64, 3, 2, 1>("abc,ca->b", |x| Complex64::new(2.0, x.into()));
}

#[test]
fn outer_products_and_empty_axes() {
    check::<f32, 1, 1, 2>("a,b->ab", |x| x);
    check::<f32, 1, 1, 1>("c,c->c", |x| x);
    check::<f32, 2, 2, 2>("az,zb->ab", |x| x);
    check::<f32, 2, 2, 2>("za,ab->zb", |x| x);
}

#[test]
fn a_bad_specification_names_the_letter() {
    let (a, b) = (Array::<f32, 2>::zeros([2, 3]), Array::<f32, 2>::zeros([4, 5]));
    for (spec, problem) in [
        ("ij,jk", "write two inputs and an output"),
        ("i2,jk->ik", "`2` is not a letter"),
        ("ii,jk->ik", "`i` names two axes of the first array"),
        ("ij,jk->ix", "`k` appears only in the second array"),
        ("ijl,jk->ikl", "the first array has rank 2, but its letters are `ijl`"),
        ("ij, jk -> ik", "`j` has extent 3 in the first array and 4 in the second"),
    ] {
        let message = contract::<_, 2, 2, 2>(spec, &a, &b).unwrap_err().to_string();
        assert!(message.contains(problem), "{message}");
    }
}

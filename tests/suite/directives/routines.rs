//! `#[offload(routine)]` on functions and impls.

use super::*;
use num_traits::Float;
use std::ops::{AddAssign, Mul, Neg};

mod geometry {
    use super::*;

    #[derive(Clone, Copy, Debug, Offload)]
    pub struct Dual<T> {
        pub value: T,
        slope: T,
    }

    #[offload(routine)]
    impl<T: Float + Offload> Dual<T> {
        pub fn variable(value: T) -> Self {
            Self { value, slope: T::one() }
        }

        /// Shares its name with the built-in method that it calls.
        pub fn abs(&self) -> Self {
            Self { value: self.value.abs(), slope: self.slope * self.value.signum() }
        }

        pub fn halve(&mut self) -> T {
            self.slope = self.slope / (T::one() + T::one());
            self.slope
        }
    }

    #[offload(routine)]
    impl<T: Float + Offload> Mul for Dual<T> {
        type Output = Self;
        fn mul(self, other: Self) -> Self {
            Self { value: self.value * other.value, slope: self.value * other.slope + self.slope * other.value }
        }
    }

    #[offload(routine)]
    impl<T: Float + Offload> Neg for Dual<T> {
        type Output = Self;
        fn neg(self) -> Self {
            Self { value: -self.value, slope: -self.slope }
        }
    }

    #[offload(routine)]
    impl<T: Float + Offload> AddAssign<T> for Dual<T> {
        fn add_assign(&mut self, constant: T) {
            self.value = self.value + constant;
        }
    }

    #[offload(routine)]
    pub fn horner<T: Float + Offload, const N: usize>(coefficients: &[T; N], x: T) -> T {
        let mut total = T::zero();
        for k in (0..N).rev() {
            total = total * x + coefficients[k];
        }
        total
    }
}

use geometry::{Dual, horner as polynomial};

#[twins]
fn differentiated<T: Float + Offload + Debug>(n: usize) -> impl Debug {
    let x: Vec<T> = reals(n).iter().map(|&v| T::from(v / 3.0).unwrap()).collect();
    let mut out = vec![Dual::variable(T::zero()); n];
    #[offload]
    for i in 0..n {
        let mut d = Dual::variable(x[i]);
        d += polynomial(&[x[i], T::one(), T::epsilon()], x[i]) + geometry::horner(&[x[i]; 5], T::one());
        let half = d.halve();
        out[i] = -(d * d.abs());
        out[i] += half;
    }
    out
}

#[test]
fn generic_methods_and_operators_from_another_module() {
    once().compare(differentiated::<f32>, plain_differentiated::<f32>);
    once().compare(differentiated::<f64>, plain_differentiated::<f64>);
}

#[offload(routine)]
fn position(sorted: &[u32], wanted: u32) -> Option<usize> {
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] == wanted {
            return Some(middle);
        }
        if sorted[middle] < wanted { low = middle + 1 } else { high = middle }
    }
    None
}

#[offload(routine)]
fn gap(sorted: &[u32], a: u32, b: u32) -> Option<usize> {
    Some(position(sorted, a)?.abs_diff(position(&sorted[1..], b)?))
}

#[twins(once())]
fn early_returns_and_question_marks(n: usize) -> impl Debug {
    let (x, mut sorted, mut out) = (noise(n + 1), noise(700), vec![None; n]);
    sorted.sort();
    #[offload]
    for i in 0..n {
        out[i] = gap(&sorted, x[i], x[i + 1]);
    }
    out
}

#[offload(routine)]
fn accumulate(row: &mut [u32], mut carry: u32, total: &mut u32) {
    for v in row {
        carry += *v;
        *v = carry;
    }
    *total = carry;
}

#[twins(once())]
fn a_routine_writes_its_own_row(n: usize) -> impl Debug {
    let (mut x, mut totals) = (noise(n), vec![0; n / 7]);
    #[offload]
    for r in 0..n / 7 {
        let carry = r as u32;
        accumulate(&mut x[7 * r..7 * r + 7], carry, &mut totals[r]);
        totals[r] -= carry;
    }
    (x, totals)
}

#[offload(routine)]
fn checked_root(x: f64) -> f64 {
    assert!(x > -62.0, "no root of {x:+.3}");
    x.abs().sqrt()
}

#[twins(once().panics("no root of -62."))]
fn a_failure_inside_a_routine(n: usize) -> impl Debug {
    let mut x = reals(n);
    #[offload]
    for v in &mut x {
        *v = checked_root(*v);
    }
    x
}

#[offload(routine)]
fn row_total(row: &[u32]) -> u32 {
    let mut total = 0;
    for v in row {
        total += v;
    }
    total
}

#[twins(once())]
fn a_routine_as_a_functions_argument(n: usize) -> impl Debug {
    let (x, mut out) = (noise(n + 6), vec![0; n]);
    #[offload]
    for i in 0..n {
        out[i] = x[i..i + 6].chunks_exact(2).map(row_total).fold(0, u32::max);
    }
    out
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Offload)]
struct Rank(u32);

#[offload(routine)]
#[allow(clippy::non_canonical_partial_ord_impl)]
impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(other.0.cmp(&self.0))
    }
}

impl Ord for Rank {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        other.0.cmp(&self.0)
    }
}

#[twins(once())]
fn extremes_by_a_routine_s_order(n: usize) -> impl Debug {
    let (ranks, mut out) = (Vec::from_iter(noise(n + 2).into_iter().map(Rank)), vec![[Rank(0); 2]; n]);
    #[offload]
    for (near, best) in ranks.windows(3).zip(out.iter_mut()) {
        *best = [std::cmp::max(near[0], near[1]), *near.iter().min().unwrap()];
    }
    out
}

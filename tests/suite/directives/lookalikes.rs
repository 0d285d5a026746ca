//! Traits whose methods have the names of built-in ones, where offloaded code can tell which is meant.

use super::*;
use crate::support::fails_on_emulator;
use num_complex::Complex64;

mod own {
    pub trait Magnitude {
        fn abs(&self) -> f64 {
            -1.0
        }

        fn epsilon() -> f64 {
            0.125
        }

        fn zero() -> f64 {
            0.5
        }
    }

    impl Magnitude for f64 {}
}

#[twins(once())]
fn an_inherent_method_that_comes_first_and_a_trait_s_constants(n: usize) -> impl Debug {
    use own::Magnitude;
    let mut v = reals(n);
    #[offload]
    for x in v.iter_mut() {
        *x = (*x - 9.0).abs() + f64::epsilon() + f64::zero();
    }
    v
}

#[twins(once())]
fn the_traits_of_num_before_inherent_methods(n: usize) -> impl Debug {
    use num_complex::ComplexFloat;
    use num_traits::Signed;
    let (v, mut out) = (reals(n), vec![Complex64::ZERO; n]);
    #[offload]
    for (x, z) in v.iter().zip(out.iter_mut()) {
        *z = Complex64::new(x.abs(), x.signum()).conj();
    }
    out
}

#[offload]
fn through_bounds<T>(v: &[T], out: &mut [f64])
where
    T: Offload + num_traits::Float + num_traits::FromPrimitive + num_traits::AsPrimitive<f64>,
{
    #[offload]
    for (x, y) in v.iter().zip(out.iter_mut()) {
        let scaled = x.mul(T::from_f64(0.5).unwrap()).max(T::from(2).unwrap());
        *y = if x.is_zero() { 0.0 } else { x.to_f64().unwrap() + num_traits::Float::sqrt(scaled).as_() };
    }
}

#[test]
fn a_type_parameter_has_the_methods_of_num_s_traits() {
    let mut out = [9.0; 3];
    through_bounds(&[0.0f32, 8.0, 18.0], &mut out);
    assert_eq!(out, [0.0, 10.0, 21.0]);
}

trait Real: num_traits::Float + Offload {
    fn from_f64(x: f64) -> Self;
}

impl Real for f32 {
    fn from_f64(x: f64) -> Self {
        -x as f32
    }
}

#[test]
fn a_trait_s_function_of_a_type_parameter_is_refused() {
    #[offload]
    fn fill<T: Real>(v: &mut [T]) {
        #[offload]
        for x in v.iter_mut() {
            *x = T::from_f64(2.0);
        }
    }
    let message = "lookalikes::Real>::from_f64`, but would run the built-in function of that name";
    fails_on_emulator(&[], message, || fill(&mut [0.0f32; 4]));
}

#[test]
fn a_trait_s_method_by_its_path_is_refused() {
    #[offload]
    fn magnitudes(v: &mut [f64]) {
        #[offload]
        for x in v.iter_mut() {
            *x = <f64 as own::Magnitude>::abs(x);
        }
    }
    let message = "own::Magnitude>::abs`, but would run the built-in function of that name";
    fails_on_emulator(&[], message, || magnitudes(&mut reals(4)));
}

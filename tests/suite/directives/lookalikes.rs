//! Traits whose methods have the names of built-in ones, where offloaded code can tell which is meant.

use super::*;
use num_complex::Complex64;

mod own {
    pub trait Magnitude {
        #[allow(dead_code)]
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

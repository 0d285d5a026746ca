//! The operators and methods of `Complex`.

use num_complex::Complex;
use num_traits::{MulAdd, One, Pow, Zero};

use super::floats::EXPONENTS;
use super::harness::{EXACT, Tolerance, combinations};

macro_rules! complex {
    ($($module:ident $real:ident),*) => {$(
        mod $module {
            use super::*;

            type R = $real;
            type T = Complex<R>;
            type Input = (T, T, T, R, R, i32, u32);
            const MODERATE: [R; 8] = [0.0, -0.0, 1.0, -1.0, 0.3, -2.5, R::INFINITY, R::NAN];
            /// These methods chain several transcendentals, and some cancel.
            const CLOSE: Tolerance =
                Tolerance { relative: 256.0 * R::EPSILON as f64, absolute: 256.0 * R::EPSILON as f64 };

            fn inputs(parts: &[R]) -> Vec<Input> {
                let values: Vec<T> = parts.iter().flat_map(|&re| parts.iter().map(move |&im| T::new(re, im))).collect();
                let widen = |(a, b, c, n): (T, T, T, i32)| (a, b, c, b.re, b.im, n, n.unsigned_abs());
                combinations(&values, &EXPONENTS).into_iter().map(widen).collect()
            }

            methods! {
                are_exact((a, b, c, x, y, n, k): Input = inputs(&[0.0, -0.0, 1.0, -0.3, R::MAX, R::INFINITY, R::NAN]))
                    within EXACT;
                whole: [
                    a == b, a != b, a.is_zero(), a.is_one(), a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(),
                ]
                real: [a.norm_sqr(), a.l1_norm()]
                complex: [
                    a + b, a - b, a * b, a / b, a % b, -a,
                    a + x, a - x, a * x, a / x, a % x,
                    x + a, x - a, x * a, x / a, x % a,
                    { let mut z = a; z += b; z }, { let mut z = a; z -= b; z }, { let mut z = a; z *= b; z },
                    { let mut z = a; z /= b; z }, { let mut z = a; z %= b; z },
                    { let mut z = a; z += x; z }, { let mut z = a; z -= x; z }, { let mut z = a; z *= x; z },
                    { let mut z = a; z /= x; z }, { let mut z = a; z %= x; z },
                    a.conj(), a.inv(), a.scale(x), a.unscale(x), a.mul_add(b, c), a.powi(n), a.powu(k),
                    T::new(x, y), T::from(x), T::from(a), T::default(), T::zero(), T::one(), T::i(),
                ]
            }

            methods! {
                are_close((a, b, c, x, y, n, k): Input = inputs(&MODERATE)) within CLOSE;
                real: [a.norm(), a.arg()]
                real_pair: [a.to_polar()]
                complex: [
                    T::cis(x), T::from_polar(x, y), a.finv(), a.fdiv(b), a.sqrt(), a.cbrt(), a.powf(x), a.powc(b),
                    a.pow(x), a.pow(b),
                    a.exp(), a.exp2(), a.expf(x), a.ln(), a.log(x), a.log2(), a.log10(),
                    a.sin(), a.cos(), a.tan(), a.asin(), a.acos(), a.atan(),
                    a.sinh(), a.cosh(), a.tanh(), a.asinh(), a.acosh(), a.atanh(),
                ]
            }
        }
    )*};
}

complex!(of_f32 f32, of_f64 f64);

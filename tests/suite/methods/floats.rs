//! The methods of `f32` and `f64`.

use num_traits::{Float, FloatConst, Inv, One, Pow, Zero};

use super::harness::{EXACT, Tolerance, combinations};

/// Edge values of the float type `$t`, with both signs.
macro_rules! edges {
    ($t:ty) => {{
        let (tiny, one) = (<$t>::from_bits(1), 1.0 as $t);
        let ordinary = [0.0, 0.1, (one / 2.0).next_down(), 0.5, 1.0, one.next_up(), 1.5, 2.5, 3.0, 77.7, 1e9];
        let extreme =
            [tiny, 3.0 * tiny, <$t>::MIN_POSITIVE, 1.0 / <$t>::EPSILON + 1.0, <$t>::MAX, <$t>::INFINITY, <$t>::NAN];
        ordinary.into_iter().chain(extreme).flat_map(|v| [v, -v]).collect::<Vec<$t>>()
    }};
}
pub(super) use edges;

pub const EXPONENTS: [i32; 11] = [0, 1, 2, 3, 7, 10, 1075, -1, -2, -13, i32::MIN];

macro_rules! float {
    ($($module:ident $t:ident),*) => {$(
        mod $module {
            use super::*;

            type T = $t;
            const FEW_ULPS: Tolerance =
                Tolerance { relative: 8.0 * T::EPSILON as f64, absolute: 8.0 * T::from_bits(1) as f64 };

            methods! {
                are_exact((a, b, c, n): (T, T, T, i32) = combinations(&edges!(T), &EXPONENTS)) within EXACT;
                whole: [
                    a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_subnormal(), a.is_sign_positive(),
                    a.is_sign_negative(), a.is_zero(), a.is_one(), a.to_bits(), a.total_cmp(&b),
                    a.eq(&b), a.ne(&b), a.lt(&b), a.le(&b), a.gt(&b), a.ge(&b),
                ]
                optional: [a.partial_cmp(&b)]
                real: [
                    a + b, a - b, a * b, a / b, a % b, -a, a.mul_add(b, c), a.sqrt(), a.recip(), a.inv(),
                    a.powi(n), a.pow(n), a.div_euclid(b), a.rem_euclid(b), a.midpoint(b), Float::abs_sub(a, b),
                    a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract(),
                    a.abs(), a.signum(), a.copysign(b), a.clamp(b, c), a.next_up(), a.next_down(),
                    a.to_degrees(), a.to_radians(), T::from_bits(a.to_bits()),
                    // The sign of a zero is unspecified here, and adding zero clears it.
                    a.min(b) + 0.0, a.max(b) + 0.0,
                    T::default(), T::zero(), T::one(), T::neg_zero(), T::nan(), T::infinity(), T::neg_infinity(),
                    T::epsilon(), T::min_value(), T::max_value(), T::min_positive_value(),
                    T::E(), T::PI(), T::TAU(), T::SQRT_2(), T::LN_2(), T::LN_10(), T::LOG2_E(), T::LOG2_10(),
                    T::LOG10_E(), T::LOG10_2(), T::FRAC_1_PI(), T::FRAC_2_PI(), T::FRAC_2_SQRT_PI(), T::FRAC_1_SQRT_2(),
                    T::FRAC_PI_2(), T::FRAC_PI_3(), T::FRAC_PI_4(), T::FRAC_PI_6(), T::FRAC_PI_8(),
                ]
            }

            methods! {
                are_close((a, b, c, n): (T, T, T, i32) = combinations(&edges!(T), &[0])) within FEW_ULPS;
                real: [
                    a.exp(), a.exp2(), a.exp_m1(), a.ln(), a.ln_1p(), a.log2(), a.log10(), a.log(b), a.powf(b),
                    a.pow(b), a.cbrt(), a.hypot(b), a.sin(), a.cos(), a.tan(), a.asin(), a.acos(), a.atan(), a.atan2(b),
                    a.sinh(), a.cosh(), a.tanh(), a.asinh(), a.acosh(), a.atanh(),
                ]
                real_pair: [a.sin_cos()]
            }
        }
    )*};
}

float!(of_f32 f32, of_f64 f64);

methods! {
    #[offload(fast_math)]
    fast_math_is_close((a, b, c, n): (f32, f32, f32, i32) = combinations(&[0.1, 0.5, 0.75, 1.25, 2.0, 3.0], &[0]))
        within Tolerance { relative: 1e-5, absolute: 1e-5 };
    real: [a.exp(), a.ln(), a.log2(), a.log10(), a.log(b), a.sin(), a.cos(), a.tan(), (-a).powf(3.0)]
    real_pair: [a.sin_cos()]
    complex: [num_complex::Complex32::cis(a), num_complex::Complex32::from_polar(a, b)]
}

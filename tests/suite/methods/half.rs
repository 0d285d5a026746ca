//! The operators, methods and conversions of `half::f16`.

use half::f16;
use num_traits::{Float, FloatConst, One, ToPrimitive, Zero};

use super::floats::EXPONENTS;
use super::harness::{EXACT, Tolerance, combinations};

type T = f16;

fn inputs() -> Vec<(T, T, T, i32)> {
    let bits = [0, 1, 3, 0x3ff, 0x400, 0x2e66, 0x3800, 0x3c00, 0x3c01, 0x4100, 0x6800, 0x7bff, 0x7c00, 0x7e00];
    let values: Vec<T> = bits.into_iter().flat_map(|bits| [bits, bits | 0x8000]).map(T::from_bits).collect();
    combinations(&values, &EXPONENTS)
}

methods! {
    are_exact((a, b, c, n): (T, T, T, i32) = inputs()) within EXACT;
    whole: [
        a == b, a != b, a < b, a <= b, a > b, a >= b, a.total_cmp(&b), a.to_bits(), a.is_zero(),
        a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_sign_positive(), a.is_sign_negative(),
    ]
    optional: [a.partial_cmp(&b), a.to_i8(), a.to_u32()]
    real: [a.to_f32(), a.to_f64(), f32::from(a), f64::from(a), a.min(b).to_f32() + 0.0, a.max(b).to_f32() + 0.0]
    half: [
        a + b, a - b, a * b, a / b, a % b, -a, { let mut z = a; z *= b; z },
        a.signum(), a.copysign(b), a.clamp(b, c), a.abs(), a.floor(), a.round(), a.fract(), a.sqrt(), a.recip(),
        a.mul_add(b, c), a.powi(n), a.to_degrees(), T::from_bits(a.to_bits()),
        T::default(), T::zero(), T::one(), T::nan(), T::infinity(), T::neg_zero(), T::epsilon(), T::min_value(),
        T::max_value(), T::min_positive_value(), <T as FloatConst>::PI(),
    ]
}

methods! {
    are_close((a, b, c, n): (T, T, T, i32) = inputs()) within Tolerance { relative: 1e-3, absolute: 6e-8 };
    half: [a.exp(), a.ln(), a.sin(), a.tanh(), a.powf(b), a.hypot(b)]
}

/// The ties between neighbouring values of `f16`, and what lies just beside them.
fn ties() -> Vec<(f32, f64, i8)> {
    let tie = |bits: u16| T::from_bits(bits).to_f32().midpoint(T::from_bits(bits + 1).to_f32().min(65536.0));
    let beside = (0..0x7c00).step_by(31).chain([0x3ff, 0x7bff]).map(tie).flat_map(|x| [x.next_down(), x, x.next_up()]);
    let signed = beside.chain([0.0, f32::MAX, f32::INFINITY, f32::NAN]).flat_map(|x| [x, -x]);
    signed.map(|x| (x, f64::from(x), x as i8)).collect()
}

methods! {
    round_to_nearest_even((x, wide, n): (f32, f64, i8) = ties()) within EXACT;
    half: [T::from_f32(x), T::from_f64(wide), T::from(n)]
}

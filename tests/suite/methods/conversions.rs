//! Casts, `From`, and the conversions of `num_traits`.

use num_complex::{Complex32, Complex64};
use num_traits::{AsPrimitive, FromPrimitive, ToPrimitive};

use super::harness::EXACT;
use super::{floats, integers};

/// Values on both sides of every type's limits, and of the ties at which a float rounds.
macro_rules! around_limits {
    ($t:ty) => {{
        let powers = [7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 100, 127].map(|bits| 1u128 << bits);
        let ties = powers.into_iter().flat_map(|power| [power, power + (power >> 24), power + (power >> 53)]);
        let values = ties.flat_map(|v| [v - 1, v, v + 1]).chain([u128::MAX]);
        values.flat_map(|v| [v as $t, (v as i128).wrapping_neg() as $t]).collect::<Vec<$t>>()
    }};
}

macro_rules! float_inputs {
    ($t:ty) => {{
        let near = around_limits!($t).into_iter().flat_map(|v| [v.next_down(), v - 0.5, v, v + 0.5, v.next_up()]);
        near.chain(floats::edges!($t)).collect::<Vec<$t>>()
    }};
}

macro_rules! convert {
    ($($test:ident: $t:ty = $inputs:expr;)*) => {$(
        methods! {
            $test(a: $t = $inputs) within EXACT;
            whole: [
                a as i8, a as i16, a as i32, a as i64, a as i128, a as isize,
                a as u8, a as u16, a as u32, a as u64, a as u128, a as usize,
            ]
            optional: [
                a.to_i8(), a.to_i16(), a.to_i32(), a.to_i64(), a.to_i128(), a.to_isize(),
                a.to_u8(), a.to_u16(), a.to_u32(), a.to_u64(), a.to_u128(), a.to_usize(),
            ]
            real: [a as f32, a as f64]
            optional_real: [a.to_f32(), a.to_f64()]
        }
    )*};
}

convert! {
    from_i8: i8 = (i8::MIN..=i8::MAX).collect::<Vec<_>>();
    from_u16: u16 = [around_limits!(u16), integers::edges!(u16)].concat();
    from_i32: i32 = [around_limits!(i32), integers::edges!(i32)].concat();
    from_i64: i64 = [around_limits!(i64), integers::edges!(i64)].concat();
    from_usize: usize = [around_limits!(usize), integers::edges!(usize)].concat();
    from_i128: i128 = [around_limits!(i128), integers::edges!(i128)].concat();
    from_u128: u128 = [around_limits!(u128), integers::edges!(u128)].concat();
    from_f32: f32 = float_inputs!(f32);
    from_f64: f64 = float_inputs!(f64);
}

type Mixed = (f64, f32, i64, i16, u8, bool, char, Complex64);

fn mixed() -> Vec<Mixed> {
    let spread = |x: f64| {
        let n = x as i64;
        (x, x as f32, n, n as i16, n as u8, n % 2 == 0, char::from(n as u8), Complex64::new(x, (n % 2) as f64))
    };
    float_inputs!(f64).into_iter().map(spread).collect()
}

methods! {
    traits_go_by_the_result_type((x, y, n, short, byte, flag, letter, z): Mixed = mixed()) within EXACT;
    whole: [
        i64::from(short), u32::from(byte), i8::from(flag), u64::from(letter), char::from(byte),
        flag as i16, letter as u8, byte as char,
        { let v: i128 = short.into(); v }, { let v: u8 = x.as_(); v },
    ]
    optional: [
        i16::from_i64(n), u8::from_f64(x), u64::from_i16(short), <i32 as num_traits::NumCast>::from(y), z.to_i32(),
    ]
    real: [f64::from(y), f32::from(short), f64::from(flag), { let v: f64 = y.into(); v }, { let v: f32 = n.as_(); v }]
    optional_real: [f32::from_f64(x), f32::from_i64(n), <f32 as num_traits::NumCast>::from(x), z.to_f32()]
    complex: [{ let v: Complex32 = y.into(); v }, Complex32::from_f64(x).unwrap()]
}

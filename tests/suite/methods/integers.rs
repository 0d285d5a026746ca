//! The methods of the integer types. `m` has the other signedness, and `n` is a shift or an exponent.

use num_traits::{One, Zero};

use super::harness::{EXACT, combinations};

/// Edge values of the integer type `$t`.
macro_rules! edges {
    ($t:ty) => {{
        let (root, middle) = ((1 as $t) << (<$t>::BITS / 2), <$t>::MAX / 2);
        let small = [0, 1, 2, 3, 10, 100, -1, -2, -7].map(|v: i8| v as $t);
        let large =
            [<$t>::MIN, <$t>::MIN + 1, <$t>::MAX - 1, <$t>::MAX, middle, middle + 1, middle + 2, root, root - 1];
        let squares = [<$t>::MAX.isqrt().pow(2), <$t>::MAX.isqrt().pow(2) - 1];
        [&small[..], &large, &squares, &[0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c834_u128 as $t]].concat()
    }};
}
pub(super) use edges;

/// The methods of all integers, and then the given ones, which bring their own names for the operands.
macro_rules! integer {
    (
        $test:ident $t:ident $other:ident ($a:ident, $b:ident, $c:ident, $m:ident, $carry:ident)
        whole: [$($whole:tt)*] optional: [$($optional:tt)*] flagged: [$($flagged:tt)*]
    ) => {
        mod $test {
            use super::*;

            type T = $t;
            type Input = ((T, T, T, u32), (T, T, T, $other, bool));

            fn inputs() -> Vec<Input> {
                let counts = [0, 1, 2, 3, 5, 7, T::BITS - 1, T::BITS, T::BITS + 1, 256, u32::MAX];
                let widen = |(a, b, c, n): (T, T, T, u32)| ((a, b, c, n), (a, b, c, b as $other, c & 1 == 1));
                combinations(&edges!(T), &counts).into_iter().map(widen).collect()
            }

            methods! {
                match_std(((a, b, c, n), ($a, $b, $c, $m, $carry)): Input = inputs()) within EXACT;
                whole: [
                    a + b, a - b, a * b, a / b, a % b, a.pow(n), a.div_euclid(b), a.rem_euclid(b),
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_div(b), a.wrapping_rem(b),
                    a.wrapping_div_euclid(b), a.wrapping_rem_euclid(b), a.wrapping_neg(), a.wrapping_pow(n),
                    a.wrapping_shl(n), a.wrapping_shr(n), a.unbounded_shl(n), a.unbounded_shr(n),
                    a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_div(b),
                    a.saturating_pow(n),
                    a.strict_add(b), a.strict_sub(b), a.strict_mul(b), a.strict_div(b), a.strict_rem(b),
                    a.strict_div_euclid(b), a.strict_rem_euclid(b), a.strict_neg(), a.strict_pow(n),
                    a.strict_shl(n), a.strict_shr(n),
                    a.isqrt(), a.ilog(b), a.ilog2(), a.ilog10(), a.abs_diff(b), a.midpoint(b),
                    a.min(b), a.max(b), a.clamp(b, c), a.cmp(&b),
                    a.eq(&b), a.ne(&b), a.lt(&b), a.le(&b), a.gt(&b), a.ge(&b),
                    a.count_ones(), a.count_zeros(), a.leading_zeros(), a.leading_ones(), a.trailing_zeros(),
                    a.trailing_ones(), a.rotate_left(n), a.rotate_right(n), a.swap_bytes(), a.reverse_bits(),
                    a.to_be(), a.to_le(), T::from_be(a), T::from_le(a),
                    T::default(), T::zero(), T::one(), T::min_value(), T::max_value(), a.is_zero(), a.is_one(),
                    $($whole)*
                ]
                optional: [
                    a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b),
                    a.checked_div_euclid(b), a.checked_rem_euclid(b), a.checked_neg(), a.checked_pow(n),
                    a.checked_shl(n), a.checked_shr(n), a.checked_ilog(b), a.checked_ilog2(), a.checked_ilog10(),
                    a.partial_cmp(&b),
                    $($optional)*
                ]
                flagged: [
                    a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_div(b),
                    a.overflowing_rem(b), a.overflowing_div_euclid(b), a.overflowing_rem_euclid(b),
                    a.overflowing_neg(), a.overflowing_pow(n), a.overflowing_shl(n), a.overflowing_shr(n),
                    $($flagged)*
                ]
            }
        }
    };
}

macro_rules! signed {
    ($($test:ident $t:ident $unsigned:ident),*) => {$(
        integer! {
            $test $t $unsigned (a, b, c, m, carry)
            whole: [
                -a, a.abs(), a.wrapping_abs(), a.saturating_abs(), a.strict_abs(), a.unsigned_abs(), a.saturating_neg(),
                a.signum(), a.is_positive(), a.is_negative(), a.cast_unsigned(),
                a.wrapping_add_unsigned(m), a.saturating_add_unsigned(m), a.strict_add_unsigned(m),
                a.wrapping_sub_unsigned(m), a.saturating_sub_unsigned(m), a.strict_sub_unsigned(m),
            ]
            optional: [a.checked_abs(), a.checked_isqrt(), a.checked_add_unsigned(m), a.checked_sub_unsigned(m)]
            flagged: [a.overflowing_abs(), a.overflowing_add_unsigned(m), a.overflowing_sub_unsigned(m)]
        }
    )*};
}

macro_rules! unsigned {
    ($($test:ident $t:ident $signed:ident),*) => {$(
        integer! {
            $test $t $signed (a, b, c, m, carry)
            whole: [
                a.div_ceil(b), a.next_multiple_of(b), a.is_multiple_of(b), a.is_power_of_two(), a.next_power_of_two(),
                a.cast_signed(), a.carrying_mul(b, c).0, a.carrying_mul(b, c).1,
                a.carrying_mul_add(b, c, a).0, a.carrying_mul_add(b, c, a).1,
                a.wrapping_add_signed(m), a.saturating_add_signed(m), a.strict_add_signed(m),
                a.wrapping_sub_signed(m), a.saturating_sub_signed(m), a.strict_sub_signed(m),
            ]
            optional: [
                a.checked_next_multiple_of(b), a.checked_next_power_of_two(), a.checked_signed_diff(b),
                a.checked_add_signed(m), a.checked_sub_signed(m),
            ]
            flagged: [
                a.overflowing_add_signed(m), a.overflowing_sub_signed(m),
                a.carrying_add(b, carry), a.borrowing_sub(b, carry),
            ]
        }
    )*};
}

signed!(of_i8 i8 u8, of_i16 i16 u16, of_i32 i32 u32, of_i64 i64 u64, of_i128 i128 u128);
unsigned!(of_u8 u8 i8, of_u16 u16 i16, of_u32 u32 i32, of_u64 u64 i64, of_u128 u128 i128);

//! The methods of `f32` and `f64`, and those that `num_traits` adds.

use std::f64::consts;

use super::table::{FLOAT, HALF, Table};

/// Methods that are one function of C's math library, which has the suffix `f` for `f32`.
const FROM_C: &[(&str, &str)] = &[
    ("abs(Self)", "fabs"),
    ("floor(Self)", "floor"),
    ("ceil(Self)", "ceil"),
    ("round(Self)", "round"),
    ("round_ties_even(Self)", "rint"),
    ("trunc(Self)", "trunc"),
    ("sqrt(Self)", "sqrt"),
    ("cbrt(Self)", "cbrt"),
    ("exp2(Self)", "exp2"),
    ("exp_m1(Self)", "expm1"),
    ("ln_1p(Self)", "log1p"),
    ("asin(Self)", "asin"),
    ("acos(Self)", "acos"),
    ("atan(Self)", "atan"),
    ("sinh(Self)", "sinh"),
    ("cosh(Self)", "cosh"),
    ("tanh(Self)", "tanh"),
    ("min(Self, Self)", "fmin"),
    ("max(Self, Self)", "fmax"),
    ("copysign(Self, Self)", "copysign"),
    ("rem|rem_assign(Self, Self)", "fmod"),
    ("abs_sub(Self, Self)", "fdim"),
    ("atan2(Self, Self)", "atan2"),
    // Exact under `fast_math` too: `__powf` gives NaN for every negative base.
    ("powf|pow(Self, Self)", "pow"),
    ("mul_add(Self, Self, Self)", "fma"),
];

/// Methods with a second form, for `f32` under `fast_math`.
const WITH_INTRINSICS: &[(&str, &str, &str)] = &[
    ("exp(Self)", "::exp$f($0)", "__expf($0)"),
    ("ln(Self)", "::log$f($0)", "__logf($0)"),
    ("log2(Self)", "::log2$f($0)", "__log2f($0)"),
    ("log10(Self)", "::log10$f($0)", "__log10f($0)"),
    ("log(Self, Self)", "::log$f($0) / ::log$f($1)", "__log2f($0) / __log2f($1)"),
    ("sin(Self)", "::sin$f($0)", "__sinf($0)"),
    ("cos(Self)", "::cos$f($0)", "__cosf($0)"),
    ("tan(Self)", "::tan$f($0)", "__tanf($0)"),
    ("sin_cos(Self)", "::sin$f($0); ::cos$f($0)", "__sinf($0); __cosf($0)"),
];

const COMPOSED: &[(&str, &str)] = &[
    ("add|add_assign(Self, Self)", "$0 + $1"),
    ("sub|sub_assign(Self, Self)", "$0 - $1"),
    ("mul|mul_assign(Self, Self)", "$0 * $1"),
    ("div|div_assign(Self, Self)", "$0 / $1"),
    ("neg(Self)", "-($0)"),
    ("recip|inv(Self)", "1 / $0"),
    ("fract(Self)", "$0 - ::trunc$f($0)"),
    ("signum(Self)", "rt::is_nan($0) ? $0 : ::copysign$f($T(1), $0)"),
    ("powi|pow(Self, i32)", "rt::powi($0, $1)"),
    ("div_euclid(Self, Self)", "rt::float_div_euclid($0, $1)"),
    ("rem_euclid(Self, Self)", "rt::float_rem_euclid($0, $1)"),
    ("midpoint(Self, Self)", "rt::float_midpoint($0, $1)"),
    ("hypot(Self, Self)", "rt::real_hypot($0, $1)"),
    ("asinh(Self)", "rt::real_asinh($0)"),
    ("acosh(Self)", "rt::real_acosh($0)"),
    ("atanh(Self)", "rt::real_atanh($0)"),
    ("to_degrees(Self)", "$0 * $T(180 / 3.141592653589793)"),
    ("to_radians(Self)", "$0 * ($T(3.141592653589793) / 180)"),
    ("next_up(Self)", "rt::next_up($0)"),
    ("next_down(Self)", "-rt::next_up(-($0))"),
    ("is_nan(Self)", "rt::is_nan($0)"),
    ("is_infinite(Self)", "rt::is_infinite($0)"),
    ("is_finite(Self)", "rt::is_finite($0)"),
    ("is_normal(Self)", "rt::is_normal($0)"),
    ("is_subnormal(Self)", "$0 != 0 && rt::is_finite($0) && !rt::is_normal($0)"),
    ("nan()", "rt::quiet_nan<$T>()"),
    ("infinity()", "rt::infinity<$T>()"),
    ("neg_infinity()", "-rt::infinity<$T>()"),
    ("neg_zero()", "-$T(0)"),
    ("epsilon()", "$T($B == 32 ? 0x1p-23 : 0x1p-52)"),
    ("min_positive_value()", "$T($B == 32 ? 0x1p-126 : 0x1p-1022)"),
    ("max_value()", "$T($B == 32 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023)"),
    ("min_value()", "-$T($B == 32 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023)"),
];

/// Methods that look only at the bits, and so serve `f16` too.
const OF_BITS: &[(&str, &str)] = &[
    ("to_bits(Self)", "rt::bit_cast<$U>($0)"),
    ("from_bits(int)", "rt::bit_cast<$T>($0)"),
    ("is_sign_negative|is_negative(Self)", "rt::bit_cast<$S>($0) < 0"),
    ("is_sign_positive|is_positive(Self)", "rt::bit_cast<$S>($0) >= 0"),
    ("total_cmp(Self, Self)", "rt::three_way(rt::total_key<$S>($0), rt::total_key<$S>($1))"),
];

macro_rules! constants {
    ($($name:ident)*) => { [$((concat!(stringify!($name), "()"), consts::$name)),*] };
}

/// The functions of `num_traits::FloatConst`.
const CONSTANTS: [(&str, f64); 19] = constants!(
    E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
    FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI FRAC_1_SQRT_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
);

pub fn define(table: &mut Table) {
    for (signature, function) in FROM_C {
        let operands = &["$0", "$1", "$2"][..signature.matches("Self").count()];
        table.row(FLOAT, signature, &format!("::{function}$f({})", operands.join(", ")));
    }
    for (signature, parts, fast) in WITH_INTRINSICS {
        table.row(FLOAT, signature, parts).fast_f32(fast);
    }
    for (signature, value) in CONSTANTS {
        table.row(FLOAT, signature, &format!("$T({value:?})"));
    }
    table.rows(FLOAT, COMPOSED);
    table.rows(FLOAT | HALF, OF_BITS);
    table
        .row(FLOAT, "clamp(Self, Self, Self)", "rt::clamp_to($0, $1, $2)")
        .panics("!($1 <= $2)", "min > max, or either was NaN");
}

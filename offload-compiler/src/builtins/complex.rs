//! The operators and methods of `num_complex::Complex`.
//!
//! The crate's compound assignments differ from its operators only in the order of a sum's two terms, which changes
//! no bits, so they share rows.

use super::table::{COMPLEX, FLOAT, Table};

const OPERATORS: &[(&str, &str)] = &[
    ("add|add_assign(Self, Self)", "rt::c_add($0, $1)"),
    ("sub|sub_assign(Self, Self)", "rt::c_sub($0, $1)"),
    ("mul|mul_assign(Self, Self)", "rt::c_mul($0, $1)"),
    ("div|div_assign(Self, Self)", "rt::c_div($0, $1)"),
    ("rem|rem_assign(Self, Self)", "rt::c_rem($0, $1)"),
    ("add|add_assign(Self, Real)", "$T{$0.re + $1, $0.im}"),
    ("sub|sub_assign(Self, Real)", "$T{$0.re - $1, $0.im}"),
    ("mul|mul_assign|scale(Self, Real)", "rt::c_scale($0, $1)"),
    ("div|div_assign|unscale(Self, Real)", "rt::c_unscale($0, $1)"),
    ("rem|rem_assign(Self, Real)", "$T{::fmod$f($0.re, $1), ::fmod$f($0.im, $1)}"),
    ("neg(Self)", "$T{-$0.re, -$0.im}"),
    ("eq(Self, Self)", "$0.re == $1.re && $0.im == $1.im"),
    ("ne(Self, Self)", "$0.re != $1.re || $0.im != $1.im"),
];

const REAL_ON_THE_LEFT: &[(&str, &str)] = &[
    ("add(Self, Complex)", "Complex<$T>{$0 + $1.re, $1.im}"),
    ("sub(Self, Complex)", "Complex<$T>{$0 - $1.re, $T(0) - $1.im}"),
    ("mul(Self, Complex)", "rt::c_scale($1, $0)"),
    ("div(Self, Complex)", "rt::c_div($0, $1)"),
    ("rem(Self, Complex)", "rt::c_rem(Complex<$T>{$0, 0}, $1)"),
];

const METHODS: &[(&str, &str)] = &[
    ("new(Real, Real)", "$T{$0, $1}"),
    ("zero|default()", "$T{0, 0}"),
    ("one()", "$T{1, 0}"),
    ("i()", "$T{0, 1}"),
    ("cis(Real)", "rt::c_cis<$F>($0)"),
    ("from_polar(Real, Real)", "rt::c_polar<$F>($0, $1)"),
    ("to_polar(Self)", "rt::c_norm($0); rt::c_arg($0)"),
    ("re(Self)", "$0.re"),
    ("im(Self)", "$0.im"),
    ("norm|abs(Self)", "rt::c_norm($0)"),
    ("l1_norm(Self)", "::fabs$f($0.re) + ::fabs$f($0.im)"),
    ("finv|recip(Self)", "rt::c_finv($0)"),
    ("fdiv(Self, Self)", "rt::c_mul($0, rt::c_finv($1))"),
    ("mul_add(Self, Self, Self)", "rt::c_mul_add($0, $1, $2)"),
    ("powi|powu|pow(Self, int)", "rt::c_powi($0, $1)"),
    ("powf|pow(Self, Real)", "rt::c_powf($0, $1)"),
    ("powc|pow(Self, Self)", "rt::c_powc($0, $1)"),
    ("exp(Self)", "rt::c_exp<$F>($0)"),
    ("exp2(Self)", "rt::c_polar<$F>(::exp2$f($0.re), $0.im * $R(0.6931471805599453))"),
    ("expf(Self, Real)", "rt::c_polar<$F>(::pow$f($1, $0.re), $0.im * ::log$f($1))"),
    ("log(Self, Real)", "rt::c_unscale(rt::c_ln($0), ::log$f($1))"),
    ("log2(Self)", "rt::c_unscale(rt::c_ln($0), $R(0.6931471805599453))"),
    ("log10(Self)", "rt::c_unscale(rt::c_ln($0), $R(2.302585092994046))"),
    ("is_zero(Self)", "$0.re == 0 && $0.im == 0"),
    ("is_one(Self)", "$0.re == 1 && $0.im == 0"),
    ("is_nan(Self)", "rt::is_nan($0.re) || rt::is_nan($0.im)"),
    ("is_infinite(Self)", "rt::is_infinite(::fabs$f($0.re) * $R(0.5) + ::fabs$f($0.im) * $R(0.5))"),
    ("is_finite(Self)", "rt::is_finite($0.re) && rt::is_finite($0.im)"),
    ("is_normal(Self)", "rt::is_normal($0.re) && rt::is_normal($0.im)"),
];

/// Methods of one operand that the prelude has under the same name, after `c_`.
const UNARY: &str = "conj norm_sqr arg inv ln sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh";

pub fn define(table: &mut Table) {
    table.rows(COMPLEX, OPERATORS);
    table.rows(FLOAT, REAL_ON_THE_LEFT);
    table.rows(COMPLEX, METHODS);
    for name in UNARY.split(' ') {
        table.row(COMPLEX, &format!("{name}(Self)"), &format!("rt::c_{name}($0)"));
    }
}

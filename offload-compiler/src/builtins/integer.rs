//! The methods of the integer types.

use super::table::{INT, Owners, Row, SIGNED, Table, UNSIGNED};

const ADD: &str = "attempt to add with overflow";
const SUBTRACT: &str = "attempt to subtract with overflow";
const MULTIPLY: &str = "attempt to multiply with overflow";
const NEGATE: &str = "attempt to negate with overflow";
const DIVIDE: &str = "attempt to divide with overflow";
const REMAINDER: &str = "attempt to calculate the remainder with overflow";
const DIVIDE_BY_ZERO: &str = "attempt to divide by zero";
const REMAINDER_OF_ZERO: &str = "attempt to calculate the remainder with a divisor of zero";
const LOGARITHM: &str = "argument of integer logarithm must be positive";

/// An operation that can overflow. It yields the methods `wrapping_*`, `checked_*`, `overflowing_*` and `strict_*`.
#[derive(Clone, Copy)]
struct Operation {
    owners: Owners,
    signature: &'static str,
    wrapped: &'static str,
    overflows: &'static str,
    message: &'static str,
    /// The result of `saturating_*` on overflow, if that method exists.
    limit: Option<&'static str>,
    /// Whether the method exists without a prefix too.
    plain: bool,
    /// For a division, the panic on a zero divisor. A division's overflow is checked in every build.
    by_zero: Option<&'static str>,
}

impl Operation {
    const fn new(
        signature: &'static str,
        wrapped: &'static str,
        overflows: &'static str,
        message: &'static str,
    ) -> Self {
        Self { owners: INT, signature, wrapped, overflows, message, limit: None, plain: true, by_zero: None }
    }

    const fn division(
        signature: &'static str,
        wrapped: &'static str,
        message: &'static str,
        by_zero: &'static str,
    ) -> Self {
        Self { by_zero: Some(by_zero), ..Self::new(signature, wrapped, "rt::div_overflows($0, $1)", message) }
    }

    const fn saturating(self, limit: &'static str) -> Self {
        Self { limit: Some(limit), ..self }
    }

    const fn only(self, owners: Owners) -> Self {
        Self { owners, ..self }
    }

    const fn prefixed(self) -> Self {
        Self { plain: false, ..self }
    }

    fn define(&self, table: &mut Table) {
        let Self { wrapped, overflows, message, .. } = *self;
        let nonzero = if self.by_zero.is_some() { "$1 != 0 && " } else { "" };
        table.row(self.owners, &format!("checked_{}", self.signature), &format!("{nonzero}!({overflows}); {wrapped}"));
        self.form(table, "wrapping_", wrapped);
        self.form(table, "overflowing_", &format!("{wrapped}; {overflows}"));
        self.form(table, "strict_", wrapped).panics(overflows, message);
        if let Some(limit) = self.limit {
            self.form(table, "saturating_", &format!("{overflows} ? ({limit}) : $T({wrapped})"));
        }
        if self.plain {
            let check = if self.by_zero.is_some() { Row::panics } else { Row::overflows };
            check(self.form(table, "", wrapped), overflows, message);
        }
    }

    fn form<'t>(&self, table: &'t mut Table, prefix: &str, parts: &str) -> &'t mut Row {
        let row = table.row(self.owners, &format!("{prefix}{}", self.signature), parts);
        match self.by_zero {
            Some(message) => row.panics("$1 == 0", message),
            None => row,
        }
    }
}

const MIN: &str = "rt::min_value<$T>()";
const MAX: &str = "rt::max_value<$T>()";
const SUM: &str = "$W($0) + $W($1)";
const DIFFERENCE: &str = "$W($0) - $W($1)";
const SUM_LIMIT: &str = "rt::is_negative($1) ? rt::min_value<$T>() : rt::max_value<$T>()";
const DIFFERENCE_LIMIT: &str = "rt::is_negative($1) ? rt::max_value<$T>() : rt::min_value<$T>()";
// Reading an operand of the other signedness as `Self` is off by 2^BITS exactly when its top bit is set.
const MIXED_SUM_OVERFLOWS: &str = "rt::add_overflows($0, $T($1)) != ($S($1) < 0)";
const MIXED_DIFFERENCE_OVERFLOWS: &str = "rt::sub_overflows($0, $T($1)) != ($S($1) < 0)";

#[rustfmt::skip]
const OPERATIONS: [Operation; 16] = [
    Operation::new("add(Self, Self)", SUM, "rt::add_overflows($0, $1)", ADD).saturating(SUM_LIMIT),
    Operation::new("sub(Self, Self)", DIFFERENCE, "rt::sub_overflows($0, $1)", SUBTRACT).saturating(DIFFERENCE_LIMIT),
    Operation::new("add_signed(Self, int)", SUM, MIXED_SUM_OVERFLOWS, ADD)
        .saturating(SUM_LIMIT).only(UNSIGNED).prefixed(),
    Operation::new("add_unsigned(Self, int)", SUM, MIXED_SUM_OVERFLOWS, ADD)
        .saturating(MAX).only(SIGNED).prefixed(),
    Operation::new("sub_signed(Self, int)", DIFFERENCE, MIXED_DIFFERENCE_OVERFLOWS, SUBTRACT)
        .saturating(DIFFERENCE_LIMIT).only(UNSIGNED).prefixed(),
    Operation::new("sub_unsigned(Self, int)", DIFFERENCE, MIXED_DIFFERENCE_OVERFLOWS, SUBTRACT)
        .saturating(MIN).only(SIGNED).prefixed(),
    Operation::new("mul(Self, Self)", "$W($0) * $W($1)", "rt::mul_overflows($0, $1)", MULTIPLY)
        .saturating("rt::is_negative($0) != rt::is_negative($1) ? rt::min_value<$T>() : rt::max_value<$T>()"),
    Operation::new("pow(Self, u32)", "rt::wrapping_pow($0, $1)", "rt::pow_overflows($0, $1)", MULTIPLY)
        .saturating("rt::is_negative($0) && ($1 & 1) ? rt::min_value<$T>() : rt::max_value<$T>()"),
    Operation::new("neg(Self)", "0 - $W($0)", "rt::sub_overflows($T(0), $0)", NEGATE).saturating(MAX),
    Operation::new("abs(Self)", "rt::wrapping_abs($0)", "$0 == rt::min_value<$T>()", NEGATE)
        .saturating(MAX).only(SIGNED),
    Operation::new("shl(Self, u32)", "$W($0) << ($1 % $B)", "$1 >= $B", "attempt to shift left with overflow")
        .prefixed(),
    Operation::new("shr(Self, u32)", "$0 >> ($1 % $B)", "$1 >= $B", "attempt to shift right with overflow")
        .prefixed(),
    Operation::division("div(Self, Self)", "rt::wrapping_div($0, $1)", DIVIDE, DIVIDE_BY_ZERO).saturating(MAX),
    Operation::division("rem(Self, Self)", "rt::wrapping_rem($0, $1)", REMAINDER, REMAINDER_OF_ZERO),
    Operation::division("div_euclid(Self, Self)", "rt::wrapping_div_euclid($0, $1)", DIVIDE, DIVIDE_BY_ZERO),
    Operation::division("rem_euclid(Self, Self)", "rt::wrapping_rem_euclid($0, $1)", REMAINDER, REMAINDER_OF_ZERO),
];

const OF_ALL: &[(&str, &str)] = &[
    ("min_value()", MIN),
    ("max_value()", MAX),
    ("abs_diff(Self, Self)", "$0 < $1 ? $W($1) - $W($0) : $W($0) - $W($1)"),
    ("midpoint(Self, Self)", "rt::int_midpoint($0, $1)"),
    ("count_ones(Self)", "rt::count_ones($U($0))"),
    ("count_zeros(Self)", "rt::count_ones($U(~$0))"),
    ("leading_zeros(Self)", "rt::leading_zeros($U($0))"),
    ("leading_ones(Self)", "rt::leading_zeros($U(~$0))"),
    ("trailing_zeros(Self)", "rt::trailing_zeros($U($0))"),
    ("trailing_ones(Self)", "rt::trailing_zeros($U(~$0))"),
    ("rotate_left(Self, u32)", "rt::rotate_left($U($0), $1)"),
    ("rotate_right(Self, u32)", "rt::rotate_left($U($0), 0u - $1)"),
    ("unbounded_shl(Self, u32)", "$1 < $B ? $W($0) << $1 : 0"),
    ("unbounded_shr(Self, u32)", "$1 < $B ? $0 >> $1 : $T(rt::is_negative($0) ? -1 : 0)"),
    ("reverse_bits(Self)", "rt::reverse_bits($U($0))"),
    ("swap_bytes|to_be|from_be(Self)", "rt::swap_bytes($U($0))"),
    ("to_le|from_le|cast_signed|cast_unsigned(Self)", "$0"),
];

const OF_SIGNED: &[(&str, &str)] = &[
    ("unsigned_abs(Self)", "rt::wrapping_abs($0)"),
    ("signum(Self)", "rt::three_way($0, $T(0))"),
    ("is_positive(Self)", "$0 > 0"),
    ("is_negative(Self)", "$0 < 0"),
    ("checked_isqrt(Self)", "$0 >= 0; rt::isqrt($U($0))"),
];

const OF_UNSIGNED: &[(&str, &str)] = &[
    ("isqrt(Self)", "rt::isqrt($0)"),
    ("is_multiple_of(Self, Self)", "$1 == 0 ? $0 == 0 : rt::wrapping_rem($0, $1) == 0"),
    ("is_power_of_two(Self)", "rt::count_ones($0) == 1"),
    ("checked_signed_diff(Self, Self)", "($0 < $1) == ($S($0 - $1) < 0); $0 - $1"),
    (
        "carrying_add(Self, Self, bool)",
        "$0 + $1 + $2; rt::add_overflows($0, $1) || rt::add_overflows($T($0 + $1), $T($2))",
    ),
    ("borrowing_sub(Self, Self, bool)", "$0 - $1 - $2; $0 < $1 || ($0 == $1 && $2)"),
    ("carrying_mul(Self, Self, Self)", "$W($0) * $1 + $2; rt::carrying_mul_high($0, $1, $2, $T(0))"),
    ("carrying_mul_add(Self, Self, Self, Self)", "$W($0) * $1 + $2 + $3; rt::carrying_mul_high($0, $1, $2, $3)"),
];

pub fn define(table: &mut Table) {
    for operation in &OPERATIONS {
        operation.define(table);
    }
    table.rows(INT, OF_ALL);
    table.rows(SIGNED, OF_SIGNED);
    table.rows(UNSIGNED, OF_UNSIGNED);
    table
        .row(SIGNED, "isqrt(Self)", "rt::isqrt($U($0))")
        .panics("$0 < 0", "argument of integer square root cannot be negative");
    define_logarithms(table);
    define_rounding_up(table);
}

fn define_logarithms(table: &mut Table) {
    for (name, value) in [("ilog2", "$B - 1 - rt::leading_zeros($U($0))"), ("ilog10", "rt::ilog($0, $T(10))")] {
        table.row(INT, &format!("{name}(Self)"), value).panics("$0 < 1", LOGARITHM);
        table.row(INT, &format!("checked_{name}(Self)"), &format!("$0 >= 1; {value}"));
    }
    table
        .row(INT, "ilog(Self, Self)", "rt::ilog($0, $1)")
        .panics("$1 < 2", "base of integer logarithm must be at least 2")
        .panics("$0 < 1", LOGARITHM);
    table.row(INT, "checked_ilog(Self, Self)", "$0 >= 1 && $1 >= 2; rt::ilog($0, $1)");
}

fn define_rounding_up(table: &mut Table) {
    table
        .row(UNSIGNED, "div_ceil(Self, Self)", "rt::wrapping_div($0, $1) + (rt::wrapping_rem($0, $1) != 0)")
        .panics("$1 == 0", DIVIDE_BY_ZERO);

    let (value, overflows) = ("$0 + rt::gap_to_multiple($0, $1)", "rt::add_overflows($0, rt::gap_to_multiple($0, $1))");
    table
        .row(UNSIGNED, "next_multiple_of(Self, Self)", value)
        .panics("$1 == 0", REMAINDER_OF_ZERO)
        .overflows(overflows, ADD);
    table.row(UNSIGNED, "checked_next_multiple_of(Self, Self)", &format!("$1 != 0 && !{overflows}; {value}"));

    let (value, overflows) = ("rt::below_next_power_of_two($0) + 1", "$0 > $T(1) << ($B - 1)");
    table.row(UNSIGNED, "next_power_of_two(Self)", value).overflows(overflows, ADD);
    table.row(UNSIGNED, "checked_next_power_of_two(Self)", &format!("!({overflows}); {value}"));
}

//! What several kinds of type have in common, and the methods of `bool`, `char` and `cmp::Ordering`.

use super::table::{BOOL, CHAR, ENUM, FLOAT, HALF, INT, Table, UNSIGNED};

const COMPARISONS: &[(&str, &str)] = &[
    ("eq(Self, Self)", "$0 == $1"),
    ("ne(Self, Self)", "$0 != $1"),
    ("lt(Self, Self)", "$0 < $1"),
    ("le(Self, Self)", "$0 <= $1"),
    ("gt(Self, Self)", "$0 > $1"),
    ("ge(Self, Self)", "$0 >= $1"),
];

const TOTAL_ORDER: &[(&str, &str)] = &[
    ("min(Self, Self)", "$1 < $0 ? $1 : $0"),
    ("max(Self, Self)", "$1 < $0 ? $0 : $1"),
    ("cmp(Self, Self)", "rt::three_way($0, $1)"),
    ("partial_cmp(Self, Self)", "true; rt::three_way($0, $1)"),
];

const IDENTITIES: &[(&str, &str)] =
    &[("zero()", "$T(0)"), ("one()", "$T(1)"), ("is_zero(Self)", "$0 == 0"), ("is_one(Self)", "$0 == 1")];

const BYTES: &[(&str, &str)] = &[
    ("to_le_bytes|to_ne_bytes(Self)", "rt::as_bytes($0)"),
    ("to_be_bytes(Self)", "rt::as_bytes(rt::swap_bytes(rt::bit_cast<$U>($0)))"),
    ("from_le_bytes|from_ne_bytes(bytes)", "rt::bit_cast<$T>($0)"),
    ("from_be_bytes(bytes)", "rt::bit_cast<$T>(rt::swap_bytes(rt::bit_cast<$U>($0)))"),
];

const OF_ORDERING: &[(&str, &str)] = &[
    ("is_eq(Self)", "$0 == 0"),
    ("is_ne(Self)", "$0 != 0"),
    ("is_lt(Self)", "$0 < 0"),
    ("is_le(Self)", "$0 <= 0"),
    ("is_gt(Self)", "$0 > 0"),
    ("is_ge(Self)", "$0 >= 0"),
    ("reverse(Self)", "0 - $0"),
    ("then(Self, Self)", "$0 != 0 ? $0 : $1"),
];

/// Methods of both `char` and `u8`.
const ASCII: &[(&str, &str)] = &[
    ("is_ascii(Self)", "$0 < 128"),
    ("is_ascii_digit(Self)", "rt::in_span($0, '0', '9')"),
    ("is_ascii_hexdigit(Self)", "rt::digit_value($0) < 16"),
    ("is_ascii_alphanumeric(Self)", "rt::digit_value($0) < 36"),
    ("is_ascii_alphabetic(Self)", "rt::in_span($0 | 32, 'a', 'z')"),
    ("is_ascii_lowercase(Self)", "rt::in_span($0, 'a', 'z')"),
    ("is_ascii_uppercase(Self)", "rt::in_span($0, 'A', 'Z')"),
    ("is_ascii_graphic(Self)", "rt::in_span($0, '!', '~')"),
    ("is_ascii_punctuation(Self)", "rt::in_span($0, '!', '~') && rt::digit_value($0) == 36"),
    ("is_ascii_control(Self)", "$0 < 32 || $0 == 127"),
    ("is_ascii_whitespace(Self)", "$0 == ' ' || (rt::in_span($0, 9, 13) && $0 != 11)"),
    ("to_ascii_lowercase(Self)", "rt::in_span($0, 'A', 'Z') ? $0 + 32 : $0"),
    ("to_ascii_uppercase(Self)", "rt::in_span($0, 'a', 'z') ? $0 - 32 : $0"),
    ("eq_ignore_ascii_case(Self, Self)", "$0 == $1 || (($0 ^ $1) == 32 && rt::in_span($0 | 32, 'a', 'z'))"),
];

const OF_CHAR: &[(&str, &str)] = &[
    ("is_whitespace(Self)", "rt::is_whitespace($0)"),
    ("is_control(Self)", "$0 < 32 || rt::in_span($0, 0x7f, 0x9f)"),
    ("len_utf8(Self)", "1 + ($0 >= 0x80) + ($0 >= 0x800) + ($0 >= 0x10000)"),
    ("len_utf16(Self)", "1 + ($0 >= 0x10000)"),
    ("from_u32(u32)", "$0 <= 0x10ffff && !rt::in_span($0, 0xd800, 0xdfff); $0"),
];

pub fn define(table: &mut Table) {
    table.rows(INT | FLOAT | BOOL | CHAR | ENUM, COMPARISONS);
    table.rows(INT | BOOL | CHAR | ENUM, TOTAL_ORDER);
    table.row(FLOAT, "partial_cmp(Self, Self)", "$0 <= $1 || $0 > $1; rt::three_way($0, $1)");
    for (owners, message) in [(INT | CHAR, "min > max"), (BOOL | ENUM, "assertion failed: min <= max")] {
        table.row(owners, "clamp(Self, Self, Self)", "rt::clamp_to($0, $1, $2)").panics("$1 > $2", message);
    }
    table.rows(INT | FLOAT, IDENTITIES);
    table.row(INT | FLOAT | BOOL | CHAR, "default()", "$T(0)");
    table.rows(INT | FLOAT | HALF, BYTES);
    table.rows(ENUM, OF_ORDERING);
    table.row(BOOL, "then_some(Self, _)", "$0; $1");
    table.rows(UNSIGNED | CHAR, ASCII);
    table.rows(CHAR, OF_CHAR);
    define_digits(table);
}

fn define_digits(table: &mut Table) {
    for (name, parts) in
        [("is_digit", "rt::digit_value($0) < $1"), ("to_digit", "rt::digit_value($0) < $1; rt::digit_value($0)")]
    {
        table
            .row(CHAR, &format!("{name}(Self, u32)"), parts)
            .panics("$1 < 2 || $1 > 36", "to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive");
    }
    table
        .row(CHAR, "from_digit(u32, u32)", "$0 < $1; $0 < 10 ? '0' + $0 : 'a' + $0 - 10")
        .panics("$1 > 36", "from_digit: radix is too high (maximum 36)");
}

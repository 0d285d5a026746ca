//! The methods of `char`, `bool` and `Ordering`, and conversions to and from bytes.

use super::harness::{EXACT, combinations};
use super::integers;

type Text = (char, char, char, u8, u32, u32);

fn text() -> Vec<Text> {
    let far = [0x7ff, 0x800, 0x1680, 0x2000, 0x200a, 0x200b, 0x2028, 0x202f, 0x205f, 0x3000, 0xffff, 0x10000, 0x10ffff];
    let invalid = [0xd800, 0xdfff, 0x110000];
    let letter = |code| char::from_u32(code).unwrap_or('?');
    let spread = |code: u32| {
        [0, 1, 2, 10, 16, 36, 37].map(|radix| (letter(code), letter(code ^ (2 * radix)), 'q', code as u8, code, radix))
    };
    (0..0x170).chain(far).chain(invalid).flat_map(spread).collect()
}

methods! {
    of_char((a, b, c, byte, code, radix): Text = text()) within EXACT;
    whole: [
        a.is_ascii(), a.is_ascii_digit(), a.is_ascii_hexdigit(), a.is_ascii_alphanumeric(), a.is_ascii_alphabetic(),
        a.is_ascii_lowercase(), a.is_ascii_uppercase(), a.is_ascii_graphic(), a.is_ascii_punctuation(),
        a.is_ascii_control(), a.is_ascii_whitespace(), a.to_ascii_lowercase(), a.to_ascii_uppercase(),
        a.eq_ignore_ascii_case(&b), a.is_whitespace(), a.is_control(), a.len_utf8(), a.len_utf16(), a.is_digit(radix),
        a.min(b), a.max(b), a.clamp(b, c), a.cmp(&b), char::default(),
        byte.is_ascii(), byte.is_ascii_alphabetic(), byte.is_ascii_punctuation(), byte.to_ascii_uppercase(),
    ]
    optional: [a.to_digit(radix), char::from_digit(code, radix), char::from_u32(code)]
}

methods! {
    of_bool_and_ordering((x, y, z, flag): (i32, i32, i32, bool) = combinations(&[-1, 0, 1], &[false, true]))
        within EXACT;
    whole: [
        flag.min(x > 0), flag.max(x > 0), flag.clamp(x > 0, y > 0), flag.cmp(&(x > 0)), bool::default(),
        x.cmp(&y).is_eq(), x.cmp(&y).is_ne(), x.cmp(&y).is_lt(), x.cmp(&y).is_le(), x.cmp(&y).is_gt(),
        x.cmp(&y).is_ge(), x.cmp(&y).reverse(), x.cmp(&y).then(y.cmp(&z)), x.cmp(&y).max(y.cmp(&z)),
    ]
    optional: [flag.then_some(x)]
}

type Bytes = (i32, f64, [u8; 4], [u8; 8]);

fn bytes() -> Vec<Bytes> {
    let spread = |v: i64| (v as i32, v as f64, (v as i32).to_be_bytes(), (v as f64).to_le_bytes());
    integers::edges!(i64).into_iter().map(spread).collect()
}

methods! {
    of_bytes((a, x, four, eight): Bytes = bytes()) within EXACT;
    whole: [
        a.to_le_bytes()[1], a.to_be_bytes()[1], a.to_ne_bytes()[3], x.to_le_bytes()[6], x.to_be_bytes()[0],
        i32::from_le_bytes(four), i32::from_be_bytes(four), u64::from_ne_bytes(eight),
    ]
    real: [f64::from_le_bytes(eight), f64::from_be_bytes(eight)]
}

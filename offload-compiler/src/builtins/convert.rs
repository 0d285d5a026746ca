//! `as`, `From`, and the conversions of `num_traits`. These go by the types of the operand and the result, not by name.

use super::Builtin;
use super::table::{BOOL, CHAR, COMPLEX, FLOAT, HALF, INT, Owners, part_types};
use crate::ty::{Prim, Ty};

const NUMBERS: [&str; 14] =
    ["i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize", "f32", "f64"];

/// The types for which `name` is a conversion.
pub fn owners(name: &str) -> Owners {
    let number = name.strip_prefix("to_").or(name.strip_prefix("from_"));
    match name {
        "from" | "into" | "as_" => INT | FLOAT | HALF | COMPLEX | BOOL | CHAR,
        _ if number.is_some_and(|number| NUMBERS.contains(&number)) => INT | FLOAT | HALF | COMPLEX,
        _ => 0,
    }
}

/// Converts the one operand to `result`. If that is an `Option`, a value out of range gives `None`.
pub fn call(args: &[Ty], result: &Ty) -> Option<Builtin> {
    let (to, fallible) = match part_types(result)[..] {
        [to] => (to, false),
        [_, to] => (to, true),
        _ => return None,
    };
    let part = |code: String, field: &str| code.replace("$0", &format!("$0.{field}"));
    let (is_some, value) = match (args, to) {
        (&[Ty::Prim(from)], &Ty::Prim(to)) => (fits(from, to), cast(from, to)),
        (&[Ty::Prim(from)], &Ty::Complex(to)) => {
            ("true".into(), format!("Complex<{}>{{{}, 0}}", to.name(), cast(from, to)))
        }
        (&[Ty::Complex(from)], &Ty::Prim(to)) => {
            (format!("($0.im == 0 && {})", part(fits(from, to), "re")), part(cast(from, to), "re"))
        }
        // `NumCast` passes through a real number even between complex types.
        (&[Ty::Complex(from)], &Ty::Complex(to)) if fallible || from != to => {
            ("($0.im == 0)".into(), format!("Complex<{}>{{{}, 0}}", to.name(), part(cast(from, to), "re")))
        }
        ([Ty::Complex(_)], Ty::Complex(_)) => ("true".into(), "$0".into()),
        _ => return None,
    };
    Some(Builtin { parts: if fallible { vec![is_some, value] } else { vec![value] }, checks: vec![] })
}

/// Rust's `$0 as to`, where `$0` has the type `from`. For `f16`, this is what the `half` crate's conversions do.
pub fn cast(from: Prim, to: Prim) -> String {
    let name = to.name();
    match (from, to) {
        _ if from == to => "$0".into(),
        (Prim::F16, _) => cast(Prim::F32, to).replace("$0", "rt::f16_to_f32($0)"),
        // The crate rounds once on ARM, and twice on x86, where the instruction takes only `f32`.
        (Prim::F64, Prim::F16) if !cfg!(target_arch = "x86_64") => "rt::f64_to_f16($0)".into(),
        (_, Prim::F16) => format!("rt::f32_to_f16({})", cast(from, Prim::F32)),
        (Prim::I128 | Prim::U128, Prim::F32 | Prim::F64) => format!("rt::wide_to_float<{name}>($0)"),
        _ if from.is_float() && to.is_int() => format!("rt::saturate<{name}>($0)"),
        _ => format!("{name}($0)"),
    }
}

/// Whether `to` can hold `$0`, less any fraction.
fn fits(from: Prim, to: Prim) -> String {
    match from {
        _ if to.is_float() => "true".into(),
        Prim::F16 | Prim::F32 | Prim::F64 => {
            let whole = format!("::trunc({})", cast(from, Prim::F64));
            let top = to.bits() - u32::from(to.is_signed());
            let lowest = if to.is_signed() { format!("-0x1p{top}") } else { "0".into() };
            format!("({whole} >= {lowest} && {whole} < 0x1p{top})")
        }
        _ => format!("rt::int_fits<{}>($0)", to.name()),
    }
}

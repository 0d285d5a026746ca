//! The methods of `half::f16`. The crate computes most of them in `f32`, and so does the kernel.

use super::convert::cast;
use super::table::{HALF, Table};
use super::{Builtin, TABLE};
use crate::ty::{Prim, Ty};

/// The methods for which a detour through `f32` would give another answer, or lose the sign of a NaN.
const OWN: &[(&str, &str)] = &[
    ("neg(Self)", "f16{u16($0.bits ^ 0x8000)}"),
    ("abs(Self)", "f16{u16($0.bits & 0x7fff)}"),
    ("copysign(Self, Self)", "f16{u16(($0.bits & 0x7fff) | ($1.bits & 0x8000))}"),
    ("is_normal(Self)", "rt::in_span($0.bits & 0x7fff, 0x400, 0x7bff)"),
    ("is_subnormal(Self)", "rt::in_span($0.bits & 0x7fff, 1, 0x3ff)"),
    ("abs_sub(Self, Self)", "rt::f32_to_f16(::fmaxf(rt::f16_to_f32($0) - rt::f16_to_f32($1), 0.0f))"),
    ("epsilon()", "f16{0x1400}"),
    ("min_positive_value()", "f16{0x400}"),
    ("max_value()", "f16{0x7bff}"),
    ("min_value()", "f16{0xfbff}"),
];

pub fn define(table: &mut Table) {
    table.rows(HALF, OWN);
    let clamped = "rt::f32_to_f16(rt::clamp_to(rt::f16_to_f32($0), rt::f16_to_f32($1), rt::f16_to_f32($2)))";
    table
        .row(HALF, "clamp(Self, Self, Self)", clamped)
        .panics("!(rt::f16_to_f32($1) <= rt::f16_to_f32($2))", "assertion failed: min <= max");
}

/// Widens the operands, calls the method of `f32`, and rounds the result.
pub fn through_f32(name: &str, owner: &Ty, args: &[Ty], result: &Ty) -> Option<Builtin> {
    let (half, single) = (Ty::Prim(Prim::F16), Ty::Prim(Prim::F32));
    if *owner != half {
        return None;
    }
    let wide_args: Vec<Ty> = args.iter().map(|arg| if *arg == half { &single } else { arg }.clone()).collect();
    let mut builtin = TABLE.call(name, &single, &wide_args, result, false)?;
    for (part, ty) in builtin.parts.iter_mut().zip(super::table::part_types(result)) {
        for operand in (0..args.len()).filter(|&index| args[index] == half).map(|index| format!("${index}")) {
            *part = part.replace(&operand, &cast(Prim::F16, Prim::F32).replace("$0", &operand));
        }
        if *ty == half {
            *part = cast(Prim::F32, Prim::F16).replace("$0", part);
        }
    }
    Some(builtin)
}

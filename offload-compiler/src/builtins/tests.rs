//! Checks of the table's form. `tests/suite/methods.rs` checks what its code computes.

use std::sync::Arc;

use super::{Families, TABLE, call, cast, families};
use crate::prelude::link;
use crate::ty::{Field, Prim, Record, RecordKind, Ty};

fn pair(kind: RecordKind, first: Prim, second: Prim) -> Ty {
    let field = |prim| Field { name: "", offset: 0, ty: Ty::Prim(prim) };
    Ty::Record(Arc::new(Record {
        kind,
        size: 0,
        operators: Default::default(),
        fields: vec![field(first), field(second)],
    }))
}

#[test]
fn every_function_that_a_row_calls_is_in_the_prelude() {
    for row in &TABLE.rows {
        let code = row.checks.iter().fold(row.parts.clone(), |code, check| code + " " + &check.fails_if);
        let linked = link(&code, &[]);
        for name in code.split("rt::").skip(1).filter_map(|rest| rest.split(['(', '<']).next()) {
            assert!(linked.contains(&format!(" {name}(")), "`{name}` is not defined, but `{code}` calls it");
        }
    }
}

#[test]
fn families_say_who_has_a_name() {
    assert_eq!(families("sqrt"), Families { float: true, complex: true, ..Families::default() });
    assert_eq!(families("from_u32"), Families { int: true, float: true, complex: true, other: true });
    assert_eq!(families("to_string"), Families::default());
}

#[test]
fn a_call_that_fits_no_row_is_refused() {
    let (signed, unsigned) = (Ty::Prim(Prim::I32), Ty::Prim(Prim::U32));
    assert!(call("abs", &signed, &[Ty::Prim(Prim::I32)], &signed, false).is_some());
    assert!(call("abs", &unsigned, &[Ty::Prim(Prim::U32)], &unsigned, false).is_none());
    assert!(call("abs", &signed, &[], &signed, false).is_none());
    assert!(call("checked_abs", &signed, &[Ty::Prim(Prim::I32)], &signed, false).is_none());
}

#[test]
fn narrow_arithmetic_wraps_in_a_wide_type_and_is_cut_back() {
    let short = Ty::Prim(Prim::U16);
    let result = pair(RecordKind::Tuple, Prim::U16, Prim::Bool);
    let product = call("overflowing_mul", &short, &[short.clone(), short.clone()], &result, false).unwrap();
    assert_eq!(product.parts, ["u16(u32($0) * u32($1))", "(rt::mul_overflows($0, $1))"]);
}

#[test]
fn only_overflow_depends_on_the_build() {
    let int = Ty::Prim(Prim::U32);
    let checks = call("next_multiple_of", &int, &[int.clone(), int.clone()], &int, false).unwrap().checks;
    assert_eq!(checks.iter().map(|check| check.overflow).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn the_result_chooses_the_conversion() {
    let (source, target) = (Ty::Prim(Prim::F64), Ty::Prim(Prim::U8));
    let checked = call("from", &target, &[source], &pair(RecordKind::Option, Prim::Bool, Prim::U8), false).unwrap();
    assert_eq!(checked.parts, ["(::trunc($0) >= 0 && ::trunc($0) < 0x1p8)", &cast(Prim::F64, Prim::U8)]);
}

#[test]
fn fast_math_changes_only_single_precision() {
    let sine = |prim, fast| call("sin", &Ty::Prim(prim), &[Ty::Prim(prim)], &Ty::Prim(prim), fast).unwrap().parts;
    assert_eq!(sine(Prim::F32, false), ["(::sinf($0))"]);
    assert_eq!(sine(Prim::F32, true), ["(__sinf($0))"]);
    assert_eq!(sine(Prim::F64, true), ["(::sin($0))"]);
}

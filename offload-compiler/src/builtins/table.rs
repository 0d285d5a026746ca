//! The table of built-ins: its notation, and how a call finds its row.
//!
//! A row has a set of owners, a signature such as `rotate_left(Self, u32)`, and the parts of its result, separated by
//! `;`. Names that share a row are separated by `|`. The first row that fits is taken.
//!
//! | Parameter | Fits |
//! |---|---|
//! | `Self`, or a primitive's name | that type |
//! | `Real`, `Complex` | the real and the complex type of the owner's precision |
//! | `int`, `bytes`, `_` | any integer; an array of the owner's size; anything |
//!
//! | In code | Becomes |
//! |---|---|
//! | `$T`, `$R` | the owner; the same, or its component if it is complex |
//! | `$U`, `$S`, `$B` | the unsigned and signed integer of the owner's width; that width in bits |
//! | `$W` | as `$U`, but at least 32 bits wide, so that C++ arithmetic on it wraps |
//! | `$f` | the suffix of C's math functions |
//! | `$F` | whether `fast_math` is on |
//!
//! An integer part is cast to its type in the result, so a row need not undo C's promotions.

use std::collections::HashMap;

use super::{Builtin, Guard};
use crate::ty::{Prim, Ty};

/// A set of the classes below.
pub type Owners = u8;
pub const SIGNED: Owners = 1;
pub const UNSIGNED: Owners = 2;
pub const FLOAT: Owners = 4;
pub const HALF: Owners = 8;
pub const COMPLEX: Owners = 16;
pub const BOOL: Owners = 32;
pub const CHAR: Owners = 64;
pub const ENUM: Owners = 128;
pub const INT: Owners = SIGNED | UNSIGNED;

/// The class that `ty` belongs to, or the empty set.
pub fn class(ty: &Ty) -> Owners {
    match ty {
        Ty::Prim(Prim::Bool) => BOOL,
        Ty::Prim(Prim::Char) => CHAR,
        Ty::Prim(Prim::F16) => HALF,
        Ty::Prim(Prim::F32 | Prim::F64) => FLOAT,
        Ty::Prim(prim) if prim.is_signed() => SIGNED,
        Ty::Prim(_) => UNSIGNED,
        Ty::Complex(Prim::F32 | Prim::F64) => COMPLEX,
        // Rows compare discriminants, which a hand-written `PartialEq` or `PartialOrd` need not do.
        Ty::Enum(info) if info.plain_equality && info.plain_order => ENUM,
        _ => 0,
    }
}

/// The primitive that `ty` is made of.
pub fn component(ty: &Ty) -> Option<Prim> {
    match ty {
        Ty::Prim(prim) | Ty::Complex(prim) => Some(*prim),
        Ty::Enum(info) => Some(info.repr),
        _ => None,
    }
}

/// The type of each part of a result.
pub fn part_types(result: &Ty) -> Vec<&Ty> {
    match result {
        Ty::Record(record) => record.fields.iter().map(|field| &field.ty).collect(),
        _ => vec![result],
    }
}

#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    by_name: HashMap<String, Vec<usize>>,
}

pub struct Row {
    owners: Owners,
    params: String,
    pub parts: String,
    fast_f32: Option<&'static str>,
    pub checks: Vec<Guard>,
}

impl Table {
    /// Adds one row, to which the caller may attach checks.
    pub fn row(&mut self, owners: Owners, signature: &str, parts: &str) -> &mut Row {
        let (names, params) = signature.trim_end_matches(')').split_once('(').expect("a signature has parameters");
        for name in names.split('|') {
            self.by_name.entry(name.to_owned()).or_default().push(self.rows.len());
        }
        self.rows.push_mut(Row { owners, params: params.into(), parts: parts.into(), fast_f32: None, checks: vec![] })
    }

    /// Adds rows that never panic.
    pub fn rows(&mut self, owners: Owners, rows: &[(&str, &str)]) {
        for (signature, parts) in rows {
            self.row(owners, signature, parts);
        }
    }

    pub fn owners(&self, name: &str) -> Owners {
        self.named(name).fold(0, |owners, row| owners | row.owners)
    }

    pub fn call(&self, name: &str, owner: &Ty, args: &[Ty], result: &Ty, fast_math: bool) -> Option<Builtin> {
        let prim = component(owner)?;
        let row = self.named(name).find(|row| row.fits(owner, prim, args))?;
        let expand = |code: &str| expand(code, owner, prim, fast_math);
        let code = expand(row.fast_f32.filter(|_| fast_math && prim == Prim::F32).unwrap_or(&row.parts));
        let types = part_types(result);
        let parts: Vec<&str> = code.split(';').map(str::trim).collect();
        (parts.len() == types.len()).then(|| Builtin {
            parts: parts.iter().zip(types).map(|(part, ty)| enclose(part, ty)).collect(),
            checks: row
                .checks
                .iter()
                .map(|check| Guard { fails_if: format!("({})", expand(&check.fails_if)), ..*check })
                .collect(),
        })
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Row> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.rows[index])
    }
}

impl Row {
    /// Makes the call panic under a condition, in every build.
    pub fn panics(&mut self, fails_if: &str, message: &'static str) -> &mut Self {
        self.checks.push(Guard { fails_if: fails_if.into(), message, overflow: false });
        self
    }

    /// Makes the call panic under a condition, where overflow checks are on.
    pub fn overflows(&mut self, fails_if: &str, message: &'static str) -> &mut Self {
        self.checks.push(Guard { fails_if: fails_if.into(), message, overflow: true });
        self
    }

    /// Gives the parts for `f32` under `fast_math`.
    pub fn fast_f32(&mut self, parts: &'static str) {
        self.fast_f32 = Some(parts);
    }

    fn fits(&self, owner: &Ty, prim: Prim, args: &[Ty]) -> bool {
        let params = || self.params.split_terminator(", ");
        let accepts = |(param, arg): (&str, &Ty)| match param {
            "Self" => arg == owner,
            "Real" => *arg == Ty::Prim(prim),
            "Complex" => *arg == Ty::Complex(prim),
            "int" => class(arg) & INT != 0,
            "bytes" => matches!(arg, Ty::Array(_, len) if *len == prim.size()),
            "_" => true,
            name => matches!(arg, Ty::Prim(prim) if prim.name() == name),
        };
        self.owners & class(owner) != 0 && params().count() == args.len() && params().zip(args).all(accepts)
    }
}

/// Fills in the placeholders that depend on the owner, and leaves the operands.
fn expand(code: &str, owner: &Ty, prim: Prim, fast_math: bool) -> String {
    let own_name = if let Ty::Complex(_) = owner { format!("Complex<{}>", prim.name()) } else { prim.name().into() };
    code.replace("$T", &own_name)
        .replace("$R", prim.name())
        .replace("$U", "u$B")
        .replace("$S", "i$B")
        .replace("$B", &prim.bits().to_string())
        .replace("$W", Prim::unsigned(prim.size().max(4)).name())
        .replace("$f", if prim == Prim::F32 { "f" } else { "" })
        .replace("$F", if fast_math { "true" } else { "false" })
}

/// Makes `part` a postfix expression of exactly the type `ty`.
fn enclose(part: &str, ty: &Ty) -> String {
    match component(ty) {
        Some(prim) if !prim.is_float() && prim != Prim::Bool => format!("{}({part})", prim.name()),
        _ => format!("({part})"),
    }
}

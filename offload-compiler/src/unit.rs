//! A [`Source`] together with what rustc knows about it.

use crate::syntax::Source;
use crate::ty::Ty;

/// One instantiation of a loop, region or routine.
pub struct Unit {
    /// The code.
    pub source: Source,
    /// The types of the captures, in order. Empty while the macro expands.
    pub captures: Vec<Ty>,
    /// What fills each slot. Empty while the macro expands.
    pub slots: Vec<Slot>,
    /// The Rust file.
    pub file: &'static str,
    /// Whether its crate has `debug_assertions`.
    pub debug: bool,
}

/// Formats values that the device recorded, given the bytes of each.
pub type Formatter = fn(&[&[u8]]) -> String;

/// One answer from rustc.
#[derive(Clone)]
pub enum Slot {
    /// Nothing that the operands' types do not already say.
    Plain,
    /// An expression's type.
    Type(Ty),
    /// A constant's type and bytes.
    Constant(Ty, Vec<u8>),
    /// A call of a built-in function.
    Builtin {
        /// Its `Self`.
        owner: Ty,
        /// What it returns.
        result: Ty,
    },
    /// A call of a tuple struct's constructor.
    Construct(Ty),
    /// A call of a routine.
    Routine(fn() -> Unit),
    /// A format string, and the types of its arguments.
    Format(Formatter, Vec<Ty>),
}

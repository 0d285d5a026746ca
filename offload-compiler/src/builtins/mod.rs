//! The methods and operators of numbers, `bool`, `char` and `Ordering`, as CUDA C.
//!
//! Each is a row of one table, whose notation `table.rs` describes. The functions in `rt::` that the rows call are in
//! the [`prelude`](crate::prelude).

mod complex;
mod convert;
mod float;
mod half;
mod integer;
mod other;
mod table;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use crate::ty::Ty;
pub use convert::cast;
use table::{BOOL, CHAR, COMPLEX, ENUM, FLOAT, HALF, INT, Table};

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for define in [integer::define, float::define, half::define, complex::define, other::define] {
        define(&mut table);
    }
    table
});

/// The kinds of type that have a built-in of some name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Families {
    /// Signed or unsigned integers.
    pub int: bool,
    /// `f16`, `f32` or `f64`.
    pub float: bool,
    /// `Complex`.
    pub complex: bool,
    /// `bool`, `char` or `cmp::Ordering`.
    pub other: bool,
}

/// The code of one call, as C expressions over the operands `$0`, `$1` and so on.
///
/// An operand is a postfix expression of exactly its C type. It has no effects, since it may be used many times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Builtin {
    /// The result: `[is_some, value]` for an `Option`, one part for each field of a tuple, and otherwise a single part.
    /// Every part is harmless to evaluate, even for `None` or after a failed check.
    pub parts: Vec<String>,
    /// The ways in which the call panics, in the order that Rust tests them.
    pub checks: Vec<Guard>,
}

/// One way in which a call panics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    /// The condition.
    pub fails_if: String,
    /// The text of std's panic, without any operands that std appends.
    pub message: &'static str,
    /// Whether it applies only when overflow checks are on.
    pub overflow: bool,
}

/// Which types have a built-in method or associated function called `name`.
pub fn families(name: &str) -> Families {
    let owners = TABLE.owners(name) | convert::owners(name);
    let any = |of| owners & of != 0;
    Families { int: any(INT), float: any(FLOAT | HALF), complex: any(COMPLEX), other: any(BOOL | CHAR | ENUM) }
}

/// Whether `name` converts between types of number.
pub fn is_conversion(name: &str) -> bool {
    convert::owners(name) != 0
}

/// The code for `owner::name(args)`, or `None` if there is no such built-in.
///
/// A method's receiver is the first of `args`, and references are already peeled. An operator goes by the name of its
/// trait's method, and `add_assign` and its kin give the new value. `result` chooses the target of a conversion.
pub fn call(name: &str, owner: &Ty, args: &[Ty], result: &Ty, fast_math: bool) -> Option<Builtin> {
    if convert::owners(name) & table::class(owner) != 0 {
        return convert::call(args, result);
    }
    TABLE.call(name, owner, args, result, fast_math).or_else(|| half::through_f32(name, owner, args, result))
}

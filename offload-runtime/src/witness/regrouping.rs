//! The updates that a reduction of a user's own type can regroup.

use super::{Arithmetic, Offload, Probe, Real};
use num_complex::Complex;
use num_traits::PrimInt;

/// The probes of a target of a user's type and of what is added to it or multiplies it, or `()` for any other target.
#[diagnostic::on_unimplemented(
    message = "a reduction of your own type cannot regroup this update",
    label = "only `+` and `*` by a value of the same type can be",
    note = "write `total += x` with an `x` of that type, reduce its fields, or name a routine in the clause, as in `reduce(merge: total)`"
)]
pub trait Regroups<Via> {}

#[diagnostic::do_not_recommend]
impl Regroups<()> for () {}

#[diagnostic::do_not_recommend]
impl<T> Regroups<()> for (Probe<T>, Probe<T>) {}

/// A target whose type was still open when the lookup ran, and turned out to be a number.
#[diagnostic::do_not_recommend]
impl<T: Arithmetic, V> Regroups<bool> for (Probe<T>, Probe<V>) {}

/// Checks one update.
pub fn regroups<T: Regroups<Via>, Via>(_: T) {}

/// A type whose product is the same in either order.
#[diagnostic::on_unimplemented(
    message = "`reduce(*: ..)` multiplies on the right, and for `{Self}` the order may matter",
    label = "this multiplies on the left",
    note = "write `total = total * x`, and reverse the loop if the order matters"
)]
pub trait Commutes<const VIA: u8> {}

#[diagnostic::do_not_recommend]
impl<T: PrimInt> Commutes<0> for T {}

#[diagnostic::do_not_recommend]
impl<T: Real> Commutes<1> for T {}

#[diagnostic::do_not_recommend]
impl<T: Offload> Commutes<2> for Complex<T> {}

/// Checks `total = x * total`.
pub fn commutes<T: Commutes<VIA>, const VIA: u8>(_: Probe<T>) {}

//! A stretch's state for each scalar that a loop reduces, scans or leaves behind, and for each vector that it pushes onto.

use super::Stretch;
use super::leaves::{self, to_f64, write_identity};
pub use super::leaves::{Audit, Spec};
use crate::launch::{Pushes, Variable};
use crate::memory::Growable;
use crate::witness::{Capture, Number, Offload};
use num_complex::{Complex32, Complex64};
pub use offload_compiler::syntax::Reduction;
use offload_compiler::ty::Prim;
use std::any::type_name;

/// One stretch's value of a scalar.
#[derive(Clone, Copy)]
pub struct Total<T> {
    /// The value so far.
    pub value: T,
    /// False while an operator with no known identity has had no contribution.
    filled: bool,
    /// Whether this stretch assigned it.
    written: bool,
    audit: Audit,
    /// The operator of a type that is not a number.
    operator: Option<fn(&mut T, T)>,
    /// In a first pass, how much further this iteration may move a `usize` cursor.
    ration: Option<u64>,
}

fn bytes<T>(value: &mut T) -> *mut u8 {
    std::ptr::from_mut(value).cast()
}

/// The value before the loop.
#[inline]
pub fn before<T: Copy>(variable: &Variable<T>) -> T {
    // SAFETY: it is borrowed, and no stretch is running.
    unsafe { *variable.at }
}

/// The state of a private scalar, or of one that travels with a winner.
#[inline]
pub fn unwritten<T>(value: T) -> Total<T> {
    Total { value, filled: true, written: false, audit: Audit::CLEAN, operator: None, ration: None }
}

/// The state of a target at the start of a stretch.
#[inline(always)]
pub fn begin<T: Offload>(start: T, spec: &Spec, stretch: &Stretch) -> Total<T> {
    let mut total = unwritten(start);
    // SAFETY: `NUMBER` says what the type is.
    unsafe {
        match (spec.op, T::NUMBER) {
            (Reduction::Product, Some(Number::Real(prim))) if stretch.number == 0 => {
                total.audit.twin = to_f64(prim, bytes(&mut total.value))
            }
            _ if stretch.number == 0 => {}
            (Reduction::Min | Reduction::Max | Reduction::And | Reduction::Or, _) => {}
            (Reduction::Routine, _) | (_, None) => total.filled = false,
            (op, Some(Number::Real(prim))) => write_identity(prim, op, bytes(&mut total.value)),
            (op, Some(Number::Complex(part))) => {
                write_identity(part, op, bytes(&mut total.value));
                write_identity(part, Reduction::Sum, bytes(&mut total.value).add(part.size()));
            }
        }
    }
    total
}

/// Whether `value` is the integer `T` or a reference to one, and not a type of the user's, whose name includes its crate's.
///
/// `E` need not be `'static`, which rules out `TypeId`, and a comparison of whole names would stay in the loop.
#[inline(always)]
fn stands_for<T, E: Capture>(value: &E) -> bool {
    value.captured().element_size() == size_of::<T>() && type_name::<E>().len() <= 1 + type_name::<T>().len()
}

/// Updates a number, or anything else by the user's own `operator`. `weight` tells its carries from its neighbours'.
#[inline(always)]
pub(super) fn update<T: Offload, E: Capture>(
    place: &mut T,
    audit: &mut Audit,
    weight: u64,
    spec: &Spec,
    subtracts: bool,
    value: E,
    operator: fn(&mut T, E),
) {
    let prim = match T::NUMBER {
        Some(Number::Real(prim)) if !prim.is_float() && stands_for::<T, E>(&value) => prim,
        _ => return operator(place, value),
    };
    // SAFETY: the value is that integer, or a reference to one.
    unsafe {
        let value = value.captured().value(false).unwrap_or_else(|error| error.raise());
        let carry = leaves::combine(prim, spec, subtracts, bytes(place), value);
        if spec.checked {
            let twin = if spec.op == Reduction::Product { to_f64(prim, value) } else { 1.0 };
            audit.absorb(Audit { carries: (carry as u64).wrapping_mul(weight), twin });
        }
    }
}

/// Limits how far a cursor moves from here on. A first pass that exceeds that is given up, and the loop runs in order.
#[inline(always)]
pub fn ration<T>(total: &mut Total<T>, most: Option<u64>) {
    total.ration = most;
}

/// `value` if it is a `usize` or a `u64`, and otherwise 0.
#[inline(always)]
fn position<T: Offload>(value: &T) -> u64 {
    // SAFETY: `NUMBER` says what the type is.
    if let Some(Number::Real(Prim::U64)) = T::NUMBER { unsafe { std::mem::transmute_copy(value) } } else { 0 }
}

/// A contribution under `+`, `*`, `&`, `|` or `^`.
#[inline(always)]
pub fn contribute<T: Offload, E: Capture>(
    total: &mut Total<T>,
    spec: &Spec,
    subtracts: bool,
    value: E,
    operator: fn(&mut T, E),
) {
    if T::NUMBER.is_some() || total.filled {
        let before = position(&total.value);
        update(&mut total.value, &mut total.audit, 1, spec, subtracts, value, operator);
        let step = position(&total.value).wrapping_sub(before);
        return total.ration = total.ration.map(|left| left.checked_sub(step).expect("a cursor overruns its array"));
    }
    assert!(!subtracts && E::ty() == T::ty(), "`{}` can only take in values of its own type", spec.name);
    // SAFETY: `E` is `T`, as far as its layout goes.
    unsafe {
        (total.value, total.filled, total.operator) = (
            std::mem::transmute_copy(&value),
            true,
            Some(std::mem::transmute::<fn(&mut T, E), fn(&mut T, T)>(operator)),
        )
    }
}

/// A contribution by a routine.
#[inline(always)]
pub fn compose<T: Copy>(total: &mut Total<T>, value: T, routine: fn(&mut T, T)) {
    if total.filled {
        routine(&mut total.value, value)
    } else {
        total.value = value
    }
    (total.filled, total.operator) = (true, Some(routine));
}

/// A contribution under `min` or `max`, or a plain assignment under `&&` or `||`.
#[inline(always)]
pub fn offer<T: Offload + PartialOrd>(value: T, place: &mut T, spec: &Spec) {
    match T::NUMBER {
        Some(Number::Real(prim)) => {
            // SAFETY: `NUMBER` says what the type is.
            _ = unsafe { leaves::combine(prim, spec, false, bytes(place), bytes(&mut { value })) }
        }
        _ if beats(&value, place, spec) => *place = value,
        _ => {}
    }
}

#[inline(always)]
fn beats<T: PartialOrd>(value: &T, best: &T, spec: &Spec) -> bool {
    (if spec.op == Reduction::Max { value > best } else { value < best }) || spec.last_wins && value == best
}

/// `if value > best { best = value; .. }`. Returns whether the rest of the `if` runs.
#[inline(always)]
pub fn wins<T: PartialOrd>(total: &mut Total<T>, spec: &Spec, value: T) -> bool {
    let wins = beats(&value, &total.value, spec);
    if wins {
        (total.value, total.written) = (value, true);
    }
    wins
}

/// Where an assignment to a private scalar goes.
#[inline(always)]
pub fn assigned<T>(total: &mut Total<T>) -> &mut T {
    total.written = true;
    &mut total.value
}

/// Merges the states of a private scalar.
pub fn merge_last<T>(earlier: &mut Total<T>, later: Total<T>) {
    if later.written {
        *earlier = later;
    }
}

/// Merges the states of `min` or `max`.
pub fn merge_extreme<T: Offload + PartialOrd>(earlier: &mut Total<T>, later: Total<T>, spec: &Spec) {
    offer(later.value, &mut earlier.value, spec);
}

/// Merges the states of an extreme with companions. Returns whether the later ones win.
pub fn merge_winner<T: PartialOrd>(earlier: &mut Total<T>, later: Total<T>, spec: &Spec) -> bool {
    later.written && wins(earlier, spec, later.value)
}

/// Merges the states of any other operator.
pub fn merge<T: Offload>(earlier: &mut Total<T>, mut later: Total<T>, spec: &Spec) {
    let (a, b) = (bytes(&mut earlier.value), bytes(&mut later.value));
    earlier.audit.absorb(later.audit);
    // SAFETY: `NUMBER` says what the type is.
    unsafe {
        match (T::NUMBER.filter(|_| spec.op != Reduction::Routine), spec.op) {
            (None, _) => later.operator.into_iter().for_each(|operator| operator(&mut earlier.value, later.value)),
            (Some(Number::Real(prim)), _) => {
                earlier.audit.carries =
                    earlier.audit.carries.wrapping_add(leaves::combine(prim, spec, false, a, b) as u64)
            }
            (Some(Number::Complex(Prim::F32)), Reduction::Product) => *a.cast::<Complex32>() *= *b.cast::<Complex32>(),
            (Some(Number::Complex(_)), Reduction::Product) => *a.cast::<Complex64>() *= *b.cast::<Complex64>(),
            (Some(Number::Complex(part)), _) => {
                [0, part.size()].into_iter().for_each(|at| _ = leaves::combine(part, spec, false, a.add(at), b.add(at)))
            }
        }
    }
}

#[track_caller]
pub(super) fn check_total(fits: bool, spec: &Spec) {
    assert!(
        fits,
        "attempt to {} with overflow, in the total of `{}`",
        if spec.op == Reduction::Sum { "add" } else { "multiply" },
        spec.name
    );
}

/// Stores a target's result.
#[inline]
#[track_caller]
pub fn finish<T: Offload>(variable: &Variable<T>, mut total: Total<T>, spec: &Spec) {
    match (T::NUMBER, spec.op) {
        (Some(Number::Real(prim)), Reduction::Sum) if spec.checked && prim.is_int() => {
            check_total(total.audit.carries == 0, spec)
        }
        (Some(Number::Real(prim)), Reduction::Product) if spec.checked && prim.is_int() => {
            // SAFETY: `NUMBER` says what the type is.
            let value = unsafe { to_f64(prim, bytes(&mut total.value)) };
            check_total((total.audit.twin - value).abs() <= 1e-6 * value.abs(), spec);
        }
        _ => {}
    }
    leave(variable, total);
}

/// Stores a private scalar's last value.
#[inline]
pub fn leave<T: Copy>(variable: &Variable<T>, total: Total<T>) {
    // SAFETY: it is borrowed exclusively, and no stretch is running.
    unsafe { *variable.at = total.value }
}

/// Merges the states of a scan after its second pass, in which each stretch went on from those before it.
pub fn merge_running<T>(earlier: &mut Total<T>, later: Total<T>) {
    *earlier = later;
}

/// What one stretch has pushed, and then those after it.
pub struct Pushed<T> {
    /// Its own elements.
    pub items: Vec<T>,
    later: Vec<Vec<T>>,
}

/// What a stretch starts its pushes from.
pub fn nothing_pushed<C: Growable + ?Sized>(_: &Pushes<C>) -> fn() -> Pushed<C::Element> {
    || Pushed { items: Vec::new(), later: Vec::new() }
}

/// Merges what two stretches pushed.
pub fn merge_pushed<T>(earlier: &mut Pushed<T>, later: Pushed<T>) {
    earlier.later.push(later.items);
}

/// Appends what the loop pushed.
pub fn finish_pushed<C: Growable + ?Sized>(target: &Pushes<C>, pushed: Pushed<C::Element>) {
    let mut target = target.0.borrow_mut();
    [pushed.items].iter().chain(&pushed.later).for_each(|items| target.extend_from_host(items));
}

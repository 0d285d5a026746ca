//! Array reductions. The first stretch updates the target itself, and each other a copy that is merged into it.

use super::fold::{check_total, update};
use super::leaves::{self, Audit, Spec, write_identity};
use super::{Disjoint, Division, MOST_STRETCHES, Reduction, Stretch, View, Viewed};
use crate::launch::{Captured, Variable};
use crate::witness::{Capture, Offload, Typed};
use offload_compiler::ty::{Prim, Ty};

/// Copies up to this size cost little beside a stretch's work.
const SMALL_BYTES: usize = 4 << 10;
/// Processors fetch cache lines in pairs.
const LINE_PAIR_BYTES: usize = 128;

/// One stretch's elements of a target.
pub struct Bins<'a, C: Viewed + ?Sized> {
    /// Where its updates go.
    pub view: View<'a, C, Disjoint>,
    /// What tells whether the totals fit.
    pub tally: Tally,
    _copy: Vec<C::Element>,
}

/// The overflows of a stretch's updates.
pub struct Tally {
    audit: Audit,
    base: usize,
}

/// A struct or tuple whose fields are reduced, as an array of one.
pub fn view_of_one<'a, T: Offload>(variable: &'a Variable<T>) -> View<'a, [T], Disjoint> {
    // SAFETY: it is borrowed exclusively, and only the first stretch writes it.
    unsafe { View::of(variable.buffer(), true, Disjoint) }
}

/// The primitives that the operator combines one by one, if that is all that it does.
fn leaves_of(element: &Ty, spec: &Spec) -> Option<Vec<(usize, Prim)>> {
    let whole = |ty: &Ty| match ty {
        Ty::Record(_) => !spec.by_fields,
        Ty::Complex(_) => !spec.by_fields && spec.op != Reduction::Sum,
        ty => {
            matches!(ty, Ty::Prim(Prim::F16) | Ty::Enum(_))
                || matches!(ty, Ty::Prim(Prim::Bool | Prim::Char))
                    && matches!(spec.op, Reduction::Sum | Reduction::Product)
        }
    };
    let mut leaves = Vec::new();
    element.for_each_leaf(0, &mut |offset, prim| leaves.push((offset, prim)));
    let checks_products = spec.checked && spec.op == Reduction::Product;
    let has_option = element.contains(&|ty| ty.is(offload_compiler::ty::RecordKind::Option));
    (spec.op != Reduction::Routine && !checks_products && !has_option && !element.contains(&whole)).then_some(leaves)
}

/// The most stretches that a loop with this target can have.
pub fn most_stretches<C: Viewed<Element: Offload> + ?Sized>(
    target: &View<C, Disjoint>,
    spec: &Spec,
    count: u64,
) -> usize {
    match target.len * size_of::<C::Element>() {
        _ if !C::DENSE || leaves_of(&C::Element::ty(), spec).is_none() => 1,
        ..=SMALL_BYTES => MOST_STRETCHES,
        _ => rayon::current_num_threads().min(1 + (count as usize).saturating_mul(4) / target.len.max(1)).max(2),
    }
}

/// What the copies of an idempotent reduction start from, taken before the first stretch changes the target.
pub fn starting_bins<C: Viewed<Element: Offload> + ?Sized>(
    target: &View<C, Disjoint>,
    spec: &Spec,
    division: &Division,
) -> Vec<C::Element> {
    let wanted = match spec.op {
        _ if division.split.is_none() => return Vec::new(),
        Reduction::Sum | Reduction::Product | Reduction::Xor => target.len.min(1),
        _ => target.len,
    };
    // SAFETY: a target that is split is dense.
    unsafe { std::slice::from_raw_parts(target.base, wanted) }.to_vec()
}

/// A stretch's elements.
#[inline(never)]
pub fn begin_bins<'a, C: Viewed<Element: Offload> + ?Sized>(
    target: View<'a, C, Disjoint>,
    start: &[C::Element],
    spec: &Spec,
    stretch: &Stretch,
) -> Bins<'a, C> {
    let mut copy = Vec::new();
    if stretch.number > 0 {
        // The spare room keeps other threads' copies out of its cache lines.
        copy.reserve_exact(target.len + LINE_PAIR_BYTES.div_ceil(size_of::<C::Element>().max(1)));
        copy.extend_from_slice(start);
        if let (Some(identity), Reduction::Sum | Reduction::Product | Reduction::Xor) = (copy.first_mut(), spec.op) {
            for (offset, prim) in leaves_of(&C::Element::ty(), spec).into_iter().flatten() {
                // SAFETY: the leaf lies within the element.
                unsafe { write_identity(prim, spec.op, std::ptr::from_mut(identity).cast::<u8>().add(offset)) };
            }
            let identity = *identity;
            copy.resize(target.len, identity);
        }
    }
    let view = if stretch.number == 0 { target } else { target.over(copy.as_mut_ptr()) };
    Bins { view, tally: Tally { audit: Audit::CLEAN, base: view.base.addr() }, _copy: copy }
}

fn weight(offset: usize) -> u64 {
    let mixed = (offset as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29) | 1
}

/// A contribution to one part of a target, under any operator but `min` and `max`.
#[inline(always)]
pub fn contribute_to<T: Offload, E: Capture>(
    value: E,
    place: &mut T,
    tally: &mut Tally,
    spec: &Spec,
    subtracts: bool,
    operator: fn(&mut T, E),
) {
    // Such a loop has one stretch, so the user's own operator checks each product.
    if spec.op == Reduction::Routine || spec.op == Reduction::Product && spec.checked {
        return operator(place, value);
    }
    let weight = weight(std::ptr::from_mut(place).addr().wrapping_sub(tally.base));
    update(place, &mut tally.audit, weight, spec, subtracts, value, operator);
}

/// Merges a later stretch's elements.
pub fn merge_bins<C: Viewed<Element: Offload> + ?Sized>(earlier: &mut Bins<C>, later: Bins<C>, spec: &Spec) {
    earlier.tally.audit.absorb(later.tally.audit);
    let size = size_of::<C::Element>();
    for (offset, prim) in leaves_of(&C::Element::ty(), spec).into_iter().flatten() {
        for at in (0..earlier.view.len).map(|element| element * size + offset) {
            // SAFETY: both are dense arrays of these elements, and no stretch is running.
            let carry = unsafe {
                leaves::combine(
                    prim,
                    spec,
                    false,
                    earlier.view.base.cast::<u8>().add(at),
                    later.view.base.cast::<u8>().add(at),
                )
            };
            earlier.tally.audit.carries =
                earlier.tally.audit.carries.wrapping_add((carry as u64).wrapping_mul(weight(at)));
        }
    }
}

/// Checks the totals, which are in the target already.
#[track_caller]
pub fn finish_bins<C: Viewed + ?Sized>(bins: Bins<C>, spec: &Spec) {
    check_total(bins.tally.audit.carries == 0, spec);
}

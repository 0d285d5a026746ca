//! Cuts an array's elements into equal parts, which `independent` claims one by one.
//!
//! Whatever the loop touches starts at the start of a part. So two fields, or two items of a fixed-size array, that do not
//! overlap never share one.

use crate::ir::{ArrayId, Operand, Parts, Program, Step, VarId};
use crate::survey::{Access, Facts, gcd};
use crate::ty::Ty;

/// Where a path leads within an element, in bytes.
struct Member {
    offset: usize,
    /// Each index that is not a constant, with its stride.
    indices: Vec<(Operand, usize)>,
    size: usize,
}

impl Member {
    fn of(element: &Ty, path: &[Step]) -> Self {
        let (mut offset, mut indices, mut ty) = (0, Vec::new(), element.clone());
        for step in path {
            match step {
                Step::Field(name) => {
                    let field = ty.field(name).expect("elaboration found this field");
                    (offset, ty) = (offset + field.offset, field.ty);
                }
                Step::Index(index) => {
                    ty = ty.element();
                    match index.as_int() {
                        // One that is out of range has a check before it, which fails.
                        Some(index) => offset = offset.wrapping_add(ty.size().wrapping_mul(index as usize)),
                        None => indices.push((*index, ty.size())),
                    }
                }
            }
        }
        Self { offset, indices, size: ty.size() }
    }
}

/// The number of parts in each element of `array`, for the loop with `counter`.
pub(crate) fn per_element(program: &Program, facts: &Facts, counter: VarId, array: ArrayId) -> usize {
    let accesses: Vec<_> = facts.accesses_in(counter).iter().filter(|access| access.array == array).collect();
    let (element, depth) = (&program[array].element, facts.loops[&counter].depth);
    // Parts would cost more and allow no more, where iterations that share an element must share one of its members.
    let is_always_shared = |write: &&Access| {
        let is_in_each = |same: &&Access| same.index == write.index && write.is_never_skipped_from(depth);
        Member::of(element, write.path).indices.is_empty()
            && (accesses.iter().all(|other| other.path == write.path) || accesses.iter().all(is_in_each))
    };
    if element.size() == 0 || accesses.iter().filter(|access| access.touch.writes()).any(is_always_shared) {
        return 1;
    }
    let starts = accesses.iter().map(|access| Member::of(element, access.path));
    let starts = starts.flat_map(|member| member.indices.into_iter().map(|index| index.1).chain([member.offset]));
    element.size() / starts.fold(element.size() as i128, |size, start| gcd(start as i128, size)) as usize
}

/// The parts that `path` covers, in an element that has `per_element` of them.
pub(crate) fn covered(element: &Ty, path: &[Step], per_element: usize) -> Parts {
    if per_element == 1 {
        return Parts { per_element, first: 0, indices: Vec::new(), count: 1 };
    }
    let (member, size) = (Member::of(element, path), element.size() / per_element);
    let indices = member.indices.into_iter().map(|(index, stride)| (index, stride / size)).collect();
    Parts { per_element, first: member.offset / size, indices, count: member.size.div_ceil(size) }
}

//! Fields, elements and sub-slices.

use super::Elaborator;
use super::builder::{ONE, SIZE, ZERO};
use super::value::{Base, Slice, Value};
use crate::ir::{ArrayId, BinOp, Op, Operand, Origin, Root, Step, Storage};
use crate::ty::{RecordKind, Ty};

pub(super) const OUT_OF_BOUNDS: &str = "index out of bounds: the len is {} but the index is {}";

impl<'a> Elaborator<'a> {
    pub fn field(&mut self, base: Value<'a>, name: &str) -> Value<'a> {
        let base = self.peel(base);
        let from_end = |len: usize| name.parse::<isize>().ok().map(|at| at.rem_euclid(len.max(1) as isize) as usize);
        match &base {
            Value::Never => Value::Never,
            Value::Holder(holder) => self.member(*holder, name),
            Value::Tuple(parts) if let Some(part) = from_end(parts.len()).and_then(|at| parts.get(at)) => part.clone(),
            Value::Range { start: Some(start), .. } if name == "start" => Value::Data(*start),
            Value::Range { end: Some(end), .. } if name == "end" => Value::Data(*end),
            _ if let Some(place) = self.place_of(&base) => {
                let ty = self.program.type_at(&place);
                let name = from_end(ty.fields().len())
                    .filter(|_| name.starts_with('-'))
                    .map_or(name.into(), |at| at.to_string());
                if ty == Ty::Unknown || ty.field(&name).is_some() {
                    return Value::Place(place.then(Step::Field(name)));
                }
                self.refuse(format!("the field `{name}` is reached through `Deref`"), "name the field that holds it")
            }
            _ => self.unknown(),
        }
    }

    /// The container that `value` is. Without types, a capture turns out to be one when it is used as one.
    pub fn as_array(&mut self, value: &Value<'a>) -> Option<ArrayId> {
        if let Value::Array(array) | Value::Fixed(array) = value {
            return Some(*array);
        }
        let place = self.place_of(value).filter(|place| !self.typed && place.path.is_empty())?;
        let var = &self.program[place.root_var()?];
        let (Origin::Capture(index), false, name) = (var.origin.clone(), var.mutable, var.name.clone()) else {
            return None;
        };
        let known = self.program.arrays.iter().position(|array| array.storage == Storage::Capture(index));
        Some(known.map_or_else(|| self.add_array(&name, Ty::Unknown, Vec::new(), Storage::Capture(index)), ArrayId))
    }

    /// Whether `value` is a whole capture that the code so far has used as a container.
    pub fn is_indexed(&mut self, value: &Value<'a>) -> bool {
        let value = self.peel(value.clone());
        let var = self.place_of(&value).filter(|place| place.path.is_empty()).and_then(|place| place.root_var());
        var.is_some_and(|var| {
            let is_it = |array: &crate::ir::Array| matches!(array.storage, Storage::Capture(index) if self.program[var].origin == Origin::Capture(index));
            self.program.arrays.iter().any(is_it)
        })
    }

    /// All the elements of a container, an array or a slice, in row-major order.
    pub fn as_slice(&mut self, value: Value<'a>) -> Slice {
        let value = self.peel(value);
        let (base, len) = if let Some(array) = self.as_array(&value) {
            let first = self.extent(array, 0);
            let rest = self.program[array].extents[1..].to_vec();
            (Base::Array(array), rest.into_iter().fold(first, |len, extent| self.binary(BinOp::Mul, len, extent)))
        } else if let Value::Slice(slice) = value {
            return slice;
        } else if matches!(value, Value::Holder(_) | Value::Quote(_)) {
            let refused = self.refuse_indexing();
            return self.as_slice(refused);
        } else {
            let place = self.place_of(&value).unwrap_or_else(|| self.declare("", Ty::Unknown).into());
            let len = match self.program.type_at(&place) {
                Ty::Array(_, len) => Operand::size(len),
                Ty::Unknown => self.define(SIZE, Op::Builtin("?".into(), Vec::new())),
                _ => {
                    self.refuse_indexing();
                    ZERO
                }
            };
            (Base::Place(place), len)
        };
        Slice { base, start: ZERO, len, whole: true }
    }

    fn refuse_indexing(&mut self) -> Value<'a> {
        self.refuse(
            "only arrays, slices and vectors can be indexed in offloaded code",
            "index the field that holds the elements",
        )
    }

    /// The element at `index`, which is in range.
    pub fn element(&mut self, slice: &Slice, index: Operand) -> Value<'a> {
        let index = if slice.whole { index } else { self.within(index) };
        let index = self.binary(BinOp::Add, slice.start, index);
        Value::Place(slice.element_of_base(index))
    }

    fn within(&mut self, index: Operand) -> Operand {
        if self.typed { index } else { self.define(SIZE, Op::Within(index)) }
    }

    pub fn checked_element(&mut self, slice: &Slice, index: Operand) -> Value<'a> {
        let text = self.out_of_bounds(&slice.base);
        self.check_that(index, BinOp::Lt, slice.len, &text, &[slice.len, index]);
        self.element(slice, index)
    }

    pub fn out_of_bounds(&self, base: &Base) -> String {
        let name = match base {
            Base::Array(array) => &self.program[*array].name,
            Base::Place(place) if let Some(var) = place.root_var() => &self.program[var].name,
            _ => "",
        };
        if name.is_empty() { OUT_OF_BOUNDS.into() } else { format!("{OUT_OF_BOUNDS}, in `{name}`") }
    }

    pub fn sub_slice(&mut self, slice: &Slice, offset: Operand, len: Operand) -> Slice {
        Slice { base: slice.base.clone(), start: self.binary(BinOp::Add, slice.start, offset), len, whole: false }
    }

    /// The ends of `value` if it is a range.
    pub fn as_range(&mut self, value: &Value<'a>) -> Option<(Option<Operand>, Option<Operand>, bool)> {
        match value {
            Value::Range { start, end, inclusive } => Some((*start, *end, *inclusive)),
            _ if self.type_of(value).is(RecordKind::Range) => {
                let [start, end] = ["start", "end"].map(|name| {
                    let bound = self.field(value.clone(), name);
                    Some(self.operand(bound))
                });
                Some((start, end, false))
            }
            _ => None,
        }
    }

    /// The half-open bounds of `range` within `slice`.
    pub fn bounds_in(&mut self, slice: &Slice, range: &Value<'a>) -> Option<(Operand, Operand)> {
        let (start, end, inclusive) = self.as_range(range)?;
        let end = match end {
            // An end of `usize::MAX` is out of range, and must not wrap to 0.
            Some(end) if inclusive => {
                let end = if self.typed { self.min(end, Operand::size(usize::MAX - 1)) } else { end };
                self.binary(BinOp::Add, end, ONE)
            }
            end => end.unwrap_or(slice.len),
        };
        Some((start.unwrap_or(ZERO), end))
    }

    pub fn index(&mut self, base: Value<'a>, index: Value<'a>) -> Value<'a> {
        let base = self.peel(base);
        if let Some(positions) = self.positions(&index)
            && let Some(array) = self.as_array(&base)
        {
            let text = self.out_of_bounds(&Base::Array(array));
            let mut flat = ZERO;
            for (axis, &position) in positions.iter().enumerate() {
                let extent = self.extent(array, axis);
                self.check_that(position, BinOp::Lt, extent, &text, &[extent, position]);
                let position = if positions.len() > 1 { self.within(position) } else { position };
                let rows = if axis == 0 { ZERO } else { self.binary(BinOp::Mul, flat, extent) };
                flat = self.binary(BinOp::Add, rows, position);
            }
            return Value::Place(Root::Element(array, flat).into());
        }
        let slice = self.as_slice(base);
        if let Some((start, end)) = self.bounds_in(&slice, &index) {
            let len = slice.len;
            self.check_that(
                start,
                BinOp::Le,
                len,
                "range start index {} out of range for slice of length {}",
                &[start, len],
            );
            self.check_that(end, BinOp::Le, len, "range end index {} out of range for slice of length {}", &[end, len]);
            self.check_that(start, BinOp::Le, end, "slice index starts at {} but ends at {}", &[start, end]);
            let len = self.binary(BinOp::Sub, end, start);
            return Value::Slice(self.sub_slice(&slice, start, len));
        }
        let index = self.operand(index);
        self.checked_element(&slice, index)
    }

    /// The position on each axis, if `index` is a tuple or an array.
    fn positions(&mut self, index: &Value<'a>) -> Option<Vec<Operand>> {
        let parts = match (index, self.type_of(index)) {
            (Value::Tuple(parts), _) => parts.clone(),
            (_, Ty::Array(_, rank)) => {
                let slice = self.as_slice(index.clone());
                (0..rank).map(|axis| self.element(&slice, Operand::size(axis))).collect()
            }
            _ => return None,
        };
        Some(parts.into_iter().map(|part| self.operand(part)).collect())
    }

    /// Notes that `value` is borrowed exclusively, which the capture that it lies in must allow.
    pub fn borrow_mut(&mut self, value: &Value<'a>) {
        let array = match value {
            Value::Ref(referent, _) => return self.borrow_mut(referent),
            Value::Slice(Slice { base: Base::Array(array), .. }) => *array,
            Value::Place(place) | Value::Slice(Slice { base: Base::Place(place), .. })
                if let Root::Element(array, _) = place.root =>
            {
                array
            }
            _ => return,
        };
        self.program[array].borrowed_mut = true;
    }
}

//! The methods of slices, arrays and containers.

use super::Elaborator;
use super::builder::{ONE, SIZE, ZERO};
use super::iterator::{Items, Iter};
use super::value::{Slice, Value};
use crate::ir::{ArrayId, BinOp, Op, Operand, Step};
use crate::ty::Ty;

impl<'a> Elaborator<'a> {
    pub fn container_method(
        &mut self,
        name: &str,
        receiver: Value<'a>,
        args: &[Value<'a>],
        result: &Ty,
    ) -> Option<Value<'a>> {
        if !super::vocabulary::CONTAINER.contains(&name) {
            return None;
        }
        let container = self.peel(receiver.clone());
        if matches!(name, "shape" | "dim" | "nrows" | "ncols") && args.is_empty() {
            return self.shape(name, &container);
        }
        if let ("push", [item]) = (name, args) {
            let array = self.as_array(&container)?;
            return Some(self.push(array, item.clone()));
        }
        if let ("row" | "row_mut", [index]) = (name, args) {
            let array = self.as_array(&container)?;
            return Some(self.row(array, index.clone(), name == "row_mut"));
        }
        let slice = self.as_slice(container);
        let mutable = name.contains("_mut");
        if mutable {
            self.borrow_mut(&Value::Slice(slice.clone()));
        }
        let lend = |slice: Slice| Value::reference(Value::Slice(slice), mutable);
        Some(match (name, args) {
            ("len", []) => Value::Data(slice.len),
            ("is_empty", []) => Value::Data(self.binary(BinOp::Eq, slice.len, ZERO)),
            ("as_slice" | "as_mut_slice", []) => lend(slice),
            ("iter" | "iter_mut", []) => Iter::value(slice.len, Items::Elements(slice, Some(mutable))),
            ("into_iter", []) => Value::Iter(self.iterate(receiver)),
            ("chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut" | "windows", [size]) => {
                let size = self.operand(size.clone());
                self.pieces(name, slice, size, mutable)
            }
            ("first", []) => self.get(&slice, Value::Data(ZERO), false),
            ("last", []) => {
                let last = self.binary(BinOp::Sub, slice.len, ONE);
                self.get(&slice, Value::Data(last), false)
            }
            ("get" | "get_mut", [index]) => self.get(&slice, index.clone(), mutable),
            ("split_at" | "split_at_mut", [middle]) => {
                let middle = self.operand(middle.clone());
                self.check_that(middle, BinOp::Le, slice.len, "mid > len", &[]);
                let rest = self.binary(BinOp::Sub, slice.len, middle);
                Value::Tuple(vec![
                    lend(self.sub_slice(&slice, ZERO, middle)),
                    lend(self.sub_slice(&slice, middle, rest)),
                ])
            }
            ("swap", [a, b]) => {
                let [a, b] = [a, b].map(|index| self.index(receiver.clone(), index.clone()));
                self.swap(a, b)
            }
            ("reverse", []) => {
                let (half, last) =
                    (self.binary(BinOp::Div, slice.len, Operand::size(2)), self.binary(BinOp::Sub, slice.len, ONE));
                self.repeat(half, |this, k| {
                    let mirror = this.binary(BinOp::Sub, last, k);
                    let (a, b) = (this.element(&slice, k), this.element(&slice, mirror));
                    this.swap(a, b);
                });
                Value::UNIT
            }
            ("fill", [value]) => {
                self.repeat(slice.len, |this, k| {
                    let element = this.element(&slice, k);
                    this.assign(element, value.clone());
                });
                Value::UNIT
            }
            ("copy_from_slice", [source]) => {
                let source = self.as_slice(source.clone());
                let text = "copy_from_slice: source slice length ({}) does not match destination slice length ({})";
                self.check_that(source.len, BinOp::Eq, slice.len, text, &[source.len, slice.len]);
                self.copy_elements(&slice, &source);
                Value::UNIT
            }
            ("contains", [wanted]) => self.join(|this, end| {
                this.repeat(slice.len, |this, k| {
                    let element = this.element(&slice, k);
                    let found = this.compare(BinOp::Eq, element, wanted.clone());
                    this.when(found, |this| drop(this.leave(end, Value::Data(Operand::TRUE))));
                });
                Value::Data(Operand::FALSE)
            }),
            ("map", [f]) => self.build_array(result.clone(), slice.len, |this, k| {
                let element = this.element(&slice, k);
                let element = this.load(element);
                this.apply(f, vec![element])
            }),
            _ => return None,
        })
    }

    fn shape(&mut self, name: &str, container: &Value<'a>) -> Option<Value<'a>> {
        let array = self.as_array(container)?;
        let extents = self.program[array].extents.clone();
        Some(match name {
            "nrows" => Value::Data(self.extent(array, 0)),
            "ncols" => Value::Data(self.extent(array, 1)),
            _ if !self.typed => {
                Value::Data(self.define(Ty::Unknown, Op::Builtin(format!("shape {}", array.0), Vec::new())))
            }
            "dim" if extents.len() == 1 => Value::Data(extents[0]),
            "dim" => Value::Tuple(extents.into_iter().map(Value::Data).collect()),
            _ => Value::Data(self.build(Ty::Array(SIZE.into(), extents.len()), |this, place| {
                for (axis, extent) in extents.into_iter().enumerate() {
                    this.assign(
                        Value::Place(place.clone().then(Step::Index(Operand::size(axis)))),
                        Value::Data(extent),
                    );
                }
            })),
        })
    }

    fn row(&mut self, array: ArrayId, index: Value<'a>, mutable: bool) -> Value<'a> {
        let (index, rows) = (self.operand(index), self.extent(array, 0));
        if !self.typed {
            self.extent(array, 1);
        }
        let all = self.as_slice(Value::Array(array));
        let text = self.out_of_bounds(&all.base);
        self.check_that(index, BinOp::Lt, rows, &text, &[rows, index]);
        let rest = self.program[array].extents[1..].to_vec();
        let len = rest.into_iter().fold(ONE, |len, extent| self.binary(BinOp::Mul, len, extent));
        let start = self.binary(BinOp::Mul, index, len);
        let row = self.sub_slice(&all, start, len);
        self.emit_loan(row.element_of_base(row.start), len, mutable, false);
        self.program[array].borrowed_mut |= mutable;
        Value::reference(Value::Slice(row), mutable)
    }

    fn get(&mut self, slice: &Slice, index: Value<'a>, mutable: bool) -> Value<'a> {
        let (exists, part) = if let Some((start, end)) = self.bounds_in(slice, &index) {
            let (ordered, fits) = (self.binary(BinOp::Le, start, end), self.binary(BinOp::Le, end, slice.len));
            let len = self.binary(BinOp::Sub, end, start);
            (self.binary(BinOp::BitAnd, ordered, fits), Value::Slice(self.sub_slice(slice, start, len)))
        } else {
            let index = self.operand(index);
            (self.binary(BinOp::Lt, index, slice.len), self.element(slice, index))
        };
        if slice.whole {
            self.note_loan(&part, mutable);
        }
        Value::option(exists, Value::reference(part, mutable))
    }

    fn pieces(&mut self, name: &str, slice: Slice, size: Operand, mutable: bool) -> Value<'a> {
        let text = if name == "windows" { "window size must be non-zero" } else { "chunk size must be non-zero" };
        self.check_that(size, BinOp::Ne, ZERO, text, &[]);
        let (count, step, ragged) = match name {
            "windows" => (self.count(size, slice.len, true), ONE, false),
            "chunks" | "chunks_mut" => (self.div_ceil(slice.len, size), size, true),
            _ => (self.binary(BinOp::Div, slice.len, size), size, false),
        };
        Iter::value(count, Items::Pieces { slice, size, step, ragged, mutable })
    }

    pub fn copy_elements(&mut self, target: &Slice, source: &Slice) {
        self.repeat(target.len, |this, k| {
            let (to, from) = (this.element(target, k), this.element(source, k));
            let value = this.load(from);
            this.assign(to, value);
        });
    }
}

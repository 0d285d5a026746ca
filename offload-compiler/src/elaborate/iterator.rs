//! Iterators. Each is a count and a way to make the item at a position, so that every loop is a counted loop.
//!
//! An adaptor whose items depend on those before, such as `take` after a filter, is *sequential*. It has no item at a
//! position, and only [`Elaborator::for_each`] can run it.

use super::Elaborator;
use super::builder::{ONE, SIZE, ZERO};
use super::value::{Slice, Value};
use crate::ir::{BinOp, Label, Operand, Storage};
use crate::ty::{RecordKind, Ty};
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct Iter<'a> {
    /// The number of positions. Those that a filter rejects have no item.
    pub count: Operand,
    pub items: Items<'a>,
}

#[derive(Clone)]
pub(super) enum Items<'a> {
    From(Operand),
    /// By reference, exclusive or not, or else by value.
    Elements(Slice, Option<bool>),
    Pieces {
        slice: Slice,
        size: Operand,
        step: Operand,
        ragged: bool,
        mutable: bool,
    },
    Picked(Rc<Iter<'a>>, Pick),
    Once(Value<'a>),
    Zip(Rc<Iter<'a>>, Rc<Iter<'a>>),
    Chain(Rc<Iter<'a>>, Rc<Iter<'a>>),
    Adapted(Rc<Iter<'a>>, Adaptor<'a>),
}

/// Which of another iterator's positions an iterator has.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    Rev,
    Skip(Operand),
    Take(Operand),
    StepBy(Operand),
}

/// The end from which an iterator's items are taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Front,
    Back,
}

impl Pick {
    /// The end from which it takes the other iterator's items, when its own are taken from `end`.
    pub fn inner_end(self, end: End) -> End {
        if matches!(self, Self::Rev) == (end == End::Front) { End::Back } else { End::Front }
    }
}

/// What is done with each item of another iterator.
#[derive(Clone)]
pub(super) enum Adaptor<'a> {
    Enumerate,
    Copied,
    Map(Value<'a>),
    Filter(Value<'a>),
    FilterMap(Value<'a>),
    TakeWhile(Value<'a>),
    SkipWhile(Value<'a>),
    Flatten,
    /// These four serve only where some positions have no item.
    Skip(Operand),
    Take(Operand),
    StepBy(Operand),
    /// With a dense iterator, whose item may come first.
    Zip(Rc<Iter<'a>>, bool),
}

/// Takes an item, and the label that skips to the next.
type Body<'b, 'a> = Box<dyn FnOnce(&mut Elaborator<'a>, Value<'a>, Label) + 'b>;

impl<'a> Iter<'a> {
    pub fn value(count: Operand, items: Items<'a>) -> Value<'a> {
        Value::Iter(Rc::new(Self { count, items }))
    }

    /// Whether every position has an item.
    fn is_dense(&self) -> bool {
        match &self.items {
            Items::Adapted(inner, Adaptor::Enumerate | Adaptor::Copied | Adaptor::Map(_)) | Items::Picked(inner, _) => {
                inner.is_dense()
            }
            Items::Adapted(..) => false,
            Items::Chain(first, second) => first.is_dense() && second.is_dense(),
            _ => true,
        }
    }

    pub fn is_sequential(&self) -> bool {
        match &self.items {
            Items::Adapted(inner, Adaptor::Enumerate) => !inner.is_dense(),
            Items::Adapted(inner, Adaptor::Copied | Adaptor::Map(_) | Adaptor::Filter(_) | Adaptor::FilterMap(_)) => {
                inner.is_sequential()
            }
            items => matches!(items, Items::Adapted(..)),
        }
    }
}

impl<'a> Elaborator<'a> {
    /// `IntoIterator`.
    pub fn iterate(&mut self, value: Value<'a>) -> Rc<Iter<'a>> {
        let by_reference = match value {
            Value::Iter(iterator) => return iterator,
            Value::Ref(_, mutable) | Value::Pointer { mutable, .. } => Some(mutable),
            // Without types this may be a reference, through which the body may write.
            Value::Place(_) | Value::Data(_) if !self.typed => Some(false),
            _ => None,
        };
        let (count, items) = if matches!(value, Value::Option(_)) || self.type_of(&value).is(RecordKind::Option) {
            let (is_some, held) = self.as_option(value);
            let held =
                by_reference.map_or_else(|| self.load(held.clone()), |mutable| Value::reference(held.clone(), mutable));
            (self.cast(is_some, SIZE), Items::Once(held))
        } else if let Some((start, end, inclusive)) = self.as_range(&value) {
            let start = start.unwrap_or(ZERO);
            (end.map_or(Operand::size(usize::MAX), |end| self.count(start, end, inclusive)), Items::From(start))
        } else {
            // An array that is iterated by value is a copy, which the body cannot change.
            let value =
                if by_reference.is_none() && matches!(value, Value::Place(_)) { self.load(value) } else { value };
            if let Some(array) = self.as_array(&value).filter(|_| !self.typed)
                && let Storage::Capture(capture) = self.program[array].storage
                && self.frame.unit.source.captures[capture].may_be_range
            {
                self.program.possible_ranges.push(array);
            }
            let slice = self.as_slice(value);
            if by_reference == Some(true) {
                self.borrow_mut(&Value::Slice(slice.clone()));
            }
            (slice.len, Items::Elements(slice, by_reference))
        };
        Rc::new(Iter { count, items })
    }

    /// The item at position `k`, taken from `end`. A filter jumps to `next`.
    pub fn item(&mut self, iterator: &Iter<'a>, k: Operand, end: End, next: Label) -> Value<'a> {
        self.pass_over_before(iterator, k, end);
        match &iterator.items {
            Items::From(start) => {
                let offset = if self.typed { self.cast(k, self.program.type_of(*start)) } else { k };
                Value::Data(self.binary(BinOp::Add, *start, offset))
            }
            Items::Elements(slice, by_reference) => {
                let element = self.element(slice, k);
                if let (Some(mutable), true) = (by_reference, slice.whole) {
                    self.note_loan(&element, *mutable);
                }
                by_reference
                    .map_or_else(|| self.load(element.clone()), |mutable| Value::reference(element.clone(), mutable))
            }
            Items::Pieces { slice, size, step, ragged, mutable } => {
                let offset = self.binary(BinOp::Mul, k, *step);
                let rest = self.binary(BinOp::Sub, slice.len, offset);
                let len = if *ragged { self.min(*size, rest) } else { *size };
                Value::reference(Value::Slice(self.sub_slice(slice, offset, len)), *mutable)
            }
            Items::Picked(inner, pick) => {
                let position = match *pick {
                    Pick::Rev => {
                        let last = self.binary(BinOp::Sub, inner.count, ONE);
                        self.binary(BinOp::Sub, last, k)
                    }
                    Pick::Skip(first) => self.binary(BinOp::Add, first, k),
                    Pick::Take(_) => k,
                    Pick::StepBy(step) => self.binary(BinOp::Mul, k, step),
                };
                self.item(inner, position, pick.inner_end(end), next)
            }
            Items::Once(item) => item.clone(),
            Items::Zip(a, b) => Value::Tuple(vec![self.item(a, k, end, next), self.item(b, k, end, next)]),
            Items::Chain(first, second) => {
                let (is_early, later) =
                    (self.binary(BinOp::Lt, k, first.count), self.binary(BinOp::Sub, k, first.count));
                self.choose(is_early, |this| this.item(first, k, end, next), |this| this.item(second, later, end, next))
            }
            Items::Adapted(inner, adaptor) => {
                let item = self.item(inner, k, end, next);
                self.adapt(adaptor, item, k, next, next)
            }
        }
    }

    /// What `adaptor` makes of an item that `k` others came before. It jumps to `next` to skip it, and to `done` to stop.
    fn adapt(&mut self, adaptor: &Adaptor<'a>, item: Value<'a>, k: Operand, next: Label, done: Label) -> Value<'a> {
        let (goes_on, otherwise) = match adaptor {
            Adaptor::Enumerate => return Value::Tuple(vec![Value::Data(k), item]),
            Adaptor::Copied => return self.peel_load(item),
            Adaptor::Map(f) => return self.apply(f, vec![item]),
            Adaptor::FilterMap(f) => {
                let mapped = self.apply(f, vec![item]);
                let (is_some, held) = self.as_option(mapped);
                self.exit_unless(is_some, next);
                return self.load(held);
            }
            Adaptor::Zip(other, is_first) => {
                let has_more = self.binary(BinOp::Lt, k, other.count);
                self.exit_unless(has_more, done);
                let other = self.item(other, k, End::Front, next);
                return Value::Tuple(if *is_first { vec![other, item] } else { vec![item, other] });
            }
            Adaptor::Filter(f) => (self.holds_for(f, Value::reference(item.clone(), false)), next),
            Adaptor::TakeWhile(f) => (self.holds_for(f, Value::reference(item.clone(), false)), done),
            Adaptor::Skip(count) => (self.binary(BinOp::Le, *count, k), next),
            Adaptor::StepBy(step) => {
                let rest = self.binary(BinOp::Rem, k, *step);
                (self.binary(BinOp::Eq, rest, ZERO), next)
            }
            Adaptor::Take(_) | Adaptor::SkipWhile(_) | Adaptor::Flatten => return item,
        };
        self.exit_unless(goes_on, otherwise);
        item
    }

    pub fn holds_for(&mut self, predicate: &Value<'a>, item: Value<'a>) -> Operand {
        let holds = self.apply(predicate, vec![item]);
        self.operand(holds)
    }

    /// A serial loop. `body` gets each item, and the label that skips to the next.
    pub fn for_each(&mut self, iterator: &Iter<'a>, body: impl FnOnce(&mut Self, Value<'a>, Label)) {
        let done = self.label();
        self.scope(done, |this| this.drive(iterator, done, Box::new(body)));
    }

    fn drive(&mut self, iterator: &Iter<'a>, done: Label, body: Body<'_, 'a>) {
        let (inner, adaptor) = match &iterator.items {
            Items::Adapted(inner, adaptor) if iterator.is_sequential() => (inner, adaptor),
            _ => {
                let next = self.label();
                self.repeat(iterator.count, |this, k| {
                    this.scope(next, |this| {
                        let item = this.item(iterator, k, End::Front, next);
                        body(this, item, next);
                    });
                });
                return self.exhaust(iterator, End::Front);
            }
        };
        if let Adaptor::Take(most) = adaptor {
            let wants_any = self.binary(BinOp::Ne, *most, ZERO);
            self.exit_unless(wants_any, done);
        }
        let seen = self.declare("seen", SIZE);
        self.set(seen, ZERO);
        let step = |this: &mut Self, item: Value<'a>, next: Label| {
            let k = this.read(seen.into());
            // Its items count only from the first that it keeps.
            if let Adaptor::SkipWhile(f) = adaptor {
                let is_skipping = this.binary(BinOp::Eq, k, ZERO);
                this.when(is_skipping, |this| {
                    let skips = this.holds_for(f, Value::reference(item.clone(), false));
                    let keeps = this.not(skips);
                    this.exit_unless(keeps, next);
                });
            }
            let counted = this.binary(BinOp::Add, k, ONE);
            this.set(seen, counted);
            let item = this.adapt(adaptor, item, k, next, done);
            match adaptor {
                Adaptor::Flatten => {
                    let items = this.iterate(item);
                    this.for_each(&items, body);
                }
                // It stops before it asks for another item, which might panic or never come.
                Adaptor::Take(most) => {
                    let after = this.label();
                    this.scope(after, |this| body(this, item, after));
                    let wants_more = this.binary(BinOp::Lt, counted, *most);
                    this.exit_unless(wants_more, done);
                }
                _ => body(this, item, next),
            }
        };
        self.drive(inner, done, Box::new(step));
    }

    pub fn div_ceil(&mut self, len: Operand, step: Operand) -> Operand {
        let (whole, rest) = (self.binary(BinOp::Div, len, step), self.binary(BinOp::Rem, len, step));
        let partial = self.min(rest, ONE);
        self.binary(BinOp::Add, whole, partial)
    }

    pub fn iterator_method(
        &mut self,
        name: &str,
        receiver: Value<'a>,
        args: &[Value<'a>],
        result: &Ty,
    ) -> Option<Value<'a>> {
        if let ("contains", [wanted], Some((start, end, inclusive))) = (name, args, self.as_range(&receiver)) {
            let bounds = [(start, BinOp::Ge), (end, if inclusive { BinOp::Le } else { BinOp::Lt })];
            return Some(Value::Data(bounds.into_iter().fold(Operand::TRUE, |inside, (bound, op)| {
                let holds = bound.map_or(Operand::TRUE, |bound| self.compare(op, wanted.clone(), Value::Data(bound)));
                self.binary(BinOp::BitAnd, inside, holds)
            })));
        }
        let inner = self.iterate(receiver);
        let composed: [(&str, &[Value<'a>]); 2] = match name {
            "flat_map" => [("map", args), ("flatten", &[])],
            "find_map" => [("filter_map", args), ("next", &[])],
            "nth" => [("skip", args), ("next", &[])],
            _ => return self.simple_method(name, inner, args, result),
        };
        composed
            .into_iter()
            .try_fold(Value::Iter(inner), |it, (name, args)| self.iterator_method(name, it, args, result))
    }

    fn simple_method(&mut self, name: &str, inner: Rc<Iter<'a>>, args: &[Value<'a>], result: &Ty) -> Option<Value<'a>> {
        let (count, is_dense) = (inner.count, inner.is_dense());
        let amount = |this: &mut Self| this.operand(args[0].clone());
        let adapted = |adaptor| (count, Items::Adapted(inner.clone(), adaptor));
        let (count, items) = match (name, args) {
            ("into_iter", []) => return Some(Value::Iter(inner)),
            ("enumerate", []) => adapted(Adaptor::Enumerate),
            ("copied" | "cloned", []) => adapted(Adaptor::Copied),
            ("flatten", []) => adapted(Adaptor::Flatten),
            ("map", [f]) => adapted(Adaptor::Map(f.clone())),
            ("filter", [f]) => adapted(Adaptor::Filter(f.clone())),
            ("filter_map", [f]) => adapted(Adaptor::FilterMap(f.clone())),
            ("take_while", [f]) => adapted(Adaptor::TakeWhile(f.clone())),
            ("skip_while", [f]) => adapted(Adaptor::SkipWhile(f.clone())),
            ("rev", []) if inner.is_sequential() => return Some(self.refuse_sequential(name)),
            ("rev", []) => (count, Items::Picked(inner, Pick::Rev)),
            ("skip", [_]) if !is_dense => adapted(Adaptor::Skip(amount(self))),
            ("skip", [_]) => {
                let first = amount(self);
                (self.count(first, count, false), Items::Picked(inner, Pick::Skip(first)))
            }
            ("take", [_]) if !is_dense => adapted(Adaptor::Take(amount(self))),
            ("take", [_]) => {
                let most = amount(self);
                (self.min(count, most), Items::Picked(inner, Pick::Take(most)))
            }
            ("step_by", [_]) => {
                let step = amount(self);
                self.check_that(step, BinOp::Ne, ZERO, "assertion failed: step != 0", &[]);
                if is_dense {
                    (self.div_ceil(count, step), Items::Picked(inner, Pick::StepBy(step)))
                } else {
                    adapted(Adaptor::StepBy(step))
                }
            }
            ("zip", [other]) => match self.iterate(other.clone()) {
                other if other.is_dense() && is_dense => (self.min(count, other.count), Items::Zip(inner, other)),
                other if other.is_dense() => adapted(Adaptor::Zip(other, false)),
                other if is_dense => (other.count, Items::Adapted(other, Adaptor::Zip(inner, true))),
                _ => {
                    let message = "`zip` cannot join two filtered iterators in offloaded code";
                    return Some(self.refuse(message, "filter after the `zip`"));
                }
            },
            ("chain", [second]) => {
                let second = self.iterate(second.clone());
                if inner.is_sequential() || second.is_sequential() {
                    return Some(self.refuse_sequential(name));
                }
                // An endless range has the largest count.
                let room = self.binary(BinOp::Sub, Operand::size(usize::MAX), count);
                let more = self.min(second.count, room);
                (self.binary(BinOp::Add, count, more), Items::Chain(inner, second))
            }
            _ => return self.consume(name, &inner, args, result),
        };
        Some(Iter::value(count, items))
    }

    pub fn refuse_sequential(&mut self, what: &str) -> Value<'a> {
        self.refuse(
            format!("`{what}` needs each item's position, which in this iterator depends on the items before it"),
            format!("use `{what}` before `flat_map`, `take_while` or a filter, or write the loops out"),
        )
    }
}

//! Where paths meet: the value of an `if`, a `match`, a `loop`, a labelled block or a call.

use super::Elaborator;
use super::builder::BOOL;
use super::value::{Base, Slice, Value};
use crate::ir::{Label, Operand, Place, Root, Stmt};
use std::rc::Rc;

pub(super) type JoinId = usize;

pub(super) struct Join<'a> {
    label: Label,
    /// Each path's value, and the hole where that path stores it.
    arrivals: Vec<(usize, Value<'a>)>,
}

type Arrivals<'a> = Vec<(usize, Value<'a>)>;

impl<'a> Elaborator<'a> {
    /// Emits what `build` makes. Its paths end at [`Self::leave`] or [`Self::arrive`], or by returning a value.
    pub fn join(&mut self, build: impl FnOnce(&mut Self, JoinId) -> Value<'a>) -> Value<'a> {
        let (label, id, start, known) = (self.label(), self.joins.len(), self.block.len(), self.history.len());
        self.joins.push(Join { label, arrivals: Vec::new() });
        let last = build(self, id);
        if self.joins[id].arrivals.is_empty() {
            return last;
        }
        self.arrive(id, last);
        let body = self.block.split_off(start);
        for key in self.history.drain(known..) {
            self.computed.remove(&key);
        }
        let arrivals = std::mem::take(&mut self.joins[id].arrivals);
        let mut loads = Vec::new();
        let merged = self.merge(arrivals, &mut loads);
        self.scope(label, |this| this.block = body);
        for (frozen, var) in loads {
            self.emit(Stmt::Let(frozen, crate::ir::Op::Load(var)));
        }
        self.load(merged)
    }

    /// Ends a path that then falls through to the join.
    pub fn arrive(&mut self, id: JoinId, value: Value<'a>) {
        if !matches!(value, Value::Never) {
            self.holes.push(Vec::new());
            self.emit(Stmt::Hole(self.holes.len() - 1));
            self.joins[id].arrivals.push((self.holes.len() - 1, value));
        }
    }

    /// Ends a path by jumping to the join.
    pub fn leave(&mut self, id: JoinId, value: Value<'a>) -> Value<'a> {
        if !matches!(value, Value::Never) {
            self.arrive(id, value);
            self.emit(Stmt::Exit(self.joins[id].label));
        }
        Value::Never
    }

    pub fn choose(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Value<'a>,
        otherwise: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        self.join(|this, id| {
            let (then, ()) = this.nested(|this| {
                let value = then(this);
                this.arrive(id, value);
            });
            let (otherwise, ()) = this.nested(|this| {
                let value = otherwise(this);
                this.arrive(id, value);
            });
            this.emit(Stmt::If(condition, then, otherwise));
            Value::Never
        })
    }

    fn in_hole(&mut self, hole: usize, build: impl FnOnce(&mut Self)) {
        let stores = self.detached(build);
        self.holes[hole].extend(stores);
    }

    /// One value for all `arrivals`. Operands within references become variables that `loads` defines after the join.
    fn merge(&mut self, mut arrivals: Arrivals<'a>, loads: &mut Vec<(crate::ir::VarId, Place)>) -> Value<'a> {
        arrivals.retain(|(_, value)| !matches!(value, Value::Never));
        let find =
            |test: fn(&Value) -> bool| arrivals.iter().map(|(_, value)| value).find(|value| test(value)).cloned();
        let Some(model) = find(|value| !matches!(value, Value::Data(_))).or_else(|| find(|_| true)) else {
            return Value::Never;
        };
        match &model {
            Value::Tuple(parts) => Value::Tuple(
                (0..parts.len())
                    .map(|at| {
                        let parts = self.map_arrivals(&arrivals, |this, value| this.field(value, &at.to_string()));
                        self.merge(parts, loads)
                    })
                    .collect(),
            ),
            Value::Option(_) => {
                let flags = self.map_arrivals(&arrivals, |this, value| Value::Data(this.as_option(value).0));
                let held = self.map_arrivals(&arrivals, |this, value| this.as_option(value).1);
                let flag = Value::Place(self.declare("is_some", BOOL).into());
                self.store_arrivals(&flag, flags);
                Value::Option(Rc::new([flag, self.merge(held, loads)]))
            }
            Value::Ref(..) | Value::Holder(_) if let Some(holder) = model.holder() => {
                if arrivals.iter().all(|(_, other)| other.holder() == Some(holder)) {
                    return model;
                }
                self.refuse(
                    "offloaded code cannot choose between structs that hold containers while it runs",
                    "use each one within its own branch",
                )
            }
            Value::Quote(_) => self.refuse_text(),
            Value::Ref(referent, _) if matches!(**referent, Value::Quote(_)) => self.refuse_text(),
            Value::Ref(_, mutable) if let Some(referent) = self.merge_referents(&arrivals, loads) => {
                Value::reference(referent, *mutable)
            }
            // What a shared reference points to cannot change, so a copy will do.
            Value::Ref(referent, false) if matches!(**referent, Value::Data(_) | Value::Place(_) | Value::Tuple(_)) => {
                let referents = self.map_arrivals(&arrivals, Self::peel);
                let copy = self.merge(referents, loads);
                Value::reference(copy, false)
            }
            Value::Data(_) | Value::Place(_) | Value::Ref(..) => {
                let (_, storage) = self.nested(|this| this.storage_like("", &model));
                self.redeclare(&storage);
                self.store_arrivals(&storage, arrivals);
                storage
            }
            Value::Range { start: Some(_), end: Some(_), inclusive } => {
                let [start, end] = ["start", "end"].map(|name| {
                    let bounds = self.map_arrivals(&arrivals, |this, value| this.field(value, name));
                    Some(self.merge_operands(bounds, loads))
                });
                Value::Range { start, end, inclusive: *inclusive }
            }
            _ => self.refuse(
                "offloaded code cannot choose between closures, iterators or vectors while it runs",
                "use each one within its own branch",
            ),
        }
    }

    /// Declares `storage`, whose model may have been out of scope where it was made.
    fn redeclare(&mut self, storage: &Value<'a>) {
        let vars = match storage {
            Value::Place(place) => [place.root_var(), None],
            Value::Pointer { address, len, .. } => [Some(*address), *len],
            _ => [None, None],
        };
        vars.into_iter().flatten().for_each(|var| self.emit(Stmt::Declare(var)));
    }

    /// References into one array merge by their indices, which keeps the access visible to the analysis.
    fn merge_referents(
        &mut self,
        arrivals: &Arrivals<'a>,
        loads: &mut Vec<(crate::ir::VarId, Place)>,
    ) -> Option<Value<'a>> {
        let parts = |value: &Value<'a>| match value {
            Value::Ref(referent, _) => match &**referent {
                Value::Place(Place { root: Root::Element(array, index), path }) if path.is_empty() => {
                    Some((*array, *index, None))
                }
                Value::Slice(Slice { base: Base::Array(array), start, len, .. }) => Some((*array, *start, Some(*len))),
                _ => None,
            },
            _ => None,
        };
        let all: Vec<_> = arrivals.iter().map(|(hole, value)| Some((*hole, parts(value)?))).collect::<Option<_>>()?;
        let (array, _, len) = all[0].1;
        if all.iter().any(|(_, other)| other.0 != array || other.2.is_some() != len.is_some()) {
            return None;
        }
        let start = self.merge_operands(all.iter().map(|(hole, part)| (*hole, Value::Data(part.1))).collect(), loads);
        if len.is_none() {
            return Some(Value::Place(Root::Element(array, start).into()));
        }
        let len = self
            .merge_operands(all.iter().filter_map(|(hole, part)| Some((*hole, Value::Data(part.2?)))).collect(), loads);
        Some(Value::Slice(Slice { base: Base::Array(array), start, len, whole: false }))
    }

    fn merge_operands(&mut self, arrivals: Arrivals<'a>, loads: &mut Vec<(crate::ir::VarId, Place)>) -> Operand {
        let ty = self.type_of(&arrivals[0].1);
        let var = self.declare("", ty.clone());
        self.store_arrivals(&Value::Place(var.into()), arrivals);
        let frozen = self.program.add_var("", ty, false, crate::ir::Origin::Local);
        loads.push((frozen, var.into()));
        Operand::Var(frozen)
    }

    fn map_arrivals(
        &mut self,
        arrivals: &Arrivals<'a>,
        map: impl Fn(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Arrivals<'a> {
        let mut mapped = Vec::new();
        for (hole, value) in arrivals {
            self.in_hole(*hole, |this| {
                let part = map(this, value.clone());
                mapped.push((*hole, this.load(part)));
            });
        }
        mapped
    }

    fn store_arrivals(&mut self, storage: &Value<'a>, arrivals: Arrivals<'a>) {
        for (hole, value) in arrivals {
            self.in_hole(hole, |this| this.assign(storage.clone(), value));
        }
    }
}

//! An offloaded loop: its clauses, and the vectors that it pushes onto.

use super::Elaborator;
use super::builder::{ONE, SIZE, ZERO};
use super::iterator::{End, Iter};
use super::value::Value;
use crate::ir::{ArrayId, BinOp, Block, FoldId, For, Label, Operand, Order, Parallel, Root, Stmt, Storage};
use crate::syntax::{Directive, Expr, Kind};

/// An offloaded loop whose body is being elaborated.
#[derive(Default)]
pub(super) struct Enclosing {
    folds: Vec<FoldId>,
    /// What the body found that it needs before the loop.
    prologue: Block,
}

impl<'a> Elaborator<'a> {
    pub fn parallel_loop(
        &mut self,
        directive: &'a Directive,
        iterator: &Iter<'a>,
        body: impl FnOnce(&mut Self, Value<'a>, Label),
    ) {
        if iterator.is_sequential() {
            return drop(self.refuse_sequential("#[offload]"));
        }
        let counter = self.counter();
        let folds = directive.targets.iter().map(|&target| self.open_target(target, counter)).collect();
        self.enclosing.push(Enclosing { folds, prologue: Block::new() });
        let first_local = self.program.vars.len();
        let shared = (!directive.private.is_empty()).then(|| (self.captures.clone(), self.frame.locals.clone()));
        let next = self.label();
        let (mut body, ()) = self.nested(|this| {
            this.scope(next, |this| {
                let item = this.item(iterator, Operand::Var(counter), End::Front, next);
                directive.private.iter().for_each(|place| this.located(place, |this| this.make_private(place)));
                body(this, item, next);
            });
        });
        if let Some(shared) = shared {
            (self.captures, self.frame.locals) = shared;
        }
        self.fill_holes(&mut body);
        let Enclosing { mut folds, prologue } = self.enclosing.pop().unwrap_or_default();
        self.block.extend(prologue);
        let epilogue = self.privatize(&mut body, counter, first_local, &mut folds);
        let parallel = Parallel {
            folds,
            collapse: directive.collapse as usize,
            independence: directive.independence,
            ..Parallel::default()
        };
        self.emit(Stmt::For(Box::new(For {
            counter,
            count: iterator.count,
            body,
            parallel: Some(parallel),
            is_sunk: false,
        })));
        self.block.extend(epilogue);
        directive.targets.iter().for_each(|&target| self.close_target(target));
    }

    fn make_private(&mut self, place: &'a Expr) {
        let source = &self.frame.unit.source;
        let (original, name) = match place.kind {
            Kind::Local(local) => (self.lazy(place), &source.locals[local as usize]),
            Kind::Mention(mention) if source.mentions[mention as usize].fields.is_empty() => {
                (self.lazy(place), &source.captures[source.mentions[mention as usize].capture as usize].name)
            }
            _ => {
                return drop(self.refuse(
                    "the loop also uses the struct that holds this",
                    "copy it to a variable, and name that in `private`",
                ));
            }
        };
        let copy = match self.peel(original) {
            _ if !self.typed => {
                let unknown = self.unknown();
                self.variable(name, unknown)
            }
            Value::Holder(_) => self.refuse(
                format!("`{name}` holds containers, so it cannot be copied for each iteration"),
                "name its fields in `private`",
            ),
            container @ (Value::Array(_) | Value::Fixed(_) | Value::Slice(_)) => {
                let array = self.as_array(&container);
                let slice = self.as_slice(container);
                let extents = array.map_or(vec![slice.len], |array| self.program[array].extents.clone());
                self.scratch(name, self.program.type_at(&slice.element_of_base(ZERO)), extents, |this, k| {
                    this.element(&slice, k)
                })
            }
            value => {
                let value = self.load(value);
                self.variable(name, value)
            }
        };
        match place.kind {
            Kind::Local(local) => drop(self.frame.locals.insert(local, copy)),
            Kind::Mention(mention) => self.captures[source.mentions[mention as usize].capture as usize] = copy,
            _ => {}
        }
    }

    /// `push` is a store through a cursor that a scan advances.
    pub fn push(&mut self, onto: ArrayId, item: Value<'a>) -> Value<'a> {
        let Storage::Capture(capture) = self.program[onto].storage else {
            return self.refuse(
                "a vector that is made in offloaded code cannot grow",
                "make it with its full length, and count the elements in use",
            );
        };
        if self.program.is_region {
            self.program.obstacle = Some(format!("`{}` grows", self.program[onto].name));
            return Value::UNIT;
        }
        let known = self
            .program
            .arrays
            .iter()
            .position(|array| matches!(array.storage, Storage::Pushed(other, _) if other == capture));
        let array = known.map_or_else(|| self.start_pushing(onto, capture), ArrayId);
        let Storage::Pushed(_, fold) = self.program[array].storage else { unreachable!("it was found by its storage") };
        let cursor = self.program[fold].state[0];
        let pushed = self.read(cursor.into());
        let position = self.mark_running(fold, Value::Data(pushed));
        let position = self.operand(position);
        let item = self.operand_as(item, &self.program[array].element.clone());
        self.emit(Stmt::Store(Root::Element(array, position).into(), item));
        self.add_to(cursor, ONE);
        self.emit(Stmt::Advance(fold, ONE));
        Value::UNIT
    }

    fn add_to(&mut self, var: crate::ir::VarId, amount: Operand) {
        let old = self.read(var.into());
        let new = self.binary(BinOp::Add, old, amount);
        self.set(var, new);
    }

    fn start_pushing(&mut self, onto: ArrayId, capture: usize) -> ArrayId {
        let (name, element) = (self.program[onto].name.clone(), self.program[onto].element.clone());
        let (prologue, fold) = self.nested(|this| {
            let (fold, cursor, other) =
                this.add_fold(&name, "push".into(), Order::Scan, |this| this.declare("pushed", SIZE));
            this.set(cursor, ZERO);
            this.program[fold].init = this.detached(|this| this.set(cursor, ZERO));
            this.program[fold].merge = this.detached(|this| {
                let more = this.read(other.into());
                this.add_to(cursor, more);
            });
            fold
        });
        self.enclosing[0].prologue.extend(prologue);
        self.enclosing[0].folds.push(fold);
        self.add_array(&name, element, Vec::new(), Storage::Pushed(capture, fold))
    }
}

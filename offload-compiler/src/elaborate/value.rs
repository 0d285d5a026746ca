//! What an expression evaluates to at compile time, and how such values are read and assigned.

use super::Elaborator;
use super::builder::{BOOL, ONE, SIZE, ZERO};
use super::closure::Closure;
use super::iterator::Iter;
use crate::ir::{ArrayId, BinOp, Op, Operand, Origin, Place, Program, Quote, Root, Step, Stmt, VarId};
use crate::ty::{Prim, RecordKind, Ty};
use std::rc::Rc;

/// A value, or a place that has not been read yet. [`Elaborator::load`] reads the places in it.
#[derive(Clone)]
pub(super) enum Value<'a> {
    /// Control does not get here. Also what a `None` holds.
    Never,
    Data(Operand),
    Place(Place),
    Tuple(Vec<Self>),
    /// Whether it is `Some`, and what it then holds.
    Option(Rc<[Self; 2]>),
    Range {
        start: Option<Operand>,
        end: Option<Operand>,
        inclusive: bool,
    },
    Ref(Rc<Self>, bool),
    /// A whole container.
    Array(ArrayId),
    /// A fixed-size array that lives in device memory.
    Fixed(ArrayId),
    Slice(Slice),
    /// A variable that holds a reference, with its length if that is to a slice.
    Pointer {
        address: VarId,
        len: Option<VarId>,
        mutable: bool,
    },
    Closure(Rc<Closure<'a>>),
    Iter(Rc<Iter<'a>>),
    /// The message of `expect`.
    Text(&'a str),
    Quote(Quote),
    /// A struct that holds containers, by its number among the captures.
    Holder(usize),
}

#[derive(Clone, PartialEq)]
pub(super) struct Slice {
    pub base: Base,
    pub start: Operand,
    pub len: Operand,
    /// Whether this is all of its base.
    pub whole: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Base {
    Array(ArrayId),
    /// A place that holds a fixed-size array.
    Place(Place),
    Pointer(Operand),
}

impl Slice {
    /// The element at `index` of the base.
    pub fn element_of_base(&self, index: Operand) -> Place {
        match &self.base {
            Base::Array(array) => Root::Element(*array, index).into(),
            Base::Place(place) => place.clone().then(Step::Index(index)),
            Base::Pointer(pointer) => Root::Pointee(*pointer, index).into(),
        }
    }
}

impl Value<'_> {
    pub const UNIT: Self = Self::Tuple(Vec::new());

    pub fn reference(to: Self, mutable: bool) -> Self {
        Self::Ref(Rc::new(to), mutable)
    }

    /// The holder that this is, behind any references.
    pub fn holder(&self) -> Option<usize> {
        match self {
            Self::Holder(holder) => Some(*holder),
            Self::Ref(referent, _) => referent.holder(),
            _ => None,
        }
    }

    pub fn option(is_some: Operand, value: Self) -> Self {
        Self::Option(Rc::new([Self::Data(is_some), value]))
    }
}

impl<'a> Elaborator<'a> {
    pub fn read(&mut self, place: Place) -> Operand {
        match place.root {
            Root::Var(var) if place.path.is_empty() && !self.program[var].mutable => Operand::Var(var),
            _ if let Some(part) = self.parts.get(&place) => *part,
            _ => self.define(self.program.type_at(&place), Op::Load(place)),
        }
    }

    pub fn load(&mut self, value: Value<'a>) -> Value<'a> {
        match value {
            Value::Place(place) => Value::Data(self.read(place)),
            Value::Tuple(parts) => Value::Tuple(parts.into_iter().map(|part| self.load(part)).collect()),
            Value::Option(parts) => Value::Option(Rc::new(<[_; 2]>::clone(&parts).map(|part| self.load(part)))),
            Value::Fixed(array) => {
                let len = self.program[array].extents[0];
                let ty = Ty::Array(self.program[array].element.clone().into(), len.as_int().unwrap_or(0) as usize);
                self.build_array(ty, len, |_, k| Value::Place(Root::Element(array, k).into()))
            }
            Value::Pointer { address, len, mutable } => {
                let address = self.read(address.into());
                let referent = match len.map(|len| self.read(len.into())) {
                    Some(len) => Value::Slice(Slice { base: Base::Pointer(address), start: ZERO, len, whole: true }),
                    None => Value::Place(Root::Pointee(address, ZERO).into()),
                };
                Value::reference(referent, mutable)
            }
            Value::Closure(closure) => self.owning_copies(Closure::clone(&closure)),
            value => value,
        }
    }

    /// What `value` refers to, behind any number of references.
    pub fn peel(&mut self, value: Value<'a>) -> Value<'a> {
        match value {
            Value::Ref(referent, _) => self.peel(Value::clone(&referent)),
            Value::Pointer { .. } => {
                let reference = self.load(value);
                self.peel(reference)
            }
            value => value,
        }
    }

    /// The value behind any references, read now.
    pub fn peel_load(&mut self, value: Value<'a>) -> Value<'a> {
        let value = self.peel(value);
        self.load(value)
    }

    /// A value that one variable can hold.
    pub fn operand(&mut self, value: Value<'a>) -> Operand {
        match self.peel_load(value) {
            Value::Data(operand) => operand,
            // Unreachable code still has to be well formed.
            Value::Never => Operand::Var(self.declare("unreachable", Ty::Unknown)),
            _ if !self.typed => Operand::Var(self.declare("", Ty::Unknown)),
            _ => {
                let refused =
                    self.refuse("this value cannot be used here in offloaded code", "use its parts one by one");
                self.operand(refused)
            }
        }
    }

    /// As [`Self::operand`], where a tuple or an option is to be laid out as `ty`.
    pub fn operand_as(&mut self, value: Value<'a>, ty: &Ty) -> Operand {
        match self.peel_load(value) {
            Value::Data(operand) => operand,
            value => self.build(ty.clone(), |this, place| this.assign(Value::Place(place), value)),
        }
    }

    /// A value of `ty` whose parts `fill` stores.
    pub fn build(&mut self, ty: Ty, fill: impl FnOnce(&mut Self, Place)) -> Operand {
        let var = self.declare("", ty);
        let first = self.block.len();
        fill(self, var.into());
        for statement in &self.block[first..] {
            if let Stmt::Store(place, part) = &statement.stmt
                && place.root == Root::Var(var)
                && !place.path.is_empty()
            {
                self.parts.insert(place.clone(), *part);
            }
        }
        self.program[var].mutable = false;
        Operand::Var(var)
    }

    pub fn build_array(
        &mut self,
        ty: Ty,
        len: Operand,
        element: impl FnOnce(&mut Self, Operand) -> Value<'a>,
    ) -> Value<'a> {
        Value::Data(self.build(ty, |this, place| {
            this.repeat(len, |this, k| {
                let element = element(this, k);
                let element = this.load(element);
                this.assign(Value::Place(place.then(Step::Index(k))), element);
            });
        }))
    }

    /// The place where a datum lies, so that its parts can be named.
    pub fn place_of(&mut self, value: &Value<'a>) -> Option<Place> {
        match value {
            Value::Place(place) => Some(place.clone()),
            Value::Data(Operand::Var(var)) => Some((*var).into()),
            _ => None,
        }
    }

    pub fn type_of(&self, value: &Value<'a>) -> Ty {
        match value {
            Value::Data(operand) => self.program.type_of(*operand),
            Value::Place(place) => self.program.type_at(place),
            Value::Ref(referent, _) => self.type_of(referent),
            _ => Ty::Unknown,
        }
    }

    /// Stores `value`, which has been loaded, in the places of `target`.
    pub fn assign(&mut self, target: Value<'a>, value: Value<'a>) {
        match (target, value) {
            (_, Value::Never) => {}
            // CUDA C has no fields without bytes.
            (Value::Place(place), Value::Data(_)) if self.typed && is_empty_field(&self.program, &place) => {}
            (Value::Place(place), Value::Data(value)) => self.emit(Stmt::Store(place, value)),
            (Value::Pointer { address, len, mutable }, value) => self.assign_reference(address, len, mutable, value),
            (target @ (Value::Place(_) | Value::Tuple(_)), value) if let Some(count) = tuple_len(&target, &value) => {
                if !self.typed && matches!(target, Value::Place(_)) {
                    let value = self.opaque(vec![value]);
                    return self.assign(target, value);
                }
                for position in (0..count).map(|position| position.to_string()) {
                    let (target, part) = (self.field(target.clone(), &position), self.field(value.clone(), &position));
                    let part = self.load(part);
                    self.assign(target, part);
                }
            }
            (Value::Place(place), value) if !self.typed => {
                let value = self.opaque(vec![value]);
                self.assign(Value::Place(place), value);
            }
            (Value::Place(place), Value::Option(parts)) => {
                let flag = place.clone().then(Step::Field("some".into()));
                let is_some = self.operand(parts[0].clone());
                let is_some = self.cast(is_some, self.program.type_at(&flag));
                self.emit(Stmt::Store(flag, is_some));
                self.assign(Value::Place(place.then(Step::Field("value".into()))), parts[1].clone());
            }
            (Value::Option(targets), value) => {
                let (is_some, held) = self.as_option(value);
                self.assign(targets[0].clone(), Value::Data(is_some));
                let held = self.load(held);
                self.assign(targets[1].clone(), held);
            }
            (Value::Fixed(array), value) => {
                let (target, source) = (self.as_slice(Value::Fixed(array)), self.as_slice(value));
                self.copy_elements(&target, &source);
            }
            // A reference that is captured, or that a value of unknown type may be, stands for its referent.
            (Value::Ref(target, _), value @ (Value::Data(_) | Value::Tuple(_) | Value::Option(_))) => {
                self.assign(Value::clone(&target), value);
            }
            (Value::Data(_), _) if !self.typed => {}
            _ => drop(self.refuse(
                "this cannot be assigned in offloaded code",
                "only numbers, `Offload` values, tuples, options and references can change; bind a new variable with `let`",
            )),
        }
    }

    fn assign_reference(&mut self, address: VarId, len: Option<VarId>, mutable: bool, value: Value<'a>) {
        let referent = match value {
            Value::Ref(referent, _) => Value::clone(&referent),
            value => value,
        };
        let (place, count) = if let Some(len) = len {
            let slice = self.as_slice(referent);
            self.emit(Stmt::Store(len.into(), slice.len));
            (slice.element_of_base(slice.start), slice.len)
        } else if let Some(place) = self.place_of(&referent) {
            (place, ONE)
        } else {
            return drop(self.refuse("this reference cannot be chosen while the loop runs", "copy the value instead"));
        };
        let pointer = self.define(self.program[address].ty.clone(), Op::AddressOf { place, len: count, mutable });
        self.emit(Stmt::Store(address.into(), pointer));
    }

    /// Declares variables that can hold what `model` holds.
    pub fn storage_like(&mut self, name: &str, model: &Value<'a>) -> Value<'a> {
        match model {
            Value::Data(_) | Value::Place(_) => Value::Place(self.declare(name, self.type_of(model)).into()),
            Value::Tuple(parts) => Value::Tuple(parts.iter().map(|part| self.storage_like(name, part)).collect()),
            Value::Option(parts) => {
                let is_some = Value::Place(self.declare(&format!("{name}_is_some"), BOOL).into());
                Value::Option(Rc::new([is_some, self.storage_like(name, &parts[1])]))
            }
            Value::Ref(referent, mutable) => match &**referent {
                Value::Data(_) | Value::Place(_) => self.pointer(name, self.type_of(referent), false, *mutable),
                Value::Slice(_) | Value::Array(_) | Value::Fixed(_) => {
                    let slice = self.as_slice(Value::clone(referent));
                    self.pointer(name, self.program.type_at(&slice.element_of_base(ZERO)), true, *mutable)
                }
                _ => model.clone(),
            },
            _ => model.clone(),
        }
    }

    /// Declares variables that can hold a `ty`.
    pub fn storage_for(&mut self, name: &str, ty: &Ty) -> Value<'a> {
        match ty {
            Ty::Ref(referent) if matches!(**referent, Ty::Buffer(..)) => {
                self.pointer(name, referent.element(), true, true)
            }
            Ty::Ref(referent) => self.pointer(name, Ty::clone(referent), false, true),
            _ if ty.is(RecordKind::Tuple) => {
                Value::Tuple(ty.fields().iter().map(|field| self.storage_for(name, &field.ty)).collect())
            }
            _ if ty.is(RecordKind::Option) => {
                let is_some = self.storage_for(&format!("{name}_is_some"), &BOOL);
                Value::Option(Rc::new([is_some, self.storage_for(name, &ty.fields()[1].ty)]))
            }
            _ => Value::Place(self.declare(name, ty.clone()).into()),
        }
    }

    fn pointer(&mut self, name: &str, referent: Ty, is_slice: bool, mutable: bool) -> Value<'a> {
        let address = self.declare(name, Ty::Pointer(referent.into()));
        Value::Pointer { address, len: is_slice.then(|| self.declare(&format!("{name}_len"), SIZE)), mutable }
    }

    /// A new variable that starts as `value`.
    pub fn variable(&mut self, name: &str, value: Value<'a>) -> Value<'a> {
        match value {
            Value::Iter(_) | Value::Range { .. } => self.refuse(
                format!("`{name}` is an iterator that changes, which offloaded code cannot hold"),
                "remove the `mut` and consume it once, with `for` or a method such as `sum` or `fold`",
            ),
            Value::Array(_) | Value::Slice(_) | Value::Holder(_) | Value::Closure(_) | Value::Never => value,
            Value::Ref(ref referent, _) if matches!(**referent, Value::Closure(_)) => value,
            _ => {
                let storage = self.storage_like(name, &value);
                self.assign(storage.clone(), value);
                storage
            }
        }
    }

    pub fn constant(&mut self, name: &str, ty: &Ty, bytes: &[u8]) -> Value<'a> {
        match ty {
            Ty::Prim(prim) => Value::Data(Operand::int(*prim, prim.read(bytes))),
            Ty::Enum(layout) => {
                Value::Data(self.define(ty.clone(), Op::Cast(Operand::int(layout.repr, layout.repr.read(bytes)))))
            }
            Ty::Ref(referent) => Value::reference(self.constant(name, referent, bytes), false),
            Ty::Text => Value::Quote(Quote::Constant(bytes.into())),
            Ty::Holder(_) => self.refuse(
                format!("`{name}` holds containers, so it cannot be built into the kernel"),
                format!("write `let shared = &{name};` before the loop, and use that"),
            ),
            _ => {
                let origin = Origin::Constant(bytes.into());
                let known = self.program.vars.iter().position(|var| var.origin == origin && var.ty == *ty);
                Value::Place(known.map_or_else(|| self.program.add_var(name, ty.clone(), false, origin), VarId).into())
            }
        }
    }

    /// Whether `value` is `Some`, and what it then holds.
    pub fn as_option(&mut self, value: Value<'a>) -> (Operand, Value<'a>) {
        match self.peel(value) {
            Value::Option(parts) => (self.operand(parts[0].clone()), parts[1].clone()),
            stored => {
                let flag = self.field(stored.clone(), "some");
                let flag = self.operand(flag);
                let clear = Operand::int(self.program.prim_of(flag).unwrap_or(Prim::U8), 0);
                (self.binary(BinOp::Ne, flag, clear), self.field(stored, "value"))
            }
        }
    }
}

fn is_empty_field(program: &Program, place: &Place) -> bool {
    let ty = program.type_at(place);
    !place.path.is_empty() && ty != Ty::Unknown && ty.size() == 0
}

fn tuple_len(a: &Value, b: &Value) -> Option<usize> {
    [a, b].into_iter().find_map(|value| if let Value::Tuple(parts) = value { Some(parts.len()) } else { None })
}

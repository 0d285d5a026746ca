//! Reductions and scans. Each operator's state, identity, update and merge are written here once, as core IR, so that
//! the schedules know nothing of operators.
//!
//! With overflow checks on, an integer sum wraps and counts its carries, and a product keeps a float beside it. Either
//! then shows whether the total fits, whatever the order was.

use super::Elaborator;
use super::builder::{BOOL, ONE, SIZE, ZERO};
use super::value::Value;
use crate::ir::{ArrayId, BinOp, Block, Fold, FoldId, Op, Operand, Order, Origin, Reduction, Stmt, VarId};
use crate::syntax::{Target, TargetId};
use crate::ty::{Prim, Ty};
use crate::unit::Slot;

/// Spreads the carries of an array's elements over one word, in which they cancel only by a chance of 2^-64.
const CARRY_MIX: Operand = Operand::Const(Prim::U64, 0x9e37_79b9_7f4a_7c15);
const REAL: Ty = Ty::Prim(Prim::F64);

#[derive(Clone)]
pub(super) struct Accumulator<'a> {
    pub fold: FoldId,
    /// The counter of the loop whose clause this is.
    pub counter: VarId,
    pub target: Value<'a>,
    /// The array in device memory that takes the updates, instead of `state.value`.
    pub bins: Option<ArrayId>,
    pub state: State<'a>,
}

#[derive(Clone)]
pub(super) struct State<'a> {
    pub value: Value<'a>,
    pub companions: Vec<Value<'a>>,
    /// The iteration that won, or 0.
    pub stamp: Option<VarId>,
    /// Whether there is a value yet, for an operator with no known identity.
    pub filled: Option<VarId>,
    /// The carries of a sum, or the float twin of a product.
    pub audit: Option<VarId>,
}

pub(super) fn operator(op: Reduction) -> BinOp {
    match op {
        Reduction::Product => BinOp::Mul,
        Reduction::And => BinOp::BitAnd,
        Reduction::Or => BinOp::BitOr,
        Reduction::Xor => BinOp::BitXor,
        Reduction::Min => BinOp::Lt,
        Reduction::Max => BinOp::Gt,
        Reduction::Sum | Reduction::Routine => BinOp::Add,
    }
}

impl<'a> Elaborator<'a> {
    /// Makes a fold whose two sets of variables `declare` makes. The first set is declared here.
    pub fn add_fold<T>(
        &mut self,
        name: &str,
        role: String,
        order: Order,
        declare: impl Fn(&mut Self) -> T,
    ) -> (FoldId, T, T) {
        let (id, first) = (FoldId(self.program.folds.len()), self.program.vars.len());
        let state = declare(self);
        let middle = self.program.vars.len();
        let (_, other) = self.nested(&declare);
        self.program.vars[first..].iter_mut().for_each(|var| var.origin = Origin::State(id));
        let [state_vars, other_vars] =
            [first..middle, middle..self.program.vars.len()].map(|ids| ids.map(VarId).collect());
        let (init, merge) = (Block::new(), Block::new());
        self.program.folds.push(Fold {
            name: name.into(),
            role,
            order,
            state: state_vars,
            other: other_vars,
            init,
            merge,
        });
        (id, state, other)
    }

    pub fn set(&mut self, var: VarId, value: Operand) {
        self.emit(Stmt::Store(var.into(), value));
    }

    fn copy(&mut self, to: &Value<'a>, from: &Value<'a>) {
        let value = self.load(from.clone());
        self.assign(to.clone(), value);
    }

    /// Starts the target's state from its value before the loop.
    pub fn open_target(&mut self, id: TargetId, counter: VarId) -> FoldId {
        let spec = &self.frame.unit.source.targets[id as usize];
        let place = self.lazy(&spec.place);
        let target = self.peel(place);
        let bins = self.as_array(&target).filter(|_| spec.is_array);
        if matches!(target, Value::Slice(_)) {
            self.refuse(
                format!("`{}` is part of another array", spec.name),
                "name a whole array or vector in `reduce`",
            );
        }
        let seed =
            if bins.is_some() { Value::UNIT } else { self.located(&spec.place, |this| this.load(target.clone())) };
        let companions: Vec<_> = spec.companions.iter().map(|place| self.lazy(place)).collect();

        let whole = bins.map_or_else(|| self.type_of(&seed), |array| self.program[array].element.clone());
        let arithmetic = matches!(spec.op, Reduction::Sum | Reduction::Product);
        let is_record = |ty: &Ty| matches!(ty, Ty::Record(_)) && !spec.by_fields;
        let element =
            std::iter::successors(Some(whole.clone()), |ty| matches!(ty, Ty::Array(..)).then(|| ty.element()));
        let sums_structs = spec.op == Reduction::Sum && spec.is_array && !spec.by_fields;
        let componentwise = element.last().filter(|_| sums_structs).and_then(|ty| self.sums_componentwise(&ty));
        let lacks_identity =
            spec.op == Reduction::Routine || arithmetic && whole.contains(&is_record) && componentwise.is_none();
        if lacks_identity && (spec.is_array || spec.by_fields) {
            self.program.obstacle = Some(format!("the elements of `{}` are combined by a routine", spec.name));
        }
        let has_ints = whole.contains(&|ty| matches!(ty, Ty::Prim(prim) if prim.is_int()));
        let audit = match spec.op {
            _ if let Some(checks) = componentwise => checks.then_some(SIZE),
            _ if !self.frame.unit.debug || !has_ints || spec.wraps || lacks_identity => None,
            Reduction::Sum => Some(SIZE),
            Reduction::Product if whole.prim().is_some() && bins.is_none() => Some(REAL),
            Reduction::Product => {
                self.program.obstacle = Some(format!("the products in `{}` are checked for overflow", spec.name));
                None
            }
            _ => None,
        };
        let order = match () {
            () if spec.is_scan => Order::Scan,
            () if lacks_identity => Order::Kept,
            () if !companions.is_empty() => Order::Stamped,
            () => Order::Free,
        };
        let symbol = match spec.op {
            Reduction::Min => "min",
            Reduction::Max => "max",
            Reduction::Routine => "routine",
            Reduction::And if spec.is_logical => "&&",
            Reduction::Or if spec.is_logical => "||",
            op => operator(op).spelling().0,
        };
        let role = format!("{}({symbol})", if spec.is_scan { "scan" } else { "reduce" });
        let (fold, state, other) = self.add_fold(&spec.name, role, order, |this| State {
            value: this.storage_like(&spec.name, &seed),
            companions: companions.iter().map(|model| this.storage_like("companion", model)).collect(),
            stamp: (!companions.is_empty()).then(|| this.declare("iteration", SIZE)),
            filled: lacks_identity.then(|| this.declare("filled", BOOL)),
            audit: audit.clone().map(|ty| this.declare("audit", ty)),
        });

        self.assign(state.value.clone(), seed.clone());
        state.stamp.into_iter().for_each(|stamp| self.set(stamp, ZERO));
        state.filled.into_iter().for_each(|filled| self.set(filled, Operand::TRUE));
        if let Some(audit) = state.audit {
            let start = if spec.op == Reduction::Sum { ZERO } else { self.real_of(seed.clone()) };
            self.set(audit, start);
        }
        self.program[fold].init = self.detached(|this| this.init_state(spec, &state, &seed));
        self.program[fold].merge = self.detached(|this| this.merge_states(spec, &state, &other));
        self.targets.insert(id, Accumulator { fold, counter, target, bins, state });
        fold
    }

    /// Stores the result in the target.
    pub fn close_target(&mut self, id: TargetId) {
        let spec = &self.frame.unit.source.targets[id as usize];
        let Accumulator { target, state, bins, .. } = self.targets[&id].clone();
        self.located(&spec.place, |this| {
            if let Some(audit) = state.audit.map(|audit| this.read(audit.into())) {
                let (fits, verb) = if spec.op == Reduction::Sum {
                    (this.binary(BinOp::Eq, audit, ZERO), "add")
                } else {
                    let total = this.real_of(state.value.clone());
                    (
                        this.define(BOOL, Op::Builtin("fabs($0 - $1) <= 1e-6 * fabs($1)".into(), vec![audit, total])),
                        "multiply",
                    )
                };
                this.check(fits, &format!("attempt to {verb} with overflow, in the total of `{}`", spec.name), &[]);
            }
            if bins.is_none() {
                this.copy(&target, &state.value);
            }
        });
        if let Some(stamp) = state.stamp.map(|stamp| self.read(stamp.into())) {
            let won = self.binary(BinOp::Ne, stamp, ZERO);
            self.when(won, |this| {
                for (place, value) in spec.companions.iter().zip(&state.companions) {
                    let target = this.lazy(place);
                    this.located(place, |this| this.copy(&target, value));
                }
            });
        }
    }

    pub fn real_of(&mut self, value: Value<'a>) -> Operand {
        let value = self.operand(value);
        self.cast(value, REAL)
    }

    fn init_state(&mut self, spec: &Target, state: &State<'a>, seed: &Value<'a>) {
        state.stamp.into_iter().for_each(|stamp| self.set(stamp, ZERO));
        if let Some(audit) = state.audit {
            self.set(
                audit,
                if spec.op == Reduction::Sum { ZERO } else { Operand::Const(Prim::F64, 1f64.to_bits().into()) },
            );
        }
        match spec.op {
            _ if let Some(filled) = state.filled => self.set(filled, Operand::FALSE),
            // Counting the starting value more than once changes nothing under these.
            Reduction::Min | Reduction::Max | Reduction::And | Reduction::Or => {
                self.assign(state.value.clone(), seed.clone())
            }
            _ => self.each_leaf(spec, [state.value.clone(), state.value.clone()], ZERO, &|this, [leaf, _], _| {
                let identity = this.identity(&this.type_of(&leaf), operator(spec.op), true);
                this.assign(leaf, identity);
            }),
        }
    }

    /// Visits the parts that updates go to, in two values at once, with a number that tells each part from the others.
    pub fn each_leaf(
        &mut self,
        spec: &Target,
        pair: [Value<'a>; 2],
        position: Operand,
        visit: &dyn Fn(&mut Self, [Value<'a>; 2], Operand),
    ) {
        let ty = self.type_of(&pair[0]);
        let names: Vec<String> = match &pair[0] {
            Value::Tuple(parts) if spec.by_fields || parts.is_empty() => {
                (0..parts.len()).map(|at| at.to_string()).collect()
            }
            _ if let (Ty::Array(_, len), true) = (&ty, spec.is_array) => {
                return self.repeat(Operand::size(*len), |this, k| {
                    let elements = pair.map(|side| {
                        let slice = this.as_slice(side);
                        this.element(&slice, k)
                    });
                    let position = this.mix(position, k);
                    this.each_leaf(spec, elements, position, visit);
                });
            }
            _ if (spec.by_fields || spec.is_array && matches!(ty, Ty::Record(_))) && !ty.fields().is_empty() => {
                ty.fields().iter().map(|field| field.name.into()).collect()
            }
            // A field that the operator does not apply to keeps its starting value.
            _ if spec.by_fields && !applies(spec.op, &ty) => return,
            _ => return visit(self, pair, position),
        };
        for name in names {
            let (fields, position) = (pair.clone().map(|side| self.field(side, &name)), self.mix_name(position, &name));
            self.each_leaf(spec, fields, position, visit);
        }
    }

    pub fn mix(&mut self, position: Operand, index: Operand) -> Operand {
        let sum = self.binary(BinOp::Add, position, index);
        self.binary(BinOp::Mul, sum, CARRY_MIX)
    }

    pub fn mix_name(&mut self, position: Operand, name: &str) -> Operand {
        name.bytes().fold(position, |position, byte| self.mix(position, Operand::size(byte.into())))
    }

    fn merge_states(&mut self, spec: &'a Target, state: &State<'a>, other: &State<'a>) {
        if let (Some(mine), Some(theirs)) = (state.stamp, other.stamp) {
            let (my_stamp, their_stamp) = (self.read(mine.into()), self.read(theirs.into()));
            let better = self.compare(operator(spec.op), other.value.clone(), state.value.clone());
            let equal = self.compare(BinOp::Eq, other.value.clone(), state.value.clone());
            let breaks_tie = self.binary(if spec.last_wins { BinOp::Gt } else { BinOp::Lt }, their_stamp, my_stamp);
            let wins = self.define(BOOL, Op::Select(equal, breaks_tie, better));
            return self.when(wins, |this| {
                this.set(mine, their_stamp);
                this.copy(&state.value, &other.value);
                state.companions.iter().zip(&other.companions).for_each(|(to, from)| this.copy(to, from));
            });
        }
        if let Some(filled) = other.filled.map(|filled| self.read(filled.into())) {
            return self.when(filled, |this| {
                let value = this.load(other.value.clone());
                this.combine_by_routine(spec, state, state.value.clone(), value);
            });
        }
        if let (Some(mine), Some(theirs)) = (state.audit, other.audit) {
            let theirs = self.read(theirs.into());
            self.grow_audit(spec, mine, theirs);
        }
        self.each_leaf(spec, [state.value.clone(), other.value.clone()], ZERO, &|this, [mine, theirs], position| {
            let theirs = this.load(theirs);
            let carries = state.audit.filter(|_| spec.op == Reduction::Sum).map(|audit| (audit, position));
            this.combine(spec, mine, theirs, false, carries);
        });
    }

    pub fn grow_audit(&mut self, spec: &Target, audit: VarId, by: Operand) {
        let old = self.read(audit.into());
        let new = match spec.op {
            Reduction::Sum => self.binary(BinOp::Add, old, by),
            // Clamped, so that a later factor of zero still gives zero.
            _ => self.define(REAL, Op::Builtin("fmin(fmax($0 * $1, -1e100), 1e100)".into(), vec![old, by])),
        };
        self.set(audit, new);
    }

    /// `place = place op value`. `carries` is where a sum's overflows go, and the position of `place`.
    pub fn combine(
        &mut self,
        spec: &Target,
        place: Value<'a>,
        value: Value<'a>,
        subtracts: bool,
        carries: Option<(VarId, Operand)>,
    ) {
        let old = self.load(place.clone());
        let op = if subtracts { BinOp::Sub } else { operator(spec.op) };
        let new = match spec.op {
            Reduction::Min | Reduction::Max
                if spec.replaces_nan || self.type_of(&old).prim().is_some_and(Prim::is_int) =>
            {
                self.extreme(spec.op == Reduction::Max, old, value)
            }
            Reduction::Min | Reduction::Max => {
                let wins = self.compare(op, value.clone(), old);
                let value = self.peel_load(value);
                return self.when(wins, |this| this.assign(place, value));
            }
            _ => {
                let (a, b) = (self.operand(old), self.operand(value));
                if let Some((audit, position)) = carries.filter(|_| self.program.prim_of(a).is_some_and(Prim::is_int)) {
                    let overflows = self.define(BOOL, Op::Overflows(op, a, b));
                    let weight = self.binary(BinOp::BitOr, position, ONE);
                    let code = format!("rt::carry($0, ($1 < 0) != {subtracts}, $2)");
                    let carry = self.define(SIZE, Op::Builtin(code, vec![overflows, b, weight]));
                    self.grow_audit(spec, audit, carry);
                }
                self.wrapping(op, op.spelling().1, a, b)
            }
        };
        self.assign(place, new);
    }

    pub fn combine_by_routine(&mut self, spec: &'a Target, state: &State<'a>, place: Value<'a>, value: Value<'a>) {
        let Some(filled) = state.filled else { return };
        let (has_value, value) = (self.read(filled.into()), self.peel_load(value));
        let combined = |this: &mut Self| {
            let old = this.load(place.clone());
            let new = match (spec.op, spec.combiner.map(|slot| this.slot(slot))) {
                (Reduction::Routine, Some(Slot::Routine(routine))) => this.inline(*routine, vec![old, value.clone()]),
                (Reduction::Routine, _) => this.opaque(vec![old, value.clone()]),
                (op, _) if spec.combiner_assigns => {
                    this.compound(operator(op), place.clone(), value.clone(), spec.combiner);
                    Value::Never
                }
                (op, _) => this.operator(operator(op), old, value.clone(), spec.combiner),
            };
            this.assign(place.clone(), new);
            Value::UNIT
        };
        self.choose(has_value, combined, |this| {
            this.assign(place.clone(), value.clone());
            Value::UNIT
        });
        self.set(filled, Operand::TRUE);
    }
}

fn applies(op: Reduction, ty: &Ty) -> bool {
    match (op, ty) {
        (Reduction::Sum | Reduction::Product, Ty::Prim(prim)) => prim.is_int() || prim.is_float(),
        (Reduction::And | Reduction::Or | Reduction::Xor, Ty::Prim(prim)) => prim.is_int() || *prim == Prim::Bool,
        (_, ty) => matches!(ty, Ty::Prim(_) | Ty::Unknown),
    }
}

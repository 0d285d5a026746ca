//! Indices as polynomials over a loop's counters and invariants, seen through immutable `let`s.

use crate::builtins::{self, Families};
use crate::elaborate::vocabulary::ATOMIC;
use crate::ir::{ArrayId, BinOp, FoldId, For, Op, Operand, Program, Root, Stmt, VarId};
use crate::schedule::nest::whole;
use crate::ty::Ty;
use crate::walk;
use std::collections::{BTreeMap, HashMap, HashSet};

/// More terms than this, and an index counts as one that cannot be analysed.
const MOST_TERMS: usize = 256;

/// The methods whose results have limits that follow from those of their arguments.
const CLAMPING: &[&str] = &["min", "max", "clamp", "saturating_add", "saturating_sub"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Atom {
    /// The counter of the loop under analysis.
    Iteration,
    /// The counter of a loop within it, or a value that varies with such counters alone.
    Inner(VarId),
    Invariant(VarId),
    /// A quotient, a remainder or a clamped value that comes from the counters, and so is the same in several iterations.
    Part(VarId),
    /// It may differ in every iteration, and only a launch can tell: what a routine makes of the counters, or a
    /// shifted counter that wraps round a length.
    Called(VarId),
    /// It comes from data, but has limits that a launch can know: a remainder, a clamped value, an index into one row,
    /// or the cursor of an inner loop.
    Bounded(VarId),
    Running(FoldId),
    Opaque(VarId),
}

impl Atom {
    /// Whether it follows from the counters and the invariants, so that a launch may know it exactly.
    fn is_computed(self) -> bool {
        !matches!(self, Self::Bounded(_) | Self::Running(_) | Self::Opaque(_))
    }

    /// Whether it can differ between iterations that are at the same point of their inner loops.
    pub fn varies(self) -> bool {
        !matches!(self, Self::Invariant(_) | Self::Inner(_))
    }
}

/// A coefficient for each product of atoms.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Polynomial(pub BTreeMap<Vec<Atom>, i128>);

impl Polynomial {
    fn term(atoms: Vec<Atom>, coefficient: i128) -> Self {
        Self([(atoms, coefficient)].into_iter().filter(|term| term.1 != 0).collect())
    }

    pub fn plus(mut self, other: &Self, factor: i128) -> Self {
        for (atoms, coefficient) in &other.0 {
            let sum = self.0.entry(atoms.clone()).or_default();
            *sum = sum.wrapping_add(coefficient.wrapping_mul(factor));
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.fold(Self::default(), |product, ((a, x), (b, y))| {
            let mut atoms = [&a[..], b].concat();
            atoms.sort();
            product.plus(&Self::term(atoms, *x), *y)
        })
    }

    pub fn has(&self, test: impl Fn(Atom) -> bool) -> bool {
        self.0.keys().flatten().any(|atom| test(*atom))
    }

    pub fn coefficient(&self, atoms: &[Atom]) -> i128 {
        self.0.get(atoms).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        (!self.has(|_| true)).then(|| self.coefficient(&[]))
    }
}

/// The polynomial of each variable, as one loop sees it.
pub(super) struct Polynomials<'a> {
    program: &'a Program,
    known: HashMap<VarId, Polynomial>,
    /// What the loop's body declares or writes.
    changing: HashSet<Root>,
    /// The scans of the loops within it.
    inner_folds: Vec<FoldId>,
    range: Option<ArrayId>,
}

impl<'a> Polynomials<'a> {
    pub fn of(program: &'a Program, code: &For) -> Self {
        Self::with_range(program, code, None)
    }

    /// As [`Self::of`], where the elements of `range` are consecutive numbers.
    pub fn with_range(program: &'a Program, code: &For, range: Option<ArrayId>) -> Self {
        let directives = walk::parallel_loops(&code.body).into_iter().flat_map(|inner| &inner.parallel);
        let inner_folds = directives.flat_map(|directive| directive.folds.clone()).collect();
        let mut this = Self { program, known: HashMap::new(), changing: HashSet::new(), inner_folds, range };
        this.known.insert(code.counter, Polynomial::term(vec![Atom::Iteration], 1));
        walk::each(&code.body, &mut |statement| match (&statement.stmt, statement.stmt.touch()) {
            (Stmt::Declare(var), _) => drop(this.changing.insert(Root::Var(*var))),
            (_, Some((place, touch))) if touch.writes() => drop(this.changing.insert(whole(place.root))),
            _ => {}
        });
        walk::each(&code.body, &mut |statement| match &statement.stmt {
            Stmt::For(inner) => {
                drop(this.known.insert(inner.counter, Polynomial::term(vec![Atom::Inner(inner.counter)], 1)))
            }
            Stmt::Let(var, op) => drop(this.known.insert(*var, this.evaluate(*var, op))),
            _ => {}
        });
        this
    }

    pub fn get(&self, operand: Operand) -> Polynomial {
        match operand {
            Operand::Const(..) => Polynomial::term(Vec::new(), operand.as_int().unwrap_or(0)),
            Operand::Var(var) => self.known.get(&var).cloned().unwrap_or_else(|| {
                let atom = if self.changing.contains(&Root::Var(var)) { Atom::Opaque } else { Atom::Invariant };
                Polynomial::term(vec![atom(var)], 1)
            }),
        }
    }

    /// Whether the call that defines `var` is opaque only for want of types.
    fn may_be_routine(&self, var: VarId, name: &str) -> bool {
        self.program[var].ty == Ty::Unknown
            && builtins::families(name) == Families::default()
            && !ATOMIC.contains(&name)
    }

    fn evaluate(&self, var: VarId, op: &Op) -> Polynomial {
        let invariant = |operand: Operand| !self.get(operand).has(|atom| !matches!(atom, Atom::Invariant(_)));
        let bits = |operand| self.program.prim_of(operand).filter(|prim| prim.is_int()).map(|prim| prim.bits());
        let has_limits =
            || !op.operands().into_iter().any(|operand| self.get(operand).has(|atom| matches!(atom, Atom::Opaque(_))));
        let divides = matches!(op, Op::Binary(BinOp::Div | BinOp::Rem | BinOp::Shr | BinOp::BitAnd, ..));
        let clamps = matches!(op, Op::Min(..) | Op::Max(..) | Op::Count { .. })
            || matches!(op, Op::Builtin(name, _) if CLAMPING.contains(&name.as_str()));
        let computed = |kind: fn(VarId) -> Atom, operands: &[Operand]| {
            let any = |test: fn(Atom) -> bool| operands.iter().any(|&operand| self.get(operand).has(test));
            (!any(|atom| !atom.is_computed())).then(|| if any(Atom::varies) { kind(var) } else { Atom::Inner(var) })
        };
        let atom = match op {
            Op::Binary(BinOp::Add, a, b) => return self.get(*a).plus(&self.get(*b), 1),
            Op::Binary(BinOp::Sub, a, b) => return self.get(*a).plus(&self.get(*b), -1),
            Op::Binary(BinOp::Mul, a, b) if self.get(*a).0.len() * self.get(*b).0.len() <= MOST_TERMS => {
                return self.get(*a).times(&self.get(*b));
            }
            Op::Binary(BinOp::Shl, a, b) if invariant(*b) => {
                let power = b.as_int().map_or(Polynomial::term(vec![Atom::Invariant(var)], 1), |by| {
                    Polynomial::term(Vec::new(), 1 << (by & 63))
                });
                return self.get(*a).times(&power);
            }
            Op::Cast(a)
                if self.program[var].ty == Ty::Unknown || bits(*a).is_some() && bits(*a) <= bits(Operand::Var(var)) =>
            {
                return self.get(*a);
            }
            Op::Within(a) if !self.get(*a).has(|atom| matches!(atom, Atom::Opaque(_))) => return self.get(*a),
            Op::Running(fold, _) if self.inner_folds.contains(fold) => Atom::Bounded(var),
            Op::Running(fold, _) => Atom::Running(*fold),
            Op::Load(place)
                if let Root::Element(array, at) = place.root
                    && self.range == Some(array) =>
            {
                return self.get(at);
            }
            Op::Load(place) if !self.changing.contains(&whole(place.root)) && place.operands().all(invariant) => {
                // Loads of one unchanging variable are one atom.
                let same = place.root_var().filter(|_| place.path.is_empty());
                match place.root_var().filter(|root| self.known.contains_key(root)) {
                    Some(root) if !invariant(Operand::Var(root)) => {
                        computed(Atom::Called, &[Operand::Var(root)]).unwrap_or(Atom::Opaque(var))
                    }
                    _ => Atom::Invariant(same.unwrap_or(var)),
                }
            }
            _ if op.is_pure() && op.operands().into_iter().all(invariant) => Atom::Invariant(var),
            Op::Binary(BinOp::Rem, shifted, Operand::Var(_))
                if self.get(*shifted).0.len() > 1
                    && let Some(atom) = computed(Atom::Called, &op.operands()) =>
            {
                atom
            }
            _ if (divides || clamps)
                && let Some(atom) = computed(Atom::Part, &op.operands()) =>
            {
                atom
            }
            Op::Builtin(name, args)
                if self.may_be_routine(var, name)
                    && let Some(atom) = computed(Atom::Called, args) =>
            {
                atom
            }
            Op::Within(_) | Op::Binary(BinOp::Rem | BinOp::BitAnd, ..) => Atom::Bounded(var),
            _ if clamps && has_limits() => Atom::Bounded(var),
            _ => Atom::Opaque(var),
        };
        Polynomial::term(vec![atom], 1)
    }
}

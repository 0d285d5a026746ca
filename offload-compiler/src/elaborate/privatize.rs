//! Scalars from outside a loop that its body assigns.
//!
//! One that no iteration reads before writing it is private, and leaves the loop with the last write's value: a fold
//! keeps each write with its iteration's stamp. Any other carries a value between iterations, which is an error.

use super::Elaborator;
use super::builder::{SIZE, ZERO};
use crate::ir::{ArrayId, BinOp, Block, FoldId, Label, Op, Operand, Order, Origin, Root, Statement, Step, Stmt, VarId};
use crate::problem::{Location, Problem, lend_a_part};
use crate::walk::{self, Touch};
use std::collections::HashMap;

impl Elaborator<'_> {
    /// Rewrites `body`, whose own variables begin at `first_local`. Returns what must follow the loop.
    pub fn privatize(
        &mut self,
        body: &mut Block,
        counter: VarId,
        first_local: usize,
        folds: &mut Vec<FoldId>,
    ) -> Block {
        let mut assigned: Vec<(VarId, Location, bool)> = Vec::new();
        walk::each(body, &mut |statement| {
            let Some((place, touch)) = statement.stmt.touch().filter(|(_, touch)| touch.writes()) else { return };
            let outer = |var: &VarId| var.0 < first_local && !matches!(self.program[*var].origin, Origin::State(_));
            let Some(var) = place.root_var().filter(outer) else { return };
            let whole = place.path.is_empty() && touch == Touch::Write;
            match assigned.iter_mut().find(|known| known.0 == var) {
                Some(known) => known.2 |= whole,
                None => assigned.push((var, statement.at, whole)),
            }
        });
        let mut epilogue = Block::new();
        for (var, written_at, whole) in assigned {
            // An inner loop that fills an array of the outer iteration's is left as it is, and runs in order.
            if !whole && self.program[var].origin == Origin::Local || !self.program[var].mutable {
                continue;
            }
            // It may be a holder. The loop's own review sees its fields one by one.
            if !self.typed
                && self.program.is_region
                && !touches(body, var, |path, touch| touch.writes() && !matches!(path, [Step::Field(_), ..]))
            {
                continue;
            }
            let mut flow = Assignment { var, at_labels: HashMap::new(), early_read: None };
            flow.through(body, false);
            match flow.early_read {
                Some(read_at) => self.refuse_carried(var, body, [read_at, written_at], whole),
                None => folds.push(self.keep_last_write(var, body, counter, &mut epilogue)),
            }
        }
        epilogue
    }

    /// Reports that `body` reads what an earlier iteration left in `var`, which it may assign `whole`.
    fn refuse_carried(&mut self, var: VarId, body: &Block, [read_at, written_at]: [Location; 2], whole: bool) {
        let (name, is_region) = (&self.program[var].name, self.program.is_region);
        let problem = if !whole && is_taken_whole(body, var) {
            taken_whole(name, read_at, written_at)
        } else if !whole && is_region && writes_elements(body, var) {
            replaced_in_region(name, written_at)
        } else if let Some(clause) = self.inner_clause(body, var) {
            let message =
                format!("`{clause}` covers only the inner loop, and each outer iteration goes on from the last");
            Problem::new(read_at, message).help(format!("write `#[offload({clause})]` on the outer loop too"))
        } else if let Some(array) = packed_by(body, var) {
            let message = format!(
                "`{name}` is a cursor that each iteration takes over from the last, but iterations run in any order"
            );
            let help = format!("write `#[offload(scan(+: {name}))]`");
            self.program.refused.push(array);
            Problem::new(read_at, message).help(help)
        } else if self.program.lending_calls.contains(&written_at) {
            Problem::new(written_at, format!("every iteration lends all of `{name}` as `&mut`, but iterations run in any order"))
                .help(lend_a_part(name))
                .help(format!("if each iteration has its own `{name}`, declare it in the loop"))
                .help(format!("to combine a value from each iteration, return it from the call, and write `#[offload(reduce(+: {name}))]`"))
        } else {
            carried(name, read_at, written_at, suggested_operator(body, var))
        };
        self.problems.push(problem);
    }

    /// The `reduce` or `scan` that names `var` on a loop within `body`.
    fn inner_clause(&self, body: &Block, var: VarId) -> Option<String> {
        let loops = walk::parallel_loops(body);
        let mut folds = loops.iter().flat_map(|code| &code.parallel).flat_map(|parallel| &parallel.folds);
        let name = &self.program[var].name;
        let fold = folds.find(|&&fold| self.program[fold].name == *name)?;
        Some(format!("{}: {name})", self.program[*fold].role.strip_suffix(')')?))
    }

    fn keep_last_write(&mut self, var: VarId, body: &mut Block, counter: VarId, epilogue: &mut Block) -> FoldId {
        let (name, ty) = (self.program[var].name.clone(), self.program[var].ty.clone());
        let declare = |this: &mut Self| (this.declare(&name, ty.clone()), this.declare("iteration", SIZE));
        let (fold, (value, stamp), (other_value, other_stamp)) =
            self.add_fold(&name, "private".into(), Order::Stamped, declare);
        self.set(stamp, ZERO);
        self.program[fold].init = self.detached(|this| this.set(stamp, ZERO));
        self.program[fold].merge = self.detached(|this| {
            let (mine, theirs) = (this.read(stamp.into()), this.read(other_stamp.into()));
            let later = this.binary(BinOp::Gt, theirs, mine);
            this.when(later, |this| {
                let written = this.read(other_value.into());
                this.set(value, written);
                this.set(stamp, theirs);
            });
        });
        walk::each_block_mut(body, &mut |block| {
            for mut statement in std::mem::take(block) {
                let stores = matches!(statement.stmt, Stmt::Store(..));
                let renamed = statement
                    .stmt
                    .place_mut()
                    .filter(|place| place.root == Root::Var(var))
                    .map(|place| place.root = Root::Var(value));
                block.push(statement);
                if stores && renamed.is_some() {
                    block.extend(self.detached(|this| {
                        let now = this.define(SIZE, Op::Stamp(counter));
                        this.set(stamp, now);
                    }));
                }
            }
        });
        epilogue.extend(self.detached(|this| {
            let last = this.read(stamp.into());
            let written = this.binary(BinOp::Ne, last, ZERO);
            this.when(written, |this| {
                let value = this.read(value.into());
                this.set(var, value);
            });
        }));
        fold
    }
}

/// Follows whether one variable has been assigned on every path so far.
struct Assignment {
    var: VarId,
    at_labels: HashMap<Label, bool>,
    early_read: Option<Location>,
}

impl Assignment {
    /// Code that control cannot reach counts as having assigned it.
    fn through(&mut self, block: &[Statement], mut assigned: bool) -> bool {
        for statement in block {
            if let Some((place, touch)) = statement.stmt.touch().filter(|(place, _)| place.root == Root::Var(self.var))
            {
                if touch == Touch::Write && place.path.is_empty() {
                    assigned = true;
                } else if !assigned {
                    self.early_read.get_or_insert(statement.at);
                }
            }
            assigned = match &statement.stmt {
                Stmt::If(_, then, otherwise) => self.through(then, assigned) & self.through(otherwise, assigned),
                Stmt::Scope(label, body) => self.through(body, assigned) & self.at_labels.remove(label).unwrap_or(true),
                Stmt::Exit(label) => {
                    *self.at_labels.entry(*label).or_insert(true) &= assigned;
                    true
                }
                Stmt::Loop(body) => self.through(body, assigned) | true,
                Stmt::For(inner) => self.through(&inner.body, assigned) & assigned,
                Stmt::Check { holds, .. } => assigned || *holds == Operand::FALSE,
                _ => assigned,
            };
        }
        assigned
    }
}

/// The reduction that the body's use of `var` looks like.
fn suggested_operator(body: &Block, var: VarId) -> Option<&'static str> {
    let (mut copies, mut found) = (Vec::new(), None);
    walk::each(body, &mut |statement| match &statement.stmt {
        Stmt::Let(copy, Op::Load(place)) if place.root == Root::Var(var) => copies.push(*copy),
        Stmt::Let(_, op) if found.is_none() => {
            let position =
                op.operands().iter().position(|operand| operand.var().is_some_and(|used| copies.contains(&used)));
            found = match (op, position) {
                (_, None) => None,
                (Op::Binary(BinOp::Add | BinOp::Sub, ..), _) => Some("+"),
                (Op::Binary(op @ (BinOp::Mul | BinOp::BitAnd | BinOp::BitOr | BinOp::BitXor), ..), _) => {
                    Some(op.spelling().0)
                }
                (Op::Builtin(name, _), Some(side)) => match (name.trim_end_matches('='), side) {
                    ("min", _) | ("<", 1) | (">", 0) => Some("min"),
                    ("max", _) | (">", 1) | ("<", 0) => Some("max"),
                    _ => None,
                },
                (Op::Not(_), _) => Some("&&"),
                _ => None,
            };
        }
        Stmt::If(Operand::Var(condition), ..) if found.is_none() && copies.contains(condition) => found = Some("||"),
        _ => {}
    });
    found
}

/// The array that the body stores to at `var`, if it also adds to `var`.
fn packed_by(body: &Block, var: VarId) -> Option<ArrayId> {
    let (mut copies, mut found) = (Vec::new(), None);
    walk::each(body, &mut |statement| match &statement.stmt {
        Stmt::Let(copy, Op::Load(place)) if place.root == Root::Var(var) => copies.push(Operand::Var(*copy)),
        Stmt::Store(place, _)
            if let Root::Element(array, index) = place.root
                && copies.contains(&index) =>
        {
            found = Some(array)
        }
        _ => {}
    });
    found.filter(|_| suggested_operator(body, var) == Some("+"))
}

fn touches(body: &Block, var: VarId, test: fn(&[Step], Touch) -> bool) -> bool {
    walk::any(body, &mut |stmt| {
        stmt.touch().is_some_and(|(place, touch)| place.root == Root::Var(var) && test(&place.path, touch))
    })
}

fn writes_elements(body: &Block, var: VarId) -> bool {
    touches(body, var, |path, touch| touch.writes() && path.iter().any(|step| matches!(step, Step::Index(_))))
}

/// Whether the body writes the elements of a field of `var`, which is captured whole for another reason.
fn is_taken_whole(body: &Block, var: VarId) -> bool {
    writes_elements(body, var)
        && touches(body, var, |path, touch| touch.writes() && matches!(path, [Step::Field(..), ..]))
}

fn taken_whole(name: &str, read_at: Location, written_at: Location) -> Problem {
    let message =
        format!("this loop uses all of `{name}`, while its iterations write the elements of one of its fields");
    Problem::new(read_at, message)
        .help(format!("name the fields one by one, in patterns and calls too, as in `index({name}.width, x, y)`"))
        .help("a method takes every field, unless it is called on `self` and is in the loop's own `#[offload] impl`")
        .help("or keep what the loop only reads in a struct of its own, with `#[offload]` on that struct")
        .with(written_at, format!("the field is written on line {}", written_at.line))
}

fn replaced_in_region(name: &str, written_at: Location) -> Problem {
    let message = format!("this writes elements of `{name}`, which the region also assigns, swaps or lends as a whole");
    Problem::new(written_at, message)
        .help("exchange vectors with `mem::swap` in the region's own statements")
        .help("lend a routine the elements, as in `&mut v[..]`")
}

fn carried(name: &str, read_at: Location, written_at: Location, operator: Option<&str>) -> Problem {
    let (op, others) = operator.map_or(("+", "; `*`, `min`, `max` and others can replace `+`"), |op| (op, ""));
    let mut problem = Problem::new(read_at, format!("`{name}` is read here with the value that an earlier iteration left in it, but iterations run in any order"))
        .help(format!("to combine a value from each iteration, write `#[offload(reduce({op}: {name}))]`, or `scan({op}: {name})` if the loop needs the running value{others}"));
    if operator.is_none() {
        problem = problem.help(format!(
            "if each iteration has its own `{name}`, declare it in the loop with `let mut {name} = ..;`"
        ));
    }
    if written_at.line != read_at.line {
        problem = problem.with(written_at, format!("`{name}` is assigned on line {}", written_at.line));
    }
    problem
}

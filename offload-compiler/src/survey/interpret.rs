//! The walk over statements.

use super::form::{Form, Interval, Symbol, SymbolId};
use super::integers::{MOST_ITERATIONS, whole_type};
use super::state::{State, Value};
use super::{Access, Facts, Inputs, Loop, Scrutiny};
use crate::ir::{ArrayId, FoldId, For, Label, Op, Operand, Order, Origin, Program, Root, Statement, Stmt, VarId};
use crate::walk::{self, Touch};
use std::collections::BTreeMap;

/// What a loop whose count varies is taken to run, when the work is estimated.
const LIKELY_TRIPS: i128 = 64;

pub(super) struct Interpreter<'a, 'b> {
    pub program: &'a Program,
    pub inputs: &'b Inputs,
    pub input_values: &'b [i128],
    pub facts: Facts<'a>,
    pub state: State,
    pub values: Vec<Value>,
    /// By variable: the symbol that stands for it where its form may have wrapped.
    pub wrapped: Vec<Option<Form>>,
    pub levels: Vec<usize>,
    pub from_data: Vec<bool>,
    pub depth: usize,
    /// The values that each running cursor can take.
    pub reaches: BTreeMap<FoldId, Interval>,
    pub steps_ahead: Vec<(VarId, i128)>,
    known_growth: BTreeMap<FoldId, Option<i128>>,
    /// The variables whose addresses are taken, and so can change unseen.
    escaped: Vec<VarId>,
    /// The jumps under way, each with the depth that it left and what was known there.
    exits: Vec<(Label, usize, State)>,
    /// The depths of the undecided branches around this point.
    branches: Vec<usize>,
    /// How many of the branches around this point data decide, and by variable how many around its declaration.
    data_branches: usize,
    declared_under: Vec<usize>,
    /// For each loop around this point: its trips, and the scans that it owns.
    trips: Vec<(i128, &'a [FoldId])>,
    likely_runs: u64,
    /// The depth of the latest check that may fail.
    risk: Option<usize>,
}

pub(super) fn run<'a>(
    program: &'a Program,
    inputs: &Inputs,
    input_values: &[i128],
    scrutiny: Scrutiny,
    known_growth: BTreeMap<FoldId, Option<i128>>,
) -> Facts<'a> {
    let (vars, arrays) = (program.vars.len(), program.arrays.len());
    let facts = Facts {
        scrutiny,
        may_fail: vec![false; program.messages.len()],
        ranges: vec![None; vars],
        unguarded: vec![false; vars],
        shapes: vec![Vec::new(); arrays],
        made_at: vec![0; arrays],
        ..Facts::default()
    };
    let mut this = Interpreter {
        program,
        inputs,
        input_values,
        facts,
        state: State::default(),
        values: vec![Value::Unknown; vars],
        wrapped: vec![None; vars],
        levels: vec![0; vars],
        from_data: vec![false; vars],
        depth: 0,
        reaches: BTreeMap::new(),
        steps_ahead: Vec::new(),
        known_growth,
        escaped: Vec::new(),
        exits: Vec::new(),
        branches: Vec::new(),
        data_branches: 0,
        declared_under: vec![0; vars],
        trips: Vec::new(),
        likely_runs: 1,
        risk: None,
    };
    walk::each(&program.body, &mut |statement| {
        this.escaped.extend(
            statement
                .stmt
                .touch()
                .filter(|(_, touch)| *touch == Touch::Escape(true))
                .and_then(|(place, _)| place.root_var()),
        );
    });
    for var in
        (0..vars).map(VarId).filter(|&var| matches!(program[var].origin, Origin::Capture(_) | Origin::Extent(..)))
    {
        this.define(var, &Op::Builtin(String::new(), Vec::new()));
        if program[var].mutable {
            this.store(var, Operand::Var(var));
        }
    }
    (0..arrays).for_each(|array| this.measure(ArrayId(array)));
    this.block(&program.body);
    this.facts
}

impl<'a> Interpreter<'a, '_> {
    /// Returns whether control can reach the end.
    fn block(&mut self, block: &'a [Statement]) -> bool {
        block.iter().all(|statement| self.statement(&statement.stmt))
    }

    fn statement(&mut self, stmt: &'a Stmt) -> bool {
        self.note_access(stmt);
        self.facts.work = self.facts.work.saturating_add(
            self.likely_runs.saturating_mul(if matches!(stmt, Stmt::Let(_, Op::Builtin(..))) { 8 } else { 1 }),
        );
        match stmt {
            Stmt::Let(var, op) => {
                self.define(*var, op);
                self.facts.unguarded[var.0] = self.skippable().max(self.risk).is_none_or(|depth| depth < self.depth);
            }
            Stmt::Declare(var) => {
                (self.levels[var.0], self.declared_under[var.0]) = (self.depth, self.data_branches);
                self.state.vars.retain(|known| known.0 != *var);
            }
            Stmt::Store(place, value) if let Some(var) = place.root_var() => self.store(var, *value),
            Stmt::If(condition, then, otherwise) => {
                let by_data = usize::from(condition.var().is_some_and(|condition| self.from_data[condition.0]));
                self.data_branches += by_data;
                let reached = self.branch(&self.value(*condition), then, otherwise);
                self.data_branches -= by_data;
                return reached;
            }
            Stmt::Scope(label, body) => {
                let mut reached = self.block(body);
                let arrivals: Vec<_> = self.exits.extract_if(.., |exit| exit.0 == *label).collect();
                for (_, _, state) in arrivals {
                    self.meet(state, std::mem::replace(&mut reached, true));
                }
                return reached;
            }
            Stmt::Exit(label) => {
                self.exits.push((*label, self.depth, std::mem::take(&mut self.state)));
                return false;
            }
            Stmt::Loop(body) => {
                self.iterate(body, MOST_ITERATIONS, &[], true);
                return false;
            }
            Stmt::For(code) => self.counted(code),
            Stmt::Check { holds, message, .. } => {
                let holds = self.value(*holds);
                let verdict = self.state.decide(&self.facts.symbols, &holds);
                if verdict != Some(true) {
                    (self.facts.may_fail[message.0], self.risk) = (true, Some(self.depth));
                    self.state.assume(&self.facts.symbols, &holds);
                }
                return verdict != Some(false);
            }
            Stmt::Advance(fold, step) => {
                let step = self.exact(*step).map(|step| self.range(&step)).filter(|step| step.lo >= 0);
                let owner = self.trips.iter().rposition(|level| level.1.contains(fold)).unwrap_or(0);
                let most = step.and_then(|step| {
                    self.trips[owner..].iter().try_fold(step.hi, |most, level| most.checked_mul(level.0))
                });
                let growth = self.facts.growth.entry(*fold).or_insert(Some(0));
                *growth = growth.and_then(|growth| growth.checked_add(most?)).filter(|growth| *growth < 1 << 64);
            }
            Stmt::Allocate(array) => self.measure(*array),
            _ => {}
        }
        true
    }

    fn store(&mut self, var: VarId, value: Operand) {
        let is_chosen_by_data = self.data_branches > self.declared_under[var.0];
        self.from_data[var.0] |= is_chosen_by_data || value.var().is_some_and(|value| self.from_data[value.0]);
        self.state.vars.retain(|known| known.0 != var);
        if self.program[var].ty.prim().is_some()
            && !self.escaped.contains(&var)
            && self.program.fold_at(&var.into()).is_none_or(|fold| self.program[fold].order == Order::Scan)
        {
            self.state.vars.extend(self.congruent(value).map(|form| (var, form)));
        }
    }

    fn measure(&mut self, array: ArrayId) {
        let extents = self.program[array].extents.iter();
        self.facts.shapes[array.0] = extents
            .map(|&extent| self.exact(extent).map_or(Interval::point(0), |extent| self.range(&extent)))
            .collect();
        self.facts.made_at[array.0] = self.depth;
    }

    fn skippable(&self) -> Option<usize> {
        self.branches.iter().copied().chain(self.exits.iter().map(|exit| exit.1.min(self.depth))).max()
    }

    fn branch(&mut self, condition: &Value, then: &'a [Statement], otherwise: &'a [Statement]) -> bool {
        if let Some(holds) = self.state.decide(&self.facts.symbols, condition) {
            return self.block(if holds { then } else { otherwise });
        }
        self.branches.push(self.depth);
        let mut other = self.state.clone();
        other.assume(&self.facts.symbols, &condition.negated());
        self.state.assume(&self.facts.symbols, condition);
        let first = self.block(then).then(|| std::mem::take(&mut self.state));
        self.state = other;
        let reached = self.block(otherwise);
        self.branches.pop();
        first.map_or(reached, |state| {
            self.meet(state, reached);
            true
        })
    }

    /// Adds a path with `state` to the current one, if control reaches that.
    fn meet(&mut self, state: State, reached: bool) {
        let (program, level) = (self.program, self.depth);
        let fresh = |symbols: &mut Vec<Symbol>, var: VarId, range: Interval| {
            range.within(whole_type(program[var].ty.prim()?)?).then(|| {
                symbols.push(Symbol::within(range, level));
                Form::symbol(symbols.len() - 1)
            })
        };
        self.state = if reached { state.join(&self.state, &mut self.facts.symbols, fresh) } else { state };
    }

    /// A symbol that runs through `0..count`, and so up to `last` at most.
    fn counter(&mut self, count: Form, last: i128) -> SymbolId {
        // Within the loop, a count that is a length or else 0 is the length.
        let limit = match count.terms[..] {
            [(symbol, 1)]
                if let (Symbol { limit: Some(length), is_counter: false, .. }, 0) =
                    (&self.facts.symbols[symbol], count.constant) =>
            {
                length.clone()
            }
            _ => count,
        };
        let limit = Some(limit.shifted(-1)).filter(|limit| !limit.terms.is_empty());
        let bounded = Symbol::within(Interval::new(0, last), self.depth + 1);
        self.facts.symbols.push(Symbol { limit, is_counter: true, ..bounded });
        self.facts.symbols.len() - 1
    }

    fn counted(&mut self, code: &'a For) {
        let form = self.exact(code.count).unwrap_or_else(|| self.fresh(Interval::new(0, MOST_ITERATIONS), self.depth));
        let count = self.range(&form).corners(Interval::point(MOST_ITERATIONS), i128::min);
        if count.hi <= 0 {
            return;
        }
        let (symbol, depth) = (self.counter(form, count.hi - 1), self.depth + 1);
        let Symbol { range, ref limit, .. } = self.facts.symbols[symbol];
        let count_is_affine =
            limit.iter().flat_map(|limit| &limit.terms).all(|term| self.facts.symbols[term.0].is_counter);
        (self.values[code.counter.0], self.levels[code.counter.0]) = (Value::Int(Form::symbol(symbol)), depth);
        self.facts.ranges[code.counter.0] = Some(range);

        let folds = code.parallel.as_ref().map_or(&[][..], |parallel| &parallel.folds);
        self.steps_ahead.extend(code.parallel.iter().flat_map(|parallel| &parallel.steps_ahead));
        folds.iter().for_each(|&fold| {
            self.reaches.extend(
                reach(self.program, &self.facts, &self.state, fold, &self.known_growth).map(|reach| (fold, reach)),
            )
        });
        let (first, failures) = (self.facts.accesses.len(), self.failures());
        self.iterate(&code.body, count.hi, folds, count.lo < count.hi);
        for fold in folds {
            if let Some(reach) = self.reaches.remove(fold) {
                // Any part of the sum lies between 0 and the whole.
                self.facts.ranges[self.program[*fold].state[0].0] =
                    Some(reach.hull(Interval::point(reach.hi - reach.lo)));
                let total = self.fresh(reach, self.depth);
                self.state.vars.push((self.program[*fold].state[0], total));
            }
        }
        let (accesses, may_fail) = (first..self.facts.accesses.len(), self.failures() > failures);
        self.facts.loops.insert(code.counter, Loop { symbol, depth, count, count_is_affine, accesses, may_fail });
    }

    fn failures(&self) -> usize {
        self.facts.may_fail.iter().filter(|may_fail| **may_fail).count()
    }

    /// One trip stands for all, since nothing is kept about what the body assigns.
    fn iterate(&mut self, body: &'a [Statement], trips: i128, folds: &'a [FoldId], may_stop_early: bool) {
        if !self.state.vars.is_empty() {
            walk::each(body, &mut |statement| {
                if let Stmt::Store(place, _) = &statement.stmt {
                    self.state.vars.retain(|known| Some(known.0) != place.root_var());
                }
            });
        }
        let (before, first, exits, risk) = (self.state.clone(), self.facts.accesses.len(), self.exits.len(), self.risk);
        self.risk = None;
        self.trips.push((trips, folds));
        self.depth += 1;
        let outer_runs = self.likely_runs;
        self.likely_runs =
            outer_runs.saturating_mul(if may_stop_early { trips.min(LIKELY_TRIPS) } else { trips } as u64);
        self.block(body);
        self.likely_runs = outer_runs;
        self.depth -= 1;
        self.trips.pop();
        self.risk = self.risk.map(|_| self.depth).or(risk);
        if may_stop_early || self.exits.len() > exits {
            self.facts.accesses[first..]
                .iter_mut()
                .for_each(|access| access.skippable = access.skippable.max(Some(self.depth)));
        }
        self.state = before;
    }

    fn note_access(&mut self, stmt: &'a Stmt) {
        let Some((place, touch)) = stmt.touch() else { return };
        let Root::Element(array, index) = place.root else { return };
        let anywhere = Interval::new(0, u64::MAX.into());
        let mut form = self.congruent(index).unwrap_or_else(|| self.fresh(anywhere, self.depth));
        let mut span = self.exact(index).map_or(anywhere, |index| self.range(&index));
        if stmt.reach() != Operand::size(1) {
            // As if a loop went through them.
            let len = self.exact(stmt.reach()).unwrap_or_else(|| self.fresh(anywhere, self.depth));
            let last = (self.range(&len).hi - 1).max(0);
            let within = Form::symbol(self.counter(len, last));
            (form, span.hi) =
                (form.plus(&within, 1).unwrap_or_else(|| self.fresh(anywhere, self.depth)), span.hi + last);
        }
        let symbols = &self.facts.symbols;
        let needs_conditions = self.facts.scrutiny == Scrutiny::Close && self.inputs.written[array.0];
        let access = Access {
            array,
            index,
            path: &place.path,
            touch,
            bounds: form.terms.iter().map(|term| self.state.bound(symbols, term.0)).collect(),
            conditions: if needs_conditions { self.state.conditions() } else { Vec::new() },
            form,
            span,
            depth: self.depth,
            skippable: self.skippable(),
            runs: self.trips.iter().fold(1, |runs, level| runs.saturating_mul(level.0)),
            indexed_by_data: place.operands().filter_map(Operand::var).any(|var| self.from_data[var.0]),
        };
        self.facts.accesses.push(access);
    }
}

/// The values that a scan takes from here on, if it is a sum that only grows and cannot wrap.
fn reach(
    program: &Program,
    facts: &Facts,
    state: &State,
    fold: FoldId,
    growth: &BTreeMap<FoldId, Option<i128>>,
) -> Option<Interval> {
    let cursor = *program[fold].state.first()?;
    let start = state.range(&facts.symbols, &state.vars.iter().find(|known| known.0 == cursor)?.1);
    let reach = Interval::new(start.lo, start.hi + (*growth.get(&fold)?)?);
    reach.within(whole_type(program[cursor].ty.prim()?)?).then_some(reach)
}

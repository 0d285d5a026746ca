//! Decides where a team must meet.
//!
//! The walk keeps the accesses made since the team last met. A new one needs a barrier first if it may touch an element
//! that another thread touched in one of those, and either writes. Two loops that give each element to the same thread
//! need none, and neither does a loop after a reduction, where the team has met anyway.

use super::{Axis, PROMPT_TRIPS, Schedule, SharedLoop, Worker, nest};
use crate::ir::{ArrayId, For, Label, Program, Root, Statement, Stmt, Storage};
use crate::survey::{Facts, Form};
use crate::walk::{self, Touch};
use std::collections::{BTreeSet, HashMap};

/// Which thread touches which element.
#[derive(Clone, PartialEq)]
enum Owner {
    Any,
    Leader,
    /// The rest of the index, and each axis with its stride and its count, unless it is the slowest.
    Pattern(Form, u32, Vec<(Axis, i128, i128)>),
}

#[derive(Clone, PartialEq)]
enum Pending {
    Access(ArrayId, Touch, Owner),
    /// A thread may have failed, and the others do not know yet.
    Failure,
}

struct Walk<'a> {
    program: &'a Program,
    facts: &'a Facts<'a>,
    schedule: &'a Schedule,
    numbers: HashMap<*const Statement, usize>,
    barriers: BTreeSet<usize>,
    at_labels: HashMap<Label, Vec<Pending>>,
    /// The depth of the loop whose iteration the team is running, or 0 for the grid.
    depth: usize,
}

pub(super) fn place(program: &Program, facts: &Facts, schedule: &mut Schedule) {
    if !schedule.has_teams(program) {
        return;
    }
    (schedule.barriers, schedule.meets_at_end) = needed(program, facts, schedule);
    // A fence costs as much as the meeting itself, so each goes unless a barrier would have to take its place.
    for at in (0..schedule.loops.len()).filter(|_| program.is_region) {
        let shared = &mut schedule.loops[at];
        if !shared.inner && !shared.ordered {
            shared.fenced = false;
            schedule.loops[at].fenced = needed(program, facts, schedule).0 != schedule.barriers;
        }
    }
}

/// The barriers, and whether a region can end with a failure that only some threads know of.
fn needed(program: &Program, facts: &Facts, schedule: &Schedule) -> (Vec<usize>, bool) {
    let mut numbers = HashMap::new();
    walk::each(&program.body, &mut |statement| _ = numbers.insert(std::ptr::from_ref(statement), numbers.len()));
    let mut walk =
        Walk { program, facts, schedule, numbers, barriers: BTreeSet::new(), at_labels: HashMap::new(), depth: 0 };
    let meets_at_end = program.is_region && walk.block(&program.body, Vec::new()).contains(&Pending::Failure);
    for code in walk::parallel_loops(&program.body) {
        if let Some(shared) = walk.shared(code).filter(|shared| shared.worker != Worker::Thread) {
            let innermost = nest::loops_of(code, shared.levels.len())[shared.levels.len() - 1];
            walk.depth = facts.loops[&innermost.counter].depth;
            walk.block(&innermost.body, Vec::new());
        }
    }
    (walk.barriers.into_iter().collect(), meets_at_end)
}

fn unite(mut a: Vec<Pending>, b: Vec<Pending>) -> Vec<Pending> {
    for pending in b {
        if !a.contains(&pending) {
            a.push(pending);
        }
    }
    a
}

impl<'a> Walk<'a> {
    fn shared(&self, code: &For) -> Option<&'a SharedLoop> {
        self.schedule.loops.iter().find(|shared| shared.levels[0].counter == code.counter)
    }

    fn block(&mut self, block: &[Statement], pending: Vec<Pending>) -> Vec<Pending> {
        block.iter().fold(pending, |pending, statement| self.statement(statement, pending))
    }

    fn statement(&mut self, statement: &Statement, mut pending: Vec<Pending>) -> Vec<Pending> {
        let (number, stmt) = (self.numbers[&std::ptr::from_ref(statement)], &statement.stmt);
        let shared = if let Stmt::For(code) = stmt { self.shared(code).map(|shared| (code, shared)) } else { None };
        let new = match (shared, stmt.touch()) {
            (Some((code, shared)), _) => self.accesses(code, shared),
            (_, Some((place, touch))) if let Root::Element(array, _) = place.root => {
                vec![Pending::Access(array, touch, if touch.writes() { Owner::Leader } else { Owner::Any })]
            }
            _ => Vec::new(),
        };
        // What would run for ever on data that a failed check has refused must wait for that check.
        let awaits_checks = pending.contains(&Pending::Failure)
            && matches!(stmt, Stmt::For(code) if shared.is_some() && self.facts.may_not_end(code));
        if self.barriers.contains(&number)
            || awaits_checks
            || new.iter().any(|new| pending.iter().any(|old| self.conflict(old, new)))
        {
            self.barriers.insert(number);
            pending.clear();
        }
        match stmt {
            Stmt::For(code) if let Some((_, shared)) = shared => {
                let meets = code.parallel.as_ref().is_some_and(|directive| !directive.folds.is_empty());
                if meets && shared.fenced {
                    Vec::new()
                } else if meets {
                    // Every thread has read what it needed, and knows of any failure.
                    unite(pending, new)
                        .into_iter()
                        .filter(|pending| matches!(pending, Pending::Access(_, touch, _) if touch.writes()))
                        .collect()
                } else {
                    unite(unite(pending, new), Vec::from_iter(shared.may_fail.then_some(Pending::Failure)))
                }
            }
            Stmt::If(_, then, otherwise) => unite(self.block(then, pending.clone()), self.block(otherwise, pending)),
            Stmt::Scope(label, body) => {
                unite(self.block(body, pending), self.at_labels.remove(label).unwrap_or_default())
            }
            Stmt::Exit(label) => {
                let earlier = self.at_labels.remove(label).unwrap_or_default();
                self.at_labels.insert(*label, unite(earlier, pending));
                Vec::new()
            }
            Stmt::Loop(body) => self.serial_loop(number, body, pending, true),
            Stmt::For(code) => self.serial_loop(
                number,
                &code.body,
                pending,
                self.facts.loops.get(&code.counter).is_some_and(|found| found.count.hi > PROMPT_TRIPS),
            ),
            Stmt::Swap(a, b) => {
                for pending in &mut pending {
                    if let Pending::Access(array, ..) = pending {
                        *array = if array == a {
                            *b
                        } else if array == b {
                            *a
                        } else {
                            *array
                        };
                    }
                }
                pending
            }
            _ => unite(pending, new),
        }
    }

    /// What only a loop's first trip has to wait for, the team waits for before the loop.
    fn serial_loop(&mut self, number: usize, body: &[Statement], entry: Vec<Pending>, is_long: bool) -> Vec<Pending> {
        let alone = self.repeat(body, Vec::new(), is_long);
        let needed = self.barriers.clone();
        let after_entry = if entry.is_empty() { alone.clone() } else { self.repeat(body, entry, is_long) };
        if self.barriers == needed {
            return after_entry;
        }
        self.barriers = needed;
        self.barriers.insert(number);
        alone
    }

    fn repeat(&mut self, body: &[Statement], mut pending: Vec<Pending>, is_long: bool) -> Vec<Pending> {
        loop {
            let (known, before) = (self.barriers.len(), pending.len());
            let after = self.block(body, pending.clone());
            if let Some(first) = body.first().filter(|_| is_long && after.contains(&Pending::Failure)) {
                self.barriers.insert(self.numbers[&std::ptr::from_ref(first)]);
            }
            pending = unite(pending, after);
            if (known, before) == (self.barriers.len(), pending.len()) {
                return pending;
            }
        }
    }

    fn conflict(&self, old: &Pending, new: &Pending) -> bool {
        let (Pending::Access(a, first, one), Pending::Access(b, second, other)) = (old, new) else { return false };
        a == b
            && self.program[*a].storage != Storage::Scratch
            && (first.writes() || second.writes())
            && (one != other || *one == Owner::Any)
    }

    fn accesses(&self, code: &For, shared: &SharedLoop) -> Vec<Pending> {
        let level = |at: usize| &self.facts.loops[&shared.levels[at].counter];
        let owner = |form: &Form| {
            let mut rest = form.clone();
            rest.terms.retain(|term| (0..shared.levels.len()).all(|at| level(at).symbol != term.0));
            let steady = rest
                .terms
                .iter()
                .all(|term| self.facts.symbols[term.0].level <= self.depth && self.facts.symbols[term.0].is_counter);
            let axes = shared.axes.iter().enumerate().map(|(at, axis)| {
                let count = if at + 1 == shared.axes.len() {
                    0
                } else {
                    shared.levels_on(axis.level).iter().map(|&at| level(at).count.as_point()).product::<Option<_>>()?
                };
                Some((
                    Axis {
                        level: 0,
                        single: false,
                        tile: if shared.interleaved { axis.threads } else { axis.tile },
                        ..*axis
                    },
                    Some(form.coefficient(level(axis.level).symbol)).filter(|stride| *stride != 0)?,
                    count,
                ))
            });
            let mut steps: Vec<_> = (0..shared.levels.len())
                .map(|at| (form.coefficient(level(at).symbol).abs(), level(at).count.hi))
                .filter(|&(_, count)| count > 1)
                .collect();
            steps.sort();
            let widen = |span: i128, &(stride, count): &(i128, i128)| {
                (stride > span).then(|| span.saturating_add(stride.saturating_mul(count - 1)))
            };
            let one_to_one = steps.iter().try_fold(0, widen).is_some();
            let plain = shared.worker == Worker::Thread
                && !shared.ordered
                && !shared.is_sequence
                && shared.streams.iter().all(|stream| stream.staged.is_none());
            axes.collect::<Option<_>>()
                .filter(|_| steady && plain && one_to_one)
                .map_or(Owner::Any, |axes| Owner::Pattern(rest, shared.vector, axes))
        };
        let accesses = self.facts.accesses_in(code.counter).iter().map(|access| {
            let shares_elements = access.touch == Touch::Combine || shared.claims.contains(&access.array);
            let owner = if shares_elements { Owner::Any } else { owner(&access.form) };
            Pending::Access(access.array, access.touch, owner)
        });
        unite(Vec::new(), accesses.collect())
    }
}

//! What depends on a scan's running value.
//!
//! A scan runs each iteration twice: first only to find its contribution, then in full, knowing what came before.
//! So no contribution may depend on a running value, through data, through control or through memory.

use crate::elaborate::vocabulary::is_atomic_update;
use crate::ir::{ArrayId, FoldId, For, Label, Op, Order, Program, Root, Statement, Stmt, VarId};
use crate::problem::{Location, Problem};
use crate::walk::{self, Touch};
use std::collections::HashSet;

pub(crate) struct Taint<'a> {
    program: &'a Program,
    scans: Vec<FoldId>,
    vars: HashSet<VarId>,
    arrays: HashSet<ArrayId>,
    /// The statements that depend on a running value, or that only run if one says so.
    statements: HashSet<*const Statement>,
    /// The labels to which a tainted jump may be under way.
    jumps: Vec<Label>,
    first_read: Option<(Location, FoldId)>,
    pub problems: Vec<Problem>,
}

impl<'a> Taint<'a> {
    pub fn of(program: &'a Program, code: &For) -> Self {
        let scans = code
            .parallel
            .iter()
            .flat_map(|parallel| &parallel.folds)
            .filter(|&&fold| program[fold].order == Order::Scan);
        let (vars, arrays, statements) = Default::default();
        let mut taint = Self {
            program,
            scans: scans.copied().collect(),
            vars,
            arrays,
            statements,
            jumps: Vec::new(),
            first_read: None,
            problems: Vec::new(),
        };
        taint.follow(&code.body, false);
        taint
    }

    pub fn covers(&self, statement: &Statement) -> bool {
        self.statements.contains(&std::ptr::from_ref(statement))
    }

    fn follow(&mut self, block: &[Statement], controlled: bool) {
        for statement in block {
            let stmt = &statement.stmt;
            let touch = stmt.touch();
            let mut tainted =
                controlled || !self.jumps.is_empty() || stmt.uses().iter().any(|var| self.vars.contains(var));
            match (stmt, touch) {
                (Stmt::Let(_, Op::Running(fold, _)), _) if self.scans.contains(fold) => {
                    self.first_read.get_or_insert((statement.at, *fold));
                    tainted = true;
                }
                // These cannot be made twice.
                (Stmt::Let(_, Op::Atomic(..)), _) => tainted = true,
                // Without types, only its name shows an atomic operation.
                (Stmt::Let(_, Op::Builtin(name, _)), _) if is_atomic_update(name) => tainted = true,
                (_, Some((place, Touch::Read | Touch::Escape(_)))) if let Root::Element(array, _) = place.root => {
                    tainted |= self.arrays.contains(&array);
                }
                _ => {}
            }
            if tainted {
                self.statements.insert(statement);
                self.spread(statement);
            }
            match stmt {
                Stmt::If(_, then, otherwise) => {
                    [then, otherwise].into_iter().for_each(|branch| self.follow(branch, tainted))
                }
                Stmt::Scope(label, body) => {
                    self.follow(body, tainted);
                    self.jumps.retain(|to| to != label);
                }
                Stmt::Loop(_) | Stmt::For(_) => loop {
                    let known = (self.statements.len(), self.jumps.len());
                    stmt.blocks().for_each(|body| self.follow(body, tainted));
                    // A loop that only a running value can end is of no use without it.
                    if !self.jumps.is_empty() {
                        self.statements.insert(statement);
                    }
                    if known == (self.statements.len(), self.jumps.len()) {
                        break;
                    }
                },
                _ => {}
            }
        }
    }

    fn spread(&mut self, statement: &Statement) {
        match &statement.stmt {
            Stmt::Let(var, _) => drop(self.vars.insert(*var)),
            Stmt::Exit(label) if !self.jumps.contains(label) => self.jumps.push(*label),
            Stmt::Store(place, _) => {
                match (self.program.fold_at(place).filter(|fold| self.scans.contains(fold)), place.root) {
                    (Some(fold), _) => self.report(statement.at, fold),
                    (_, Root::Var(var)) => drop(self.vars.insert(var)),
                    (_, Root::Element(array, _)) => drop(self.arrays.insert(array)),
                    (_, Root::Pointee(..)) => self.arrays.extend((0..self.program.arrays.len()).map(ArrayId)),
                }
            }
            _ => {}
        }
    }

    fn report(&mut self, at: Location, fold: FoldId) {
        if !self.problems.is_empty() {
            return;
        }
        let name = &self.program[fold].name;
        let problem = match self.first_read {
            Some((read_at, source)) => {
                let source = &self.program[source].name;
                Problem::new(at, format!("what is contributed to `{name}` here depends on the running value of `{source}`, so each iteration would have to wait for the one before"))
                    .with(read_at, format!("`{source}` is read on line {}", read_at.line))
                    .help(format!("compute the contribution from the iteration's own data, and use `{source}` only for what the loop stores; or split the loop in two"))
            }
            None => Problem::new(at, format!("what is contributed to `{name}` here depends on an atomic operation"))
                .help("split the loop in two"),
        };
        self.problems.push(problem);
    }

    /// The arrays whose elements the contributions read after the same iteration may have written them.
    pub fn rereads(&self, code: &For) -> Vec<ArrayId> {
        let (mut written, mut reread) = (Vec::new(), Vec::new());
        let mut visit = |statement: &Statement| match statement.stmt.touch() {
            Some((place, touch)) if let Root::Element(array, _) = place.root => {
                if touch.writes() {
                    written.push(array);
                } else if written.contains(&array) && !self.covers(statement) {
                    reread.push(array);
                }
            }
            _ => {}
        };
        walk::each(&code.body, &mut |statement| {
            visit(statement);
            // A later trip of an inner loop follows all of an earlier one.
            if matches!(statement.stmt, Stmt::Loop(_) | Stmt::For(_)) {
                statement.stmt.blocks().for_each(|body| walk::each(body, &mut visit));
            }
        });
        reread
    }
}

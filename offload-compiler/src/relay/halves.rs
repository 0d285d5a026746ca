//! Cuts a serial loop's body into what needs nothing from the other trips, and the rest.

use crate::ir::{Block, For, Label, Place, Root, Statement, Stmt, VarId};
use crate::schedule::nest;
use crate::walk::{self, Touch};
use std::collections::HashSet;
use std::slice;

/// A serial loop's body, cut in two.
pub(crate) struct Halves {
    pub early: Block,
    pub late: Block,
    /// The variables that the late half needs of the early one.
    pub passed: Vec<VarId>,
}

/// `None` unless all that `code` does is to update variables from outside it.
pub(crate) fn halves(code: &For) -> Option<Halves> {
    let has_other_effects = walk::any(&code.body, &mut |stmt| match (stmt, stmt.touch()) {
        (_, Some((place, Touch::Write))) => place.root_var().is_none(),
        (_, Some((place, touch))) => touch != Touch::Read || matches!(place.root, Root::Pointee(..)),
        (Stmt::Let(..) | Stmt::Declare(_) | Stmt::If(..) | Stmt::Scope(..) | Stmt::Exit(_), _) => false,
        (Stmt::For(_) | Stmt::Check { .. }, _) => false,
        _ => true,
    });
    if has_other_effects || !walk::escapes(&code.body).is_empty() {
        return None;
    }
    let mut late_vars = &stored(&code.body) - &nest::declared(&code.body);
    loop {
        let mut cut = Cut { late_vars: late_vars.clone(), ..Cut::default() };
        let [early, late] = cut.block(&code.body);
        if cut.late_vars == late_vars {
            let mut passed = Vec::from_iter(&walk::used(&late) & &nest::declared(&early));
            passed.sort();
            return Some(Halves { early, late, passed });
        }
        late_vars = cut.late_vars;
    }
}

fn stored(block: &[Statement]) -> HashSet<VarId> {
    nest::written(block).into_iter().filter_map(|root| Place::from(root).root_var()).collect()
}

#[derive(Default)]
struct Cut {
    late_vars: HashSet<VarId>,
    /// What the late half has read so far. Only a variable's last value is passed, so these must not change.
    read_late: HashSet<VarId>,
    /// The labels to which the late half may be jumping.
    jumps: Vec<Label>,
    /// Whether the late half has made a check, on which what follows may rely.
    may_have_failed: bool,
}

impl Cut {
    fn block(&mut self, block: &[Statement]) -> [Block; 2] {
        let [mut early, mut late] = [Vec::new(), Vec::new()];
        for statement in block {
            let (whole, may_be_skipped) = (slice::from_ref(statement), self.may_have_failed || !self.jumps.is_empty());
            let only_steers = matches!(statement.stmt, Stmt::If(..) | Stmt::Scope(..) | Stmt::Exit(_));
            if only_steers && !may_be_skipped && statement.stmt.uses().iter().all(|var| !self.late_vars.contains(var)) {
                let [first, second] = self.steering(statement);
                early.push(first);
                late.extend(matters(&second).then_some(second));
                continue;
            }
            let (uses, results) = (walk::used(whole), &nest::declared(whole) | &stored(whole));
            let is_late = may_be_skipped
                || !uses.is_disjoint(&self.late_vars)
                || !results.is_disjoint(&self.late_vars)
                || !results.is_disjoint(&self.read_late)
                || !walk::escapes(whole).is_empty();
            if is_late {
                self.late_vars.extend(results);
                self.read_late.extend(uses);
                self.jumps.extend(walk::escapes(whole));
                self.may_have_failed |= has_checks(whole);
            }
            (if is_late { &mut late } else { &mut early }).push(statement.clone());
        }
        [early, late]
    }

    /// A branch, a scope or a jump that depends on no other trip stands in both halves.
    fn steering(&mut self, statement: &Statement) -> [Statement; 2] {
        let [mut early, mut late] = [statement.clone(), statement.clone()];
        for (early, late) in early.stmt.blocks_mut().zip(late.stmt.blocks_mut()) {
            [*early, *late] = self.block(early);
        }
        if let Stmt::Scope(label, _) = statement.stmt {
            self.jumps.retain(|&to| to != label);
        }
        [early, late]
    }
}

fn matters(statement: &Statement) -> bool {
    let whole = slice::from_ref(statement);
    !walk::escapes(whole).is_empty()
        || walk::any(whole, &mut |stmt| !matches!(stmt, Stmt::If(..) | Stmt::Scope(..) | Stmt::Exit(_)))
}

pub(super) fn has_checks(block: &[Statement]) -> bool {
    walk::any(block, &mut |stmt| matches!(stmt, Stmt::Check { .. }))
}

//! Finds how deep a nest can be collapsed.

use super::{Extent, Level, Scheduler};
use crate::ir::{ArrayId, For, Independence, Op, Operand, Origin, Parallel, Program, Root, Statement, Stmt, VarId};
use crate::walk;
use std::collections::HashSet;

/// A loop with a constant count up to this stays within its thread, unrolled, if the outer loops fill the GPU.
pub(super) const SHORT_LOOP: i128 = 16;

/// The loop that ends `outer`'s body, if what precedes it can be repeated in each of its iterations.
pub(crate) fn perfect_inner<'a>(program: &Program, outer: &'a For) -> Option<&'a For> {
    let (last, prefix) = outer.body.split_last()?;
    let Stmt::For(inner) = &last.stmt else { return None };
    let own_folds = inner.parallel.as_ref().is_some_and(|parallel| !parallel.folds.is_empty());
    if own_folds || inner.is_sunk || !walk::escapes(&outer.body).is_empty() || !walk::escapes(&inner.body).is_empty() {
        return None;
    }
    let (written, declared_inside) = (written(&inner.body), declared(&inner.body));
    let shares_locals = written.iter().any(|root| match *root {
        Root::Var(var) => !declared_inside.contains(&var) && !matches!(program[var].origin, Origin::State(_)),
        Root::Pointee(..) => true,
        Root::Element(..) => false,
    });
    let declared_before = declared(prefix);
    let has_effect = walk::any(prefix, &mut |stmt| match stmt {
        Stmt::Let(_, Op::Load(place)) => written.contains(&whole(place.root)) || program.fold_at(place).is_some(),
        Stmt::Let(_, op) => !op.is_pure(),
        Stmt::Store(place, _) => {
            place.root_var().is_none_or(|var| !declared_before.contains(&var) || written.contains(&Root::Var(var)))
        }
        Stmt::Declare(_) | Stmt::If(..) | Stmt::Scope(..) | Stmt::Exit(_) | Stmt::Check { .. } => false,
        _ => true,
    });
    (!has_effect && !shares_locals).then_some(inner)
}

/// The loops of the perfect nest that `outer` heads, outermost first.
pub(crate) fn levels<'a>(program: &Program, outer: &'a For) -> Vec<&'a For> {
    std::iter::successors(Some(outer), |code| perfect_inner(program, code)).collect()
}

/// The variable or array that `root` is part of.
pub(crate) fn whole(root: Root) -> Root {
    match root {
        Root::Element(array, _) => Root::Element(array, Operand::size(0)),
        root => root,
    }
}

/// The [`whole`] of each place that `block` may write.
pub(crate) fn written(block: &[Statement]) -> HashSet<Root> {
    let mut roots = HashSet::new();
    walk::each(block, &mut |statement| {
        roots.extend(statement.stmt.touch().filter(|(_, touch)| touch.writes()).map(|(place, _)| whole(place.root)));
    });
    roots
}

/// The variables that `block` introduces.
pub(crate) fn declared(block: &[Statement]) -> HashSet<VarId> {
    let mut vars = HashSet::new();
    walk::each(block, &mut |statement| match &statement.stmt {
        Stmt::Declare(var) | Stmt::Let(var, _) => drop(vars.insert(*var)),
        Stmt::For(code) => drop(vars.insert(code.counter)),
        _ => {}
    });
    vars
}

/// The loops of a nest that is `depth` deep, outermost first.
pub(crate) fn loops_of(outer: &For, depth: usize) -> Vec<&For> {
    std::iter::successors(Some(outer), |code| last_loop(code)).take(depth).collect()
}

fn last_loop(code: &For) -> Option<&For> {
    if let Stmt::For(inner) = &code.body.last()?.stmt { Some(inner) } else { None }
}

impl Scheduler<'_> {
    /// The levels of the nest that `outer` heads, as far down as they are independent in this launch. Adds to `claims`.
    pub(super) fn collapse<'c>(
        &mut self,
        outer: &'c For,
        directive: &Parallel,
        claims: &mut Vec<ArrayId>,
    ) -> (Vec<Level>, &'c For) {
        let mut levels = vec![Level { counter: outer.counter, extent: Extent::Operand(outer.count) }];
        let (mut innermost, mut iterations) = (outer, self.facts.loops[&outer.counter].count.hi);
        while let Some(inner) = perfect_inner(self.program, innermost) {
            let Some(found) = self.facts.loops.get(&inner.counter) else { break };
            let prefix = &innermost.body[..innermost.body.len() - 1];
            let prefix_may_fail = walk::any(
                prefix,
                &mut |stmt| matches!(stmt, Stmt::Check { message, .. } if self.facts.may_fail[message.0]),
            );
            let unrolls = inner.count.as_int().is_some_and(|count| count <= SHORT_LOOP)
                && iterations >= 256 * i128::from(self.machine.multiprocessors)
                && levels.len() >= directive.collapse
                && perfect_inner(self.program, inner).is_none()
                && self
                    .facts
                    .accesses_in(inner.counter)
                    .iter()
                    .all(|access| !access.touch.writes() || access.form.coefficient(found.symbol) == 0);
            let total = iterations.saturating_mul(found.count.hi);
            let conflicts = self.facts.conflicts(self.program, inner.counter, directive);
            let own_claim = inner.parallel.as_ref().map(|directive| directive.independence);
            // Under `collapse(n)`, `independent` speaks of the iterations of all `n` levels.
            let claim =
                if levels.len() < directive.collapse { directive.independence } else { Independence::Unclaimed };
            let independent = claims.is_empty() && (conflicts.is_empty() || own_claim == Some(Independence::Trusted));
            if unrolls || prefix_may_fail || total >= 1 << 62 || !independent && claim == Independence::Unclaimed {
                break;
            }
            let extent = match found.count.as_point() {
                Some(_) if inner.count.var().is_none() => Extent::Operand(inner.count),
                Some(count) => Extent::Tuned(self.tune(count)),
                None if inner
                    .count
                    .var()
                    .is_some_and(|count| !declared(&outer.body).contains(&count) && count != outer.counter) =>
                {
                    Extent::Operand(inner.count)
                }
                None if found.count_is_affine => Extent::AtMost(self.tune(found.count.hi)),
                None => break,
            };
            claims.extend(
                conflicts
                    .into_iter()
                    .filter(|array| claim == Independence::Checked && !claims.contains(array))
                    .collect::<Vec<_>>(),
            );
            levels.push(Level { counter: inner.counter, extent });
            (innermost, iterations) = (inner, total);
        }
        (levels, innermost)
    }
}

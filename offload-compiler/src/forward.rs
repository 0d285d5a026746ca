//! In an `independent` loop that scans or pushes, replaces the load of what the iteration has just stored by that value.
//!
//! A scan's first pass on the GPU stores nothing, so it could not read the element back. Where the launch test clears an
//! array, the schedule keeps its elements in registers instead.

use crate::alike::Definitions;
use crate::ir::{For, Independence, Op, Operand, Order, Place, Program, Root, Statement, Stmt};
use crate::walk;

/// `program` with those loads replaced, if it has such a loop.
pub(crate) fn forward_stores(program: &Program) -> Option<Program> {
    let applies = |code: &For| {
        code.parallel.as_ref().is_some_and(|directive| {
            directive.independence != Independence::Unclaimed
                && directive.folds.iter().any(|&fold| program[fold].order == Order::Scan)
        })
    };
    let mut forwarded = walk::parallel_loops(&program.body).into_iter().any(applies).then(|| program.clone())?;
    walk::each_block_mut(&mut forwarded.body, &mut |block| {
        for statement in block {
            if let Stmt::For(code) = &mut statement.stmt
                && applies(code)
            {
                let body = code.body.clone();
                let is_steady = |place: &Place| !body.iter().any(|it| may_write(&it.stmt, place));
                Forwarder { program, definitions: Definitions::of(program, &body, is_steady) }
                    .follow(&mut code.body, Vec::new());
            }
        }
    });
    Some(forwarded)
}

fn may_write(stmt: &Stmt, place: &Place) -> bool {
    let writes_here = stmt.touch().is_some_and(|(own, touch)| match (own.root, place.root) {
        _ if !touch.writes() => false,
        (Root::Element(a, _), Root::Element(b, _)) => a == b,
        (root, _) => matches!(root, Root::Pointee(..)),
    });
    writes_here || stmt.blocks().flatten().any(|inner| may_write(&inner.stmt, place))
}

struct Forwarder<'a> {
    program: &'a Program,
    definitions: Definitions<'a>,
}

impl Forwarder<'_> {
    /// `stored` holds what the elements are known to be where `block` starts.
    fn follow(&self, block: &mut [Statement], mut stored: Vec<(Place, Operand)>) {
        for Statement { stmt, .. } in block {
            let before = stored.clone();
            stored.retain(|(place, _)| !may_write(stmt, place));
            match stmt {
                Stmt::Store(place, value) if self.program.prim_of(*value).is_some() => {
                    stored.push((place.clone(), *value))
                }
                Stmt::Let(_, op)
                    if let Op::Load(place) = &*op
                        && let Some(&(_, value)) =
                            stored.iter().find(|known| self.definitions.same_place(&known.0, place)) =>
                {
                    *op = Op::Select(Operand::TRUE, value, value)
                }
                // A later trip follows the stores of an earlier one.
                Stmt::Loop(_) | Stmt::For(_) => stmt.blocks_mut().for_each(|body| self.follow(body, stored.clone())),
                _ => stmt.blocks_mut().for_each(|inner| self.follow(inner, before.clone())),
            }
        }
    }
}

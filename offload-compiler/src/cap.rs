//! Caps the counts from data that move a cursor, so that it cannot wrap.
//!
//! A loop that touches a new element of an array in every trip fails within one trip more than the array has elements. So
//! a greater count can give way to that number, and the serial program does just what it did. But a scan's first pass, which
//! does not touch the array, now adds up to a total that the launch test can bound.

use crate::check::runs::next_step;
use crate::ir::{BinOp, Block, Op, Operand, Origin, Program, Statement, Stmt, Sweep};
use crate::ty::{Prim, Ty};
use crate::walk;

/// `program` with the count of each of its [`Sweep`]s capped.
pub(crate) fn cap_sweeps(program: &Program) -> Program {
    let directives = walk::parallel_loops(&program.body).into_iter().flat_map(|code| &code.parallel);
    let (sweeps, mut capped): (Vec<_>, _) = (directives.flat_map(|it| &it.sweeps).collect(), program.clone());
    let mut body = std::mem::take(&mut capped.body);
    for sweep in sweeps {
        // Only elements of no size can be too many to add one to.
        let has_size = program[sweep.array].element.size() > 0;
        if has_size && program[program[sweep.fold].state[0]].ty.prim() == Some(Prim::U64) {
            walk::each_block_mut(&mut body, &mut |block| _ = cap(&mut capped, block, sweep));
        }
    }
    Program { body, ..capped }
}

/// Returns `None` if the loop is not one of `block`'s own statements.
fn cap(program: &mut Program, block: &mut Block, sweep: &Sweep) -> Option<()> {
    let is_sweep = |statement: &Statement| matches!(&statement.stmt, Stmt::For(code) if code.counter == sweep.counter);
    let at = block.iter().position(is_sweep)?;
    let (extents, line, mut prefix) = (program[sweep.array].extents.clone(), block[at].at, Vec::new());
    let mut define = |op| {
        let var = program.add_var("", Ty::Prim(Prim::U64), false, Origin::Local);
        prefix.push(Statement { at: line, stmt: Stmt::Let(var, op) });
        Operand::Var(var)
    };
    let len = extents.into_iter().reduce(|len, extent| define(Op::Binary(BinOp::Mul, len, extent)))?;
    let most = define(Op::Binary(BinOp::Add, len, Operand::size(1)));
    let Stmt::For(code) = &mut block[at].stmt else { return None };
    code.count = define(Op::Min(code.count, most));
    let count = code.count;
    if sweep.is_stepped_over {
        let (distance, _) = next_step(&block[at..], sweep.fold)?;
        replace_step(program, &mut block[at..=at + distance], count);
    }
    block.splice(at..at, prefix);
    Some(())
}

/// Changes the step of the update that ends `block`: a sum, its store to the cursor, and the note of that.
fn replace_step(program: &Program, block: &mut [Statement], new: Operand) {
    let [.., sum, store, note] = block else { return };
    if let (Stmt::Let(total, Op::Binary(BinOp::Add, _, added)), Stmt::Store(place, stored), Stmt::Advance(fold, step)) =
        (&mut sum.stmt, &store.stmt, &mut note.stmt)
        && (program.fold_at(place), *stored, *added) == (Some(*fold), Operand::Var(*total), *step)
    {
        (*added, *step) = (new, new);
    }
}

//! Chooses the numbers of a large launch that are worth a kernel of their own.
//!
//! A serial loop over a few dimensions or species unrolls once its count is known, and what it rereads stays in registers.
//! A permutation does little but compute addresses, which known strides and extents mostly do for it.

use super::{Extent, Scheduler, nest};
use crate::ir::{BinOp, For, Op, Operand, Stmt};
use crate::walk;

/// Fewer statements than this run in too little time to repay a compile.
const LEAST_WORK: u64 = 1 << 24;

impl Scheduler<'_> {
    pub(super) fn fix_constants(&mut self) {
        let (program, facts, launch) = (self.program, self.facts, &mut self.launch);
        if !self.machine.may_specialise || facts.work < LEAST_WORK {
            return;
        }
        let known = |operand: Operand| facts.range(operand)?.as_point();
        let mut fixed = Vec::new();
        let levels: Vec<_> =
            launch.schedule.loops.iter().flat_map(|shared| &shared.levels).map(|level| level.counter).collect();
        for shared in &mut launch.schedule.loops {
            let is_head = |code: &&For| code.counter == shared.levels[0].counter;
            let Some(outer) = walk::parallel_loops(&program.body).into_iter().find(is_head) else { continue };
            walk::each(&outer.body, &mut |statement| match statement.stmt {
                Stmt::For(ref code) if !levels.contains(&code.counter) => {
                    fixed.extend(known(code.count).filter(|&count| count <= nest::SHORT_LOOP).map(|_| code.count))
                }
                // A product of two known numbers is an offset, which may well change with each launch.
                Stmt::Let(_, Op::Binary(BinOp::Mul, a, b))
                    if shared.fits_shape && known(a).is_some() != known(b).is_some() =>
                {
                    fixed.extend([a, b])
                }
                _ => {}
            });
            for level in shared.levels.iter_mut().filter(|_| shared.fits_shape) {
                if let Some(count) = facts.loops[&level.counter].count.as_point() {
                    level.extent = Extent::Operand(Operand::size(count as usize));
                }
            }
        }
        let constant =
            |operand: Operand| Some((operand.var()?, Operand::int(program.prim_of(operand)?, known(operand)?)));
        launch.schedule.constants = fixed.into_iter().filter_map(constant).collect();
    }
}

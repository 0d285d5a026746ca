//! Chooses the team that runs each iteration of a loop with offloaded loops inside it.
//!
//! A team should be wide enough that its loads coalesce and that the teams together fill the GPU, and no wider: each
//! of its threads repeats the serial statements, and each inner reduction ends in a tree.

use super::loops::{claims, has_serial_atomics, is_ordered, outermost_loops, state_bytes};
use super::{Refusal, Relay, Scheduler, SharedLoop, Worker};
use crate::ir::For;

const THREADS_PER_MULTIPROCESSOR: i128 = 1024;
/// A block's warps meet through shared memory, which holds a reduction's state for each.
const MOST_SHARED_STATE: i128 = 16 << 10;

/// The team that shares out an inner loop.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub worker: Worker,
    /// Its threads within one block.
    pub threads: u32,
    /// How often the inner loop is likely to run.
    pub rows: i128,
}

pub(super) struct TeamPlan<'c> {
    pub inner: Vec<&'c For>,
    pub relays: Vec<Relay>,
    pub rows: i128,
    pub threads: i128,
    pub state_bytes: i128,
}

impl Scheduler<'_> {
    /// The inner loops that a team would share and its best size, unless one thread does better.
    pub(super) fn worker_team<'c>(
        &self,
        outer: &For,
        innermost: &'c For,
        shared: &SharedLoop,
        rows: i128,
    ) -> Option<TeamPlan<'c>> {
        let (program, facts) = (self.program, self.facts);
        let mut inner = Vec::new();
        outermost_loops(&innermost.body, &mut inner);
        inner.retain(|code| facts.loops.contains_key(&code.counter));
        let can_share = |code: &&For| {
            // A scan runs a part of each iteration twice, which must not reach the outer folds.
            let is_ordered = is_ordered(program, code);
            self.keeps_to_itself(code, (!is_ordered).then_some(outer))
                && (!is_ordered || self.scanned_rereads(code).is_empty())
                && code.parallel.as_ref().is_some_and(|directive| {
                    claims(program, facts, code, directive).is_ok_and(|claims| claims.is_empty())
                })
        };
        if shared.ordered
            || !shared.claims.is_empty()
            || !inner.iter().all(can_share)
            || has_serial_atomics(&innermost.body)
            || self.needs_copies(outer).is_some()
        {
            return None;
        }
        let rows = self.likely_count(outer.counter, 1).min(rows) * (rows / facts.loops[&outer.counter].count.hi);
        let Some(length) = inner.iter().map(|code| self.likely_length(code, rows)).max() else {
            return self.relay_team(innermost, rows);
        };
        let state_bytes = inner.iter().map(|code| state_bytes(program, code)).max()?;
        let along_rows = self.reads_along_rows(innermost, &inner);
        let to_coalesce = if along_rows { (length / (8 + state_bytes / 16)).min(32) } else { 1 };
        let spare = THREADS_PER_MULTIPROCESSOR * i128::from(self.machine.multiprocessors) / rows.max(1);
        // Neighbouring columns share sectors, which fewer blocks are likelier to find in the cache.
        let to_fill =
            if along_rows { spare } else { spare.min(32).max(spare / 4) }.min(length / (1 + state_bytes / 32));
        let threads = (to_coalesce.max(to_fill).max(1) as u128).next_power_of_two() as i128;
        (threads > 1).then_some(TeamPlan { inner, relays: Vec::new(), rows, threads, state_bytes })
    }

    /// Whether memory is contiguous along the `inner` loops, rather than from one iteration of `innermost` to the next.
    pub(super) fn reads_along_rows(&self, innermost: &For, inner: &[&For]) -> bool {
        let facts = self.facts;
        let row = facts.loops[&innermost.counter].symbol;
        let depth = facts.loops[&innermost.counter].depth;
        // What neighbouring rows both read is broadcast to their threads, and needs no team to coalesce it.
        let varies_by_row =
            |&(id, _): &(usize, i128)| id == row || !facts.symbols[id].is_counter && facts.symbols[id].level >= depth;
        let along = |symbol| {
            facts
                .accesses_in(innermost.counter)
                .iter()
                .filter(|access| {
                    access.depth > depth
                        && access.form.coefficient(symbol).abs() == 1
                        && access.form.terms.iter().any(varies_by_row)
                })
                .count()
        };
        inner.iter().map(|code| along(facts.loops[&code.counter].symbol)).sum::<usize>() >= along(row).max(1)
    }

    /// The iterations of the nest that `code` heads.
    pub(super) fn likely_length(&self, code: &For, rows: i128) -> i128 {
        let nest = std::iter::successors(Some(code), |code| {
            super::nest::perfect_inner(self.program, code).filter(|inner| inner.count.var().is_some())
        });
        nest.filter(|code| self.facts.loops.contains_key(&code.counter))
            .fold(1, |length, code| length.saturating_mul(self.likely_count(code.counter, rows)))
    }

    /// A count that depends on data is guessed from the arrays that the loop sweeps, which `rows` such loops share.
    pub(super) fn likely_count(&self, counter: crate::ir::VarId, rows: i128) -> i128 {
        let found = &self.facts.loops[&counter];
        let swept =
            self.facts.accesses_in(counter).iter().filter(|access| access.form.coefficient(found.symbol) != 0).map(
                |access| {
                    let others = access.form.terms.iter().filter(|term| term.0 != found.symbol);
                    let mut others = others.map(|term| &self.facts.symbols[term.0]);
                    let sharers = others.try_fold(1i128, |sharers, symbol| {
                        symbol.is_counter.then(|| sharers.saturating_mul(symbol.range.hi + 1))
                    });
                    self.facts.len(access.array)
                        / access.form.coefficient(found.symbol).abs()
                        / sharers.map_or(rows, |sharers| sharers.min(rows)).max(1)
                },
            );
        if found.count.as_point().is_some() {
            found.count.hi
        } else {
            swept.min().unwrap_or(1 << 20).clamp(1, found.count.hi)
        }
    }

    pub(super) fn share_among_teams(
        &mut self,
        shared: &mut SharedLoop,
        plan: TeamPlan,
        rows: i128,
    ) -> Result<i128, Refusal> {
        let (in_region, mut size) = (self.program.is_region, plan.threads);
        if size > 32 && size.min(512) / 16 * plan.state_bytes > MOST_SHARED_STATE
            || in_region && size < self.launch.threads().into()
        {
            size = size.min(32);
        }
        if !in_region && plan.inner.iter().any(|code| is_ordered(self.program, code)) {
            size = size.min(512);
        }
        if !in_region {
            self.launch.schedule.threads = if size <= 32 { 128 } else { size.min(512) as u32 };
        }
        let threads = self.launch.threads();
        let (worker, blocks) = match size {
            ..=32 => (Worker::Lanes(size as u32), (rows * size + i128::from(threads) - 1) / i128::from(threads)),
            2048.. if !in_region => (Worker::Blocks, rows * (size / i128::from(threads))),
            _ => (Worker::Block, rows),
        };
        shared.worker = worker;
        if worker == Worker::Blocks {
            (shared.persistent, self.launch.cooperative, self.launch.teams) = (true, true, rows as u64);
        }
        self.launch.schedule.relays.extend(plan.relays);
        for code in plan.inner {
            self.share(code, Some(Team { worker, threads: threads.min(size as u32), rows: plan.rows }))?;
        }
        Ok(blocks)
    }
}

//! Where the updates of an array reduction go: shared bins, private copies, or else straight to global atomics.

use super::tile::is_light;
use super::{Bins, Refusal, SCRATCH_BUDGET, Scheduler, SharedLoop, Worker, nest};
use crate::ir::{ArrayId, For, Reduction, Root, Stmt};
use crate::ty::{Prim, Ty};
use crate::walk::{self, Touch};

const SHARED_BYTES: i128 = 32 << 10;
/// What a loop's bins may grow to by replicas.
const REPLICATED_BYTES: i128 = 16 << 10;
/// What repays clearing and summing the copies of a multiprocessor's blocks, for each element.
const UPDATES_PER_COPY: i128 = 32;

impl Scheduler<'_> {
    /// The array reductions of `code`, each with its operator and whether it counts carries.
    fn array_reductions(&self, code: &For) -> Vec<(ArrayId, Reduction, bool)> {
        let mut found = Vec::new();
        walk::each(&code.body, &mut |statement| match &statement.stmt {
            Stmt::Accumulate { place, op, carry, .. } if let Root::Element(array, _) = place.root => {
                found.push((array, *op, carry.is_some()))
            }
            _ => {}
        });
        found.sort_by_key(|reduction| (reduction.0, !reduction.2));
        found.dedup_by_key(|reduction| reduction.0);
        found
    }

    /// The float sums and products whose indices do not come from data. They must repeat bit for bit, so atomics will not do.
    fn repeatable(&self, code: &For) -> Vec<(ArrayId, Reduction)> {
        let is_float = |ty: &Ty| ty.prim().is_some_and(Prim::is_float);
        let by_data = |array| {
            self.facts.accesses_in(code.counter).iter().any(|access| access.array == array && access.indexed_by_data)
        };
        let reductions = self.array_reductions(code).into_iter().map(|(array, op, _)| (array, op));
        reductions
            .filter(|&(array, op)| {
                matches!(op, Reduction::Sum | Reduction::Product)
                    && self.program[array].element.contains(&is_float)
                    && !by_data(array)
            })
            .collect()
    }

    pub(super) fn needs_copies(&self, code: &For) -> Option<Vec<ArrayId>> {
        Some(self.repeatable(code).into_iter().map(|reduction| reduction.0).collect::<Vec<_>>())
            .filter(|arrays| !arrays.is_empty())
    }

    /// The levels that alone pick the elements of `arrays`, a different one for each of their iterations.
    pub(super) fn own_levels(&self, code: &For, shared: &SharedLoop, arrays: Vec<ArrayId>) -> Vec<usize> {
        let facts = self.facts;
        let updates: Vec<_> = facts
            .accesses_in(code.counter)
            .iter()
            .filter(|access| access.touch == Touch::Combine && arrays.contains(&access.array))
            .collect();
        let level = |at: usize| &facts.loops[&shared.levels[at].counter];
        let own: Vec<_> = (0..shared.levels.len())
            .filter(|&at| updates.iter().any(|update| update.form.coefficient(level(at).symbol) != 0))
            .collect();
        let alone = updates.iter().all(|update| update.form.terms.iter().all(|term| facts.symbols[term.0].is_counter));
        let collide = |at: usize| {
            updates.iter().any(|a| {
                updates.iter().any(|b| a.array == b.array && (a.form != b.form || facts.may_collide(level(at), a, b)))
            })
        };
        if alone && !shared.ordered && !own.iter().any(|&at| collide(at)) { own } else { Vec::new() }
    }

    pub(super) fn place_bins(&mut self, code: &For) -> Result<(), Refusal> {
        let (repeatable, shared) = (self.repeatable(code), self.launch.schedule.loops[0].clone());
        let bytes = |array: ArrayId| self.facts.len(array) * self.program[array].element.size() as i128;
        let mut room =
            SHARED_BYTES - if shared.streams.iter().any(|stream| stream.staged.is_some()) { SHARED_BYTES } else { 0 };
        let reductions = self.array_reductions(code);
        for &(array, op, counts_carries) in &reductions {
            let element = &self.program[array].element;
            if repeatable.iter().any(|reduction| reduction.0 == array) {
                let mut leaves = Vec::new();
                element.for_each_leaf(0, &mut |_, prim| leaves.push(prim));
                if op != Reduction::Sum || leaves.iter().any(|leaf| *leaf != leaves[0]) || shared.ordered {
                    return Err(Refusal::Unsuited(format!(
                        "the GPU cannot repeat the reduction into `{}` bit for bit",
                        self.program[array].name
                    )));
                }
                let own = self.own_levels(code, &shared, repeatable.iter().map(|reduction| reduction.0).collect());
                let per_granule = (bytes(array) * i128::from(self.launch.copies_per_granule)).max(1);
                if per_granule > 8 * SCRATCH_BUDGET {
                    return Err(Refusal::Unsuited(format!(
                        "a copy of `{}` for each thread would not fit",
                        self.program[array].name
                    )));
                }
                let granules = (SCRATCH_BUDGET / 4 / per_granule).max(1) as u64;
                self.launch.wanted_blocks = self.launch.wanted_blocks.min(granules.saturating_mul(self.launch.granule));
                self.launch.schedule.bins.push((array, Bins::Copies(own.len())));
                continue;
            }
            let share = (REPLICATED_BYTES / reductions.len() as i128).min(room);
            let bins = self.bins_for_atomics(code, &shared, (array, op, counts_carries), [room, share]);
            match bins {
                Some(Bins::Shared { len, replicas }) => room -= i128::from(len * replicas) * element.size() as i128,
                Some(_) => self.launch.copies_per_granule = 1,
                None => {}
            }
            self.launch.schedule.bins.extend(bins.map(|bins| (array, bins)));
        }
        Ok(())
    }

    /// Where to gather one array's atomic updates, if anywhere. Its bins can have `room` bytes, or `share` with replicas.
    fn bins_for_atomics(
        &self,
        code: &For,
        shared: &SharedLoop,
        (array, op, counts_carries): (ArrayId, Reduction, bool),
        [room, share]: [i128; 2],
    ) -> Option<Bins> {
        let Ty::Prim(element) = self.program[array].element else { return None };
        let accesses = self.facts.accesses_in(code.counter).iter().filter(|access| access.array == array);
        let (updates, size) =
            (accesses.fold(0i128, |sum, access| sum.saturating_add(access.runs)), element.size() as i128);
        // Shared memory adds only 32-bit integers by itself. Lanes that share any other bin must retry in turn.
        let retries = op == Reduction::Sum && !counts_carries && (size == 8 || element == Prim::F32);
        let len = (self.facts.len(array).max(if retries { 32 } else { 256 }) as u128).next_power_of_two() as i128;
        if updates < 64 * self.facts.len(array)
            || !shared.persistent
            || counts_carries && shared.ordered
            || len * size > room
        {
            return None;
        }
        let replicas = if retries { 1 << (share / size / len).clamp(1, 32).ilog2() } else { 1 };
        // The level-2 cache adds floats by itself. That is slower than retrying seldom, but a long body hides it.
        let innermost = nest::loops_of(code, shared.levels.len())[shared.levels.len() - 1];
        let is_hidden = retries && element.is_float() && !is_light(&innermost.body);
        let may_copy = shared.worker == Worker::Thread && !shared.ordered && self.needs_copies(code).is_none();
        let repays_copies = updates >= UPDATES_PER_COPY * len * i128::from(self.machine.multiprocessors);
        Some(if replicas < 8 && is_hidden && may_copy && repays_copies {
            Bins::PerBlock
        } else {
            Bins::Shared { len: len as u32, replicas }
        })
    }
}

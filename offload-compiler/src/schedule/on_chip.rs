//! Chooses the arrays that a region holds on the multiprocessors.
//!
//! Every barrier empties the level-1 cache, so each loop would fetch its elements from level 2 again. Two kinds of array
//! can do better. One whose every element is only ever touched by one thread is *kept* by that thread, from the start of
//! the region to its end. A small one that a loop gathers from is *copied* into each block's shared memory first, where
//! scattered reads are several times quicker than in the cache.

use super::loops::outermost_loops;
use super::{Scheduler, SharedLoop, Transfer, Worker};
use crate::ir::{ArrayId, For, Stmt, Storage, VarId};
use crate::survey::{Access, Interval};
use crate::walk::{self, Touch};

/// What kept elements may take of a thread's registers.
const REGISTER_BYTES: usize = 96;
/// A copy's room is a multiple of this, so that similar sizes share a kernel.
const COPY_GRANULE: usize = 16 << 10;
/// A loop within a serial one counts as this many.
const LIKELY_REPEATS: usize = 4;

/// What a region holds on the multiprocessors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct OnChip {
    pub kept: Vec<Kept>,
    /// The counter of a loop, an array that it gathers from, and the offset of its copy.
    pub copies: Vec<(VarId, ArrayId, usize)>,
    /// The shared memory that all this takes.
    pub bytes: usize,
}

/// An array whose elements stay with their threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Kept {
    pub array: ArrayId,
    /// Indices into the tuning: the first thread's first element, and then the ends of the ranges to load and to store.
    pub bounds: [usize; 5],
    /// If threads have more than the one element that a register holds: the offset of those, and the grid's threads.
    pub in_shared: Option<(usize, u32)>,
}

impl Scheduler<'_> {
    pub(super) fn hold_on_chip(&mut self) {
        let mut loops = Vec::new();
        outermost_loops(&self.program.body, &mut loops);
        let shared =
            |code: &For| self.launch.schedule.loops.iter().find(|shared| shared.levels[0].counter == code.counter);
        let loops: Vec<_> = loops.into_iter().filter_map(|code| Some((code, shared(code)?.clone()))).collect();
        let blocks = self.launch.grid(self.machine.multiprocessors).blocks;
        loops.iter().for_each(|(code, shared)| self.copy_gathered(code, shared, blocks));
        self.keep(&loops, blocks * self.launch.threads());
    }

    fn copy_gathered(&mut self, code: &For, shared: &SharedLoop, blocks: u32) {
        let (accesses, rows) = (self.facts.accesses_in(code.counter), self.likely_length(code, 1));
        let mut row_length = 1;
        walk::each(&code.body, &mut |statement| match &statement.stmt {
            Stmt::For(inner)
                if self.facts.loops.contains_key(&inner.counter)
                    && shared.levels.iter().all(|level| level.counter != inner.counter) =>
            {
                row_length = row_length.max(self.likely_count(inner.counter, rows))
            }
            _ => {}
        });
        let mut offset = 0;
        for access in accesses.iter().filter(|access| access.indexed_by_data && !shared.ordered) {
            let (array, len, on_chip) = (access.array, self.facts.len(access.array), &mut self.launch.schedule.on_chip);
            let gathers = access.runs.min(rows.saturating_mul(row_length));
            let is_worth_it = len > 0 && gathers >= len.saturating_mul(blocks.into()) / 2;
            let bytes = len.saturating_mul(self.program[array].element.size() as i128).min(1 << 30) as usize;
            let end = offset + bytes.next_multiple_of(COPY_GRANULE);
            if is_worth_it
                && (1..=self.machine.shared_bytes).contains(&end)
                && matches!(self.program[array].storage, Storage::Capture(_))
                // Only the elements that the region can touch are on the device.
                && Interval::new(0, len - 1).within(access.span)
                && accesses.iter().all(|other| other.array != array || other.touch == Touch::Read)
                && on_chip.copies.iter().all(|copy| (copy.0, copy.1) != (code.counter, array))
            {
                on_chip.copies.push((code.counter, array, offset));
                (offset, on_chip.bytes) = (end, on_chip.bytes.max(end));
            }
        }
    }

    /// The arrays that are touched most often go first.
    fn keep(&mut self, loops: &[(&For, SharedLoop)], threads: u32) {
        let mut candidates: Vec<_> = (0..self.program.arrays.len())
            .filter_map(|array| Some((ArrayId(array), self.keeping(ArrayId(array), loops)?)))
            .collect();
        candidates.sort_by_key(|(_, keeping)| std::cmp::Reverse(keeping.passes));
        let mut registers = 0;
        for (array, Keeping { first, .. }) in candidates {
            let size = self.program[array].element.size();
            let Transfer { range, written, .. } = self.launch.transfers[array.0].clone();
            let slots = range.end.saturating_sub(first).div_ceil(threads as usize);
            let on_chip = &mut self.launch.schedule.on_chip;
            let bytes = (slots * self.launch.schedule.threads as usize).saturating_mul(size);
            let in_shared = if slots == 1 && registers + size <= REGISTER_BYTES {
                registers += size;
                None
            } else if slots > 1 && bytes <= self.machine.shared_bytes - on_chip.bytes {
                on_chip.bytes += bytes;
                Some((on_chip.bytes - bytes, threads))
            } else {
                continue;
            };
            let bounds =
                [first, range.start, range.end, written.start, written.end].map(|bound| self.tune(bound as i128));
            self.launch.schedule.on_chip.kept.push(Kept { array, bounds, in_shared });
        }
    }

    /// Unless some element of `array` is touched by two threads, or it would be fetched only once anyway.
    fn keeping(&self, array: ArrayId, loops: &[(&For, SharedLoop)]) -> Option<Keeping> {
        let (program, facts) = (self.program, self.facts);
        let of_array = |access: &&Access| access.array == array;
        let (mut firsts, mut passes) = (Vec::new(), 0);
        for (code, shared) in loops {
            let own: Vec<_> = facts.accesses_in(code.counter).iter().filter(of_array).collect();
            for access in &own {
                firsts.push(self.first_element(shared, access)?);
            }
            let kinds = [false, true].into_iter().filter(|&writes| own.iter().any(|own| own.touch.writes() == writes));
            let repeats = facts.loops[&code.counter].depth > 1;
            passes += kinds.count() * if repeats { LIKELY_REPEATS } else { 1 };
        }
        let first = *firsts.first()?;
        let is_own = firsts.len() == facts.accesses.iter().filter(of_array).count()
            && firsts.iter().all(|&other| other == first)
            && matches!(program[array].storage, Storage::Capture(_))
            && (1..=super::streams::LARGEST_ELEMENT).contains(&program[array].element.size());
        (is_own && !walk::swaps(&program.body, array) && passes > 2).then_some(Keeping { first, passes })
    }

    /// The element that the grid's first thread touches first, if the others follow on from it in turn.
    fn first_element(&self, shared: &SharedLoop, access: &Access) -> Option<usize> {
        let symbol = |level: usize| self.facts.loops[&shared.levels[level].counter].symbol;
        let is_in_turn = shared.worker == Worker::Thread
            && shared.interleaved
            && !shared.by_warps
            && access.form.coefficient(symbol(shared.axes[0].level)) == 1
            && access.form.terms.iter().all(|term| (0..shared.levels.len()).any(|level| symbol(level) == term.0));
        let is_plain = matches!(access.touch, Touch::Read | Touch::Write) && !shared.claims.contains(&access.array)
            // Such a stream is fetched before the checks that make its index the thread's own.
            && !shared.streams.iter().any(|stream| stream.array == access.array && stream.guarded);
        u32::try_from(access.form.constant)
            .ok()
            .filter(|_| is_in_turn && is_plain && !shared.wide)
            .map(|first| first as usize)
    }
}

struct Keeping {
    first: usize,
    /// How often the region would read or write all of it.
    passes: usize,
}

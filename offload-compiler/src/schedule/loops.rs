//! Schedules a single loop, or each loop of a region.

use super::team::Team;
use super::{Refusal, Scheduler, SharedLoop, Store, Worker, main_loop, nest, parts};
use crate::check::taint::Taint;
use crate::ir::{ArrayId, For, Independence, Op, Order, Parallel, Program, Root, Statement, Stmt, Storage};
use crate::survey::{Access, Facts, gcd};
use crate::walk;

/// The arrays whose accesses must be checked for `independent`, or why the loop cannot run in parallel.
pub(crate) fn claims(
    program: &Program,
    facts: &Facts,
    code: &For,
    directive: &Parallel,
) -> Result<Vec<ArrayId>, Refusal> {
    let conflicts = facts.conflicts(program, code.counter, directive);
    match (directive.independence, conflicts.first()) {
        (Independence::Unclaimed, Some(&array)) => Err(Refusal::Dependent(format!(
            "with this launch's sizes and offsets, two iterations may touch the same element of `{}`",
            program[array].name
        ))),
        (Independence::Checked, _) => Ok(conflicts),
        _ => Ok(Vec::new()),
    }
}

impl Scheduler<'_> {
    pub(super) fn single_loop(&mut self) -> Result<(), Refusal> {
        let before = self
            .program
            .body
            .iter()
            .take_while(|statement| !matches!(&statement.stmt, Stmt::For(code) if code.parallel.is_some()));
        let header = &self.program.body[..before.count()];
        if walk::any(header, &mut |stmt| matches!(stmt, Stmt::Check { message, .. } if self.facts.may_fail[message.0]))
        {
            return Err(Refusal::Unsuited("its iterator panics".into()));
        }
        let Some(code) = main_loop(self.program).filter(|code| self.facts.loops.contains_key(&code.counter)) else {
            self.launch.is_empty = true;
            return Ok(());
        };
        let blocks = self.share(code, None)?;
        self.launch.wanted_blocks = blocks.min(u64::MAX.into()) as u64;
        self.place_bins(code)
    }

    pub(super) fn region(&mut self) -> Result<(), Refusal> {
        let mut loops = Vec::new();
        outermost_loops(&self.program.body, &mut loops);
        loops.retain(|code| self.facts.loops.contains_key(&code.counter));
        if has_serial_atomics(&self.program.body) {
            return Err(Refusal::Unsuited("its own statements use atomics or choose between references".into()));
        }
        let uneven = |stmt: &Stmt| matches!(stmt, Stmt::Swap(a, b) if self.facts.shapes[a.0] != self.facts.shapes[b.0]);
        if walk::any(&self.program.body, &mut { uneven }) {
            return Err(Refusal::Unsuited("it exchanges arrays of different shapes".into()));
        }
        self.launch.schedule.threads = self.region_threads(&loops);
        let mut blocks = 1;
        for code in loops {
            let is_through_pointer = |root: &Root| matches!(root, Root::Pointee(..));
            if nest::written(&code.body).iter().any(is_through_pointer) {
                return Err(Refusal::Unsuited(
                    "one of its loops writes through a reference that is chosen while it runs".into(),
                ));
            }
            if !self.keeps_to_itself(code, None) || self.needs_copies(code).is_some() {
                return Err(Refusal::Unsuited(
                    "one of its loops fills an array that the region declares, or sums floats into an array".into(),
                ));
            }
            blocks = blocks.max(self.share(code, None)?);
        }
        (self.launch.wanted_blocks, self.launch.resident_limit, self.launch.cooperative) =
            (blocks.min(1 << 20) as u64, Some(1), true);
        Ok(())
    }

    /// A region has a block on each multiprocessor, since every block slows the barriers. Large blocks hide the latency
    /// of memory, and small ones spread a short loop over more multiprocessors. More than 512 threads would leave each
    /// too few registers for its loads.
    fn region_threads(&self, loops: &[&For]) -> u32 {
        match loops.iter().map(|code| self.likely_length(code, 1)).max().unwrap_or(0) {
            ..=4096 => 128,
            4097..=8192 => 256,
            _ => 512,
        }
    }

    /// Schedules the nest that `code` heads, for the grid or for `team`. Returns the blocks that it could use.
    pub(super) fn share(&mut self, code: &For, team: Option<Team>) -> Result<i128, Refusal> {
        let (program, facts) = (self.program, self.facts);
        let directive = code.parallel.as_ref().expect("only offloaded loops are shared");
        let mut claims = claims(program, facts, code, directive)?;
        let (levels, innermost) = self.collapse(code, directive, &mut claims);
        if facts
            .accesses_in(code.counter)
            .iter()
            .any(|access| claims.contains(&access.array) && matches!(access.touch, walk::Touch::Escape(_)))
        {
            return Err(Refusal::Unsuited(
                "`independent` cannot follow a reference that is chosen while it runs".into(),
            ));
        }
        for &array in &claims {
            // The loops of a region share an array's claims.
            let (needed, known) = (
                parts::per_element(program, facts, code.counter, array),
                self.launch.schedule.claimed_parts.entry(array).or_insert(1),
            );
            *known *= needed / gcd(needed as i128, *known as i128) as usize;
        }
        let ordered = is_ordered(program, code);
        let mut counts: Vec<i128> = levels.iter().map(|level| facts.loops[&level.counter].count.hi).collect();
        let varies = facts.loops[&code.counter].count.as_point().is_none();
        let may_cap = program.is_region && team.is_none() && ordered && varies && levels.len() == 1;
        let cap = self.longest_sweep(code).filter(|_| may_cap || team.is_some() && varies && levels.len() == 1);
        counts[0] = counts[0].min(cap.unwrap_or(i128::MAX));
        let iterations = counts.iter().product::<i128>();
        let open_ended = levels.iter().any(|level| {
            facts.loops[&level.counter].count.as_point().is_none() && !matches!(level.extent, super::Extent::AtMost(_))
        });
        if ordered && open_ended && cap.is_none() && team.is_none() {
            return Err(Refusal::Unsuited("the trip count of a scan has no bound at launch".into()));
        }
        let has_scratch = program.arrays.iter().any(|array| array.storage == Storage::Scratch);
        let mut shared = SharedLoop {
            levels,
            worker: Worker::Thread,
            inner: team.is_some(),
            ordered,
            tiles: 0,
            cap: cap.map(|cap| self.tune(cap)),
            axes: Vec::new(),
            vector: 1,
            shift: None,
            streams: Vec::new(),
            entry: Default::default(),
            may_fail: facts.loops[&code.counter].may_fail || !claims.is_empty(),
            claims,
            splits: false,
            merged: Vec::new(),
            is_sequence: false,
            by_warps: false,
            fits_shape: false,
            interleaved: false,
            fenced: true,
            wide: iterations >= 1 << 30,
            persistent: team.is_some()
                || program.is_region
                || has_scratch
                || open_ended
                || !ordered && (!directive.folds.is_empty() || combines(code)),
        };
        let at = self.launch.schedule.loops.len();
        let blocks = match self.worker_team(code, innermost, &shared, iterations).filter(|_| team.is_none()) {
            Some(plan) => self.share_among_teams(&mut shared, plan, iterations)?,
            None => self.tile(&mut shared, code, innermost, &counts, team),
        };
        team.into_iter().for_each(|team| self.test_on_entry(&mut shared, code, team));
        if ordered && team.is_none() {
            let in_registers = |array: ArrayId| {
                shared.streams.iter().any(|stream| stream.array == array && stream.store != Store::Never)
            };
            if let Some(array) = self.scanned_rereads(code).into_iter().find(|&array| !in_registers(array)) {
                return Err(Refusal::Unsuited(format!("what it scans is read back from `{}`", program[array].name)));
            }
            shared.tiles = self.tune(blocks);
            shared.persistent |= blocks > i32::MAX.into();
            self.launch.cooperative |= shared.persistent;
        }
        shared.persistent |= blocks > i32::MAX.into();
        if shared.persistent && team.is_none() {
            self.launch.resident_limit.get_or_insert(32);
        }
        self.launch.schedule.loops.insert(at, shared);
        Ok(blocks)
    }

    /// The shared arrays from which an iteration of `code` reads back what it wrote, to find what it adds to a scan.
    pub(super) fn scanned_rereads(&self, code: &For) -> Vec<ArrayId> {
        let program = self.program;
        let has_scan =
            code.parallel.iter().flat_map(|directive| &directive.folds).any(|&fold| program[fold].order == Order::Scan);
        let feeds = |&array: &ArrayId| {
            has_scan
                && program[array].storage != Storage::Scratch
                && feeds_scan(program, &self.facts.may_fail, code, array)
                && crate::specialise::contributions_read_back(program, code, array)
        };
        Taint::of(program, code).rereads(code).into_iter().filter(feeds).collect()
    }

    /// How many of `code`'s iterations can matter: by then an access that each of them makes has left its array.
    fn longest_sweep(&self, code: &For) -> Option<i128> {
        let found = &self.facts.loops[&code.counter];
        let sweeps = self.facts.accesses_in(code.counter).iter().filter(|access| {
            let surely = access.depth <= found.depth && access.is_never_skipped_from(found.depth);
            surely
                && !matches!(access.touch, walk::Touch::Escape(_))
                && self.steady_stride(code, access).is_some_and(|stride| stride != 0)
        });
        sweeps.map(|access| self.facts.len(access.array) + 1).min()
    }

    /// How far `access` moves with each of `code`'s iterations, if that is a short way and nothing else moves it.
    pub(super) fn steady_stride(&self, code: &For, access: &Access) -> Option<i128> {
        let found = &self.facts.loops[&code.counter];
        let is_steady = |&(id, stride): &(usize, i128)| {
            if id == found.symbol { stride.abs() < 1 << 16 } else { self.facts.symbols[id].level < found.depth }
        };
        access.form.terms.iter().all(is_steady).then(|| access.form.coefficient(found.symbol))
    }

    /// Whether `code` writes no variable from outside it, apart from its own folds and the order-free ones of `outer`.
    pub(super) fn keeps_to_itself(&self, code: &For, outer: Option<&For>) -> bool {
        let folds = |code: &For| code.parallel.iter().flat_map(|parallel| parallel.folds.clone()).collect::<Vec<_>>();
        let (own, shared, declared) = (folds(code), outer.map(folds).unwrap_or_default(), nest::declared(&code.body));
        let depth = self.facts.loops[&code.counter].depth;
        !walk::any(&code.body, &mut |stmt| match stmt
            .touch()
            .filter(|(_, touch)| touch.writes())
            .map(|(place, _)| (place.root, self.program.fold_at(place)))
        {
            Some((Root::Var(var), _)) if declared.contains(&var) => false,
            Some((Root::Var(_), fold)) => !fold.is_some_and(|fold| {
                own.contains(&fold) || shared.contains(&fold) && self.program[fold].order == Order::Free
            }),
            Some((Root::Element(array, _), _)) => {
                self.program[array].storage == Storage::Scratch && self.facts.made_at[array.0] < depth
            }
            Some((Root::Pointee(..), _)) => true,
            None => false,
        })
    }
}

/// The size of the states of `code`'s folds.
pub(super) fn state_bytes(program: &Program, code: &For) -> i128 {
    let folds = code.parallel.iter().flat_map(|directive| &directive.folds);
    folds.flat_map(|&fold| &program[fold].state).map(|&var| program[var].ty.size() as i128).sum()
}

/// Whether the states of `code`'s folds must merge in the serial order.
pub(crate) fn is_ordered(program: &Program, code: &For) -> bool {
    let mut folds = code.parallel.iter().flat_map(|directive| &directive.folds);
    folds.any(|&fold| matches!(program[fold].order, Order::Kept | Order::Scan))
}

/// Whether the contributions to `code`'s scans need what it reads from `array`.
pub(crate) fn feeds_scan(program: &Program, may_fail: &[bool], code: &For, array: ArrayId) -> bool {
    let slice = crate::specialise::contributions(program, &without_proven_checks(code, may_fail), &[]);
    walk::any(&slice, &mut |stmt| {
        stmt.touch().is_some_and(|(place, _)| matches!(place.root, Root::Element(read, _) if read == array))
    })
}

pub(super) fn without_proven_checks(code: &For, may_fail: &[bool]) -> For {
    let mut code = code.clone();
    walk::each_block_mut(&mut code.body, &mut |block| {
        block.retain(|statement| !matches!(statement.stmt, Stmt::Check { message, .. } if !may_fail[message.0]));
    });
    code
}

fn combines(code: &For) -> bool {
    walk::any(&code.body, &mut |stmt| matches!(stmt, Stmt::Accumulate { .. }))
}

/// The offloaded loops of `block` that are not within another.
pub(super) fn outermost_loops<'a>(block: &'a [Statement], found: &mut Vec<&'a For>) {
    for statement in block {
        match &statement.stmt {
            Stmt::For(code) if code.parallel.is_some() => found.push(code),
            stmt => stmt.blocks().for_each(|inner| outermost_loops(inner, found)),
        }
    }
}

/// Whether the code that a team would run together does something that each of its threads would see differently.
pub(super) fn has_serial_atomics(block: &[Statement]) -> bool {
    block.iter().any(|statement| match &statement.stmt {
        Stmt::For(code) if code.parallel.is_some() => false,
        Stmt::Let(_, Op::Atomic(..) | Op::AddressOf { .. }) => true,
        stmt => stmt.blocks().any(|inner| has_serial_atomics(inner)),
    })
}

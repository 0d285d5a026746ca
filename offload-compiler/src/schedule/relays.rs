//! Chooses the serial inner loops that a team [relays](crate::relay).
//!
//! That pays where the outer loop has too few iterations to fill the GPU, or where each reads a row of its own, which one
//! thread cannot coalesce. Every lane repeats the late half for every trip, so a team is kept narrow.

use super::loops::without_proven_checks;
use super::team::TeamPlan;
use super::tile::weight;
use super::{Relay, Scheduler, nest};
use crate::ir::{BinOp, For, Op, Root, Statement, Stmt};
use crate::relay::halves;
use crate::walk;

const LEAST_TRIPS: i128 = 24;
const THREADS_PER_MULTIPROCESSOR: i128 = 512;
/// What a team should read of a row at once: one sector.
const SECTOR_BYTES: usize = 32;
/// Passing more for each trip costs more than coalescing saves.
const MOST_BYTES_TO_COALESCE: usize = 16;
const MOST_LATE_WEIGHT: usize = 64;
/// What a lane may hold for the late half, over all the trips of its batch.
const MOST_HELD_BYTES: usize = 64;

pub(super) struct Candidate<'c> {
    code: &'c For,
    trips: i128,
    held_bytes: usize,
    /// Whether its early half does little but load, so that several trips must be under way to hide the latency.
    is_light: bool,
}

impl Scheduler<'_> {
    /// The team for the long serial loops of `innermost`, unless one thread does better.
    pub(super) fn relay_team<'c>(&self, innermost: &'c For, rows: i128) -> Option<TeamPlan<'c>> {
        let mut found = Vec::new();
        self.find_relays(&innermost.body, rows, &mut found)?;
        let trips = found.iter().map(|candidate| candidate.trips).max()?;
        let loops: Vec<_> = found.iter().map(|candidate| candidate.code).collect();
        let accesses = loops.iter().flat_map(|code| self.facts.accesses_in(code.counter));
        let widest = accesses.map(|access| self.program[access.array].element.size()).fold(4, usize::max);
        let passes_little = found.iter().all(|candidate| candidate.held_bytes <= MOST_BYTES_TO_COALESCE);
        let coalesces = passes_little && self.reads_along_rows(innermost, &loops);
        let to_coalesce = if coalesces { (SECTOR_BYTES / widest) as i128 } else { 1 };
        let spare = THREADS_PER_MULTIPROCESSOR * i128::from(self.machine.multiprocessors) / rows.max(1);
        // Two lanes gain less than their shuffles cost.
        let to_fill = if spare < 2 { 1 } else { spare.max(4) };
        // Shuffles limit a light loop, unless most of the GPU is idle.
        let most = if found.iter().all(|candidate| candidate.is_light) { (to_fill / 8).clamp(8, 16) } else { 32 };
        let lanes = (to_coalesce.max(to_fill).min(trips / 4).min(most) as u32).next_power_of_two();
        let relay = |Candidate { code, trips, held_bytes, is_light }| {
            let wanted = if !is_light {
                1
            } else if to_fill > lanes.into() {
                8
            } else {
                4
            };
            let batch = (trips / i128::from(lanes)).clamp(1, wanted).min((MOST_HELD_BYTES / held_bytes) as i128);
            Relay { counter: code.counter, lanes, batch: 1 << batch.ilog2() }
        };
        let relays = found.into_iter().map(relay).collect();
        (lanes > 1).then_some(TeamPlan { inner: Vec::new(), relays, rows, threads: lanes.into(), state_bytes: 0 })
    }

    /// `None` if there is a long loop that every lane would have to repeat.
    fn find_relays<'c>(&self, block: &'c [Statement], rows: i128, found: &mut Vec<Candidate<'c>>) -> Option<()> {
        for statement in block {
            let (before, mut is_long) = (found.len(), matches!(statement.stmt, Stmt::Loop(_)));
            if let Stmt::For(code) = &statement.stmt
                && self.facts.loops.contains_key(&code.counter)
            {
                let trips = self.likely_count(code.counter, rows);
                if let Some(candidate) = self.candidate(code, trips) {
                    found.push(candidate);
                    continue;
                }
                is_long = trips > nest::SHORT_LOOP;
            }
            statement.stmt.blocks().try_for_each(|inner| self.find_relays(inner, rows, found))?;
            if is_long && found.len() == before {
                return None;
            }
        }
        Some(())
    }

    fn candidate<'c>(&self, code: &'c For, trips: i128) -> Option<Candidate<'c>> {
        let halves = halves(&without_proven_checks(code, &self.facts.may_fail)).filter(|_| trips >= LEAST_TRIPS)?;
        let reads_an_array = |half: &[Statement]| {
            walk::any(half, &mut |stmt| stmt.touch().is_some_and(|(place, _)| matches!(place.root, Root::Element(..))))
        };
        let computes = walk::any(&halves.early, &mut |stmt| match stmt {
            Stmt::Let(var, op) if self.program[*var].ty.prim().is_some_and(|prim| prim.is_float()) => {
                matches!(op, Op::Builtin(..) | Op::Binary(BinOp::Div, ..))
            }
            _ => false,
        });
        let held_bytes = halves.passed.iter().map(|&var| self.program[var].ty.size()).sum();
        let pays = (computes || reads_an_array(&halves.early))
            && !reads_an_array(&halves.late)
            && weight(&halves.late) <= MOST_LATE_WEIGHT
            && (1..=MOST_HELD_BYTES).contains(&held_bytes)
            && halves.passed.iter().all(|&var| self.program[var].ty.size() > 0);
        let is_light = !computes && weight(&halves.early) <= MOST_LATE_WEIGHT;
        pays.then_some(Candidate { code, trips, held_bytes, is_light })
    }
}

//! What each array needs on the device.

use super::Schedule;
use crate::ir::{ArrayId, Program, Storage};
use crate::survey::{Access, Facts, Interval};
use crate::walk::{self, Touch};
use std::ops::Range;

/// One array's part in a launch.
#[derive(Clone, Debug, Default)]
pub struct Transfer {
    /// The elements that may be touched. For scratch, those of one thread. For pushes, the most that there can be.
    pub range: Range<usize>,
    /// The elements that may be written.
    pub written: Range<usize>,
    /// Whether the old values are needed.
    pub upload: bool,
    /// How many words `independent` needs for each element.
    pub claims: usize,
    /// Whether private copies are summed into it afterwards.
    pub has_copies: bool,
}

/// Each array's transfer, and the least bytes that the launch moves in device memory.
pub(super) fn plan(program: &Program, facts: &Facts, schedule: &Schedule) -> (Vec<Transfer>, u64) {
    let may_stop = schedule.checks.contains(&true) || schedule.loops.iter().any(|shared| shared.may_fail);
    let mut bytes = 0u64;
    let transfer = |array: ArrayId| {
        let accesses: Vec<_> = facts.accesses.iter().filter(|access| access.array == array).collect();
        let whole = Interval::new(0, facts.len(array).min(isize::MAX as i128) - 1);
        let hull = |writes_only: bool| {
            let spans = accesses
                .iter()
                .filter(|access| !writes_only || access.touch.writes())
                .map(|access| access.span.meet(whole));
            spans
                .filter(|span| !span.is_empty())
                .reduce(Interval::hull)
                .map_or(0..0, |span| span.lo as usize..span.hi as usize + 1)
        };
        let has_copies = schedule.bins.iter().any(|bins| bins.0 == array && bins.1.are_copies());
        let all_of_it = schedule.bins.iter().any(|bins| bins.0 == array) || walk::swaps(&program.body, array);
        let everything = 0..(whole.hi + 1) as usize;
        let (range, written) = match program[array].storage {
            Storage::Pushed(_, fold) => {
                (0..facts.growth.get(&fold).map_or(0, |growth| growth.map_or(usize::MAX, |most| most as usize)), 0..0)
            }
            Storage::Scratch => (everything, 0..0),
            Storage::Capture(_) if all_of_it => (everything.clone(), everything),
            Storage::Capture(_) => (hull(false), hull(true)),
        };
        let overwrites = |first: &&Access| {
            accesses.iter().all(|other| other.form == first.form) && covers(facts, first, range.len())
        };
        let upload = may_stop || all_of_it || !accesses.first().is_some_and(overwrites);
        if matches!(program[array].storage, Storage::Capture(_)) {
            let touched =
                accesses.iter().fold(0i128, |sum, access| sum.saturating_add(access.runs)).min(range.len() as i128)
                    as u64;
            let passes =
                u64::from(accesses.iter().any(|access| access.touch != Touch::Write)) + u64::from(!written.is_empty());
            bytes = bytes.saturating_add(touched.saturating_mul(passes * program[array].element.size() as u64));
        }
        Transfer {
            range,
            written,
            upload,
            claims: schedule.claimed_parts.get(&array).copied().unwrap_or(0),
            has_copies,
        }
    };
    ((0..program.arrays.len()).map(ArrayId).map(transfer).collect(), bytes)
}

/// Whether `access` surely writes the whole of each of `len` neighbouring elements.
fn covers(facts: &Facts, access: &Access, len: usize) -> bool {
    let mut terms: Vec<_> = access
        .form
        .terms
        .iter()
        .map(|&(symbol, stride)| (stride.abs(), &facts.symbols[symbol]))
        .filter(|term| term.1.range.hi > 0)
        .collect();
    terms.sort_by_key(|term| term.0);
    let dense = terms.iter().try_fold(1, |filled, (stride, symbol)| {
        (symbol.is_counter && *stride == filled).then(|| filled * (symbol.range.hi + 1))
    });
    access.touch == Touch::Write && access.path.is_empty() && access.skippable.is_none() && dense == Some(len as i128)
}

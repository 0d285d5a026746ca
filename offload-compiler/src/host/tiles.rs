//! Cuts a nest into tiles, where the order as written would leave each cache line before it has used the rest of it.
//!
//! That is so when an access is contiguous along an outer level and not along the innermost, as in a transposition. The
//! levels in between are cut short, so that the lines are still in the cache when the outer level takes its next step.

use super::node_of_inner;
use crate::ir::{For, Program, Stmt};
use crate::survey::{Access, Facts};
use crate::walk;

const LINE_BYTES: i128 = 64;
/// The lines of one access that a tile keeps open.
const OPEN_LINES: i128 = 64;
/// With no more open lines than this, the order as written does as well.
const FITTING_LINES: i128 = 512;
/// The statements in the smallest tile that repays starting it.
const LEAST_WORK: i128 = 20_000;
const MOST_TILES: i128 = 1 << 14;

/// The syntax node and the number of parts of each inner level that is cut. All `levels` are independent.
pub(super) fn choose(program: &Program, facts: &Facts, levels: &[&For]) -> Vec<(u32, u64)> {
    let loops: Vec<_> = levels.iter().map(|code| &facts.loops[&code.counter]).collect();
    let last = levels.len() - 1;
    let step = |access: &Access, level: usize| {
        access.form.coefficient(loops[level].symbol).abs() * program[access.array].element.size() as i128
    };
    let contiguous_level = |access: &Access| {
        let level = (0..last).rfind(|&level| (1..LINE_BYTES).contains(&step(access, level)))?;
        let moving = (level + 1..=last).filter(|&inner| step(access, inner) != 0);
        let open_lines = moving.fold(1, |lines: i128, inner| lines.saturating_mul(loops[inner].count.hi));
        (access.depth == loops[last].depth && step(access, last) >= LINE_BYTES && open_lines > FITTING_LINES)
            .then_some(level)
    };
    let outermost = facts.accesses_in(levels[last].counter).iter().filter_map(contiguous_level).min();
    let Some(outermost) = outermost.filter(|_| !loops[0].may_fail && !shows_order(levels[0])) else {
        return Vec::new();
    };
    let (mut room, mut tiles, mut cuts) = (OPEN_LINES, 1i128, Vec::new());
    for level in (outermost + 1..=last).rev() {
        let count = loops[level].count.hi;
        let parts = (count + room - 1) / room;
        cuts.extend((parts > 1).then(|| (node_of_inner(levels[level - 1]), parts as u64)));
        (room, tiles) = ((room / count).max(1), tiles.saturating_mul(parts));
    }
    if tiles <= MOST_TILES.min(i128::from(facts.work) / LEAST_WORK) { cuts } else { Vec::new() }
}

/// Whether anything but a panic could show the order of the iterations.
fn shows_order(code: &For) -> bool {
    code.parallel.iter().any(|directive| !directive.folds.is_empty())
        || walk::any(&code.body, &mut |stmt| matches!(stmt, Stmt::Print { .. } | Stmt::Accumulate { .. }))
}

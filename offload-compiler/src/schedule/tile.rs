//! Lays threads over a nest.
//!
//! A block takes a box of iterations, its tile. Its threads cover a smaller box, along the axes on which memory is
//! contiguous, and step through the tile by constant offsets. Element-wise loops, reductions, stencils, scans and
//! transposes differ only in the two boxes' sides.

use super::{Axis, Extent, Scheduler, SharedLoop, Store, Stream};
use crate::ir::{For, Op, Stmt};
use crate::survey::{Access, SymbolId};
use crate::walk;

const VECTOR_BYTES: usize = 16;
/// What a thread's streams may take of its registers.
const REGISTER_BYTES: usize = 160;
/// The contiguous stretch that a transposing tile reads and writes, and the most shared memory that it takes.
const RUN_BYTES: usize = 256;
const TILE_BYTES: usize = 36 << 10;
/// A body with more statements than this has enough work in one iteration.
const LIGHT_BODY: usize = 120;

/// With fewer tiles than this, the time to compile a second copy of the body outweighs that of its guards.
const SPLIT_TILES: i128 = 16;

struct Pattern<'a> {
    counts: &'a [i128],
    symbols: Vec<SymbolId>,
}

impl Pattern<'_> {
    fn stride(&self, access: &Access, level: usize) -> i128 {
        access.form.coefficient(self.symbols[level])
    }

    /// The levels, from the one along which `access` is closest to contiguous.
    fn order(&self, access: Option<&Access>) -> Vec<usize> {
        let mut levels: Vec<_> = (0..self.counts.len()).rev().collect();
        levels.sort_by_key(|&level| {
            let stride = access.map_or(0, |access| self.stride(access, level).abs());
            (self.counts[level] == 1, stride == 0, stride)
        });
        levels
    }
}

/// How many statements `block` has, where a loop or a long function counts as many.
fn weight(block: &[crate::ir::Statement]) -> usize {
    let mut weight = 0;
    walk::each(block, &mut |statement| {
        weight += match &statement.stmt {
            Stmt::For(code) if code.count.as_int().is_some_and(|count| count <= 4) => 3 * self::weight(&code.body),
            Stmt::Loop(_) | Stmt::For(_) | Stmt::Print { .. } => LIGHT_BODY,
            Stmt::Let(_, Op::Builtin(code, _))
                if ["sin", "cos", "tan", "exp", "log", "pow"].iter().any(|name| code.contains(name)) =>
            {
                40
            }
            Stmt::Check { .. } => 0,
            _ => 1,
        }
    });
    weight
}

impl Scheduler<'_> {
    /// Fills in `shared`'s axes and streams. Returns the number of tiles.
    pub(super) fn tile(
        &mut self,
        shared: &mut SharedLoop,
        outer: &For,
        innermost: &For,
        counts: &[i128],
        team: Option<u32>,
    ) -> i128 {
        let (program, facts) = (self.program, self.facts);
        let pattern =
            Pattern { counts, symbols: shared.levels.iter().map(|level| facts.loops[&level.counter].symbol).collect() };
        let (accesses, mut streams) = (facts.accesses_in(outer.counter), self.streams(shared, outer, innermost));
        let size = |access: &Access| program[access.array].element.size().max(1);
        let spans = |access: &Access| (0..counts.len()).filter(|&level| pattern.stride(access, level) != 0).count();
        let leader = accesses
            .iter()
            .rev()
            .filter(|access| spans(access) > 0)
            .max_by_key(|access| (spans(access), access.touch.writes(), size(access)));
        let copies = self.needs_copies(outer).map(|array| self.own_levels(outer, shared, array));
        let mut order = if shared.ordered { vec![counts.len() - 1] } else { pattern.order(leader) };
        if let Some(own) = &copies {
            order.sort_by_key(|level| !own.contains(level));
        }
        let likely: Vec<_> = shared
            .levels
            .iter()
            .zip(counts)
            .map(
                |(level, &most)| {
                    if matches!(level.extent, Extent::AtMost(_)) { most } else { self.likely_count(level.counter, 1) }
                },
            )
            .collect();
        let iterations = likely.iter().product::<i128>();
        let extent = |level: usize| if shared.ordered { iterations } else { likely[level] };

        let alone = team.is_none() && !program.is_region;
        let reduces = shared.persistent && !shared.ordered && alone;
        let light = weight(&innermost.body) < LIGHT_BODY;
        if alone {
            let spread = iterations < 256 * i128::from(self.machine.multiprocessors) && !light && !shared.ordered;
            self.launch.schedule.threads = if spread {
                64
            } else if reduces && light && counts.len() == 1 {
                512
            } else {
                256
            };
        }
        let threads = team.unwrap_or(self.launch.threads());

        let turned = streams.iter().position(|(stream, access)| {
            stream.store == Store::Never
                && spans(access) > 1
                && pattern.order(Some(access))[..2] != order[..2.min(order.len())]
        });
        if let Some(turned) =
            turned.filter(|_| team.is_none() && !shared.ordered && copies.is_none() && iterations >= 1024)
        {
            let exact = self.machine.may_specialise
                && outer.parallel.as_ref().is_some_and(|directive| directive.folds.is_empty());
            shared.axes = self.transpose(&pattern, &order, &mut streams, turned, exact, threads);
        } else {
            let flat = !shared.ordered || counts.len() == 1;
            let unit = |access: &Access| flat && pattern.stride(access, order[0]) == 1;
            let widest = streams.iter().filter(|(_, access)| unit(access)).map(|(_, access)| size(access)).max();
            let bytes = streams.iter().map(|(_, access)| size(access)).sum::<usize>().max(4);
            let mut vector =
                widest.filter(|size| light && size.is_power_of_two()).map_or(1, |size| (VECTOR_BYTES / size).max(1));
            while vector > 1
                && (vector * bytes > REGISTER_BYTES || vector as i128 * 4 > extent(order[0]) && !shared.ordered)
            {
                vector /= 2;
            }
            let lead = streams
                .iter()
                .map(|(_, access)| *access)
                .filter(|access| unit(access))
                .max_by_key(|access| (access.touch.writes(), size(access)));
            let offset = |access: &Access, unit: usize| {
                let steady = access
                    .form
                    .terms
                    .iter()
                    .all(|&(symbol, stride)| symbol == pattern.symbols[order[0]] || stride % unit as i128 == 0);
                steady.then(|| access.form.constant.rem_euclid(unit as i128))
            };
            let shift = lead.and_then(|lead| offset(lead, vector)).filter(|_| alone && !shared.ordered).unwrap_or(0);
            let lanes = vector;
            let aligned = |access: &Access| {
                unit(access) && size(access).is_power_of_two() && offset(access, lanes) == Some(shift)
            };
            let streamed = |access: &Access| {
                streams.iter().any(|(stream, _)| (stream.array, stream.index) == (access.array, access.index))
            };
            let all_aligned = accesses
                .iter()
                .filter(|access| pattern.stride(access, order[0]) != 0)
                .all(|access| streamed(access) && aligned(access));
            if !alone && !shared.ordered || copies.is_some() || !all_aligned && widest >= Some(4) && !shared.ordered {
                vector = 1;
            }
            for (stream, access) in &mut streams {
                stream.vector = vector > 1 && aligned(access) && !stream.guarded && stream.round == 0;
            }
            shared.shift = (vector > 1 && shift > 0).then(|| self.tune(shift));
            if shared.ordered && light {
                vector = vector.max(4.min(REGISTER_BYTES / bytes / 2).max(1).next_power_of_two());
                streams.iter_mut().for_each(|(stream, access)| stream.vector &= offset(access, vector) == Some(0));
            }
            // Enough loads under way to keep memory busy, but not at the price of idle multiprocessors.
            let fresh = vector * widest.unwrap_or(4);
            let wanted = if reduces || shared.ordered {
                64 / fresh
            } else if vector > 1 {
                32 / (vector * bytes)
            } else {
                32 / fresh
            };
            let mut items = if light { wanted.min(REGISTER_BYTES / (vector * bytes)).clamp(1, 8) } else { 1 };
            // One warp scans the sums of all of a tile's warps.
            items = (1 << items.ilog2()).min(if shared.ordered { 1024 / threads as usize } else { 8 });
            let per_round = i128::from(threads) * vector as i128;
            let least_tiles = if team.is_some() || reduces { 1 } else { 2 * i128::from(self.machine.multiprocessors) };
            while items > 1 && !(reduces && counts.len() == 1) && iterations < least_tiles * per_round * items as i128 {
                items /= 2;
            }
            shared.vector = vector as u32;
            shared.axes = spread(&order, &extent, threads, vector as u32, items as u32, copies.as_ref().map(Vec::len));
        }
        shared.streams = streams.into_iter().map(|(stream, _)| stream).collect();

        let shift = shared.shift.map_or(0, |shift| self.launch.tuning[shift].into());
        let most = |level: usize| if shared.ordered { counts.iter().product() } else { counts[level] };
        let tiles = |at: usize, axis: &Axis, extent: i128| {
            (extent + if at == 0 { shift } else { 0 } - 1) / i128::from(axis.tile) + 1
        };
        let last = shared.axes.len() - 1;
        let singles: Vec<_> = shared
            .axes
            .iter()
            .enumerate()
            .map(|(at, axis)| last > 0 && tiles(at, axis, most(axis.level)) == 1)
            .collect();
        let counts: Vec<_> =
            shared.axes.iter().enumerate().map(|(at, axis)| tiles(at, axis, extent(axis.level))).collect();
        shared.axes.iter_mut().zip(singles).for_each(|(axis, single)| axis.single = single);
        let per_thread = shared.axes.iter().map(|axis| axis.tile.div_ceil(axis.threads)).product::<u32>();
        shared.splits = per_thread > 1
            && counts.iter().product::<i128>() >= SPLIT_TILES
            && !shared
                .axes
                .iter()
                .zip(&counts)
                .any(|(axis, &tiles)| tiles == 1 && extent(axis.level) % i128::from(axis.tile) != 0);
        if let Some(own) = copies {
            self.launch.granule = counts[..own.len()].iter().product::<i128>() as u64;
            self.launch.copies_per_granule =
                shared.axes[own.len()..].iter().map(|axis| u64::from(axis.threads)).product();
        }
        counts.iter().product()
    }

    /// A tile with long runs in both the order of the writes and that of `streams[turned]`.
    fn transpose(
        &mut self,
        pattern: &Pattern,
        order: &[usize],
        streams: &mut [(Stream, &Access)],
        turned: usize,
        exact: bool,
        threads: u32,
    ) -> Vec<Axis> {
        let size = |access: &Access| self.program[access.array].element.size();
        let (other, element) = (pattern.order(Some(streams[turned].1)), size(streams[turned].1));
        let same_rows = other[0] == order[0] && pattern.counts[order[0]] * element as i128 >= 64;
        let has_gathers = streams.iter().any(|(stream, _)| stream.round > 0);
        let stages = |stream: &Stream, access: &Access| {
            !same_rows
                && stream.store == Store::Never
                && !stream.guarded
                && !has_gathers
                && pattern.order(Some(access)) == other
                && pattern.stride(access, order[0]) != 0
        };
        let bytes: usize = streams
            .iter()
            .map(|(stream, access)| size(access) * if stages(stream, access) { 1 } else { 0 })
            .sum::<usize>()
            .max(element);
        let unstaged: usize = streams
            .iter()
            .filter(|(stream, access)| stream.preload && !stages(stream, access))
            .map(|(_, access)| size(access))
            .sum();
        let budget = (TILE_BYTES / bytes).min(threads as usize * (REGISTER_BYTES / unstaged.max(8)).clamp(1, 20))
            as i128
            / if self.program.is_region { 4 } else { 1 };
        let mut run = (RUN_BYTES / element).clamp(16, 128) as i128;
        let mut tile = loop {
            let mut tile = vec![1; pattern.counts.len()];
            for levels in [order, &other] {
                let mut wanted = run;
                for &level in levels {
                    tile[level] = tile[level].max(side(pattern.counts[level], wanted, exact));
                    wanted = (wanted + tile[level] / 2) / tile[level];
                }
            }
            if tile.iter().product::<i128>() <= budget || run <= 2 {
                break tile;
            }
            run = if exact { run * 3 / 4 } else { run / 2 };
        };
        let total = pattern.counts.iter().product::<i128>();
        let volume = (budget / 2).min((total / (4 * i128::from(self.machine.multiprocessors))).max(threads.into()));
        for &level in order {
            let factor = volume / tile.iter().product::<i128>();
            if factor > 1 {
                let grown = side(pattern.counts[level], tile[level] << factor.ilog2(), exact);
                tile[level] = if grown <= tile[level] * factor * 2 { grown.max(tile[level]) } else { tile[level] };
            }
        }
        for (stream, _) in streams.iter_mut().filter(|(stream, access)| stages(stream, access)) {
            stream.staged = Some(cover(&other, &tile, threads));
        }
        cover(order, &tile, threads)
    }
}

/// A tile's side near `wanted` that wastes little of `extent`.
fn side(extent: i128, wanted: i128, exact: bool) -> i128 {
    let power = |value: i128| (value as u128).next_power_of_two() as i128;
    if wanted <= 1 || !exact {
        return power(extent).min(power(wanted.max(1)));
    }
    if extent <= wanted * 3 / 2 {
        return extent;
    }
    let step = if wanted >= 16 { 8 } else { 1 };
    let cost = |side: &i128| (((extent + side - 1) / side * side - extent) * 16 / extent, (side - wanted).abs());
    (wanted * 2 / 3..=wanted * 3 / 2).filter(|side| side % step == 0 && *side > 0).min_by_key(cost).unwrap_or(wanted)
}

/// Threads over `tile`, along `order`.
fn cover(order: &[usize], tile: &[i128], mut left: u32) -> Vec<Axis> {
    let axis = |&level: &usize| {
        let tile = tile[level] as u32;
        let threads = tile.div_ceil(tile.div_ceil(left));
        left /= threads;
        Axis { level, tile, threads, single: false }
    };
    order.iter().map(axis).collect()
}

/// Threads along `order` in powers of two, each taking `items` steps along the slowest axis that has room.
fn spread(
    order: &[usize],
    extent: &dyn Fn(usize) -> i128,
    threads: u32,
    vector: u32,
    mut items: u32,
    own_axes: Option<usize>,
) -> Vec<Axis> {
    let mut left = threads;
    let mut axes = Vec::new();
    for (at, &level) in order.iter().enumerate() {
        let width = if at == 0 { vector } else { 1 };
        let needed = ((extent(level) + i128::from(width) - 1) / i128::from(width)).min(1 << 30) as u32;
        let mut taken = if at + 1 == order.len() { left } else { left.min(needed.next_power_of_two()) };
        while at + 1 < order.len() && taken > 32 && needed.next_multiple_of(taken) > needed + needed / 8 {
            taken /= 2;
        }
        left /= taken;
        axes.push((Axis { level, tile: taken * width, threads: taken, single: false }, needed));
    }
    let first = own_axes.unwrap_or(1).min(axes.len() - 1);
    for at in (first..axes.len()).chain(0..first) {
        let (axis, needed) = &mut axes[at];
        while items > 1 && (order.len() == 1 || axis.tile / if at == 0 { vector } else { 1 } * 2 <= *needed) {
            (axis.tile, items) = (axis.tile * 2, items / 2);
        }
    }
    axes.into_iter().map(|(axis, _)| axis).collect()
}

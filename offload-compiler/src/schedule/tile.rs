//! Lays threads over a nest.
//!
//! A block takes a box of iterations, its tile. Its threads cover a smaller box, along the axes on which memory is
//! contiguous, and step through the tile by constant offsets. Element-wise loops, reductions, stencils, scans and
//! transposes differ only in the two boxes' sides.

use super::pattern::Pattern;
use super::team::Team;
use super::{Axis, Extent, Scheduler, SharedLoop, Store, Stream};
use crate::ir::{For, Op, Statement, Stmt};
use crate::survey::Access;
use crate::walk;

const VECTOR_BYTES: usize = 16;
/// What a thread's streams may take of its registers.
pub(super) const REGISTER_BYTES: usize = 160;
/// A body with more statements than this has enough work in one iteration.
const LIGHT_BODY: usize = 120;
/// With fewer tiles than this, the time to compile a second copy of the body outweighs that of its guards.
const SPLIT_TILES: i128 = 16;
/// With fewer iterations than this, only latency counts, and the plainest kernel is the quickest to compile and run.
const FEW_ITERATIONS: i128 = 4096;

/// From this length on, a scan gains from the largest tiles.
const LONG_SCAN: i128 = 1 << 22;
/// About what the level-2 cache holds. A larger array would only push the gathered ones out of it.
const CACHE_BYTES: i128 = 32 << 20;

type Streams<'a> = [(Stream, &'a Access<'a>)];

/// How many statements `block` has, where a loop or a long function counts as many.
pub(super) fn weight(block: &[Statement]) -> usize {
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

pub(super) fn is_light(body: &[Statement]) -> bool {
    weight(body) < LIGHT_BODY
}

impl<'a> Scheduler<'a> {
    fn size(&self, access: &Access) -> usize {
        self.program[access.array].element.size().max(1)
    }

    /// Fills in `shared`'s axes and streams. Returns the number of tiles.
    pub(super) fn tile(
        &mut self,
        shared: &mut SharedLoop,
        outer: &For,
        innermost: &For,
        counts: &[i128],
        team: Option<Team>,
    ) -> i128 {
        let (facts, multiprocessors) = (self.facts, i128::from(self.machine.multiprocessors));
        let mut pattern = Pattern::new(facts, shared, counts);
        let (accesses, mut streams) = (facts.accesses_in(outer.counter), self.streams(shared, outer, innermost));
        let moving = accesses.iter().rev().filter(|access| pattern.axes_of(access) > 0);
        let leader = moving.max_by_key(|access| (pattern.axes_of(access), access.touch.writes(), self.size(access)));
        let own_levels = self.needs_copies(outer).map(|arrays| self.own_levels(outer, shared, arrays));
        let mut order = if shared.ordered { (0..counts.len()).rev().collect() } else { pattern.order(leader) };
        own_levels.iter().for_each(|own| order.sort_by_key(|level| !own.contains(level)));
        let likely = |(level, &most): (&super::Level, &i128)| {
            if shared.cap.is_some() && !shared.inner || matches!(level.extent, Extent::AtMost(_)) {
                most
            } else {
                self.likely_count(level.counter, team.map_or(1, |team| team.rows))
            }
        };
        let mut extents: Vec<_> = shared.levels.iter().zip(counts).map(likely).collect();
        let (iterations, light) = (extents.iter().product::<i128>(), is_light(&innermost.body));

        let may_reshape = !shared.ordered && own_levels.is_none();
        if may_reshape && light && iterations >= FEW_ITERATIONS {
            shared.merged = pattern.merge(shared, &order, accesses);
            shared.merged.iter().flatten().for_each(|&level| extents[level] = pattern.counts[level]);
            order = pattern.order(leader);
        }

        let alone = team.is_none() && !self.program.is_region;
        if alone {
            self.launch.schedule.threads = match () {
                () if shared.ordered => 128,
                () if !light => {
                    if iterations < 1024 * multiprocessors {
                        64
                    } else {
                        128
                    }
                }
                () if shared.persistent && order.len() == 1 && iterations >= FEW_ITERATIONS => 512,
                () => 256,
            };
        }
        let threads = team.map_or(self.launch.threads(), |team| team.threads);
        let turned = streams.iter().position(|(stream, access)| {
            let its_order = pattern.order(Some(access));
            let crosses = |at: usize| {
                order.get(at).is_some_and(|&level| level != its_order[at] && pattern.stride(access, level) != 0)
            };
            stream.store == Store::Never
                && pattern.axes_of(access) > 1
                && (crosses(0) || crosses(1) && pattern.stride(access, order[0]) == 1)
        });
        if let Some(turned) = turned.filter(|_| may_reshape && light && team.is_none() && iterations >= FEW_ITERATIONS)
        {
            shared.fits_shape = self.machine.may_specialise
                && outer.parallel.as_ref().is_some_and(|directive| directive.folds.is_empty());
            shared.axes = self.transpose(&pattern, &order, &mut streams, turned, shared.fits_shape, threads);
        } else {
            // A box leaves threads idle at its edges. Decoding each position by division does not, but costs more.
            let boxed = spread(&order, &extents, threads, 1, 1, None);
            let covered = boxed
                .iter()
                .map(|axis| {
                    (extents[axis.level] - 1) / i128::from(axis.tile) * i128::from(axis.tile) + i128::from(axis.tile)
                })
                .fold(1, i128::saturating_mul);
            if order.len() > 1 && (shared.ordered || may_reshape && (!light || covered > iterations / 2 * 3)) {
                let levels_on = |&head: &usize| shared.levels_on(head);
                (shared.merged, shared.is_sequence) = (vec![order.iter().flat_map(levels_on).collect()], true);
                (extents[order[0]], order) = (iterations, vec![order[0]]);
            }
            if light && (alone || shared.ordered) && own_levels.is_none() && iterations >= FEW_ITERATIONS {
                self.vectorise(shared, &pattern, accesses, &mut streams, order[0], extents[order[0]]);
            }
            let items = if light {
                self.items(shared, &streams, accesses, iterations / i128::from(threads * shared.vector), team, threads)
            } else {
                1
            };
            shared.interleaved =
                team.is_none() && self.program.is_region && !shared.ordered && order.len() == 1 && !shared.is_sequence;
            shared.by_warps = shared.interleaved && facts.loops[&outer.counter].count.as_point().is_none();
            let threads = if shared.by_warps { 32 } else { threads };
            shared.axes = spread(&order, &extents, threads, shared.vector, items, own_levels.as_ref().map(Vec::len));
        }
        let has_gathers = streams.iter().any(|(stream, _)| stream.round > 0);
        for (stream, access) in &mut streams {
            let is_large = facts.len(stream.array) * self.size(access) as i128 > CACHE_BYTES;
            let is_plain = matches!(self.program[stream.array].element, crate::ty::Ty::Prim(prim) if (4..=8).contains(&prim.size()));
            stream.passing = has_gathers
                && is_large
                && is_plain
                && stream.store == Store::Never
                && pattern.stride(access, order[0]) == 1;
        }
        shared.streams = streams.into_iter().map(|(stream, _)| stream).collect();

        let shift = shared.shift.map_or(0, |shift| self.launch.tuning[shift].into());
        let tiles_of = |at: usize, axis: &Axis, extent: i128| {
            (extent + if at == 0 { shift } else { 0 } - 1)
                / i128::from(if shared.interleaved { axis.threads } else { axis.tile })
                + 1
        };
        let tiles: Vec<_> =
            shared.axes.iter().enumerate().map(|(at, axis)| tiles_of(at, axis, extents[axis.level])).collect();
        let singles: Vec<_> = shared
            .axes
            .iter()
            .enumerate()
            .map(|(at, axis)| tiles.len() > 1 && tiles_of(at, axis, pattern.counts[axis.level]) == 1)
            .collect();
        shared.axes.iter_mut().zip(singles).for_each(|(axis, single)| axis.single = single);
        let never_whole =
            shared.axes.iter().zip(&tiles).any(|(axis, &tiles)| tiles == 1 && extents[axis.level] < axis.tile.into());
        let steps = shared.axes.iter().map(|axis| axis.tile.div_ceil(axis.threads)).product::<u32>();
        shared.splits = steps > 1 && team.is_none() && !never_whole && tiles.iter().product::<i128>() >= SPLIT_TILES;
        if let Some(own) = own_levels {
            self.launch.granule = tiles[..own.len()].iter().product::<i128>() as u64;
            self.launch.copies_per_granule =
                shared.axes[own.len()..].iter().map(|axis| u64::from(axis.threads)).product();
        }
        (tiles.iter().product::<i128>() - 1) / if shared.by_warps { i128::from(threads / 32) } else { 1 } + 1
    }

    /// Gives each thread enough neighbours along `level` for 16-byte accesses, if that suits the streams.
    fn vectorise(
        &mut self,
        shared: &mut SharedLoop,
        pattern: &Pattern,
        accesses: &[Access],
        streams: &mut Streams,
        level: usize,
        extent: i128,
    ) {
        let bytes = streams.iter().map(|(_, access)| self.size(access)).sum::<usize>().max(1);
        let contiguous = streams
            .iter()
            .map(|(_, access)| *access)
            .filter(|access| !shared.is_sequence && pattern.stride(access, level) == 1);
        let lead = contiguous.max_by_key(|access| (self.size(access), access.touch.writes()));
        let widest = lead.map_or(VECTOR_BYTES, |lead| self.size(lead));
        let mut lanes = (VECTOR_BYTES >> widest.trailing_zeros().min(4)).max(if shared.ordered {
            if extent >= LONG_SCAN && widest <= 4 { 8 } else { 4 }
        } else {
            1
        });
        while lanes > 1 && (lanes * bytes > REGISTER_BYTES * 3 / 2 || !shared.ordered && lanes as i128 * 4 > extent) {
            lanes /= 2;
        }
        let shift =
            lead.and_then(|lead| pattern.misalignment(lead, level, lanes)).filter(|_| !shared.ordered).unwrap_or(0);
        let is_aligned = |stream: &Stream, access: &Access| {
            let packet = lanes * self.size(access);
            let fits = !shared.is_sequence && (packet.is_power_of_two() || packet.is_multiple_of(VECTOR_BYTES));
            fits && lanes > 1
                && !stream.guarded
                && stream.round == 0
                && pattern.misalignment(access, level, lanes) == Some(shift)
        };
        // Neighbours that are not fetched together make a warp's accesses sparse, which only small elements make up for.
        let is_vector = |access: &Access| {
            streams.iter().any(|(stream, own)| {
                (stream.array, stream.index) == (access.array, access.index) && is_aligned(stream, own)
            })
        };
        if shared.ordered
            || widest < 4
            || lead.is_some() && accesses.iter().filter(|access| pattern.stride(access, level) != 0).all(is_vector)
        {
            streams.iter_mut().for_each(|(stream, access)| stream.vector = is_aligned(stream, access));
            (shared.vector, shared.shift) = (lanes as u32, (shift > 0).then(|| self.tune(shift)));
        }
    }

    /// How many steps a thread takes in a tile: enough loads under way to keep memory busy, but no multiprocessor idle.
    /// `rounds` is how many steps one block would need for the whole nest.
    fn items(
        &self,
        shared: &SharedLoop,
        streams: &Streams,
        accesses: &[Access],
        rounds: i128,
        team: Option<Team>,
        threads: u32,
    ) -> u32 {
        let (vector, in_region) = (shared.vector as usize, self.program.is_region && team.is_none());
        let is_team_in_region = self.program.is_region && team.is_some();
        let sizes = streams.iter().map(|(_, access)| vector * self.size(access));
        let unstreamed = accesses.iter().map(|access| self.size(access)).fold(4, usize::max);
        let (bytes, widest) = (sizes.clone().sum::<usize>().max(4), sizes.max().unwrap_or(unstreamed));
        let reduces = shared.persistent && !shared.ordered && !in_region && team.is_none();
        let wanted = match () {
            // One warp scans the sums of all of a tile's warps.
            () if shared.ordered => (32 * vector.max(4) / widest).min(1024 / threads as usize),
            () if is_team_in_region => 128 / widest,
            () if reduces || in_region || team.is_some() => 64 / widest,
            () if vector > 1 => 32 / bytes,
            () => 32 / widest,
        };
        // A scan is done with its inputs when its outputs are made, so they share registers.
        let room = match () {
            () if shared.ordered => 64 * vector.max(5),
            // A region's one block has the multiprocessor's registers to itself.
            () if in_region => 4 * REGISTER_BYTES,
            () if is_team_in_region => 2 * REGISTER_BYTES,
            () => REGISTER_BYTES,
        };
        let most = if is_team_in_region { 16 } else { 8 };
        let mut items = 1 << wanted.min(room / bytes).clamp(1, most).ilog2();
        // Rows of different lengths should mostly fit one tile, as a second costs as much latency as the first.
        let rounds = if shared.inner && shared.cap.is_some() { rounds * 3 / 2 } else { rounds };
        let blocks = i128::from(self.machine.multiprocessors) * if in_region { 1 } else { 2 };
        while items > 1 && rounds <= i128::from(items / 2) * if team.is_some() || reduces { 1 } else { blocks } {
            items /= 2;
        }
        items
    }
}

/// Threads along `order` in powers of two, each taking `items` steps along the slowest axis that has room.
fn spread(
    order: &[usize],
    extents: &[i128],
    threads: u32,
    vector: u32,
    mut items: u32,
    own_axes: Option<usize>,
) -> Vec<Axis> {
    let mut left = threads;
    let mut axes = Vec::new();
    for (at, &level) in order.iter().enumerate() {
        let width = if at == 0 { vector } else { 1 };
        let needed = ((extents[level] + i128::from(width) - 1) / i128::from(width)).min(1 << 30) as u32;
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

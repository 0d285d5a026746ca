//! Tiles for nests whose reads and writes are contiguous along different axes.
//!
//! The tile is long in the first few axes of both orders. Threads fetch it in the order of the reads into shared memory,
//! and then run its iterations in the order of the writes.

use super::pattern::Pattern;
use super::tile::REGISTER_BYTES;
use super::{Axis, Scheduler, Store, Stream};
use crate::survey::Access;

/// The contiguous stretch that a tile reads and writes, and the most shared memory that it takes.
const RUN_BYTES: usize = 256;
const TILE_BYTES: usize = 36 << 10;

impl Scheduler<'_> {
    /// A tile with long runs in both the order of the writes and that of `streams[turned]`.
    pub(super) fn transpose(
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
        let steps = (REGISTER_BYTES / unstaged.max(element).max(4)).max(1);
        let budget =
            (TILE_BYTES / bytes).min(threads as usize * steps) as i128 / if self.program.is_region { 4 } else { 1 };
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
        let volume = ((budget / 2).min(10 * i128::from(threads)))
            .min((total / (4 * i128::from(self.machine.multiprocessors))).max(threads.into()));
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

//! Sets of element numbers.

use std::collections::BTreeMap;
use std::ops::Range;

/// A set held as runs that neither overlap nor touch, each stored as its start and end.
#[derive(Clone, Default)]
pub(super) struct Ranges(BTreeMap<usize, usize>);

impl Ranges {
    pub fn of(range: Range<usize>) -> Self {
        let mut set = Self::default();
        set.insert(range);
        set
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The run that holds `at`.
    pub fn run_at(&self, at: usize) -> Option<Range<usize>> {
        self.0.range(..=at).next_back().map(|(&start, &end)| start..end).filter(|run| at < run.end)
    }

    /// The longest range around `at`, which is not in the set, that has nothing of the set.
    pub fn gap_at(&self, at: usize) -> Range<usize> {
        let start = self.0.range(..=at).next_back().map_or(0, |(_, &end)| end);
        start..self.0.range(at..).next().map_or(usize::MAX, |(&start, _)| start)
    }

    /// The parts of `range` that are in the set, in order.
    pub fn within(&self, range: Range<usize>) -> Vec<Range<usize>> {
        if range.is_empty() {
            return Vec::new();
        }
        let first = self.run_at(range.start).map_or(range.start, |run| run.start);
        self.0.range(first..range.end).map(|(&start, &end)| start.max(range.start)..end.min(range.end)).collect()
    }

    /// The parts of `range` that are not in the set, in order.
    pub fn outside(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut start = range.start;
        let runs = self.within(range.clone()).into_iter().chain(std::iter::once(range.end..range.end));
        runs.map(|run| std::mem::replace(&mut start, run.end)..run.start).filter(|gap| !gap.is_empty()).collect()
    }

    pub fn insert(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let start = range.start.checked_sub(1).and_then(|at| self.run_at(at)).map_or(range.start, |run| run.start);
        let end = self.run_at(range.end).map_or(range.end, |run| run.end);
        self.remove(start..end);
        self.0.insert(start, end);
    }

    pub fn remove(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        while let Some((&start, &end)) = self.0.range(..range.end).next_back().filter(|(_, end)| **end > range.start) {
            if start < range.start {
                self.0.insert(start, range.start);
            } else {
                self.0.remove(&start);
            }
            if end > range.end {
                self.0.insert(range.end, end);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list_of_flags() {
        let (mut set, mut flags, mut seed) = (Ranges::default(), [false; 40], 1u32);
        let mut below = |limit: usize| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 16) as usize % limit
        };
        for _ in 0..2000 {
            let (start, insert) = (below(40), below(2) == 0);
            let range = start..(start + below(12)).min(40);
            flags[range.clone()].fill(insert);
            if insert {
                set.insert(range)
            } else {
                set.remove(range)
            }

            let probe = below(20)..20 + below(21);
            let flagged = |wanted| probe.clone().filter(|&at| flags[at] == wanted).collect::<Vec<_>>();
            let inside = set.within(probe.clone());
            assert!(inside.windows(2).all(|pair| pair[0].end < pair[1].start));
            assert_eq!(inside.into_iter().flatten().collect::<Vec<_>>(), flagged(true));
            assert_eq!(set.outside(probe.clone()).into_iter().flatten().collect::<Vec<_>>(), flagged(false));
        }
    }
}

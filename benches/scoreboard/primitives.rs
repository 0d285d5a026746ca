//! The rows that time one loop: launch cost, reduction, scan, pack and histogram.

use crate::{
    harness::{Row, Timing, measure, measure_answer, measure_queued},
    inputs::{below, uniform},
};
use offload::{
    Array, offload,
    ops::{self, Prefix},
};

const SIZES: [usize; 5] = [1000, 100_000, 1_000_000, 10_000_000, 1 << 28];
const WORD: usize = size_of::<u32>();

/// Times `a = b + 3 c` on `len` elements, with `depth` calls queued.
pub fn queued_triad(len: usize, depth: usize) -> Timing {
    let b = Array::from_iter((0..len).map(|i| i as f32));
    let c = Array::from_iter((0..len).map(|i| (2 * i + 1) as f32));
    let mut a = Array::<f32>::zeros([len]);
    let timing = measure_queued(depth, || triad(&mut a, &b, &c));
    assert!(a.to_vec().into_iter().eq((0..len).map(|i| (7 * i + 3) as f32)), "a is not b + 3 c");
    timing
}

#[offload]
fn triad(a: &mut Array<f32>, b: &Array<f32>, c: &Array<f32>) {
    #[offload]
    for i in 0..a.len() {
        a[i] = b[i] + 3.0 * c[i];
    }
}

pub fn tiny(row: &Row) {
    row.sizes([1000], |cell, len| cell.contend("offload", 3 * len * WORD, || queued_triad(len, 500)));
}

#[offload]
fn max_and_flag(x: &Array<i32>, limit: i32) -> (i32, i32) {
    let (mut nmax, mut ierr) = (0, 0);
    #[offload(reduce(max: nmax, ierr))]
    for i in 0..x.len() {
        if x[i] > limit {
            ierr = 1;
            continue;
        }
        nmax = nmax.max(x[i]);
    }
    (nmax, ierr)
}

/// Random values below `peak`, but for one that equals it and one that is greater.
#[offload]
fn with_peak_and_outlier(len: usize, peak: i32) -> Array<i32> {
    let mut x = Array::<i32>::zeros([len]);
    #[offload]
    for i in 0..len {
        let planted = if i == len / 3 { peak } else { peak + 1 };
        x[i] = if i == len / 3 || i == len / 2 { planted } else { below(peak as usize, i) as i32 };
    }
    x
}

pub fn max(row: &Row) {
    const PEAK: i32 = 1 << 30;
    row.sizes(SIZES, |cell, len| {
        let x = with_peak_and_outlier(len, PEAK);
        cell.contend("offload", len * WORD, || {
            let (timing, found) = measure_answer(|| max_and_flag(&x, PEAK));
            assert_eq!(found, (PEAK, 1));
            timing
        });
    });
}

#[offload]
fn running_totals(x: &Array<u32>, totals: &mut Array<u32>) {
    let mut total = 0;
    #[offload(scan(+: total))]
    for i in 0..x.len() {
        total += x[i];
        totals[i] = total;
    }
}

#[offload]
fn are_running_totals(x: &Array<u32>, totals: &Array<u32>) -> bool {
    let mut right = true;
    #[offload(reduce(&&: right))]
    for i in 0..x.len() {
        let before = if i > 0 { totals[i - 1] } else { 0 };
        right &= totals[i] == before + x[i];
    }
    right
}

pub fn scan(row: &Row) {
    row.sizes(SIZES, |cell, len| {
        let x = uniform(len, 8);
        let contend = |contender, scan: fn(&Array<u32>, &mut Array<u32>)| {
            cell.contend(contender, 2 * len * WORD, || {
                let mut totals = Array::zeros([len]);
                let timing = measure_queued(10, || scan(&x, &mut totals));
                assert!(are_running_totals(&x, &totals), "a total is wrong");
                timing
            });
        };
        contend("offload", running_totals);
        contend("offload-ops", |x, totals| ops::sum_prefix_into(x, Prefix::Inclusive, totals));
    });
}

/// Items ascend, which makes their order easy to check. The odd ones, three in ten, are to be kept.
#[offload(routine)]
fn item(i: usize) -> i32 {
    2 * i as i32 + (below(10, i) < 3) as i32
}

#[offload]
fn items_and_mask(len: usize) -> (Array<i32>, Array<bool>) {
    let (mut items, mut mask) = (Array::<i32>::zeros([len]), Array::<bool>::zeros([len]));
    #[offload]
    for i in 0..len {
        items[i] = item(i);
        mask[i] = item(i) & 1 == 1;
    }
    (items, mask)
}

#[offload]
fn keep_odd(items: &Array<i32>, packed: &mut Array<i32>) -> usize {
    let mut kept = 0;
    #[offload(scan(+: kept))]
    for i in 0..items.len() {
        if items[i] & 1 == 1 {
            packed[kept] = items[i];
            kept += 1;
        }
    }
    kept
}

#[offload]
fn are_kept_items_in_order(packed: &Array<i32>, kept: usize) -> bool {
    let mut right = true;
    #[offload(reduce(&&: right))]
    for k in 0..kept {
        let (before, value) = (if k > 0 { packed[k - 1] } else { -1 }, packed[k]);
        right &= value & 1 == 1 && value == item(value as usize / 2) && before < value;
    }
    right
}

/// `contend` returns the timing, the packed items and their number.
fn pack_with(row: &Row, mask_bytes: usize, contend: impl Fn(&Array<i32>, &Array<bool>) -> (Timing, Array<i32>, usize)) {
    row.sizes(SIZES, |cell, len| {
        let (items, mask) = items_and_mask(len);
        let expected = ops::count(&mask);
        cell.contend("offload", (len + expected) * WORD + len * mask_bytes, || {
            let (timing, packed, kept) = contend(&items, &mask);
            assert_eq!(kept, expected);
            assert!(are_kept_items_in_order(&packed, kept), "an item is out of place");
            timing
        });
    });
}

/// The loop, with its own condition.
pub fn pack(row: &Row) {
    pack_with(row, 0, |items, _| {
        let mut packed = Array::zeros([items.len()]);
        let (timing, kept) = measure(|| keep_odd(items, &mut packed));
        (timing, packed, kept)
    });
}

/// `ops::pack`, with a mask.
pub fn pack_masked(row: &Row) {
    pack_with(row, 1, |items, mask| {
        let (timing, packed) = measure(|| ops::pack(items, mask));
        let kept = packed.len();
        (timing, packed, kept)
    });
}

#[offload]
fn count_into(values: &Array<u32>, bins: &mut Array<u32>) {
    #[offload]
    for bin in 0..bins.len() {
        bins[bin] = 0;
    }
    #[offload(reduce(+: bins))]
    for i in 0..values.len() {
        bins[values[i] as usize] += 1;
    }
}

pub fn histogram(row: &Row) {
    const LEN: usize = 1 << 28;
    row.sizes([256, 1_000_000], |cell, bin_count| {
        cell.contend("offload", (LEN + bin_count) * WORD, || {
            let (values, mut bins) = (uniform(LEN, bin_count), Array::zeros([bin_count]));
            let (timing, ()) = measure(|| count_into(&values, &mut bins));
            let mut expected = vec![0; bin_count];
            (0..LEN).for_each(|i| expected[below(bin_count, i) as usize] += 1);
            assert!(bins.as_slice() == expected, "a count is wrong");
            timing
        });
    });
}

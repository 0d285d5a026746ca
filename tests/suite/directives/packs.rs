//! Packing and unpacking through a cursor, and `push`.

use super::cases::{Cases, panic_of};
use super::inputs::for_each_element;
use super::scans::MANY_TILES;
use super::*;

/// A length, and a period with a phase: which elements are selected.
type Selection = [usize; 3];

fn mask([n, period, phase]: Selection) -> Vec<bool> {
    (0..n).map(|i| i % period == phase).collect()
}

/// None, all, the first, the last and a third.
fn selections(n: usize) -> [Selection; 5] {
    [[n, 1, 1], [n, 1, 0], [n, n, 0], [n, n, n - 1], [n, 3, 1]]
}

fn every_selection() -> Cases<Selection> {
    let lengths = [1, 31, 32, 33, 255, 256, 257, 1023, 1025, 2047, 2048, 2049, 4095, 4096, 4097, 8193];
    each(lengths.into_iter().flat_map(selections)).and_if_fast(selections(200_003)).or_empty([0, 1, 0])
}

#[twins(every_selection())]
fn a_cursor_packs_into_exactly_enough_room(selection: Selection) -> impl Debug {
    let (keep, mut next) = (mask(selection), 2);
    let mut packed = vec![7; 2 + keep.iter().filter(|&&keep| keep).count()];
    #[offload(scan(+: next))]
    for i in 0..keep.len() {
        if keep[i] {
            packed[next] = i as u32;
            next += 1;
        }
    }
    (next, packed)
}

#[twins(every_selection())]
fn a_cursor_unpacks_from_exactly_enough(selection: Selection) -> impl Debug {
    let (keep, mut next) = (mask(selection), 0);
    let (packed, mut out) = (noise(keep.iter().filter(|&&keep| keep).count()), noise(keep.len() + 1));
    #[offload(scan(+: next))]
    for i in 0..keep.len() {
        if keep[i] {
            out[i] = packed[next];
            next += 1;
        }
    }
    (next, out)
}

#[twins(every_selection())]
fn push_appends_to_what_is_there(selection: Selection) -> impl Debug {
    let (keep, mut plain, mut resident) = (mask(selection), vec![5, 6], Array::from([9u16; 3]));
    #[offload]
    for i in 0..keep.len() {
        if keep[i] {
            plain.push(i);
        } else {
            resident.push(i as u16);
        }
    }
    (plain, resident)
}

#[twins]
fn packed_both_ways<T: Element>(n: usize) -> impl Debug {
    let (x, items, mut packed, mut pushed, mut next) = (noise(n), elements::<T>(n), elements::<T>(n + 1), vec![], 1);
    #[offload(scan(+: next))]
    for i in 0..n {
        if x[i] % 3 == 0 {
            packed[next] = items[i];
            next += 1;
        } else {
            pushed.push(items[i]);
        }
    }
    (packed, pushed, next)
}

#[test]
fn elements_of_every_size() {
    for_each_element!(once(), packed_both_ways, plain_packed_both_ways);
}

#[twins(sizes())]
fn two_cursors_and_steps_of_two(n: usize) -> impl Debug {
    let (x, mut low, mut high, mut a, mut b) = (noise(n), vec![0; n], vec![0; 2 * n], 0u32, 0);
    #[offload(scan(+: a, b))]
    for i in 0..n {
        if x[i] < 400 {
            low[a as usize] = x[i];
            a += 1;
        } else {
            high[b] = x[i];
            b += 2;
        }
    }
    (low, high, a, b)
}

/// With no bound on the pushes, a first launch counts them.
#[twins(sizes().launches(2))]
fn each_iteration_pushes_its_own_number_of_items(n: usize) -> impl Debug {
    let (x, mut out, mut total) = (noise(n / 4 + n.min(1)), Vec::new(), 0);
    #[offload(scan(+: total))]
    for i in 0..x.len() {
        total += x[i];
        let mut left = if i == 77 { 5000 } else { x[i] % 4 };
        while left > 0 {
            out.push((total, left));
            left -= 1;
        }
    }
    out
}

#[twins(each([150]).and_if_fast([2, 700]))]
fn pairs_pushed_from_a_triangle(n: usize) -> impl Debug {
    let (x, mut pairs) = (noise(n), Array::new());
    #[offload]
    for i in 0..n {
        for j in 0..i {
            if x[i].abs_diff(x[j]) < 30 {
                pairs.push([i, j]);
            }
        }
    }
    pairs
}

#[twins(each([40_001]).and_at_full_size([MANY_TILES]))]
fn across_many_tiles(n: usize) -> impl Debug {
    let mut out = Vec::new();
    #[offload]
    for i in 0..n as u64 {
        if i * i % 11 < 3 {
            out.push(i);
        }
    }
    (out.len(), digest(out))
}

#[twins(each([0, 1, 3000, 4499]).panics("but the index is"))]
fn a_pack_that_overruns(room: usize) -> impl Debug {
    let (mut packed, mut next) = (vec![0; room], 0);
    #[offload(scan(+: next))]
    for i in 0..9000 {
        if i % 2 == 0 {
            packed[next] = i;
            next += 1;
        }
    }
    packed
}

#[test]
#[offload]
fn a_failed_loop_pushes_nothing_false() {
    let mut out = vec![0];
    panic_of(|| {
        #[offload]
        for i in 1..9000 {
            assert!(i != 6000);
            out.push(i);
        }
    });
    assert!(out.len() <= 6000 && out.iter().copied().eq(0..out.len()));
}

#[twins(sizes())]
fn a_pack_that_starts_further_on(n: usize) -> impl Debug {
    let (x, mut out, start, mut kept) = (noise(n), vec![0; 2 * n + 7], n / 3 + 1, 0);
    #[offload(scan(+: kept))]
    for i in 0..n {
        if x[i] % 3 == 0 {
            out[start + 2 * kept] = x[i];
            out[start + 2 * kept + 1] = i as u32;
            kept += 1;
        }
    }
    (out, kept)
}

fn counts(n: usize) -> Vec<usize> {
    noise(n).into_iter().map(|v| v as usize % 5).collect()
}

/// The counts of some iterations are replaced, so that the cursor would wrap back to where it has been.
fn wild_counts(n: usize, wild: &[usize]) -> Vec<usize> {
    let mut counts = counts(n);
    counts[n / 3..][..wild.len()].copy_from_slice(wild);
    counts
}

const WILD: [&[usize]; 3] = [&[usize::MAX - 500], &[1 << 63, 1 << 63], &[100_000]];

#[twins]
fn expanded_by_steps(wild: &[usize]) -> impl Debug {
    let (mut out, mut k) = (vec![0; counts(9001).iter().sum()], 0);
    let counts = wild_counts(9001, wild);
    #[offload(scan(+: k))]
    for i in 0..counts.len() {
        for j in 0..counts[i] {
            out[k] = i ^ j;
            k += 1;
        }
    }
    (out, k)
}

#[twins]
fn expanded_by_runs(wild: &[usize]) -> impl Debug {
    let (mut out, mut k) = (vec![0; 2 * counts(9001).iter().sum::<usize>()], 0);
    let counts = wild_counts(9001, wild);
    #[offload(scan(+: k))]
    for i in 0..counts.len() {
        for j in 0..counts[i] {
            (out[2 * (k + j)], out[2 * (k + j) + 1]) = (i, j);
        }
        k += counts[i];
    }
    (out, k)
}

#[test]
fn counts_from_data_move_a_cursor() {
    each([&[][..]]).compare(expanded_by_steps, plain_expanded_by_steps);
    each([&[][..]]).compare(expanded_by_runs, plain_expanded_by_runs);
}

#[test]
fn a_count_that_would_wrap_the_cursor_overruns_the_array_first() {
    each(WILD).panics("index out of bounds").compare(expanded_by_steps, plain_expanded_by_steps);
    each(WILD).panics("index out of bounds").compare(expanded_by_runs, plain_expanded_by_runs);
}

#[test]
#[offload]
fn later_iterations_do_not_wrap_onto_what_earlier_ones_wrote() {
    let (counts, mut out, mut k) = (wild_counts(90_000, WILD[0]), vec![0; 200_000], 0usize);
    panic_of(|| {
        #[offload(scan(+: k))]
        for i in 0..counts.len() {
            for j in 0..counts[i] {
                out[k + j] = i;
            }
            k = k.wrapping_add(counts[i]);
        }
    });
    let earlier: usize = counts[..30_000].iter().sum();
    assert!(out[..earlier].iter().all(|&i| i < 30_000));
}

#[twins(once())]
fn rows_of_a_sparse_matrix_are_packed(n: usize) -> impl Debug {
    let (x, mut out, mut k) = (noise(2 * n + 4), vec![0; 4 * n], 0);
    let ends: Vec<_> = counts(n).into_iter().enumerate().map(|(i, count)| 2 * i + count).collect();
    #[offload(scan(+: k))]
    for i in 0..n {
        let row = &x[2 * i..ends[i]];
        if i % 7 != 0 {
            for (j, value) in row.iter().enumerate() {
                out[k + j] = *value;
            }
            k += row.len();
        }
    }
    (out, k)
}

/// A large count need not make these loops fail. The first one's cursor wraps, and then its iterations meet.
#[twins(each([9001]).loops(0).serial_loops(2))]
fn counts_that_no_bounds_check_limits(n: usize) -> impl Debug {
    let (counts, mut a, mut b) = (wild_counts(n, WILD[0]), vec![0; 4 * n], vec![0; 4 * n]);
    let (mut k, mut m) = (0usize, 0usize);
    #[offload(scan(+: k))]
    for i in 0..n {
        a[k] = i;
        k = k.wrapping_add(1);
        k = k.wrapping_add(counts[i]);
    }
    let mut counts = self::counts(n);
    counts[n - 1] = 100_000;
    #[offload(scan(+: m))]
    for i in 0..n {
        for j in 0..counts[i] {
            if j >= 4 {
                continue;
            }
            b[m + j] = i;
        }
        m += counts[i];
    }
    (a, b, k, m)
}

#[twins(each([[67, 131]]))]
fn both_levels_of_a_nest_name_the_cursor([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut out, mut kept) = (noise(rows * columns), vec![0; rows * columns], 0);
    #[offload(scan(+: kept))]
    for r in 0..rows {
        #[offload(scan(+: kept))]
        for c in 0..columns {
            if x[r * columns + c] > 500 {
                out[kept] = x[r * columns + c];
                kept += 1;
            }
        }
    }
    (out, kept)
}

#[twins(once().panics("index out of bounds"))]
fn a_wild_count_before_a_last_write(n: usize) -> impl Debug {
    let (mut counts, mut out, mut k, mut last) = (vec![2; n], vec![0; 2 * n], 0usize, 0);
    counts[n / 3] = usize::MAX / 2;
    #[offload(scan(+: k))]
    for i in 0..n {
        for j in 0..counts[i] {
            out[k + j] = i;
            last = std::hint::black_box(j);
        }
        k += counts[i];
    }
    (out, last)
}

//! Offloaded loops inside offloaded loops.

use super::cases::Cases;
use super::scans::times;
use super::*;

/// On the emulator: part of a warp, a warp, a block and several blocks for each row, then one thread.
fn team_shapes() -> Cases<[usize; 2]> {
    let more = [[1, 1], [5, 0], [33, 32], [70_001, 3], [5001, 33], [300, 1025], [3, 300_001]];
    each([[301, 29], [70, 131], [7, 1001], [1, 9001], [3001, 2]]).and_if_fast(more).or_empty([0, 9])
}

#[twins]
fn normalised([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut x, mut sums, mut grand) = (reals(rows * columns), reals(rows), 0.5);
    #[offload(reduce(+: grand))]
    for r in 0..rows {
        let (mut sum, mut top) = (1.0, 0.25f64);
        #[offload(reduce(+: sum), reduce(max: top))]
        for c in 0..columns {
            sum += x[r * columns + c];
            top = top.max(x[r * columns + c]);
        }
        sums[r] += sum;
        grand += sum;
        #[offload]
        for c in 0..columns {
            x[r * columns + c] = (x[r * columns + c] - sums[r]) / top;
        }
    }
    (x, sums, grand)
}

#[test]
fn the_team_follows_the_shape() {
    team_shapes().scheduled(&["a team of 8 threads"]).compare(normalised, plain_normalised);
    each([[70, 131]]).scheduled(&["a team of 32 threads"]).compare(normalised, plain_normalised);
    each([[7, 1001]]).scheduled(&["a block for each"]).compare(normalised, plain_normalised);
    each([[1, 9001]]).scheduled(&["several blocks for each"]).compare(normalised, plain_normalised);
}

#[twins(team_shapes())]
fn inner_loops_see_each_others_writes([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut a, mut b) = (noise(rows * (columns + 1)), vec![0; rows * columns]);
    #[offload]
    for r in 0..rows {
        let row = &mut a[r * (columns + 1)..(r + 1) * (columns + 1)];
        for round in 0..2 + r as u32 % 2 {
            #[offload]
            for c in 0..columns {
                b[r * columns + c] = row[c + 1] + row[0] % 7;
            }
            row[0] += round;
            #[offload]
            for c in 0..columns {
                row[c + 1] = b[r * columns + columns - 1 - c] + 1;
            }
            row[0] ^= row[columns];
        }
    }
    (a, b)
}

#[twins(team_shapes())]
fn rows_that_branch_apart([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut out, mut hits) = (noise(rows * columns), vec![0; rows], 0u64);
    #[offload(reduce(+: hits))]
    for r in 0..rows {
        if r % 5 == 3 {
            continue;
        }
        let (mut low, mut at, mut last) = (u32::MAX, 0, 0);
        if r % 2 == 0 {
            #[offload(reduce(min: low))]
            for c in 0..columns {
                if x[r * columns + c] / 50 < low {
                    low = x[r * columns + c] / 50;
                    at = c;
                }
            }
        } else {
            #[offload(reduce(+: hits))]
            for c in 0..columns {
                if x[r * columns + c] > 900 {
                    hits += 1;
                    last = c;
                }
            }
        }
        out[r] = (low as usize) << 32 | (at + last);
    }
    (out, hits)
}

#[twins(each([[400, 40], [5, 3000]]).and_if_fast([[30_000, 9], [2000, 300]]))]
fn ragged_rows([rows, longest]: [usize; 2]) -> impl Debug {
    let mut start = vec![0];
    for (r, v) in noise(rows).into_iter().enumerate() {
        start.push(start[r] + if r == 3 { 2500 } else { v as usize * longest / 1000 * (r % 3) / 2 });
    }
    let (column, x, mut y) = (noise(start[rows]), reals(1000), vec![(0.0, [0; 3]); rows]);
    #[offload]
    for r in 0..rows {
        let (mut sum, mut kinds) = (0.0, [1u32; 3]);
        #[offload(reduce(+: sum, kinds))]
        for k in start[r]..start[r + 1] {
            sum += x[column[k] as usize];
            kinds[column[k] as usize % 3] += 1;
        }
        y[r] = (sum, kinds);
    }
    y
}

#[twins(each([[70, 131]]).and_if_fast([[3, 9001]]))]
fn ordered_inner_loops([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut x, mut products) = (noise(rows * columns), vec![[0; 4]; rows]);
    #[offload]
    for r in 0..rows {
        let (mut total, mut product) = (0, [1, 0, 0, 1]);
        #[offload(scan(+: total), reduce(times: product))]
        for c in 0..columns {
            product = times(product, [x[r * columns + c], 1, 1, 0]);
            total += c as u32;
            x[r * columns + c] = total;
        }
        products[r] = product;
    }
    (x, products)
}

#[twins(each([[5, 7, 131]]).and_if_fast([[40, 50, 60], [2, 900, 3]]))]
fn three_levels_of_directives([planes, rows, columns]: [usize; 3]) -> impl Debug {
    let (x, mut peaks) =
        (Array::from(noise(planes * rows * columns)).reshape([planes, rows, columns]), vec![0; planes]);
    #[offload]
    for p in 0..planes {
        let mut peak = 0;
        #[offload(reduce(max: peak))]
        for r in 0..rows {
            let mut sum = 0;
            #[offload(reduce(+: sum))]
            for c in 0..columns {
                sum += x[[p, r, c]];
            }
            peak = peak.max(sum);
        }
        peaks[p] = peak;
    }
    peaks
}

#[twins(each([[70, 131], [7, 1001]]))]
fn inner_loops_fill_a_local_array_and_count_into_an_outer_one([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut out, mut counts) = (noise(rows * columns), vec![0; rows], vec![0u32; 10]);
    #[offload(reduce(+: counts))]
    for r in 0..rows {
        let (mut weights, mut sum) = ([0; 40], 0);
        #[offload]
        for k in 0..40 {
            weights[k] = x[r * columns + k] % 9;
        }
        counts[r % 10] += 1;
        #[offload(reduce(+: sum, counts))]
        for c in 0..columns {
            sum += weights[c % 40];
            counts[x[r * columns + c] as usize % 10] += 1;
        }
        out[r] = sum;
    }
    (out, counts)
}

#[twins(each([[70, 131, 0], [70, 131, 1], [7, 1001, 0], [7, 1001, 1], [1, 9001, 0], [1, 9001, 1]]).panics("row"))]
fn a_failure_inside_a_team([rows, columns, between]: [usize; 3]) -> impl Debug {
    let (x, mut out) = (noise(rows * columns), vec![0; rows * columns]);
    #[offload]
    for r in 0..rows {
        let mut sum = 0;
        #[offload(reduce(+: sum))]
        for c in 0..columns {
            assert!(between == 1 || r < rows / 2 || c + r < columns - 9, "row {r}, column {c}");
            sum += x[r * columns + c];
        }
        assert!(r < rows / 2, "row {r} sums to {sum}");
        #[offload]
        for c in 0..columns {
            assert!(r < rows / 2, "too late");
            out[r * columns + c] = sum;
        }
    }
    out
}

#[twins(each([[70, 131, 1], [70, 131, 0], [7, 1001, 1], [7, 1001, 0]]))]
fn an_inner_loop_that_fails_its_launch_test_runs_in_order([rows, columns, shift]: [usize; 3]) -> impl Debug {
    let (mut x, shifts) = (noise(rows * (columns + 2)), noise(rows));
    #[offload]
    for (r, row) in x.chunks_exact_mut(columns + 2).enumerate() {
        let own = shifts[r] as usize % 2;
        #[offload]
        for c in 0..columns {
            row[c + shift] += row[c] % 7;
        }
        #[offload]
        for c in 0..columns {
            row[c + own] += row[c] % 5;
        }
    }
    x
}

#[twins(each([[70, 131], [2, 9001], [3001, 3]]).scheduled(&["in one ordered pass"]))]
fn each_row_is_scanned_and_packed([rows, columns]: [usize; 2]) -> impl Debug {
    let mut m = Array::from(noise(rows * columns)).reshape([rows, columns]);
    let (mut odd, mut counts) = (Array::<u32, 2>::zeros([rows, columns]), vec![0; rows]);
    #[offload]
    for r in 0..rows {
        let (mut running, mut most) = (r as u32, 0);
        #[offload(scan(^: running), reduce(max: most))]
        for c in 0..columns - r % 3 {
            running ^= m[[r, c]];
            most = most.max(running);
            m[[r, c]] = running;
        }
        let mut count = 0;
        #[offload(scan(+: count))]
        for c in 0..columns {
            if m[[r, columns - 1 - c]] % 2 == 1 {
                odd[[r, count]] = c as u32;
                count += 1;
            }
        }
        counts[r] = count ^ (running ^ most) as usize;
    }
    (m, odd, counts)
}

#[twins(each([[70, 131], [2, 9001]]))]
fn a_rows_scan_also_adds_to_the_outer_total([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut out, mut total) = (noise(rows * columns), vec![0; rows * columns], 0u64);
    #[offload(reduce(+: total))]
    for r in 0..rows {
        let mut running = 0;
        #[offload(scan(^: running))]
        for c in 0..columns {
            total += x[r * columns + c] as u64;
            running ^= x[r * columns + c];
            out[r * columns + c] = running;
        }
    }
    (out, total)
}

#[twins(each([usize::MAX, (1 << 32) + 900, 2001]).panics("the len is 2000 but the index is 2000"))]
fn a_row_whose_end_is_far_out_of_range(end: usize) -> impl Debug {
    let (values, mut starts, mut sums) = (noise(2000), Vec::from_iter((0..=20).map(|row| 100 * row)), vec![0; 20]);
    starts[8] = end;
    #[offload]
    for row in 0..20 {
        let mut sum = 0;
        #[offload(reduce(^: sum))]
        for k in starts[row]..starts[row + 1] {
            sum ^= values[k];
        }
        sums[row] = sum;
    }
    sums
}

/// Rows of 40 elements, whose last one ends `excess` past the end of `values`.
#[twins]
fn sums_of_rows_with_an_overrun(excess: usize, stride: usize) -> Vec<u64> {
    let mut starts: Vec<_> = (0..=50).map(|row| row * 40).collect();
    starts[50] += excess;
    let (values, mut sums) = (noise(2000), vec![0; 50]);
    #[offload]
    for row in 0..50 {
        let mut sum = 0;
        #[offload(reduce(+: sum))]
        for k in (starts[row]..starts[row + 1]).step_by(stride) {
            sum += values[k] as u64;
        }
        sums[row] = sum;
    }
    sums
}

#[test]
fn a_row_is_tested_by_its_two_ends() {
    let compare = |cases: cases::Cases<[usize; 2]>| {
        cases.compare(
            |[excess, stride]| sums_of_rows_with_an_overrun(excess, stride),
            |[excess, stride]| plain_sums_of_rows_with_an_overrun(excess, stride),
        )
    };
    compare(each([[0, 3], [0, 1], [2, 3]]).scheduled(&["bounds tested on entry"]));
    compare(each([[1, 1], [3, 3], [500, 1]]).panics("index out of bounds"));
}

/// Ragged rows that gather twice over, and count their visits. The entry `wrong` of `columns` is `column`.
#[twins]
fn gathered_twice((longest, wrong, column): (usize, usize, i32)) -> impl Debug {
    let starts = Vec::from_iter((0..=40).map(|row| row * longest - row * row % longest));
    let mut columns = Vec::from_iter(noise(starts[40]).iter().map(|&column| column as i32 % 50));
    let (to, x) = (Vec::from_iter((0..=50u64).map(|at| at * 3 % 50 + at / 50 * (1 << 32))), reals(50));
    let (mut visits, mut y) = (vec![0u8; starts[40]], vec![0.0; 40]);
    columns[wrong] = column;
    // SAFETY: the starts ascend, so the rows do not overlap.
    #[offload(unsafe(independent))]
    for row in 0..40 {
        let mut sum = 0.0;
        #[offload(reduce(+: sum))]
        for k in starts[row]..starts[row + 1] {
            sum += x[to[columns[k] as usize] as usize];
            visits[k] += 1;
        }
        y[row] = sum;
    }
    (visits, y)
}

#[test]
fn gathers_are_tested_tile_by_tile() {
    let cases = each([(70, 0, 0), (1300, 0, 0)]).scheduled(&["bounds tested on entry"]);
    cases.compare(gathered_twice, plain_gathered_twice);
    let wrong = [(70, 0, 51), (70, 1000, -1), (1300, 2590, 50), (1300, 51_000, i32::MIN)];
    each(wrong).panics("index out of bounds").compare(gathered_twice, plain_gathered_twice);
}

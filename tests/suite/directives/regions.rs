//! `region`: serial statements and offloaded loops in one launch.

#![allow(clippy::needless_range_loop, reason = "a region's serial loops count rounds")]

use super::scans::times;
use super::*;
use std::mem::swap;

#[twins(sizes().scheduled(&["one launch"]))]
fn each_loop_sees_the_whole_of_the_last(n: usize) -> impl Debug {
    let (mut a, mut b) = (Array::from(noise(n)), Array::filled([n], 0));
    #[offload(region)]
    for round in 0..4 {
        #[offload]
        for i in 0..n {
            b[i] = a[n - 1 - i] + round;
        }
        #[offload]
        for i in 0..n {
            a[i] = b[(i + n / 3) % n] * 3 % 1009;
        }
    }
    (a, b)
}

#[twins(once().scheduled(&["with 0 barriers"]))]
fn element_wise_loops_need_no_barrier(n: usize) -> impl Debug {
    let (mut a, mut b) = (noise(n), noise(n + 1));
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for i in 0..n {
            b[i] += a[i];
        }
        #[offload]
        for i in 0..n {
            a[i] ^= b[i];
        }
    }
    (a, b)
}

#[twins(sizes())]
fn loops_that_only_look_element_wise(n: usize) -> impl Debug {
    let (mut a, mut bytes, mut wide) = (noise(n + 1), elements::<u8>(n + 1), reals(n + 1));
    #[offload(region)]
    for round in 0..2 {
        #[offload]
        for i in 0..n {
            a[i] += 1;
        }
        #[offload]
        for i in 1..n + 1 {
            a[i] *= 2;
        }
        #[offload]
        for i in 0..n {
            bytes[i] = a[i] as u8;
        }
        #[offload]
        for i in (0..n).rev() {
            wide[i] += bytes[i] as f64;
        }
        #[offload]
        for i in round..n {
            a[i] = wide[i].abs() as u32;
        }
    }
    (a, bytes, wide)
}

#[twins(sizes())]
fn serial_statements_read_and_write_elements(n: usize) -> impl Debug {
    let (mut a, mut log, mut carry) = (noise(n + 2), vec![0; 4], 1);
    #[offload(region)]
    for round in 0..4 {
        a[0] += carry;
        let pivot = a[n / 2];
        #[offload]
        for i in 1..n + 2 {
            a[i] = (a[i] + a[0] + pivot) % 1009;
        }
        carry = a[n + 1];
        a[n + 1] = round as u32;
        log[round] += carry + a[n + 1];
    }
    (a, log, carry)
}

#[twins(each([0, 1, 2, 3, 4]))]
fn three_arrays_rotate(steps: usize) -> impl Debug {
    let (mut old, mut now, mut new) = (reals(3001), vec![0.5; 3001], vec![7.0; 3001]);
    #[offload(region)]
    {
        now[0] = 1.0;
        for _ in 0..steps {
            #[offload]
            for i in 1..3000 {
                new[i] = now[i - 1] + now[i + 1] - old[i];
            }
            swap(&mut old, &mut now);
            swap(&mut now, &mut new);
        }
    }
    (old, now, new)
}

#[twins(once())]
fn scalars_and_structs_swap_too(n: usize) -> impl Debug {
    let (mut x, mut now, mut before, mut oldest) = (noise(n), 3u32, 5, 7);
    let [mut near, mut far] = [(1u32, 2.0), (4, 8.0)];
    #[offload(region)]
    for _ in 0..3 {
        #[offload(reduce(^: now))]
        for v in &mut x {
            *v = (*v + before.min(999) + near.0) % 1000;
            now ^= *v;
        }
        swap(&mut now, &mut before);
        swap(&mut oldest, &mut before);
        (near, far) = (far, near);
    }
    (x, now, before, oldest, near, far)
}

#[twins(once().loops(4))]
fn an_exchange_written_as_an_assignment(n: usize) -> impl Debug {
    let (mut a, mut b) = (noise(n), vec![0; n]);
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for i in 1..n {
            b[i] = a[i - 1] + 1;
        }
        (a, b) = (b, a);
    }
    #[offload(data(a, b))]
    for _ in 0..3 {
        #[offload]
        for i in 1..n {
            b[i] = a[i - 1] * 2;
        }
        (b, a) = (a, b);
    }
    (a, b)
}

/// It runs as a launch for each loop.
#[twins(each([3]).launches(3))]
fn arrays_of_unequal_length_swap(steps: usize) -> impl Debug {
    let (mut a, mut b, mut total) = (Array::from(noise(3001)), Array::from(noise(70)), 0);
    #[offload(region)]
    for _ in 0..steps {
        #[offload(reduce(+: total))]
        for i in 0..a.len() {
            a[i] += b[i % b.len()];
            total += a[i];
        }
        swap(&mut a, &mut b);
    }
    (a, b, total)
}

#[offload(routine)]
fn next_limit(limit: u32, share: f64) -> u32 {
    if share > 0.5 { limit / 2 } else { limit - limit / 8 }
}

#[twins(once().and_if_fast([33]))]
fn reductions_steer_the_control_flow(n: usize) -> impl Debug {
    let (x, mut limit, mut rounds, mut at, mut last) = (noise(n), 2000, 0u8, 0, 0);
    #[offload(region)]
    'search: loop {
        let (mut below, mut top) = (0, 0);
        #[offload(reduce(+: below), reduce(max: top))]
        for i in 0..n {
            if x[i] < limit {
                below += 1;
                last = i;
                if x[i] > top {
                    top = x[i];
                    at = i;
                }
            }
        }
        rounds += 1;
        limit = next_limit(limit, below as f64 / n as f64);
        match top {
            0..150 => break 'search,
            150..300 => continue,
            _ => limit -= 1,
        }
    }
    (limit, rounds, at, last)
}

#[twins(sizes())]
fn a_work_list_shrinks_until_it_is_empty(n: usize) -> impl Debug {
    let (mut work, mut left, mut len, mut sizes) = (noise(n), vec![0; n], n, [0; 12]);
    #[offload(region)]
    for round in 0..12 {
        let mut kept = 0;
        #[offload(scan(+: kept))]
        for i in 0..len {
            if work[i] > 2 {
                left[kept] = work[i] / 3;
                kept += 1;
            }
        }
        swap(&mut work, &mut left);
        (len, sizes[round]) = (kept, kept);
    }
    (work, left, len, sizes)
}

#[twins(once())]
fn histograms_and_ordered_reductions_feed_later_loops(n: usize) -> impl Debug {
    let (mut x, mut counts, mut product) = (noise(n), vec![0u32; 50], [1, 0, 0, 1]);
    #[offload(region)]
    for _ in 0..2 {
        #[offload]
        for bin in 0..50 {
            counts[bin] = 0;
        }
        #[offload(reduce(+: counts))]
        for i in 0..n {
            counts[x[i] as usize % 50] += 1;
        }
        #[offload(reduce(times: product))]
        for i in 0..n {
            x[i] += counts[i % 50];
            product = times(product, [x[i], 1, 1, 0]);
        }
    }
    (x, counts, product)
}

#[twins(each([[131, 131], [5, 2001]]).and_if_fast([[3000, 5], [700, 700]]))]
fn teams_and_transposes_inside([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut m, mut t, mut y) = (noise(rows * columns), vec![0; rows * columns], vec![0; rows]);
    #[offload(region)]
    for _ in 0..2 {
        #[offload]
        for r in 0..rows {
            let mut sum = 0;
            #[offload(reduce(+: sum))]
            for c in 0..columns {
                sum += m[r * columns + c];
            }
            y[r] = sum;
        }
        #[offload]
        for r in 0..rows {
            for c in 0..columns {
                t[c * rows + r] = (m[r * columns + c] + y[rows - 1 - r]) % 1009;
            }
        }
        swap(&mut m, &mut t);
    }
    (m, t, y)
}

#[twins(each([40]).and_if_fast([150]))]
fn elimination_whose_bounds_follow_the_serial_loop(n: usize) -> impl Debug {
    let mut m = Array::from_fn([n, n], |[r, c]| if r == c { 99.0 } else { ((r * 7 + c * 3) % 5) as f64 });
    #[offload(region)]
    for k in 0..n {
        #[offload]
        for r in k + 1..n {
            m[[r, k]] /= m[[k, k]];
        }
        #[offload]
        for r in k + 1..n {
            for c in k + 1..n {
                m[[r, c]] -= m[[r, k]] * m[[k, c]];
            }
        }
    }
    m
}

/// It runs as a launch for each loop.
#[twins(each([5000]).serial_loops(2))]
fn a_loop_that_is_dependent_in_some_rounds(n: usize) -> impl Debug {
    let mut v = noise(n + 3);
    #[offload(region)]
    for shift in 0..3 {
        #[offload]
        for i in 0..n {
            v[i + shift] += v[i] % 7;
        }
    }
    v
}

#[twins(each(0..4).panics("round 3"))]
fn a_failure_ends_an_endless_region(place: usize) -> impl Debug {
    let (mut a, mut b, mut round) = (noise(5000), noise(5000), 0);
    #[offload(region)]
    loop {
        let first_to_fail = if round >= 3 { place } else { 4 };
        let (mut sum, mut running) = (0, 0);
        #[offload]
        for i in 0..5000 {
            assert!(first_to_fail > 0 || i < 4000, "round {round}, element {i}");
            b[i] = a[4999 - i];
        }
        #[offload(reduce(+: sum))]
        for i in 0..5000 {
            assert!(first_to_fail > 1 || i < 3000, "round {round}, term {i}");
            sum += b[i];
        }
        #[offload(scan(+: running))]
        for i in 0..5000 {
            running += 1;
            assert!(first_to_fail > 2 || i < 2000, "round {round}, prefix {running}");
            a[i] = b[i];
        }
        assert!(first_to_fail > 3, "round {round}, sum {sum}");
        round += 1;
        if sum == 0 {
            break;
        }
    }
    a
}

#[test]
fn from_several_threads_at_once() {
    #[twins]
    fn relaxed(n: usize) -> impl Debug {
        let (mut u, mut v, mut total) = (Array::from(noise(n)), Array::filled([n], 0), 0u64);
        #[offload(region)]
        for _ in 0..5 {
            #[offload(reduce(+: total))]
            for i in 0..n {
                v[i] = (u[n - 1 - i] + u[i / 2]) % 1009;
                total += v[i] as u64;
            }
            swap(&mut u, &mut v);
        }
        (total, digest(u.iter().map(|&v| v.into())))
    }
    crate::support::side_by_side(6, || {
        once().and([9001; 3]).and_at_full_size([1_000_003; 3]).compare(relaxed, plain_relaxed)
    });
}

#[twins(once().launches(0))]
fn a_false_condition_keeps_all_of_it_off_the_gpu(n: usize) -> impl Debug {
    let mut x = noise(n);
    #[offload(region, if(n < 10))]
    for round in 0..3 {
        #[offload]
        for i in 0..n {
            x[i] += round;
        }
    }
    x
}

#[twins(once())]
fn variables_that_are_moved_into_it(n: usize) -> impl Debug {
    let (weights, steps, mut out) = (reals(n), 1..4, vec![0.0; n]);
    #[offload(region)]
    {
        let (own, counted) = (weights, steps);
        for step in counted {
            #[offload]
            for i in 0..n {
                out[i] += own[i] * f64::from(step);
            }
        }
    }
    out
}

#[twins]
fn swaps_what_references_refer_to(u: &mut Vec<u32>, v: &mut Vec<u32>, last_step: usize) {
    #[offload(region)]
    for step in 0..5 {
        #[offload]
        for i in 0..u.len() {
            v[i] = u[i] / 2 + 1;
        }
        swap(u, v);
        assert!(step < last_step, "diverged");
    }
}

#[twins]
fn swaps_references_and_then_their_vectors<'a>(mut u: &'a mut Vec<u32>, mut v: &'a mut Vec<u32>, steps: usize) {
    let n = u.len();
    #[offload(region)]
    {
        for _ in 0..steps {
            #[offload]
            for i in 0..n {
                v[i] = u[i] / 2 + 1;
            }
            swap(&mut u, &mut v);
        }
        swap(u, v);
    }
}

#[twins]
fn swaps_references_that_it_also_follows<'a>(mut u: &'a mut Vec<u32>, mut v: &'a mut Vec<u32>, steps: usize) {
    let n = u.len();
    #[offload(region)]
    for _ in 0..steps {
        #[offload]
        for i in 0..n {
            (*v)[i] = (*u)[i] / 2 + 1;
        }
        swap(&mut u, &mut v);
    }
}

#[test]
fn the_caller_sees_swaps_through_references_even_after_a_panic() {
    type Steps = for<'a> fn(&'a mut Vec<u32>, &'a mut Vec<u32>, usize);
    let outcome = |steps: Steps, count| {
        let (mut u, mut v) = (noise(5000), vec![0; 5000]);
        let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| steps(&mut u, &mut v, count))).is_ok();
        (u, v, ended)
    };
    let same = |ours: Steps, plain: Steps| move |count| (outcome(ours, count) == outcome(plain, count), count);
    let check = |cases: cases::Cases<usize>, ours, plain| cases.compare(same(ours, plain), |count| (true, count));
    check(each([2, 9]), swaps_what_references_refer_to, plain_swaps_what_references_refer_to);
    check(each([3]), swaps_references_that_it_also_follows, plain_swaps_references_that_it_also_follows);
    check(
        each([3]).launches(3),
        swaps_references_and_then_their_vectors,
        plain_swaps_references_and_then_their_vectors,
    );
}

#[twins(once().panics("zero at"))]
fn a_loop_that_would_not_end_waits_for_the_check_before_it(n: usize) -> impl Debug {
    let (mut a, mut odd_parts) = (vec![6u32; n], vec![0; n]);
    a[n - 10] = 0;
    #[offload(region)]
    {
        #[offload]
        for i in 0..n {
            assert!(a[i] != 0, "zero at {i}");
        }
        #[offload]
        for i in 0..n {
            let mut x = a[n - 1 - i];
            while x % 2 == 0 {
                x /= 2;
            }
            odd_parts[i] = x;
        }
    }
    odd_parts
}

#[twins(once().loops(5))]
fn a_rotation_written_as_an_assignment(n: usize) -> impl Debug {
    let (mut old, mut now, mut new) = (noise(n), vec![1; n], vec![0; n]);
    #[offload(region)]
    for _ in 0..2 {
        #[offload]
        for i in 1..n {
            new[i] = now[i - 1] + old[i];
        }
        (old, now, new) = (now, new, old);
    }
    #[offload(data(old, now, new))]
    for _ in 0..4 {
        #[offload]
        for i in 1..n {
            new[i] = now[i - 1] ^ old[i];
        }
        [new, old, now] = [old, now, new];
    }
    (old, now, new)
}

#[twins(once())]
fn references_to_small_arrays_swap(n: usize) -> impl Debug {
    let (mut first, mut second, mut x) = ([1, 2], [3, 4], noise(n));
    let (mut a, mut b) = (&mut first, &mut second);
    #[offload(region)]
    for _ in 0..3 {
        a[0] += b[1];
        #[offload]
        for v in &mut x {
            *v += a[0];
        }
        swap(&mut a, &mut b);
    }
    a[1] = 0;
    (first, second, x)
}

//! Loops of a region that are fused, and ones that only look as if they could be.

use super::*;

#[twins(sizes().scheduled(&["fused with that on line"]))]
fn neighbours_with_a_reduction_each(n: usize) -> impl Debug {
    let (x, mut a, mut b) = (noise(n), vec![0; n], vec![0; n]);
    let (mut sum, mut least, mut at, mut last) = (0u64, u32::MAX, 0, 0);
    #[offload(region)]
    {
        #[offload(reduce(+: sum))]
        for i in 0..n {
            a[i] = x[i] % 1009;
            if a[i] % 3 == 0 {
                continue;
            }
            sum += a[i] as u64;
        }
        let offset = 7 + n as u32 % 2;
        sum += 1;
        #[offload(reduce(min: least))]
        for i in 0..n {
            b[i] = a[i] + offset;
            if b[i] < least {
                least = b[i];
                at = i;
            }
        }
        #[offload]
        for i in 0..n {
            if b[i] % 5 == 0 {
                last = i;
            }
        }
    }
    (a, b, sum, least, at, last)
}

#[twins(once())]
fn the_second_needs_the_first_ones_total_or_its_neighbours(n: usize) -> impl Debug {
    let (mut a, mut b, mut most) = (noise(n + 1), vec![0; n], 0);
    #[offload(region)]
    {
        #[offload(reduce(max: most))]
        for i in 0..n {
            most = most.max(a[i]);
        }
        let half = most / 2;
        #[offload]
        for i in 0..n {
            a[i] = a[i].min(half);
        }
        #[offload]
        for i in 0..n {
            b[i] = a[i + 1];
        }
    }
    (a, b)
}

#[twins(each([[67, 131]]).and_if_fast([[500, 300], [3, 9001]]).scheduled(&["fused with that", "2 levels collapsed"]))]
fn nests_join_only_if_every_level_stays_independent([rows, columns]: [usize; 2]) -> impl Debug {
    let mut a = Array::from(noise(rows * (columns + 1))).reshape([rows, columns + 1]);
    let mut b = a.clone();
    #[offload(region)]
    {
        #[offload]
        for r in 0..rows {
            for c in 0..columns {
                a[[r, c]] = a[[r, c]] % 1009 + r as u32;
            }
        }
        #[offload]
        for r in 0..rows {
            let shift = r as u32 % 3;
            for c in 0..columns {
                a[[r, c]] <<= shift;
            }
        }
        #[offload]
        for r in 0..rows {
            for c in 0..columns {
                b[[r, c]] = a[[r, c + 1]];
            }
        }
    }
    (a, b)
}

#[twins(sizes().scheduled(&["fused with that", "moved inside that"]))]
fn time_steps_of_independent_oscillators(n: usize) -> impl Debug {
    let (mut x, mut v) = (reals(n), vec![0.0; n]);
    #[offload(region)]
    for step in 0..100 {
        let force = 0.01 * step as f64;
        #[offload]
        for i in 0..n {
            v[i] += 0.125 * (force - x[i]);
        }
        #[offload]
        for i in 0..n {
            x[i] += 0.125 * v[i];
        }
    }
    (x, v)
}

#[twins(once())]
fn steps_that_carry_a_scalar_or_change_the_length(n: usize) -> impl Debug {
    let (mut a, mut carried) = (noise(n), 1u32);
    #[offload(region)]
    {
        for _ in 0..3 {
            carried *= 5;
            #[offload]
            for i in 0..n {
                a[i] = a[i] % 1009 + carried;
            }
        }
        for step in 1..4 {
            #[offload]
            for i in 0..n / step {
                a[i] = a[i] % 1009 * 3;
            }
        }
    }
    (a, carried)
}

#[twins(once().scheduled(&["moved inside that"]))]
fn a_repeated_scatter_and_one_that_moves(n: usize) -> impl Debug {
    let (to, mut v) = (Vec::from_iter((0..n).rev()), noise(n));
    #[offload(region)]
    {
        for round in 0..3 {
            #[offload(independent)]
            for i in 0..n {
                let at = to[i];
                v[at] = v[at] % 1009 * 3 + round;
            }
        }
        for round in 0..3 {
            #[offload(independent)]
            for i in 0..n {
                let at = (to[i] + 700 * round) % n;
                v[at] = v[at] % 1009 * 3 + i as u32;
            }
        }
    }
    v
}

#[twins(once().panics("the first loop, in step 1").scheduled(&["fused with that", "moved inside that"]))]
fn the_failure_is_the_serial_programs_first(n: usize) -> impl Debug {
    let mut a = vec![0; n];
    #[offload(region)]
    for step in 0..4 {
        #[offload]
        for i in 0..n {
            a[i] = step;
            assert!(step + i / (n - 50) < 2, "the first loop, in step {step}, at {i}");
        }
        #[offload]
        for i in 0..n {
            assert!(a[i] == 0, "the second loop, at {i}");
        }
    }
    a
}

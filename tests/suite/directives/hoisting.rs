//! Serial loops within teams, whose later trips leave out what only repeats the first.

use super::*;

#[twins(each([0, 1, 2, 7]))]
fn what_repeats_and_what_only_seems_to(trips: usize) -> impl Debug {
    let (x, mut scale) = (noise(700), noise(700));
    let [mut sum, mut same, mut twice, mut seen] = [(); 4].map(|()| vec![1u32; 700]);
    #[offload(region)]
    {
        scale[0] = 5;
        #[offload]
        for i in 0..700 {
            let mut carried = 1;
            for trip in 0..trips as u32 {
                let factor = if i == 0 { 3 } else { scale[i] % 1009 + x[i - 1] % 7 };
                same[i] = factor;
                let mut changing = factor;
                sum[i] = (sum[i] * changing + carried) % 1013;
                changing = 9;
                carried += changing;
                twice[i] = factor;
                seen[i] += twice[i];
                twice[i] = trip;
            }
        }
    }
    (sum, same, twice, seen)
}

#[twins(once())]
fn a_trip_that_ends_early(n: usize) -> impl Debug {
    let (x, mut y, mut z) = (noise(n), noise(n), vec![0; n]);
    #[offload(region)]
    {
        y[0] = 1;
        #[offload]
        for i in 0..n {
            for trip in 0..4 {
                let limit = x[i] % 5;
                if trip == limit {
                    break;
                }
                // Only in range if the `break` has not been taken.
                z[i] += y[i + if limit == 0 { n } else { 0 }] % 1009;
            }
            for trip in 0..4 {
                if trip < x[i] % 5 {
                    continue;
                }
                z[i] += y[i] % 1013;
            }
        }
    }
    z
}

#[twins(each([700]).panics("the index is 1000"))]
fn the_first_trip_makes_the_checks(n: usize) -> impl Debug {
    let (mut from, x, mut y) = (Vec::from_iter(0..n), noise(n), vec![0; n]);
    (from[400], from[650]) = (1000, 2000);
    #[offload(region)]
    for _ in 0..5 {
        #[offload]
        for i in 0..n {
            y[i] = x[from[i]];
        }
    }
    y
}

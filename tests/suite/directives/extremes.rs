//! Argmin and argmax, with the serial loop's choice among ties.

use super::*;

#[twins(boundaries())]
fn strict_keeps_the_first_and_loose_the_last(n: usize) -> impl Debug {
    let x: Vec<_> = noise(n).iter().map(|v| v % 40).collect();
    let ([mut a, mut b, mut c, mut d], [mut at_a, mut at_b, mut at_c, mut at_d]) = ([99, 99, 0, 0], [usize::MAX; 4]);
    #[offload(reduce(min: a, b), reduce(max: c, d))]
    for i in 0..n {
        if x[i] < a {
            a = x[i];
            at_a = i;
        }
        if b >= x[i] {
            at_b = i;
            b = x[i];
        }
        if c < x[i] {
            c = x[i];
            at_c = i;
        }
        if x[i] >= d {
            d = x[i];
            at_d = i;
        }
    }
    ([a, b, c, d], [at_a, at_b, at_c, at_d])
}

#[twins(each([-1.0, 0.0, 5.0, f64::INFINITY, f64::NAN]))]
fn the_value_before_the_loop_may_win_or_tie(start: f64) -> impl Debug {
    let mut x: Vec<_> = reals(9001).iter().map(|v| v.abs() + 0.0).collect();
    (x[0], x[4000], x[9000]) = (f64::NAN, -0.0, f64::NAN);
    let (mut strict, mut loose, mut first, mut last) = (start, start, -1, -1);
    #[offload(reduce(min: strict, loose))]
    for i in 0..9001 {
        if x[i] < strict {
            strict = x[i];
            first = i as i32;
        }
        if x[i] <= loose {
            loose = x[i];
            last = i as i32;
        }
    }
    (strict, loose, first, last)
}

#[twins(once())]
fn the_types_own_extreme_can_win(n: usize) -> impl Debug {
    let (x, mut top, mut at, mut low, mut place) = (vec![0u8; n], 0, 0, f32::INFINITY, 0);
    #[offload(reduce(max: top), reduce(min: low))]
    for i in 0..n {
        if i < 5000 {
            if x[i] >= top {
                top = x[i];
                at = i;
            }
            if f32::INFINITY <= low {
                low = f32::INFINITY;
                place = i;
            }
        }
    }
    (top, at, low, place)
}

#[twins(sizes())]
fn whole_records_travel_with_the_winner_of_a_reversed_loop(n: usize) -> impl Debug {
    let (particles, mut heaviest, mut who, mut at) = (elements::<Particle>(n), 0.0, Particle::default(), None);
    #[offload(reduce(max: heaviest))]
    for (i, particle) in particles.iter().enumerate().rev() {
        if particle.mass > heaviest {
            heaviest = particle.mass;
            who = *particle;
            at = Some(i);
        }
    }
    (heaviest, who, at)
}

#[twins(each([[67, 131]]).and_if_fast([[2, 50_000], [50_000, 2]]))]
fn ties_in_a_nest_follow_its_order_and_not_the_layout([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut low, mut row, mut column) = (Array::from(noise(rows * columns)).reshape([rows, columns]), 99, 0, 0);
    #[offload(reduce(min: low))]
    for c in 0..columns {
        for r in 0..rows {
            let v = x[[r, c]] / 10;
            if v < low {
                low = v;
                row = r;
                column = c;
            }
        }
    }
    (low, row, column)
}

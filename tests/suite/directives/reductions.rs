//! `reduce` into scalars.

use super::*;
use num_complex::Complex64;

#[twins(boundaries().and_at_full_size([3_000_001]))]
fn every_element_counts_once(n: usize) -> impl Debug {
    let (x, mut sum, mut trips, mut top) = (noise(n), 11u64, 0u32, 0);
    #[offload(reduce(+: sum, trips), reduce(max: top))]
    for i in 0..n {
        sum += x[i] as u64 * (i as u64 + 1);
        trips += 1;
        top = top.max(i);
    }
    (sum, trips, top)
}

macro_rules! integer_operators {
    ($($name:ident: $int:ty),*) => {$(
        #[twins(once().and_if_fast([1]).or_empty(0))]
        fn $name(n: usize) -> impl Debug {
            let x: Vec<$int> = noise(n).iter().map(|&v| (v as i64 - 500).wrapping_mul(0x0123_4567_89ab_cdef) as $int).collect();
            let [mut sum, mut product, mut and, mut or, mut xor]: [$int; 5] = [3, 5, !2, 1, 9];
            let (mut low, mut high) = (<$int>::MAX, <$int>::MIN);
            #[offload(reduce(+: sum), reduce(*: product), reduce(&: and), reduce(|: or), reduce(^: xor))]
            #[offload(reduce(min: low), reduce(max: high))]
            for i in 0..n {
                sum = sum.wrapping_add(x[i]);
                product = product.wrapping_mul(x[i] | 1);
                and &= x[i] | 0x53;
                or |= x[i] & !0x46;
                xor ^= x[i];
                low = low.min(x[i]);
                high = high.max(x[i]);
            }
            (sum, product, and, or, xor, low, high)
        }
    )*};
}

integer_operators!(on_u8: u8, on_i8: i8, on_u16: u16, on_i16: i16, on_u32: u32, on_i32: i32, on_u64: u64, on_isize: isize);

#[twins(each([0, 31, 4096, 9000, 9001]))]
fn one_iteration_decides(at: usize) -> impl Debug {
    let (mut all, mut any, mut odd, mut low) = (true, false, false, 0.5f32);
    #[offload(reduce(&&: all), reduce(||: any), reduce(^: odd), reduce(min: low))]
    for i in 0..9001 {
        all = all && i != at;
        any |= i == at;
        odd ^= i >= at;
        if i == at {
            low = low.min(-1.0);
        }
    }
    (all, any, odd, low)
}

#[twins(sizes())]
#[allow(clippy::assign_op_pattern, reason = "the long forms are under test")]
fn every_update_form(n: usize) -> impl Debug {
    let (x, mut a, mut b, mut c, mut d) = (reals(n), 1.0, 2.0, 3.0, 4i64);
    let (mut top, mut low, mut sign) = (-99.0, u32::MAX, 3.0f32);
    #[offload(reduce(+: a, b, c, d), reduce(max: top), reduce(min: low), reduce(*: sign))]
    for i in 0..n {
        a = x[i] + a;
        b -= x[i];
        for k in 0..i % 3 {
            c += k as f64;
            c -= 0.5;
        }
        d = d - i as i64 + 2;
        if top < x[i] {
            top = x[i];
        }
        low = std::cmp::min(x[i].abs() as u32 + 3, low);
        sign *= if x[i] < 0.0 { -1.0 } else { 1.0 };
    }
    (a, b, c, d, top, low, sign)
}

#[twins(sizes())]
fn targets_are_places(n: usize) -> impl Debug {
    let (x, mut total, mut tally, mut pair) = (reals(n), 5usize, Particle::default(), (Complex64::I, 0u8));
    let count = &mut total;
    #[offload(reduce(+: *count, tally.mass, pair.0), reduce(max: tally.cell))]
    for i in 0..n {
        *count += 2;
        tally.mass += x[i];
        tally.cell = tally.cell.max(i as u16);
        pair.0 += Complex64::new(x[i], 1.0);
    }
    (total, tally, pair)
}

#[twins(once())]
fn zeros_infinities_and_nans(n: usize) -> impl Debug {
    let mut x = reals(n);
    (x[0], x[n / 2]) = (f64::NAN, f64::NAN);
    let (mut zero, mut untouched, mut poisoned, mut endless) = (-0.0f64, -0.0f32, 0.0, 0.0f32);
    let (mut ignores, mut compares, mut stuck, mut bottom) = (f64::NAN, -99.0, f64::NAN, f64::NEG_INFINITY);
    #[offload(reduce(+: zero, untouched, poisoned, endless), reduce(max: ignores, compares, stuck, bottom))]
    for i in 0..n {
        zero += -0.0;
        if x[i] > 1000.0 {
            untouched += 1.0;
        }
        poisoned += x[i];
        endless += if i == 77 { f32::INFINITY } else { 1.0 };
        ignores = ignores.max(x[i]);
        if x[i] > compares {
            compares = x[i];
        }
        if x[i] > stuck {
            stuck = x[i];
        }
        bottom = bottom.max(f64::NAN);
    }
    (zero, untouched, poisoned, endless, ignores, compares, stuck, bottom)
}

#[twins(once())]
fn signed_sums_whose_parts_would_overflow(n: usize) -> impl Debug {
    let (mut swing, mut stock) = (0i32, u32::MAX);
    #[offload(reduce(+: swing, stock))]
    for i in 0..n {
        swing += if i % 2 == 0 { i32::MAX } else { -i32::MAX };
        stock -= 1000;
    }
    (swing, stock)
}

#[twins(once().loops(30))]
fn a_result_feeds_the_next_launch(n: usize) -> impl Debug {
    let (x, mut seed) = (Array::from(noise(n / 8)), 1u32);
    for _ in 0..30 {
        let previous = seed;
        #[offload(reduce(^: seed))]
        for i in 0..x.len() {
            seed ^= x[i].wrapping_mul(previous).rotate_left(i as u32);
        }
    }
    seed
}

#[test]
#[offload]
fn an_assignment_offers_its_value() {
    let (mut worst, mut seen, mut best) = (4, false, 2.0);
    #[offload(reduce(max: worst), reduce(||: seen), reduce(min: best))]
    for i in 0..9001 {
        if i % 1000 == 7 {
            worst = 9 - i / 1000;
            seen = i == 7;
            best = 3.0;
        }
    }
    assert_eq!((worst, seen, best), (9, true, 2.0));
}

#[test]
#[offload]
fn float_sums_are_accurate_and_repeat() {
    let n = if crate::support::is_slow() { 20_001 } else { 2_000_001 };
    let x: Array<f32> = noise(n).into_iter().map(|v| 0.1 + v as f32 / 7.0).collect();
    let exact: f64 = x.iter().map(|&v| f64::from(v)).sum();
    let mut totals = [0.0f32; 8];
    for total in &mut totals {
        #[offload(reduce(+: *total))]
        for i in 0..n {
            *total += x[i];
        }
    }
    assert_eq!(totals, [totals[0]; 8]);
    assert!((f64::from(totals[0]) / exact - 1.0).abs() < 1e-5, "{} against {exact}", totals[0]);
}

/// The products and sums are exact, so their order does not show.
#[twins(sizes())]
fn mul_add_adds_to_a_sum(n: usize) -> impl Debug {
    use num_complex::Complex64;
    use num_traits::MulAdd;
    let x: Vec<_> = noise(n).iter().map(|&x| f64::from(x % 64)).collect();
    let (mut dot, mut moments, mut bins, mut wave) = (0.5, [1.0; 3], vec![0.0; 70], Complex64::ONE);
    #[offload(reduce(+: dot, moments, bins, wave))]
    for (i, value) in x.iter().enumerate() {
        dot = value.mul_add(x[n - 1 - i], f64::mul_add(-value, 0.5, dot + 1.0));
        for k in 0..3 {
            moments[k] = (k as f64).mul_add(*value, moments[k]);
        }
        bins[*value as usize] = value.mul_add(0.25, bins[*value as usize]);
        wave = Complex64::new(*value, 1.0).mul_add(Complex64::I, wave);
    }
    (dot, moments, bins, wave)
}

/// With one iteration there is nothing to regroup, and a rounded product would lose the whole answer.
#[twins(each([1]))]
fn mul_add_rounds_once(n: usize) -> impl Debug {
    let (x, mut sum) = (vec![1.0 + f64::EPSILON; n], 0.0);
    #[offload(reduce(+: sum))]
    for i in 0..n {
        sum -= x[i] * x[i];
        sum = x[i].mul_add(x[i], sum);
    }
    sum
}

#[twins(once())]
fn a_reference_may_be_the_receiver_of_an_update(n: usize) -> impl Debug {
    let (x, words) = (reals(n), noise(n));
    let (mut most, mut sum, mut least) = (0.0, 0, u8::MAX);
    #[offload(reduce(max: most), reduce(+: sum), reduce(min: least))]
    for (x, word) in x.iter().zip(&words) {
        most = x.max(most);
        sum = word.wrapping_add(sum);
        least = 200.min(least);
    }
    (most, sum, least)
}

//! Element-wise loops: their ranges, their captures and their edges.

use super::inputs::for_each_element;
use super::*;

#[twins(boundaries())]
fn every_element_once_and_no_other(n: usize) -> impl Debug {
    let (x, mut y) = (noise(n), Array::from(noise(n + 40)));
    #[offload]
    for i in 0..n {
        y[i] += x[i] + i as u32;
    }
    y
}

#[twins]
fn shifted_copy<T: Element>([n, from, to]: [usize; 3]) -> impl Debug {
    let (x, mut y) = (Array::from(elements::<T>(n + 20)), Array::from(elements::<T>(n + 21)));
    #[offload]
    for i in 0..n {
        y[to + i] = x[from + i];
    }
    y
}

#[test]
fn elements_of_every_size_at_any_alignment() {
    let cases = each([[9001, 3, 3]]).and_if_fast([[9001, 0, 0], [4096, 1, 2], [5, 15, 15], [70_001, 16, 7]]);
    for_each_element!(cases, shifted_copy, plain_shifted_copy);
}

#[twins(each((0..17).flat_map(|from| [[from, from], [from, 16 - from]])))]
fn unaligned_byte_slices([from, to]: [usize; 2]) -> impl Debug {
    let (bytes, mut all) = (elements::<u8>(5000), elements::<u8>(5001));
    let (x, y) = (&bytes[from..], &mut all[to..4900]);
    #[offload]
    for i in from..y.len() {
        y[i] ^= x[i];
    }
    all
}

#[twins(sizes())]
fn arrays_of_different_widths_in_one_loop(n: usize) -> impl Debug {
    let (a, b, c) = (elements::<u8>(n + 1), elements::<i16>(n + 2), reals(n + 3));
    let (mut wide, mut flags) = (vec![0.0; n], vec![false; n + 5]);
    #[offload]
    for i in 0..n {
        wide[i] = a[i + 1] as f64 * 0.1 + b[i + 2] as f64 / c[i + 3];
        flags[i + 5] = wide[i] > 3.0;
    }
    (wide, flags)
}

#[twins(sizes())]
fn a_read_after_a_write_sees_it(n: usize) -> impl Debug {
    let (mut a, mut b, same) = (noise(n), vec![0; n], std::hint::black_box(0));
    #[offload]
    for i in 0..n {
        if a[i] > 500 {
            a[i] = 1;
        }
        b[i] = a[i + same];
        a[i + same] += 2;
        b[i] += a[i];
    }
    (a, b)
}

#[twins(sizes())]
fn a_skipped_write_keeps_the_old_value(n: usize) -> impl Debug {
    let (x, mut early, mut late, mut inner) = (noise(n), noise(n + 1), noise(n + 2), noise(n + 3));
    #[offload]
    for i in 0..n {
        early[i] = 1;
        for _ in 0..x[i] % 2 {
            inner[i] = 3;
        }
        if x[i] > 900 {
            continue;
        }
        late[i] = 2;
    }
    (early, late, inner)
}

#[twins(sizes())]
fn writing_one_field_keeps_the_others(n: usize) -> impl Debug {
    let (mut particles, mut pairs) = (elements::<Particle>(n), elements::<(f64, f64)>(n));
    let mut triples = elements::<[u8; 3]>(n);
    #[offload]
    for i in 0..n {
        particles[i].cell = 9;
        pairs[i].1 = 0.25;
        triples[i][i % 3] = 0;
    }
    (particles, pairs, triples)
}

#[twins(sizes().loops(2))]
fn backwards_and_interleaved(n: usize) -> impl Debug {
    let (x, mut y, mut z) = (noise(n), noise(n + 1), noise(3 * n));
    #[offload]
    for i in (0..n).rev() {
        y[n - 1 - i] = x[i];
    }
    #[offload]
    for i in 0..n {
        z[3 * i] = x[i];
        z[3 * i + 2] = y[i];
    }
    (y, z)
}

#[twins(each([(-700, 9000, 7), (i32::MAX - 5000, i32::MAX, 1000), (i32::MIN, i32::MAX, 1 << 28)]).loops(2).or_empty((5, 4, 1)))]
fn stepped_ranges_at_the_ends_of_their_type((low, high, step): (i32, i32, usize)) -> impl Debug {
    let (mut up, mut down) = (Vec::new(), Vec::new());
    #[offload]
    for i in (low..=high).step_by(step) {
        up.push(i);
    }
    #[offload]
    for i in (low..high).rev().step_by(step) {
        down.push(i);
    }
    (up, down)
}

#[twins(each([300]).loops(3))]
fn ranges_that_end_at_the_largest_value(n: u64) -> impl Debug {
    let (mut bytes, mut high, mut low) = ([0; 256], vec![0; 301], vec![0; 300]);
    #[offload]
    for i in 0..=u8::MAX {
        bytes[i as usize] = !i;
    }
    #[offload]
    for i in u64::MAX - n..=u64::MAX {
        high[(u64::MAX - i) as usize] = i / 3;
    }
    #[offload]
    for i in (i64::MIN..i64::MIN + n as i64).rev() {
        low[(i - i64::MIN) as usize] = i >> 1;
    }
    (bytes, high, low)
}

#[twins(each([(1 << 31) - 3000, (1 << 32) - 3000]))]
fn indices_that_outgrow_32_bits_midway(start: usize) -> impl Debug {
    let mut out = vec![0; 6000];
    #[offload]
    for i in start..start + 6000 {
        let near = i - start;
        out[near] = near * near * near + i / 5;
    }
    out
}

#[twins(once())]
fn the_range_is_evaluated_once(n: usize) -> impl Debug {
    let (mut calls, mut out) = (0, vec![0; n]);
    let mut end = || {
        calls += 1;
        n - calls
    };
    #[offload]
    for i in 0..end() {
        out[i] = i;
    }
    (calls, out)
}

#[twins(once())]
fn captures_of_every_kind(n: usize) -> impl Debug {
    struct Model {
        name: String,
        gain: (f32, f64),
        cells: Box<[f64]>,
    }
    const WEIGHTS: [f64; 3] = [0.25, 0.5, 0.125];
    static BIAS: f64 = 0.1;
    let mut model = Model { name: "host only".into(), gain: (0.3, 0.7), cells: reals(n).into() };
    let (table, shift, odd, letter) = (&&reals(7), &3usize, true, 'é');
    #[offload]
    for i in 0..model.cells.len() {
        let extra = if odd { letter as u32 } else { 0 };
        model.cells[i] *= model.gain.1 * WEIGHTS[i % 3] + table[(i + shift) % 7] + BIAS + extra as f64;
    }
    (model.name, model.gain, model.cells)
}

#[twins(once())]
fn names_that_cuda_reserves(n: usize) -> impl Debug {
    let (float, rt, tile, lane, step, params, __syncthreads, 長さ) = (1, 2, 3, 4, 5, 6, 7, 8);
    let (mut template, min) = (vec![0; n], noise(n));
    #[offload]
    for this in 0..n {
        let (sqrt, errno, linux, asm) = (min[this].min(500), float + rt, tile * lane, step + params);
        template[this] = (sqrt as f32).sqrt() as u32 + errno + linux * asm + __syncthreads * 長さ;
    }
    template
}

#[twins(once().loops(2).launches(1))]
fn a_false_condition_keeps_a_loop_off_the_gpu(n: usize) -> impl Debug {
    let mut x = Array::from(noise(n));
    for round in 0..2 {
        #[offload(if(round == 0))]
        for i in 0..n {
            x[i] = x[i] * 3 + round;
        }
    }
    x
}

#[twins(once())]
fn fast_math_stays_close(n: usize) -> impl Debug {
    let (x, mut y) = (elements::<f32>(n), vec![0.0; n]);
    #[offload(fast_math)]
    for i in 0..n {
        y[i] = (x[i] / 1000.0).sin() * 3.0 + x[i].sqrt();
    }
    x.iter().zip(y).all(|(x, y)| ((x / 1000.0).sin() * 3.0 + x.sqrt() - y).abs() < 1e-4)
}

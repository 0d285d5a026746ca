//! Control flow, patterns and local data in a loop's body.

use super::*;
use num_complex::{Complex32, Complex64};

#[twins(once())]
fn labels_and_loops_with_values(n: usize) -> impl Debug {
    let (x, mut out) = (noise(n), vec![(0, 0); n]);
    #[offload]
    'items: for i in 0..n {
        let mut steps = 0;
        let factor = 'search: loop {
            steps += 1;
            for d in (2..6).rev() {
                match (x[i] + steps) % (d * 3) {
                    0 => break 'search d,
                    1 if steps > 2 => continue 'items,
                    2 | 4 => continue 'search,
                    5 => break,
                    _ => {}
                }
            }
        };
        let class = 'class: {
            if factor == 2 {
                break 'class -1;
            }
            steps as i32
        };
        out[i] = (factor, class);
    }
    out
}

#[derive(Clone, Copy, Debug, PartialEq, Offload)]
#[repr(i8)]
enum Phase {
    Ice = -3,
    Water,
    Vapour = 100,
}

#[twins(once())]
fn patterns(n: usize) -> impl Debug {
    const FREEZING: u16 = 273;
    let (particles, mut out) = (elements::<Particle>(n), vec![(Phase::Ice, 0, None); n]);
    #[offload]
    for i in 0..n {
        let Particle { alive, cell, at: [first, .., last], .. } = particles[i];
        let Some(warmth) = cell.checked_sub(100) else { continue };
        let phase = match (alive, warmth) {
            (false, _) | (_, ..FREEZING) => Phase::Ice,
            (true, FREEZING) => Phase::Water,
            (true, t @ 274..=373) if t % 2 == 0 => Phase::Water,
            _ => Phase::Vapour,
        };
        let gap = (first > last && !matches!(phase, Phase::Vapour)).then_some(first - last);
        out[i] = (phase, phase as i32, gap.map(|gap| gap as u8).filter(|&gap| gap != 4));
    }
    out
}

#[twins(once())]
fn effects_happen_in_rusts_order(n: usize) -> impl Debug {
    let (x, mut out) = (noise(n), vec![([0; 4], 0, false); n]);
    #[offload]
    for i in 0..n {
        let (mut calls, mut cells) = (0, [0; 4]);
        let mut next = || {
            calls += 1;
            calls + x[i] as usize
        };
        cells[next() % 4] = next();
        cells[next() % 4] += next() * 2 + next();
        let skipped = next() % 2 == 0 && next() % 3 == 0 || next() % 5 == 0;
        (cells[0], cells[1]) = (cells[1], cells[0]);
        out[i] = (cells, calls, skipped);
    }
    out
}

#[twins(once())]
fn copies_are_not_aliases_and_references_are(n: usize) -> impl Debug {
    let (mut particles, mut a, mut b) = (elements::<Particle>(n), noise(n), noise(n + 1));
    #[offload]
    for i in 0..n {
        let before = particles[i];
        let mut grid = [before.at; 2];
        let own = &mut particles[i];
        own.at[i % 3] = 9.0;
        grid[i % 2][1] += own.at[0];
        *own = Particle { mass: (before.at[0] + grid[0][1] - grid[1][1]) as f64, ..*own };
        let larger = if a[i] > b[i] { &mut a[i] } else { &mut b[i] };
        *larger += 1000;
        std::mem::swap(&mut a[i], &mut b[i]);
    }
    (particles, a, b)
}

#[twins(once())]
fn narrow_integers_stay_narrow(n: usize) -> impl Debug {
    let (x, mut out) = (elements::<u8>(n), vec![(0, 0, 0, 0, ' '); n]);
    #[offload]
    for i in 0..n {
        let (byte, signed) = (x[i], x[i] as i8);
        let square = (byte as u16 * 257).wrapping_mul(0xfff1);
        out[i] = (!byte >> 1, (byte << 3) / 5, square, (signed >> 2) as u64 % 1000, (b'a' + byte % 26) as char);
    }
    out
}

#[twins(once())]
fn complex_arithmetic_has_the_crates_bits(n: usize) -> impl Debug {
    let (x, mut wide, mut narrow) = (reals(n + 1), vec![Complex64::ONE; n], vec![Complex32::I; n]);
    #[offload]
    for i in 0..n {
        let z = Complex64::new(x[i] / 3.0, x[i + 1] + 0.01);
        wide[i] /= 0.7 - z * z.conj().scale(0.1) + z.inv();
        narrow[i] *= Complex32::new(z.re as f32, z.im as f32).powi(3) / 1.7;
        narrow[i].im -= 1.0;
    }
    (wide, narrow)
}

macro_rules! with_factor {
    ($name:ident, $factor:expr, $outer:ident) => {
        #[test]
        #[offload]
        fn $name() {
            let (n, $outer, mut out) = (9001, 5, vec![0; 9001]);
            #[offload]
            for i in 0..n {
                let shift = 100;
                out[i] = i * $factor + $outer * shift;
            }
            assert!((0..n).all(|i| out[i] == 3 * i + 500));
        }
    };
}

with_factor!(a_users_macro_keeps_its_grouping, 1 + 2, offset);

const WEIGHTS: [u32; 3] = [1, 2, 3];

#[offload(routine)]
fn same(values: [u32; 3]) -> [u32; 3] {
    values
}

#[twins(once())]
#[allow(const_item_mutation, unused_braces, clippy::toplevel_ref_arg, clippy::temporary_assignment)]
fn a_write_to_a_temporary_changes_nothing_else(n: usize) -> impl Debug {
    let (x, mut out) = (noise(n), vec![[0; 5]; n]);
    #[offload]
    for i in 0..n {
        let (own, weights) = ([x[i]; 3], &mut WEIGHTS);
        weights[i % 3] = 9;
        same(own)[i % 3] = 7;
        ({ own })[0] += 1;
        let (part, ref mut next) = (&mut same(own)[1], x[i] + 1);
        *part += 2;
        *next *= 2;
        out[i] = [weights[0], WEIGHTS[0], own[0] + own[1], *part, *next];
    }
    out
}

#[twins(once())]
fn fields_with_no_bytes(n: usize) -> impl Debug {
    let mut items = vec![(0, (), [0u8; 0]); n];
    #[offload]
    for i in 0..n {
        items[i].0 = i;
        items[i].1 = ();
        items[i].2 = [0; 0];
    }
    items
}

#[twins(once())]
fn unary_operators_take_references(n: usize) -> impl Debug {
    let x: Vec<_> = noise(n).iter().map(|&x| (x % 1009) as i32).collect();
    let mut y = vec![0; n];
    #[offload]
    for (x, y) in x.iter().zip(&mut y) {
        *y = -x;
        *y ^= 7.max(!x);
    }
    y
}

#[derive(Clone, Copy, Debug, Default, Offload)]
struct Pair(f32, f32);

#[offload(routine)]
impl std::ops::AddAssign<f32> for Pair {
    fn add_assign(&mut self, x: f32) {
        self.1 += x;
    }
}

#[twins(once())]
fn an_element_type_may_be_settled_after_the_loop(n: usize) -> impl Debug {
    let (x, mut sums, mut counts) = (reals(n), Array::zeros([n]), Array::zeros([n, 2]));
    let mut pairs = Array::filled([n], Default::default());
    #[offload]
    for i in 0..n {
        sums[i] += x[i] * 0.1;
        sums[i] *= sums[i] - x[i];
        counts[[i, 1]] += 3;
        if counts[[i, 0]] < counts[[i, 1]] {
            pairs[i] += x[i] as f32;
        }
    }
    let all: (Vec<f64>, Vec<u8>, Vec<Pair>) = (sums.into_vec(), counts.into_vec(), pairs.into_vec());
    all
}

#[twins(once())]
fn an_operand_may_wait_for_a_literal(n: usize) -> impl Debug {
    use num_traits::Pow;
    let mut v = reals(n);
    #[offload]
    for x in &mut v {
        *x = 1.0 + (*x).pow(2);
    }
    v
}

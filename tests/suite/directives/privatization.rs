//! Scalars from outside the loop that each iteration writes before it reads.

use super::*;

#[twins(boundaries())]
fn the_last_iteration_leaves_its_value(n: usize) -> impl Debug {
    let (x, mut out, mut scratch) = (noise(n), vec![0; n], 77);
    #[offload]
    for i in 0..n {
        scratch = x[i];
        scratch *= 3;
        out[i] = scratch;
    }
    (scratch, out)
}

#[twins(each([0, 1, 33, 4097, 9001]))]
fn the_last_write_need_not_be_in_the_last_iteration(writers: usize) -> impl Debug {
    let (mut byte, mut particle, mut found) = (7u8, Particle::default(), None);
    let particles = elements::<Particle>(9001);
    #[offload]
    for i in 0..9001 {
        if i < writers {
            byte = i as u8;
            if particles[i].alive {
                particle = particles[i];
                found = Some(i);
            }
        }
    }
    (byte, particle, found)
}

#[twins(sizes().loops(2))]
fn last_means_last_in_the_loops_own_order(n: usize) -> impl Debug {
    let (x, mut backwards, mut nested) = (noise(n), usize::MAX, (0, 0));
    #[offload]
    for i in (0..n).rev() {
        if x[i] > 990 {
            backwards = i;
        }
    }
    let rows = n.div_ceil(100);
    #[offload]
    for column in 0..100 {
        for row in 0..rows {
            if x[(row * 100 + column) % n] > 990 {
                nested = (column, row);
            }
        }
    }
    (backwards, nested)
}

#[twins(sizes())]
fn fields_are_written_apart(n: usize) -> impl Debug {
    let (x, mut state) = (noise(n), (1, 2, 3));
    #[offload]
    for i in 0..n {
        match x[i] {
            0..10 => state.0 = i,
            990.. => state.1 = i,
            _ => {}
        }
    }
    state
}

#[twins(sizes())]
fn written_on_every_path_before_it_is_read(n: usize) -> impl Debug {
    let (x, mut out, mut t, mut k, mut sum) = (noise(n), vec![0; n], 5, 6, 0u64);
    #[offload(reduce(+: sum))]
    for i in 0..n {
        if x[i] < 100 {
            continue;
        } else if x[i] < 500 {
            t = x[i];
        } else {
            t = 1;
        }
        k = 0;
        while t > 1 {
            (t, k) = (t / 2, k + 1);
        }
        out[i] = k;
        sum += t as u64;
    }
    (out, t, k, sum)
}

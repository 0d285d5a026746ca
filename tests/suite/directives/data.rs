//! Which bytes move, and that the host never sees a stale one.

use super::cases::panic_of;
use super::*;
use crate::support::{at_full_size, moves_at_most, on_gpu};
use offload::{Device, on, stats};
use std::mem::swap;

const N: usize = 5000;
/// The size of `N` elements of `u32`.
const BYTES: u64 = 4 * N as u64;

#[twins]
fn sweeps(count: usize) -> impl Debug {
    let (mut u, mut v) = (noise(N), vec![0; N]);
    #[offload(data(u, v))]
    for _ in 0..count {
        #[offload]
        for i in 1..u.len() - 1 {
            v[i] = (u[i - 1] + u[i + 1]) % 1009;
        }
        assert_eq!(u.len(), v.len());
        swap(&mut u, &mut v);
    }
    (u, v)
}

#[test]
fn a_hundred_sweeps_move_each_array_once_each_way() {
    moves_at_most(2 * BYTES, 2 * BYTES, || each([100]).loops(100).compare(sweeps, plain_sweeps));
}

#[offload]
fn double(from: &[u32], to: &mut [u32], range: std::ops::Range<usize>) {
    #[offload]
    for i in range.start..range.end {
        to[i] = from[i] << 1;
    }
}

#[test]
fn only_the_needed_ranges_move_in_the_needed_directions() {
    for range in [0..N, 1000..1100] {
        let (from, mut to, before) = (noise(N), vec![1; N], stats());
        double(&from, &mut to, range.clone());
        let (moved, bytes) = (stats() - before, if on_gpu() { 4 * range.len() as u64 } else { 0 });
        assert_eq!((moved.bytes_to_device, moved.bytes_to_host), (bytes, bytes));
        assert!((0..N).all(|i| to[i] == if range.contains(&i) { 2 * from[i] } else { 1 }));
    }
}

#[test]
#[offload]
fn one_element_of_a_huge_result_moves_a_bounded_piece() {
    let len = if at_full_size() { 1 << 28 } else { 1 << 19 };
    let mut huge = Array::<u32>::zeros([len]);
    let seen = moves_at_most(0, 1 << 20, || {
        #[offload]
        for i in 0..len {
            huge[i] = i as u32;
        }
        huge[len / 3]
    });
    assert_eq!(seen as usize, len / 3);
}

#[twins(each([N]).loops(13))]
fn the_host_reads_writes_and_grows_between_loops(n: usize) -> impl Debug {
    let (mut v, mut seen) = (noise(n), Vec::new());
    #[offload(data(v))]
    for round in 0..12 {
        #[offload]
        for i in round..v.len() - round {
            v[i] = v[i] * 3 % 1009 + 1;
        }
        match round {
            0 => seen.push(v[7]),
            1 => v[n - 2] = 5,
            2 => v.extend(noise(3 * n)),
            3 => v.truncate(n / 2),
            4 => v.reverse(),
            5 => seen.push(v.iter().sum()),
            6 => v = noise(n + 1),
            7 => double(&noise(n), &mut v, 5..n),
            8 => seen.push(format!("{v:?}").len() as u32),
            9 => v[10..20].fill(0),
            _ => seen.extend(v.pop()),
        }
    }
    (v, seen)
}

#[twins(each(0..4).loops(2))]
fn every_way_out_brings_the_data_back(way: usize) -> impl Debug {
    let mut v = noise(N);
    let mut work = || {
        #[offload(data(v))]
        for round in 0..2 {
            #[offload]
            for i in 0..N {
                v[i] += 1;
            }
            match (round, way) {
                (1, 0) => break,
                (1, 1) => return Some(1),
                (1, 2) => None?,
                (1, _) => panic!("on the host"),
                _ => {}
            }
        }
        Some(0)
    };
    (std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut work)).ok(), v)
}

#[twins]
fn nested(n: usize) -> impl Debug {
    struct Fields {
        heat: Vec<u32>,
        flux: Vec<u32>,
    }
    let (mut fields, weights) = (Fields { heat: noise(n), flux: vec![0; n] }, noise(n + 1));
    #[offload(data(fields.heat, weights))]
    for _ in 0..3 {
        #[offload(data(fields.heat, fields.flux))]
        {
            #[offload]
            for i in 0..n {
                fields.flux[i] = fields.heat[n - 1 - i] ^ weights[i];
            }
            #[offload(region)]
            {
                #[offload]
                for i in 0..n {
                    fields.heat[i] += fields.flux[i];
                }
            }
        }
    }
    (fields.heat, fields.flux)
}

#[test]
fn blocks_nest_over_fields_and_shared_slices() {
    moves_at_most(2 * BYTES, 4 * BYTES, || each([N]).loops(6).compare(nested, plain_nested));
}

#[twins(each([N]).loops(4))]
fn partial_writes_to_an_array_that_the_host_has_changed(n: usize) -> impl Debug {
    let (mut a, mut copies) = (Array::from(noise(40 * n)), Vec::new());
    for round in 0..4 {
        #[offload]
        for i in round * 9 * n..(round * 9 + 1) * n {
            a[i] = i as u32;
        }
        a[round * 9 * n + 5] += 1;
        a[(round + 1) * 9 * n + n] = 0;
        copies.push(a.clone());
    }
    copies.into_iter().map(|copy| digest(copy.into_iter().map(u64::from))).collect::<Vec<_>>()
}

#[test]
#[offload]
fn an_array_follows_the_loops_between_devices() {
    let mut a = Array::from(noise(N));
    for device in [Device::current(), Device::Cpu, Device::current(), Device::Serial, Device::current()] {
        on(device, || {
            #[offload]
            for i in 0..N {
                a[i] += 2;
            }
        });
    }
    assert!(a.iter().zip(noise(N)).all(|(&now, before)| now == before + 10));
}

#[test]
#[offload]
fn a_failure_inside_data_keeps_the_earlier_loops_results() {
    let (mut v, at) = (noise(N), noise(N));
    let message = panic_of(|| {
        #[offload(data(v, at))]
        {
            #[offload]
            for i in 0..N {
                v[i] += 1;
            }
            #[offload]
            for i in 0..10 {
                v[i] = at[at[i] as usize + N];
            }
        }
    });
    assert!(message.contains("the len is 5000"), "{message}");
    assert!(v.iter().zip(noise(N)).all(|(&now, before)| now == before + 1));
}

#[twins(once().panics("assertion failed: v[3] > 1 << 20"))]
fn an_assertion_quotes_a_vector_by_its_name(n: usize) -> impl Debug {
    let mut v = noise(n);
    #[offload(data(v))]
    {
        #[offload]
        for i in 0..n {
            v[i] += 1;
        }
        assert!(v[3] > 1 << 20);
    }
    v
}

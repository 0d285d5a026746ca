//! `OFFLOAD_VERIFY`, against faults that the emulator injects and against honest rounding.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use offload::{Array, Device, Offload, offload, on};

use crate::support::{fails_on_emulator, on_emulator, passes_on_emulator};

const VERIFY: (&str, &str) = ("OFFLOAD_VERIFY", "1");
const FLIP_UPLOAD: (&str, &str) = ("EMULATOR_FLIP_IN_UPLOAD", "1");

#[derive(Clone, Copy, Offload)]
#[repr(C)]
struct Cell {
    heat: f64,
    wet: bool,
}

#[offload]
fn warm() {
    let mut cells = Array::from_fn([4, 5], |_| Cell { heat: 0.0, wet: true });
    #[offload]
    for row in 0..4 {
        for column in 0..5 {
            cells[[row, column]].heat += 1.0;
        }
    }
}

#[test]
fn one_wrong_bit_is_named() {
    let message =
        "verify.rs:23, `cells[[0, 0]].heat` is 1.0000000000000002 on cuda:0, but 1.0 serially; 1 of 20 differs";
    // The kernel's first pointer is to the failure record.
    fails_on_emulator(&[VERIFY, ("EMULATOR_FLIP_AFTER_LAUNCH", "1"), ("EMULATOR_FLIP_POINTER", "2")], message, warm);
}

#[offload]
fn count_large() {
    let (sizes, mut large) = (vec![6u32; 50], 0);
    #[offload(reduce(+: large))]
    for size in &sizes {
        large += u32::from(*size > 100);
    }
    assert_eq!(large, 0);
}

#[test]
fn a_changed_input_is_noticed_though_the_result_is_right() {
    let message = "only reads `sizes`, but `sizes[0]` was 6 before it and is 7 on cuda:0 after it; 1 of 50 differs";
    fails_on_emulator(&[VERIFY, FLIP_UPLOAD], message, count_large);
}

/// An odd number of exchanges, a scalar and a print.
#[offload]
fn sweep() {
    let (mut old, mut new, mut sweeps) = (vec![1u32; 40], vec![0u32; 40], 0);
    #[offload(region)]
    while sweeps < 3 {
        #[offload]
        for i in 0..40 {
            new[i] += old[i] + old[39 - i];
        }
        std::mem::swap(&mut old, &mut new);
        sweeps += 1;
        println!("sweep {sweeps} is done");
    }
    assert_eq!((old, new, sweeps), (vec![12; 40], vec![5; 40], 3));
}

#[test]
fn a_region_is_verified_as_one_kernel() {
    fails_on_emulator(&[VERIFY, FLIP_UPLOAD], "OFFLOAD_VERIFY: after the region at", sweep);
}

#[offload]
fn scatter(to: &[usize]) {
    let mut out = vec![0; to.len()];
    // SAFETY: none, when `to` repeats itself; the verification stops the loop before it runs in parallel.
    #[offload(unsafe(independent))]
    for i in 0..to.len() {
        out[to[i]] = 1;
    }
    assert_eq!(out, vec![1; to.len()]);
}

#[test]
fn an_unchecked_claim_is_checked() {
    let message = "element 2 of `out` is touched by iterations 0 and 3";
    fails_on_emulator(&[VERIFY], message, || scatter(&[2, 0, 1, 2]));
    fails_on_emulator(&[VERIFY], message, || on(Device::Cpu, || scatter(&[2, 0, 1, 2])));
}

#[offload(routine)]
fn average(a: u32, b: u32) -> u32 {
    (a + b) / 2
}

#[offload]
fn reduce_by_average() {
    let mut mean = 0;
    #[offload(reduce(average: mean))]
    for i in 0..2_000_000u32 {
        mean = average(mean, i);
    }
    assert!(mean > 0);
}

#[test]
fn an_operator_that_is_not_associative_shows_on_cpu_threads() {
    fails_on_emulator(&[VERIFY], "on the CPU, but 1999998 serially", || on(Device::Cpu, reduce_by_average));
}

/// A sum that cancels to nothing but its rounding, a queue filled in any order, and pushes.
#[offload]
fn honest_differences() {
    let (n, mut sum, mut odd) = (3000, 0.0f32, vec![7]);
    let (next, mut queue) = (AtomicU32::new(0), vec![0; n]);
    #[offload(reduce(+: sum), independent)]
    for i in 0..n {
        sum += 1e4 * (i as f32 * std::f32::consts::TAU / n as f32).sin();
        queue[next.fetch_add(1, Relaxed) as usize] = i;
        if i % 2 == 1 {
            odd.push(i);
        }
    }
    assert!(sum.abs() < 100.0);
    assert_eq!((next.into_inner(), queue.iter().sum::<usize>(), odd.len()), (3000, n * (n - 1) / 2, 1501));
}

#[offload]
fn history(u: &mut [u32]) -> (Vec<u32>, Vec<usize>) {
    let (mut firsts, mut large) = (Vec::new(), Vec::new());
    #[offload(region)]
    for _ in 0..2 {
        #[offload]
        for i in 0..u.len() {
            u[i] += 1;
            if u[i] > 5 {
                large.push(i);
            }
        }
        firsts.push(u[0]);
    }
    (firsts, large)
}

#[offload]
fn fill_parts(cells: &mut [[usize; 2]], order: &[usize]) {
    #[offload(independent)]
    for i in 0..order.len() {
        cells[order[i]][i % 2] = cells[order[i]].len();
    }
}

#[test]
fn a_claim_that_holds_on_the_gpu_is_not_tested_by_the_host_s_rule() {
    passes_on_emulator(&[VERIFY], || {
        let mut cells = [[0; 2]; 2];
        fill_parts(&mut cells, &[1, 1, 0]);
        assert_eq!(cells, [[2, 0], [2, 2]]);
    });
}

#[test]
fn a_region_pushes_once() {
    passes_on_emulator(&[VERIFY], || assert_eq!(history(&mut [0, 7, 4]), (vec![1, 2], vec![1, 1, 2])));
}

#[test]
fn a_correct_program_runs_as_without_it() {
    for device in [Device::Cuda(0), Device::Cpu] {
        let outcome = on_emulator(&[VERIFY], || {
            on(device, || {
                warm();
                count_large();
                sweep();
                scatter(&[2, 0, 1]);
                honest_differences();
                assert_eq!(offload::stats().parallel_loops, 5);
            });
        });
        let Some(outcome) = outcome else { continue };
        outcome.assert_passed();
        assert!(!outcome.output.contains("OFFLOAD_VERIFY"), "{outcome}");
        assert_eq!(outcome.output.matches("sweep 2 is done").count(), 1, "{outcome}");
    }
}

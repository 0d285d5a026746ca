//! Panics in offloaded code: the serial loop's message, and a device that still works.

use super::cases::panic_of;
use super::*;
use crate::support::on_gpu;
use std::hint::black_box;

#[twins(each([0, 31, 32, 4096, 8999]).panics("the len is 10 but the index is"))]
fn the_lowest_iteration_is_reported(first: usize) -> impl Debug {
    let (table, mut out) = (noise(10), vec![0; 9000]);
    let at: Vec<_> = (0..9000).map(|i| if i < first { i % 10 } else { 20_000 - i }).collect();
    #[offload]
    for i in 0..9000 {
        out[i] = table[at[i]];
    }
    out
}

#[twins(once().panics("but the index is"))]
fn one_element_past_the_end(n: usize) -> impl Debug {
    let (x, mut y) = (noise(n), vec![0; n]);
    #[offload]
    for i in 0..n {
        y[i] = x[i + 1];
    }
    y
}

#[twins(once().panics("the len is 50 but the index is"))]
fn a_reversed_loop_fails_at_its_high_end(n: usize) -> impl Debug {
    let mut y = vec![0; 50];
    #[offload]
    for i in (0..n).rev() {
        y[i] = i;
    }
    y
}

#[twins(each([70]).panics("0, 69"))]
fn a_nest_fails_in_its_own_order_whatever_the_layout(n: usize) -> impl Debug {
    let (x, mut y) = (noise(n * n), vec![0; n * n]);
    #[offload]
    for column in 0..n {
        for row in 0..n {
            assert!(column + row < n - 1, "{column}, {row}");
            y[row * n + column] = x[row * n + column];
        }
    }
    y
}

#[twins(each(0..10).panics(""))]
fn each_kind_of_failure_has_rusts_message(kind: usize) -> impl Debug {
    let (x, mut sum, zero, least) = (noise(5000), 0i64, black_box(0), black_box(i32::MIN));
    #[offload(reduce(+: sum))]
    for i in 0..5000 {
        let local = [1, 2, 3];
        sum += match if i >= 4000 { kind } else { 99 } {
            0 => 7 / zero,
            1 => 7 % zero,
            2 => least / (zero - 1),
            3 => local[i],
            4 => x[i..i + 2000].len() as i32,
            5 => x[i..10].len() as i32,
            6 => x[i].checked_sub(1000).unwrap() as i32,
            7 => *x.get(2 * i).expect("twice is too far") as i32,
            8 => unreachable!("at {i:#x}"),
            9 => {
                assert_eq!(x[i], 1000, "element {i}");
                0
            }
            _ => 1,
        } as i64;
    }
    sum
}

#[twins(once().panics("first"))]
fn the_first_failure_within_an_iteration_wins(n: usize) -> impl Debug {
    let (x, mut y) = (noise(100), vec![0; n]);
    #[offload]
    for i in 0..n {
        assert!(i < 100, "first {i}");
        y[i] = x[i];
    }
    y
}

#[twins(once())]
fn a_guarded_failure_does_not_happen(n: usize) -> impl Debug {
    let (x, none, mut y) = (noise(n), Vec::<u32>::new(), vec![0; n + 500]);
    #[offload]
    for i in 0..n + 500 {
        if i < n && x[i] != 0 {
            y[i] = 1000 / x[i] + if i >= 2 { x[i - 2] } else { 0 };
        }
        if !none.is_empty() {
            y[i] = none[0];
        }
    }
    y
}

#[twins(each([3]).panics("the len is 3 but the index is 3"))]
fn a_middle_axis_is_checked_though_the_offset_is_in_range(n: usize) -> impl Debug {
    let mut a = Array::<u8, 3>::zeros([5, n, 7]);
    #[offload]
    for j in 0..=n {
        a[[1, j, 2]] = 1;
    }
    a
}

#[cfg(debug_assertions)]
#[twins(each(0..4).panics("with overflow"))]
fn overflow_follows_the_build(kind: usize) -> impl Debug {
    let (x, mut y, mut sum) = (noise(5000), vec![0u16; 5000], 0u16);
    #[offload(reduce(+: sum))]
    for i in 0..5000 {
        match kind {
            0 => y[i] = x[i] as u16 * 100,
            1 => y[i] = (i - x[i] as usize) as u16,
            2 => y[i] = 1 << x[i],
            _ => sum += 14,
        }
    }
    (y, sum)
}

#[offload]
fn gather(table: &Array<u32>, len: usize, out: &mut Array<u32>) {
    #[offload]
    for i in 0..len {
        out[i] = table[table[i] as usize];
    }
}

/// Its element 5 points outside it.
fn bad_table() -> Array<u32> {
    Array::from([0, 1, 2, 3, 4, 99])
}

#[test]
fn a_late_failure_arrives_before_anything_that_follows_from_it() {
    let observers: [fn(Array<u32>); 5] = [
        |out| _ = black_box(out[0]),
        |out| _ = offload::ops::sum(&out),
        |out| drop(out.clone().into_vec()),
        |out| (offload::sync(), drop(out)).0,
        drop,
    ];
    for observe in observers {
        let message = panic_of(|| {
            let mut out = Array::zeros([6]);
            gather(&bad_table(), 6, &mut out);
            observe(out);
        });
        assert!(message.contains("the len is 6 but the index is 99"), "{message}");
        assert!(!on_gpu() || message.contains("failures.rs:"), "{message}");

        let mut out = Array::zeros([6]);
        gather(&bad_table(), 5, &mut out);
        assert_eq!(out.as_slice(), [0, 1, 2, 3, 4, 0]);
    }
}

#[test]
fn a_late_failure_follows_its_array_to_another_thread() {
    let message = panic_of(|| {
        let (mut out, mut next) = (Array::zeros([6]), Array::zeros([6]));
        gather(&bad_table(), 6, &mut out);
        gather(&out, 1, &mut next);
        let seen = std::thread::spawn(move || next[0]).join();
        std::mem::forget(out);
        seen.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    assert!(message.contains("the index is 99"), "{message}");
}

#[test]
#[offload]
fn a_failed_loop_leaves_old_or_new_values_only() {
    let (x, mut y) = (noise(9000), vec![7; 9000]);
    panic_of(|| {
        #[offload]
        for i in 0..9000 {
            y[i] = 5000 + 1000 / x[i];
        }
    });
    assert!(x.iter().zip(y).all(|(&x, y)| y == 7 || x != 0 && y == 5000 + 1000 / x));
}

//! Scratch arrays of run-time size.

use super::*;

#[twins(each([[3001, 37], [5, 1], [40, 3000]]).and_if_fast([[100_003, 9]]))]
fn a_vector_in_the_body_starts_fresh([n, width]: [usize; 2]) -> impl Debug {
    let (x, mut out) = (noise(n + 9), vec![(0, 0.0); n]);
    #[offload]
    for i in 0..n {
        let (mut marks, mut weights) = (vec![i as u8; width], vec![0.5; 2 * width + 1]);
        for k in 0..9 {
            marks[x[i + k] as usize % width] ^= 1;
            weights[x[i + k] as usize % (2 * width + 1)] += k as f64;
        }
        out[i] = (marks[i % width] as usize + marks.len(), weights.iter().sum::<f64>());
    }
    out
}

#[offload(routine)]
fn insertion_sort(items: &mut [u32]) {
    for end in 1..items.len() {
        let mut at = end;
        while at > 0 && items[at - 1] > items[at] {
            items.swap(at - 1, at);
            at -= 1;
        }
    }
}

#[twins(each([7]).and_if_fast([1, 20]))]
fn private_scratch_goes_to_a_routine(width: usize) -> impl Debug {
    let (x, mut window, mut medians) = (noise(3001 + width), vec![0; width], vec![0; 3001]);
    #[offload(private(window))]
    for i in 0..3001 {
        window.copy_from_slice(&x[i..i + width]);
        insertion_sort(&mut window);
        medians[i] = window[width / 2];
    }
    medians
}

#[test]
#[offload]
fn private_starts_from_the_outer_value_and_leaves_it() {
    let (mut list, mut fixed, mut resident) = (noise(13), [5, 6, 7], Array::filled([2, 3], 9));
    let mut out = vec![0; 9001];
    #[offload(private(list, fixed, resident))]
    for i in 0..9001 {
        list[i % 13] += 1;
        fixed[i % 3] = 0;
        resident[[i % 2, 1]] += 1;
        out[i] = list.iter().sum::<u32>() + fixed[0] + resident[[0, 1]];
    }
    let total: u32 = noise(13).iter().sum();
    assert!((0..9001).all(|i| out[i] == total + 1 + [0, 5, 5][i % 3] + [10, 9][i % 2]));
    assert_eq!((list, fixed, resident), (noise(13), [5, 6, 7], Array::filled([2, 3], 9)));
}

#[twins(each([[70, 131], [7, 1001]]))]
fn inner_loops_share_their_rows_scratch([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut out) = (noise(rows * columns), vec![0; rows]);
    #[offload]
    for r in 0..rows {
        let (mut doubled, mut sum) = (vec![1; columns + 1], 0);
        #[offload]
        for c in 0..columns {
            doubled[c] = 2 * x[r * columns + c];
        }
        #[offload(reduce(+: sum))]
        for c in 0..columns {
            sum += doubled[columns - c] * (c as u32 % 3);
        }
        out[r] = sum;
    }
    out
}

#[twins(each([990]).panics("the len is 990 but the index is"))]
fn scratch_is_bounds_checked(width: usize) -> impl Debug {
    let (x, mut out) = (noise(2000), vec![0; 2000]);
    #[offload]
    for i in 0..2000 {
        let mut seen = vec![0u8; width];
        seen[x[i] as usize] = 1;
        out[i] = seen[0];
    }
    out
}

#[test]
#[offload]
fn memory_follows_the_threads_and_not_the_trip_count() {
    // A copy for each iteration would take 80 MB.
    crate::support::passes_on_emulator(&[("EMULATOR_MEMORY", "20000000")], || {
        let (width, mut total) = (std::hint::black_box(100), 0);
        #[offload(reduce(+: total))]
        for i in 0..100_000 {
            let mut row = vec![1usize; width];
            row[i % width] = 3;
            total += row[7];
        }
        assert_eq!((total, offload::stats().launches), (102_000, 1));
    });
}

//! Array elements that two iterations would share.
use offload::{Array, offload};

#[offload]
fn recurrences(fib: &mut [u32], v: &mut [u32]) {
    #[offload]
    for i in 2..fib.len() {
        fib[i] = fib[i - 1] + fib[i - 2];
        let next = v[i + 1];
        v[i] = next;
    }
}

#[offload]
fn shared_elements(cells: &mut [u32], out: &mut [usize], to: &[usize]) {
    let mut scratch = vec![0; 4];
    #[offload]
    for i in 0..100 { cells[i / 60] += 1; }
    #[offload]
    for i in 0..100 { cells[i % 4] += 1; }
    #[offload]
    for i in 0..100 { cells[0] += i; }
    #[offload]
    for i in 0..100 {
        for k in 0..4 { scratch[k] = i * k; }
        out[i] = scratch[3];
    }
    #[offload]
    for i in 0..to.len() { out[to[i]] = i; }
    #[offload]
    for i in 0..to.len() { out[i] = out[to[i]]; }
}

#[offload(routine)]
fn bump(all: &mut [u32]) { all[0] += 1; }

#[offload(routine)]
fn first(all: &[u32]) -> u32 { all[0] }

#[offload]
fn whole_arrays(cells: &mut [u32]) {
    #[offload]
    for _ in 0..300 { bump(cells); }
    let mut own = vec![0; 3];
    #[offload]
    for _ in 0..300 { bump(&mut own); }
    #[offload]
    for i in 0..cells.len() { cells[i] = first(cells); }
}

#[offload]
fn collapsing(grid: &mut Array<u32, 2>) {
    #[offload(collapse(2))]
    for r in 0..30 {
        for c in 1..30 { grid[[r, c]] += grid[[r, c - 1]]; }
    }
    #[offload(collapse(2))]
    for r in 0..30 {
        for c in 0..r { grid[[r, c]] = 0; }
    }
}

#[offload]
fn cursors(v: &[u32], out: &mut [u32], kept: &mut Vec<usize>) {
    let mut k = 0;
    #[offload(scan(+: k))]
    for &x in v {
        out[k] = x;
        if x > 0 { k += 1; }
    }
    #[offload]
    for _ in v { kept.push(kept.len()); }
}

#[offload(routine)]
fn flat(i: usize, j: usize) -> usize { i * 8 + j }

#[offload]
fn computed_indices(out: &mut [usize], to: &[usize]) {
    #[offload]
    for i in 0..to.len() { out[flat(to[i], 0)] = i; }
    #[offload]
    for i in 0..to.len() { out[flat(to[i] % 8, i)] = i; }
    #[offload]
    for i in 0..to.len() { out[to[i] % 8 * 8 + to[i] / 8] = i; }
    #[offload]
    for i in 0..64usize { out[i.count_ones() as usize] = i; }
    #[offload]
    for i in 0..100 {
        for t in 0..64 { out[flat(t % 8, t / 8)] = i; }
    }
}

#[offload]
fn runs(counts: &[usize], out: &mut [usize]) {
    let mut k = 0;
    #[offload(scan(+: k))]
    for i in 0..counts.len() {
        for j in 0..=counts[i] { out[k + j] = i; }
        k += counts[i];
    }
    #[offload(scan(+: k))]
    for i in 1..counts.len() {
        for j in 0..counts[i] { out[k + j] = i; }
        k += counts[i - 1];
    }
    #[offload(scan(+: k))]
    for i in 0..counts.len() {
        for j in 0..counts[i] { out[k + j + 1] = i; }
        k += counts[i];
    }
    #[offload(scan(+: k))]
    for i in 0..counts.len() {
        for j in 0..counts[i] { out[k + j] = i; }
        if i == 7 { continue; }
        k += counts[i];
    }
}

#[offload]
fn compaction_in_place(v: &mut [u32]) -> usize {
    let mut kept = 0;
    #[offload(scan(+: kept))]
    for i in 0..v.len() {
        let value = v[i];
        if value > 0 { v[kept] = value; kept += 1; }
    }
    kept
}

#[offload]
fn cursor_with_no_clause(x: &[u32], out: &mut [u32]) -> usize {
    let mut kept = 0;
    #[offload]
    for &v in x {
        if v > 0 { out[kept] = v; kept += 1; }
    }
    kept
}

fn bins() -> Vec<usize> { Vec::new() }

#[offload]
fn a_header_that_is_no_range(counts: &mut [u32]) {
    #[offload]
    for bin in bins() { counts[bin] += 1; }
}

#[offload]
fn a_whole_slice_is_lent(mut sliced: Vec<u32>) {
    #[offload]
    for _ in 0..300 { bump(&mut sliced[..]); }
}

fn main() {}

#[offload]
fn chooses_between_written_arrays(mut a: Vec<usize>, b: &mut [usize]) {
    #[offload]
    for i in 0..a.len() {
        let chosen = if i % 2 == 0 { &mut a[..] } else { &mut b[..] };
        chosen[i] = i;
    }
}

//! Scalars that carry a value from one iteration to the next.
use offload::offload;

#[offload]
fn reading_the_flag(ndim: i32) -> (i32, i32) {
    let (mut nmax, mut ierr) = (0, 0);
    #[offload(reduce(max: nmax, ierr))]
    for i in 1..=ndim {
        if i > ndim { ierr = 1; }
        if ierr > 0 { continue; }
        nmax = nmax.max(i);
    }
    (nmax, ierr)
}

#[offload]
fn no_clause(v: &[f64], out: &mut [f64]) -> (f64, f64, f64, bool) {
    let (mut total, mut top, mut low, mut fine, mut carried) = (0.0, 0.0f64, 0.0, true, 0.0);
    #[offload]
    for i in 0..v.len() {
        total += v[i];
        top = top.max(v[i]);
        if v[i] < low { low = v[i]; }
        fine = fine && v[i] > 0.0;
        if i % 2 == 0 { carried = v[i]; }
        out[i] = carried;
    }
    (total, top, low, fine)
}

#[offload]
fn wrong_forms(v: &[i32]) -> [i32; 6] {
    let (mut q, mut assigned, mut flipped, mut doubled, mut pair, mut idle) = (5000, 0, 0, 1, 0, 0);
    #[offload(reduce(*: q), reduce(+: assigned, flipped, doubled, pair, idle))]
    for &x in v {
        q /= x;
        assigned = x;
        flipped = x - flipped;
        doubled += doubled * x;
        (pair, _) = (x, x);
    }
    idle += 1;
    [q, assigned, flipped, doubled, pair, idle]
}

#[offload]
fn wrong_clauses(v: &[i32]) -> i32 {
    let mut total = 0;
    #[offload(reduce(+: total), reduce(max: total))]
    for &x in v { total += x; }
    #[offload(reduce(+: total), private(total))]
    for &x in v { total += x; }
    total
}

#[offload]
fn effects_behind_a_short_circuit(v: &[i32]) -> bool {
    let mut fine = true;
    #[offload(reduce(&&: fine))]
    for &x in v { fine = fine && { println!("{x}"); x > 0 }; }
    fine
}

#[offload]
fn winners(v: &[f64], out: &mut [usize]) -> (f64, usize) {
    let (mut best, mut at) = (0.0f64, 0);
    #[offload(reduce(max: best))]
    for i in 0..v.len() {
        if v[i] > best { best = v[i]; at = i; }
        out[i] = at;
    }
    #[offload(reduce(max: best))]
    for i in 0..v.len() {
        if v[i] > best { best = v[i]; at += 1; }
    }
    #[offload(reduce(max: best))]
    for i in 0..v.len() {
        if v[i] > best { best = v[i]; at = i; }
        if -v[i] > best { best = -v[i]; }
    }
    #[offload(reduce(max: best))]
    for i in 0..v.len() {
        if v[i] > best { best = v[i]; }
        best = best.max(-v[i]);
    }
    #[offload(reduce(max: best))]
    for i in 0..v.len() {
        if v[i] < best { best = v[i]; }
    }
    (best, at)
}

#[offload]
fn parts(v: &[usize], bins: &mut [u32], out: &mut [u32]) {
    #[offload(scan(+: bins))]
    for &x in v { bins[x] += 1; }
    #[offload(reduce(+: bins))]
    for i in 0..v.len() {
        bins[v[i]] += 1;
        out[i] = bins[v[i]];
    }
}

#[derive(Clone, Copy, offload::Offload)]
struct Totals { count: u32, bins: [u32; 4] }

#[offload]
fn mixed_parts(v: &[usize], mut totals: Totals, mut rows: [[u32; 4]; 2], mut best: f64, mut at: usize) {
    #[offload(reduce(+: totals))]
    for &x in v { totals.bins[x] += 1; }
    #[offload(reduce(+: rows))]
    for &x in v { rows[0][{ println!("{x}"); x }] += 1; }
    #[offload(reduce(max: best))]
    for &x in v {
        if x as f64 > best { best = x as f64; at = x; }
        best = 0.0;
    }
    println!("{best} {at}");
}

#[offload]
fn scans(x: &[u32], out: &mut [u32], calls: &std::sync::atomic::AtomicU32) -> u32 {
    let mut level = 0;
    #[offload(scan(+: level))]
    for i in 0..x.len() {
        if level < 5000 { level += x[i]; }
    }
    #[offload(scan(+: level))]
    for i in 0..x.len() {
        out[i] = level;
        level += out[i];
    }
    #[offload(scan(+: level))]
    for _ in x { level += calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed); }
    level
}

#[offload]
fn cursor_under_reduce(x: &[u32], out: &mut [u32]) -> usize {
    let mut kept = 0;
    #[offload(reduce(+: kept))]
    for &v in x {
        if v > 0 { out[kept] = v; kept += 1; }
    }
    kept
}

#[offload]
fn only_on_the_inner_loop(x: &[u32], n: usize) -> u32 {
    let mut top = 0;
    #[offload]
    for i in 0..n {
        #[offload(reduce(max: top))]
        for j in 0..n { top = top.max(x[i * n + j]); }
    }
    top
}

#[offload]
fn an_array_target_that_is_read_first(labels: &[usize], counts: &mut [u32]) {
    #[offload(reduce(+: counts))]
    for i in 0..labels.len() {
        if counts[labels[i]] < 9 { counts[labels[i]] += 1; }
    }
}

#[offload]
#[allow(unused)]
fn a_move_closure_updates_its_own_copy(v: &[u32]) -> u32 {
    let mut total = 0;
    #[offload(reduce(+: total))]
    for x in v {
        let mut add = move || total += x;
        add();
    }
    total
}

fn main() {}

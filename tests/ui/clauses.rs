//! Directives that cannot be read, or that are in the wrong place.
use offload::offload;

#[offload]
fn unknown(v: &mut [f64]) {
    let mut total = 0.0;
    #[offload(reduction(+: total))]
    for i in 0..v.len() { total += v[i]; }
    #[offload(copyin(v))]
    for i in 0..v.len() { v[i] = total; }
    #[offload(async)]
    for i in 0..v.len() { v[i] = 1.0; }
    #[offload(gang, vector)]
    for i in 0..v.len() { v[i] = 1.0; }
    #[offload(firstprivate(total), lastprivate(total), atomic, seq, routine, quickly)]
    for i in 0..v.len() { v[i] = 1.0; }
    #[offload(independant)]
    for i in 0..v.len() { v[i] = 1.0; }
    #[offload(42)]
    for i in 0..v.len() { v[i] = 1.0; }
    #[offload = "gpu"]
    for i in 0..v.len() { v[i] = 1.0; }
}

#[offload]
fn incomplete(v: &[f64], sums: &mut [f64]) -> f64 {
    let mut total = 0.0;
    #[offload(reduce)]
    for x in v { total += x; }
    #[offload(reduce(total))]
    for x in v { total += x; }
    #[offload(reduce(+:))]
    for x in v { total += x; }
    #[offload(reduce(-: total))]
    for x in v { total -= x; }
    #[offload(reduce(/: total))]
    for x in v { total /= x; }
    #[offload(reduce(+: sums[0]))]
    for x in v { sums[0] += x; }
    #[offload(reduce(+: total) fast_math)]
    for x in v { total += x; }
    #[offload(collapse(0), unsafe(fast), if(), independent(sums))]
    for i in 0..v.len() { sums[i] = v[i]; }
    total
}

#[offload(reduce(+: total))]
fn clauses_on_the_function() {}

#[offload]
enum NotAFunction {}

#[offload]
fn not_a_for_loop(v: &mut [f64]) {
    #[offload]
    let mut i = 0;
    #[offload]
    while i < v.len() { i += 1; }
    #[offload]
    v.iter_mut().for_each(|x| *x = 0.0);
    #[offload]
    { v[0] = 1.0; }
}

#[offload]
fn within_a_launch(v: &mut [f64]) {
    #[offload]
    for row in v.chunks_exact_mut(8) {
        #[offload(fast_math)]
        for k in 0..8 { row[k] = 0.0; }
        #[offload]
        while row[0] < 1.0 { row[0] += 1.0; }
    }
}

const LIMIT: f64 = 1.0;

#[offload]
fn not_variables(v: &mut [f64]) {
    #[offload(reduce(+: LIMIT))]
    for x in v.iter_mut() { *x = LIMIT; }
    #[offload(private(LIMIT))]
    for x in v.iter_mut() { *x = LIMIT; }
}

fn main() {}

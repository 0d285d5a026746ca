//! Ordinary mistakes get rustc's own error, once.
use offload::offload;

#[offload]
fn mismatch(v: &[f32], out: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { out[i] = v[i]; }
}

#[offload]
fn mixed_arithmetic(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = v[i] * i; }
}

#[offload]
fn mixed_total(v: &[f32]) -> f64 {
    let mut total = 0.0f64;
    #[offload(reduce(+: total))]
    for i in 0..v.len() { total += v[i]; }
    total
}

#[offload]
fn wrong_index(v: &mut [f64], n: i32) {
    #[offload]
    for i in 0..n { v[i] = 0.0; }
}

#[offload]
fn misspelt_variable(v: &mut [f64], scale: f64) {
    #[offload]
    for i in 0..v.len() { v[i] *= scael; }
}

#[offload]
fn misspelt_method(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = v[i].sqr(); }
}

#[offload]
fn misspelt_function(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = nowhere(v[i]); }
}

#[offload(routine)]
fn halve(x: f64) -> f64 { x / 2.0 }

#[offload]
fn wrong_arguments(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = halve(i); }
}

#[offload(routine)]
fn wrong_result(x: f32) -> f64 { x }

#[offload]
fn not_mutable(v: &[f64]) -> f64 {
    let (total, out) = (0.0, vec![0.0; 9]);
    #[offload(reduce(+: total))]
    for i in 0..v.len() {
        total += v[i];
        out[i] = v[i];
    }
    total
}

#[offload]
fn shared_slice(v: &[f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = 0.0; }
}

#[offload]
fn wrong_condition(v: &mut [f64]) {
    #[offload(if(v.len()))]
    for i in 0..v.len() { v[i] = 0.0; }
}

#[offload]
fn in_a_region(v: &mut [f64]) {
    #[offload(region)]
    for step in 0..9 {
        #[offload]
        for i in 0..v.len() { v[i] = step > 2; }
    }
}

#[offload]
fn misspelt_local(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { let scale = 2.0; v[i] = scael; }
}

#[offload]
fn misspelt_in_clauses(v: &mut [f64], mut total: f64, mut scratch: [f64; 2]) {
    #[offload(reduce(+: totl))]
    for i in 0..v.len() { total += v[i]; }
    #[offload(private(scrach))]
    for i in 0..v.len() { scratch[0] = v[i]; v[i] = scratch[0]; }
}

#[offload(routine)]
fn misspelt_in_a_routine(x: f64) -> f64 { nowhere(x) }

#[offload]
fn wrong_literal(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = 1; }
}

#[offload]
fn under_data(v: &mut [f64], w: &[f32]) {
    #[offload(data(v, w))]
    for _ in 0..9 {
        #[offload]
        for i in 0..v.len() { v[i] = w[i]; }
    }
}

#[offload]
fn scalar_under_data(v: &mut [f64], a: f64) {
    #[offload(data(v, a))]
    for _ in 0..9 {
        #[offload]
        for i in 0..v.len() { v[i] = a; }
    }
}

#[offload(routine)]
fn bump(cells: &mut [f64]) { cells[0] += 1.0; }

#[offload]
fn passed_whole(cells: &mut [f64]) {
    #[offload]
    for _ in 0..9 { bump(cells); }
}

#[offload]
fn each_wrong_argument_once(v: &[f32], out: &mut [f64], k: f32) {
    #[offload]
    for i in 0..9 { out[i] = halve(k) + halve(2); }
    #[offload]
    for i in 0..9 { out[i] = out[i].powi(v[i]) + out[i].powf(2) + out[i].max(v[i].sqrt()) + out[i].powi(halve(1.0)); }
}

fn main() {}

//! `region` and `data`.
use offload::offload;

#[offload]
fn clause_of_a_loop(v: &[f64]) -> f64 {
    let mut total = 0.0;
    #[offload(region, reduce(+: total))]
    for x in v { total += x; }
    total
}

#[offload]
fn leaving(v: &mut [f64]) {
    #[offload(region)]
    loop {
        #[offload]
        for x in v.iter_mut() { *x *= 0.5; }
        if v[0] < 1.0 { return; }
    }
}

fn checkpoint(_step: usize) {}

#[offload]
fn host_code(v: &mut [f64]) {
    #[offload(region)]
    for step in 0..9 {
        #[offload]
        for x in v.iter_mut() { *x *= 0.5; }
        checkpoint(step);
    }
}

#[offload]
fn all_at_once(v: &mut [f64]) {
    #[offload(region)]
    for step in 0..9 {
        #[offload]
        for i in 1..v.len() { v[i] = v[i - 1]; }
        let _label = format!("{step}");
    }
}

#[offload]
async fn waiting(v: &mut [f64]) {
    #[offload(data(v))]
    {
        #[offload]
        for x in v.iter_mut() { *x = 0.0; }
        async {}.await;
    }
}

#[offload]
fn not_a_container(scale: f64) -> f64 {
    #[offload(data(scale))]
    { scale * 2.0 }
}

#[offload]
fn exchanging_inputs<'a>(mut a: &'a [f64], mut b: &'a [f64], out: &mut [f64]) {
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for i in 0..out.len() { out[i] += a[i] - b[i]; }
        std::mem::swap(&mut a, &mut b);
    }
}

struct State { height: Vec<f64> }

#[offload]
fn exchanging_structs(mut now: State, mut next: State) {
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for i in 0..now.height.len() { next.height[i] = now.height[i]; }
        std::mem::swap(&mut now, &mut next);
    }
}

fn main() {}

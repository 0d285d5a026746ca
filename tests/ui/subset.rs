//! Rust that offloaded code cannot hold, whatever its types are.
use offload::offload;

macro_rules! twice { ($x:expr) => { $x * 2 }; }

#[offload]
fn leaving(v: &[Option<u32>], out: &mut [u32]) -> Option<u32> {
    'rounds: for _ in 0..3 {
        #[offload]
        for i in 0..v.len() {
            if i == 2 { break; }
            if i == 3 { return None; }
            if i == 4 { continue 'rounds; }
            out[i] = v[i]?;
        }
    }
    None
}

#[offload]
fn headers(v: &mut [u32]) {
    #[offload]
    for x in v.iter_mut().filter(|x| **x > 0) { *x = 0; }
    #[offload]
    for i in (0..2).chain(4..6) { v[i] = 0; }
}

#[offload]
fn host_only(out: &mut [usize], outside: fn(usize) -> usize) {
    #[offload]
    for i in 0..out.len() {
        let _text = "text";
        let _list = vec![1, 2, 3];
        let _empty = Vec::<u8>::new();
        let _collected: Vec<_> = (0..i).collect();
        let _scanned = (0..i).flat_map(|k| 0..k).count();
        let _formatted = format!("{i}");
        let _result: Result<usize, ()> = Ok(i);
        let _address = &raw const i;
        out[i] = twice!(i);
        out[i] = outside(i);
        out[i] = unsafe { i.unchecked_add(1) };
        fn helper() {}
    }
}

#[offload]
fn conditional(out: &mut [usize]) {
    #[offload]
    for i in 0..out.len() {
        #[cfg(any())]
        continue;
        #[cfg(any())]
        let i = 0;
        out[i] = [#[cfg(any())] 1, 2][0];
    }
}

struct Pair(u32, u32);

#[offload]
fn patterns(v: &[[u32; 3]], out: &mut [u32]) {
    #[offload]
    for i in 0..v.len() {
        let [_, _rest @ ..] = v[i];
        let [_a, _b]: [u32; 2];
        let (p, q);
        Pair(p, q) = Pair(1, 2);
        out[i] = p + q;
    }
}

#[offload]
fn values(v: &[u32], out: &mut [u32], a: &mut Vec<u32>, b: &mut Vec<u32>) {
    #[offload]
    for i in 0..out.len() {
        out[i] = v.iter().filter(|x| **x > 0).enumerate().count() as u32;
        out[i] = v.iter().zip(v.iter().filter(|x| **x > 0)).count() as u32;
        let mut items = v.iter();
        out[i] = items.any(|x| *x > 0) as u32;
        let mut grown = vec![0; 4];
        grown.push(1);
    }
    #[offload]
    for i in 0..out.len() {
        a[i] = b[i];
        std::mem::swap(a, b);
    }
}

#[offload]
fn a_function_that_is_also_a_module(v: &mut [f64]) {
    #[offload]
    for x in v { *x = num_traits::cast(3u8).unwrap(); }
}

#[offload]
fn a_counter_of_its_own(v: &mut [u32]) {
    #[offload]
    for x in v {
        static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        *x = NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    }
}

#[offload]
fn a_method_of_a_vector_by_its_path(v: &Vec<u32>, out: &mut [usize]) {
    #[offload]
    for i in 0..9 { out[i] = Vec::len(v); }
}

fn main() {}

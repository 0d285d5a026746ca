//! The first call of a kernel, in a child process that has already run another.

use crate::harness::{LEAST_RUNS, Row, Timing, clock};
use offload::{Array, Device, offload};
use std::{env, fs, path::Path, process::Command};

#[offload]
fn triad(a: &mut Array<f32>, b: &Array<f32>, c: &Array<f32>) {
    #[offload]
    for i in 0..a.len() {
        a[i] = b[i] + 3.0 * c[i];
    }
}

/// The child's side: prints the microseconds that the call took, and how many kernels it compiled.
#[offload]
pub fn time_one_call() {
    const LEN: usize = 1000;
    let [mut a, mut b, mut c] = [(); 3].map(|()| Array::<f32>::zeros([LEN]));
    #[offload]
    for i in 0..LEN {
        a[i] = -1.0;
        b[i] = 1.0;
        c[i] = 2.0;
    }
    let compiles = offload::stats().compiles;
    let (time, ()) = clock(|| triad(&mut a, &b, &c));
    assert_eq!(a.to_vec(), [7.0; LEN]);
    println!("{time} {}", offload::stats().compiles - compiles);
}

fn time_in_child(cache: &Path, expect_compile: bool) -> f64 {
    let mut command = Command::new(env::current_exe().expect("this program has a path"));
    // NVRTC keeps a cache of its own, unless told not to.
    command.arg("--time-one-call").env("OFFLOAD_CACHE", cache).env("CUDA_CACHE_DISABLE", "1");
    let output = command.output().expect("cannot start the child process");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).replace('\n', " "));
    let line = String::from_utf8_lossy(&output.stdout);
    let (time, compiles) = line.trim().split_once(' ').expect("the child prints two numbers");
    if matches!(Device::current(), Device::Cuda(_)) {
        assert_eq!(compiles != "0", expect_compile, "the child compiled {compiles} kernels");
    }
    time.parse().expect("the child prints a time")
}

fn with_empty_cache<T>(body: impl FnOnce(&Path) -> T) -> T {
    let cache = env::temp_dir().join(format!("offload-scoreboard-{}", std::process::id()));
    fs::create_dir(&cache).unwrap_or_else(|error| panic!("cannot create {}: {error}", cache.display()));
    let result = body(&cache);
    fs::remove_dir_all(&cache).unwrap_or_else(|error| panic!("cannot remove {}: {error}", cache.display()));
    result
}

pub fn compiled(row: &Row) {
    let time = |_| with_empty_cache(|cache| time_in_child(cache, true));
    row.sizes([1], |cell, _| cell.contend("offload", 0, || Timing((0..LEAST_RUNS).map(time).collect())));
}

pub fn cached(row: &Row) {
    let times = |cache: &Path| {
        time_in_child(cache, true);
        Timing((0..LEAST_RUNS).map(|_| time_in_child(cache, false)).collect())
    };
    row.sizes([1], |cell, _| cell.contend("offload", 0, || with_empty_cache(times)));
}

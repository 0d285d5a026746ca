//! Tests of the device and memory layers, with kernels written by hand.
//!
//! They run on the emulator, each in a process of its own. With `OFFLOAD_DEVICE=cuda`, those that inject no fault
//! run on that card instead.

mod cache;
mod coherence;
mod deferred;
mod launches;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::{env, thread};

use crate::cuda::{Geometry, Gpu};
use crate::device::{self, Target};
use crate::memory::{Buffer, Container, ContainerMut, Need};
use crate::{Stats, stats};

const CHILD: &str = "OFFLOAD_TEST_CHILD";
const EMULATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/emulator/run");

const AFFINE: &str = r#"
struct Params { unsigned* x; unsigned long long start, end; unsigned scale, offset; };
extern "C" __global__ void affine(Params p) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
    for (auto i = p.start + blockIdx.x * blockDim.x + threadIdx.x; i < p.end; i += gridDim.x * blockDim.x)
        p.x[i] = p.x[i] * p.scale + p.offset;
}"#;

fn in_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// A command that repeats the current test on the emulator, unless that cannot run here.
fn emulated(variables: &[(&str, &str)]) -> Option<Command> {
    let name = thread::current().name().unwrap().to_owned();
    let supported = cfg!(all(target_os = "linux", target_arch = "x86_64")) && std::path::Path::new(EMULATOR).exists();
    if !supported || Command::new("g++").arg("--version").output().is_err() {
        assert!(!env::var("OFFLOAD_TEST_REQUIRE").is_ok_and(|list| list.contains("emulator")), "there is no emulator");
        eprintln!("SKIPPED (emulator) {name}");
        return None;
    }
    let mut command = Command::new(EMULATOR);
    command.args(variables.iter().map(|(name, value)| format!("{name}={value}")));
    command.arg(env::current_exe().unwrap()).args([&name, "--exact", "--nocapture"]).env(CHILD, "1");
    Some(command)
}

/// Runs `command` and returns what it printed.
#[track_caller]
fn passed(mut command: Command) -> String {
    let ended = command.output().unwrap();
    let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
    assert!(ended.status.success() && output.contains("1 passed"), "{output}");
    output
}

fn gpu() -> &'static Gpu {
    let Target::Gpu(gpu) = device::current() else { panic!("the device is not a GPU") };
    gpu
}

#[track_caller]
fn on_emulator(variables: &[(&str, &str)], body: impl FnOnce(&'static Gpu)) {
    if in_child() {
        body(gpu());
    } else if let Some(command) = emulated(variables) {
        passed(command);
    }
}

#[track_caller]
fn on_gpu(body: impl FnOnce(&'static Gpu)) {
    if env::var("OFFLOAD_DEVICE").is_ok_and(|device| device == "cuda") { body(gpu()) } else { on_emulator(&[], body) }
}

/// Queues `x[i] = x[i] * scale + offset`.
fn launch_affine(gpu: &'static Gpu, address: u64, range: Range<usize>, scale: u32, offset: u32) {
    let words = [address, range.start as u64, range.end as u64, u64::from(offset) << 32 | u64::from(scale)];
    let kernel = gpu.kernel(AFFINE, "affine", false, 0).unwrap();
    let geometry = Geometry { blocks: 2, threads: 32, cooperative: false };
    // SAFETY: the bytes are `Params`, and the callers own the range.
    unsafe { gpu.launch(kernel, geometry, words.map(u64::to_ne_bytes).as_flattened()) }.unwrap();
}

/// What the launcher does for `x[i] = x[i] * scale + offset`.
fn affine<C>(gpu: &'static Gpu, x: &mut C, range: Range<usize>, scale: u32, offset: u32)
where
    C: ContainerMut<Element = u32> + ?Sized,
{
    let need = Need { range: range.clone(), upload: scale != 0, write: true };
    // SAFETY: the buffer is exclusive, and the kernel writes the whole range.
    unsafe {
        let lease = C::buffer_mut(x).on_device(gpu, need, "x").unwrap();
        assert!(lease.address().is_multiple_of(16));
        launch_affine(gpu, lease.address(), range.clone(), scale, offset);
        lease.finish(range).unwrap();
    }
}

/// What a kernel that reads `range` would see.
fn seen_on<C: Container<Element = u32> + ?Sized>(gpu: &'static Gpu, x: &C, range: Range<usize>) -> Vec<u32> {
    let (buffer, mut seen): (Buffer, _) = (C::buffer(x), vec![0u32; range.len()]);
    // SAFETY: the range is leased, and `seen` is as long.
    unsafe {
        let lease = buffer.on_device(gpu, Need { range: range.clone(), upload: true, write: false }, "x").unwrap();
        let address = lease.address().wrapping_add(4 * range.start as u64);
        gpu.download(seen.as_mut_ptr().cast(), address, 4 * range.len()).unwrap();
        lease.finish(0..0).unwrap();
    }
    seen
}

fn counted(work: impl FnOnce()) -> Stats {
    let before = stats();
    work();
    stats() - before
}

/// The bytes that `work` moves to the card and to the host.
fn moved(work: impl FnOnce()) -> (u64, u64) {
    let stats = counted(work);
    (stats.bytes_to_device, stats.bytes_to_host)
}

#[track_caller]
fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(work)).map(drop).expect_err("expected a panic");
    payload.downcast_ref::<String>().cloned().unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
}

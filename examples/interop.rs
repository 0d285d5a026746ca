//! Shares device memory with cudarc in both directions, with no copies.

use offload::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use offload::cudarc::nvrtc::{self, compile_ptx};
use offload::{Array, Device, OnDevice, offload, stats};
use std::error::Error;

const LEN: u32 = 1 << 16;

const KERNEL: &str = r#"
extern "C" __global__ void triple(unsigned* items, unsigned len) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) items[i] *= 3;
}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::try_current()?;
    let Device::Cuda(ordinal) = device else {
        println!("this example needs a GPU, and the device is {device}; the example `doctor` says what is missing");
        return Ok(());
    };
    println!("device: {device}");
    // SAFETY: NVRTC's initialisers are safe to run.
    if !unsafe { nvrtc::sys::is_culib_present() } {
        return Err("cudarc looks for NVRTC only on the loader's path; add its folder to LD_LIBRARY_PATH".into());
    }
    // The card's primary context, which the loops use too.
    let context = CudaContext::new(ordinal)?;
    let triple = context.load_module(compile_ptx(KERNEL)?)?.load_function("triple")?;

    // A loop, our own kernel and another loop, ordered by the stream that they share.
    let mut numbers = counting_numbers();
    numbers.with_cuda_mut(|mut items, stream| {
        let mut launch = stream.launch_builder(&triple);
        // SAFETY: the arguments are those of `triple`, and `items` has `LEN` elements.
        unsafe { launch.arg(&mut items).arg(&LEN).launch(LaunchConfig::for_num_elems(LEN)) }
    })??;
    let total = total(&numbers);
    assert_eq!(total, 3 * (0..u64::from(LEN)).sum::<u64>());
    println!("an Array, tripled by our own kernel, sums to {total}");

    // A loop on memory that cudarc owns.
    let stream = context.default_stream();
    let mut ones = stream.clone_htod(&vec![1; LEN as usize])?;
    add_to(OnDevice::of_mut(&mut ones), &numbers);
    assert!(stream.clone_dtoh(&ones)?.into_iter().eq((0..LEN).map(|i| 3 * i + 1)));
    println!("a CudaSlice, updated by a loop, is right too");

    assert_eq!((stats().bytes_to_device, stats().bytes_to_host), (0, 0), "the loops copied an array");
    Ok(())
}

#[offload]
fn counting_numbers() -> Array<u32> {
    let mut numbers = Array::<u32>::zeros([LEN as usize]);
    #[offload]
    for i in 0..LEN {
        numbers[i as usize] = i;
    }
    numbers
}

#[offload]
fn total(numbers: &Array<u32>) -> u64 {
    let mut total = 0;
    #[offload(reduce(+: total))]
    for &number in numbers {
        total += u64::from(number);
    }
    total
}

#[offload]
fn add_to(sums: &mut OnDevice<u32>, terms: &Array<u32>) {
    #[offload]
    for i in 0..terms.len() {
        sums[i] += terms[i];
    }
}

//! The mistakes that the emulator catches, and the faults that it injects.

use cudarc::driver::CudaContext;

use super::{KERNELS, Kernel, Result, kernel};
use crate::support::{emulator_counter, fails_on_emulator, passes_on_emulator, real_nvrtc};

fn kernel_with_body(body: &str) -> Result<Kernel> {
    Kernel::load(0, &format!("extern \"C\" __global__ void wrong(unsigned* data) {{\n{body}\n}}"), "wrong")
}

#[test]
fn catches_wrong_kernels() {
    for (body, message) in [
        (
            "if (threadIdx.x == 5) __syncthreads(); else __syncwarp();",
            "deadlock: a warp operation with mask 0xffffffff",
        ),
        ("while (*(volatile unsigned*)data == 0) __nanosleep(1);", "deadlock: a spin loop"),
        ("__syncwarp(1);", "thread 1: a warp operation whose mask leaves out the calling lane"),
        ("data[0] = ((uint4*)(data + 1))->w;", "a misaligned access at default_program:2"),
        ("__shared__ int few[4]; few[threadIdx.x] = 1;", "thread 4: an index outside a local or shared array"),
        ("data[0] = (int)threadIdx.x + 0x7fffffff;", "thread 1: signed overflow"),
        ("data[8] = 1;", "a write past an allocation of 32 bytes"),
        ("data[-1] = 1;", "a write before an allocation of 32 bytes"),
        ("data[0] = data[64];", "an illegal address"),
    ] {
        fails_on_emulator(&[], message, || drop(kernel_with_body(body).unwrap().run(1, 32, &[0; 8])));
    }
}

#[test]
fn a_missing_barrier_shows() {
    passes_on_emulator(&[], || {
        let racy = "__shared__ unsigned x; if (threadIdx.x == 0) x = 7; if (threadIdx.x == 40) data[blockIdx.x] = x;";
        assert_eq!(kernel_with_body(racy).unwrap().run(2, 64, &[0; 2]).unwrap(), [7, 0xcdcd_cdcd]);
    });
}

#[test]
fn the_real_nvrtc_has_the_first_word() {
    let Some(nvrtc) = real_nvrtc() else { return };
    passes_on_emulator(&[("EMULATOR_REAL_NVRTC", &nvrtc)], || {
        Kernel::load(0, KERNELS, "sum").unwrap();
        let error = kernel_with_body("atomicAdd((char*)data, 1);").err().unwrap().to_string();
        assert!(error.contains("no instance of overloaded function"), "{error}");
    });
}

#[test]
fn injects_errors() {
    for (variable, value, error) in [
        ("EMULATOR_DEVICES", "0", "CUDA_ERROR_NO_DEVICE"),
        ("EMULATOR_MEMORY", "1000", "CUDA_ERROR_OUT_OF_MEMORY"),
        ("EMULATOR_DRIVER_VERSION", "12.4", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"),
        ("EMULATOR_COMPUTE_CAPABILITY", "8.6", "CUDA_ERROR_NO_BINARY_FOR_GPU"),
        ("EMULATOR_LOSE_CONTEXT_AT_LAUNCH", "1", "CUDA_ERROR_ILLEGAL_ADDRESS"),
    ] {
        fails_on_emulator(&[(variable, value)], error, || drop(kernel("sum").run(1, 256, &[0; 257]).unwrap()));
    }
}

#[test]
fn flips_one_bit() {
    for variable in ["EMULATOR_FLIP_IN_UPLOAD", "EMULATOR_FLIP_AFTER_LAUNCH"] {
        passes_on_emulator(&[(variable, "2")], || {
            let idle = kernel_with_body("").unwrap();
            assert_eq!([(); 3].map(|()| idle.run(1, 1, &[8, 8]).unwrap()), [[8, 8], [9, 8], [8, 8]]);
        });
    }
}

#[test]
fn counts() {
    passes_on_emulator(&[], || {
        kernel_with_body("").unwrap().run(1, 1, &[0]).unwrap();
        let _live = CudaContext::new(1).unwrap().default_stream().alloc_zeros::<u8>(100).unwrap();
        assert_eq!(["allocations", "live_bytes", "launches"].map(|name| emulator_counter(name).unwrap()), [2, 100, 1]);
    });
}

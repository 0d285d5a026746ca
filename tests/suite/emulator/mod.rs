//! Tests of the emulator itself, with hand-written kernels.

mod faults;

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};

use crate::support::passes_on_emulator;

const KERNELS: &str = include_str!("kernels.cu");

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A kernel whose parameter is one array.
struct Kernel {
    stream: Arc<CudaStream>,
    function: CudaFunction,
    cooperative: bool,
}

impl Kernel {
    fn load(device: usize, source: &str, name: &str) -> Result<Self> {
        let context = CudaContext::new(device)?;
        let ptx = compile_ptx_with_opts(source, CompileOptions { arch: Some("compute_90"), ..Default::default() })?;
        let function = context.load_module(ptx)?.load_function(name)?;
        Ok(Self { stream: context.default_stream(), function, cooperative: false })
    }

    fn run(&self, blocks: u32, threads: u32, data: &[u32]) -> Result<Vec<u32>> {
        let mut data = self.stream.clone_htod(data)?;
        let config = LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 };
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&mut data);
        // SAFETY: the kernel takes one pointer, and the emulator stops one that strays.
        unsafe { if self.cooperative { launch.launch_cooperative(config) } else { launch.launch(config) } }?;
        Ok(self.stream.clone_dtoh(&data)?)
    }
}

fn kernel(name: &str) -> Kernel {
    Kernel::load(0, KERNELS, name).unwrap()
}

#[test]
fn reduces_with_shuffles_from_many_threads_on_two_devices() {
    passes_on_emulator(&[], || {
        let kernels = [0, 1].map(|device| Kernel::load(device, KERNELS, "sum").unwrap());
        std::thread::scope(|scope| {
            for (blocks, kernel) in (100..108).zip(kernels.iter().cycle()) {
                scope.spawn(move || {
                    let data: Vec<u32> = (0..=blocks * 256).collect();
                    assert_eq!(kernel.run(blocks, 256, &data).unwrap()[0], data.iter().sum::<u32>());
                });
            }
        });
    });
}

#[test]
fn teams_of_one_warp_diverge() {
    passes_on_emulator(&[], || {
        let data: Vec<u32> = (0..64).collect();
        let mut expected = data.clone();
        for (team, values) in expected.chunks_mut(8).take(6).enumerate() {
            for _ in 0..team {
                (1..8).for_each(|lane| values[lane] += values[lane - 1]);
            }
            values.reverse();
        }
        let teams = kernel("teams");
        for _order in 0..2 {
            assert_eq!(teams.run(1, 64, &data).unwrap(), expected);
        }
    });
}

#[test]
fn votes_and_intrinsics() {
    passes_on_emulator(&[], || {
        let expected =
            [0x2222_2222, 1, 0, -5i32 as u32, u32::MAX, 64, 62, 32, 6, 1, 0x0055_2277, 0x6000_0000, i32::MAX as u32];
        assert_eq!(kernel("votes").run(1, 32, &[0; 13]).unwrap(), expected);
    });
}

#[test]
fn cooperative_blocks_run_together_with_their_own_shared_memory() {
    passes_on_emulator(&[], || {
        let rotate = Kernel { cooperative: true, ..kernel("rotate") };
        for _order in 0..4 {
            assert_eq!(rotate.run(4, 96, &[0, 1, 2, 3, 4]).unwrap(), [80, 3, 4, 1, 2]);
        }
        assert!(rotate.run(5, 96, &[0; 6]).unwrap_err().to_string().contains("COOPERATIVE_LAUNCH_TOO_LARGE"));
    });
}

#[test]
fn blocks_look_back() {
    passes_on_emulator(&[], || {
        let data = [vec![0; 5], vec![1; 5 * 128]].concat();
        assert_eq!(kernel("look_back").run(5, 128, &data).unwrap()[..5], [128, 256, 384, 512, 640]);
    });
}

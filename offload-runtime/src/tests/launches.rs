//! Kernels, the pool, transfers and waiting.

use super::*;

#[test]
fn a_kernel_is_built_once_for_all_threads() {
    on_gpu(|gpu| {
        let address = || std::ptr::from_ref(gpu.kernel(AFFINE, "affine", false, 0).unwrap()).addr();
        let kernels = thread::scope(|scope| [(); 4].map(|()| scope.spawn(address)).map(|job| job.join().unwrap()));
        assert_eq!(kernels, [address(); 4]);
        let kernel = gpu.kernel(AFFINE, "affine", false, 0).unwrap();
        assert!(kernel.resident_blocks(256) >= gpu.properties().multiprocessors);
        assert_eq!(kernel.resident_blocks(2048), 0);
    });
}

#[test]
fn rejected_source_is_called_our_bug() {
    on_gpu(|gpu| {
        let source = "extern \"C\" __global__ void k(int p) { undeclared_name = p; }";
        let message = gpu.kernel(source, "k", false, 0).err().unwrap().to_string();
        let (log, listing) = message.split_once("--- source").unwrap();
        assert!(
            log.contains("bug in offload") && log.contains("undeclared_name") && listing.contains(source),
            "{message}"
        );
    });
}

#[test]
fn transfers_of_any_size_arrive_whole() {
    on_gpu(|gpu| {
        for bytes in [0, 1, 4097, (128 << 10) + 1, 700_001, (9 << 20) + 3] {
            let sent: Vec<u8> = (0..bytes).map(|at| (at % 251) as u8).collect();
            let (memory, mut back) = (gpu.alloc(bytes, "test").unwrap(), vec![0xff; bytes + 1]);
            // SAFETY: all three are at least `bytes` long.
            let round_trip = || unsafe {
                gpu.upload(memory.address(), sent.as_ptr(), bytes).unwrap();
                gpu.download(back.as_mut_ptr(), memory.address(), bytes).unwrap();
            };
            assert_eq!(moved(round_trip), (bytes as u64, bytes as u64));
            assert!(back[..bytes] == sent && back[bytes] == 0xff, "{bytes} bytes");
        }
    });
}

#[test]
fn a_mailbox_is_seen_and_comes_back_zeroed() {
    on_gpu(|gpu| {
        for _ in 0..2 {
            let mailbox = gpu.mapped(4).unwrap();
            // SAFETY: the mailbox holds one aligned word.
            let read = || unsafe { mailbox.host().cast::<u32>().read_volatile() };
            let timed = || gpu.timed(|| launch_affine(gpu, mailbox.address(), 0..1, 2, 7)).unwrap().0;
            assert_eq!(counted(timed).launches, 1);
            gpu.wait_until(|| read() != 0).unwrap();
            assert_eq!(read(), 7);
        }
        assert!(gpu.wait_until(|| false).unwrap_err().to_string().contains("without its result"));
    });
}

#[test]
fn waiting_notices_a_lost_context() {
    on_emulator(&[("EMULATOR_LOSE_CONTEXT_AT_LAUNCH", "1")], |gpu| {
        let mailbox = gpu.mapped(4).unwrap();
        launch_affine(gpu, mailbox.address(), 0..1, 0, 1);
        assert!(gpu.wait_until(|| false).unwrap_err().to_string().contains("context is lost"));
    });
}

#[test]
fn idle_memory_is_reused_and_given_back_when_needed() {
    on_emulator(&[("EMULATOR_MEMORY", "10000000")], |gpu| {
        let first = gpu.alloc(4_000_000, "first").unwrap().address();
        assert_eq!(gpu.alloc(3_900_000, "second").unwrap().address(), first);
        let large = gpu.alloc(8_000_000, "large").unwrap();
        let error = gpu.alloc(3_000_000, "depth").err().unwrap();
        let expected = format!("`depth` needs 3000000 bytes, and {} of 10000000", gpu.free_bytes().unwrap());
        assert!(error.is_out_of_memory() && error.to_string().contains(&expected), "{error}");
        assert!(gpu.alloc(usize::MAX, "absurd").is_err_and(|error| error.is_out_of_memory()));
        drop(large);
        gpu.alloc(3_000_000, "depth").unwrap();
    });
}

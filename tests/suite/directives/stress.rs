//! Loops at the limits: no memory, no context, huge arrays and many threads.

use super::cases::panic_of;
use super::*;
use crate::support::{at_full_size, emulator_counter, in_own_process, on_gpu, passes_on_emulator, side_by_side};
use offload::stats;

#[offload]
fn total(values: &[u32]) -> u64 {
    let mut total = 0;
    #[offload(reduce(+: total))]
    for i in 0..values.len() {
        total += values[i] as u64;
    }
    total
}

#[offload]
fn bump(counts: &mut Array<u32>, len: usize) {
    #[offload]
    for i in 0..len {
        counts[i] += 1;
    }
}

#[test]
fn a_loop_that_does_not_fit_names_its_variable_and_loses_nothing() {
    passes_on_emulator(&[("EMULATOR_MEMORY", "4000000")], || {
        let mut resident = Array::from(vec![1; 9001]);
        bump(&mut resident, 9001);
        let message = panic_of(|| total(&vec![1; 1_000_001]));
        assert!(message.contains("`values` needs 4000004 bytes") && message.contains("free"), "{message}");
        bump(&mut resident, 9001);
        assert_eq!(total(resident.as_slice()), 3 * 9001);
    });
}

#[test]
fn a_context_lost_during_a_reduction_ends_the_wait() {
    passes_on_emulator(&[("EMULATOR_LOSE_CONTEXT_AT_LAUNCH", "2")], || {
        let values = vec![2; 9001];
        assert_eq!(total(&values), 18_002);
        let mut resident = Array::from(values.clone());
        for message in [panic_of(|| offload::ops::sum(&resident)), panic_of(|| total(&values))] {
            assert!(message.contains("the CUDA context is lost"), "{message}");
        }
        offload::on(offload::Device::Cpu, || bump(&mut resident, 9001));
        assert_eq!(resident[9000], 3);
    });
}

#[test]
#[offload]
fn more_elements_than_fit_in_32_bits() {
    let len: usize = if at_full_size() { (1 << 32) + 1001 } else { 70_001 };
    let (mut bytes, mut sum, mut last, mut found) = (Array::<u8>::zeros([len]), 0u64, 0, Vec::new());
    #[offload]
    for i in 0..len {
        bytes[i] = (i % 251) as u8;
    }
    #[offload(reduce(+: sum))]
    for i in 0..len {
        sum += bytes[i] as u64;
        last = i;
    }
    #[offload]
    for i in (0..len).step_by(len / 2) {
        found.push(bytes[i]);
    }
    let (cycles, rest) = (len as u64 / 251, len as u64 % 251);
    assert_eq!((sum, last), (cycles * 250 * 251 / 2 + rest * (rest - 1) / 2, len - 1));
    assert_eq!(found, [0, len / 2, len - 1].map(|i| (i % 251) as u8));
    assert_eq!(bytes[len - 1], found[2]);
}

/// Launches about `launches` kernels, a few of which fail.
#[offload]
fn churn(launches: u64) {
    let (mut counts, mut rounds) = (Array::<u32>::zeros([300]), 0);
    for _ in 0..launches / 10 {
        (0..8).for_each(|_| bump(&mut counts, 300));
        rounds += 8;
        let mut sum = 0;
        #[offload(reduce(+: sum))]
        for i in 0..300 {
            sum += counts[i];
        }
        assert_eq!(sum, 300 * rounds);
        if rounds % 400 == 8 {
            let message = panic_of(|| bump(&mut Array::zeros([300]), 301));
            assert!(message.contains("the len is 300 but the index is 300"), "{message}");
        } else {
            bump(&mut counts.clone(), 300);
        }
    }
    assert!(!on_gpu() || stats().launches >= launches / 10 * 10);
}

/// The bytes that this process has in host memory, and on the device if the driver can tell.
fn memory_in_use() -> [u64; 2] {
    let status = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages: u64 = status.split(' ').nth(1).map_or(0, |pages| pages.parse().unwrap());
    // A real driver reports the whole card, so the figure is this test's own only if it runs alone.
    let whole_card = || {
        let (free, all) = cudarc::driver::CudaContext::new(0).unwrap().mem_get_info().unwrap();
        (all - free) as u64
    };
    let is_alone = on_gpu() && std::env::var_os("OFFLOAD_TEST_ALONE").is_some();
    [4096 * pages, emulator_counter("live_bytes").or_else(|| is_alone.then(whole_card)).unwrap_or(0)]
}

#[test]
fn sixteen_threads_soak_with_panics_mixed_in() {
    let launches = if at_full_size() { 1_000_000 } else { 3200 };
    let outcome = in_own_process(&[("RUST_BACKTRACE", "0")], || {
        let soak = |launches: u64| {
            side_by_side(16, || churn(launches / 16));
            memory_in_use()
        };
        let (warm, end) = (soak(launches / 10), soak(launches));
        assert!(end[0] < warm[0] + (32 << 20), "host memory grew from {} to {}", warm[0], end[0]);
        assert!(end[1] <= warm[1] + (4 << 20), "device memory grew from {} to {}", warm[1], end[1]);
    });
    outcome.inspect(|outcome| outcome.assert_passed());
}

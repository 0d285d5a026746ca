//! Choosing a device, and what is said when it is missing or fails.

use offload::{Array, Device, Installation, devices, on};

use crate::array::send;
use crate::support::{fails_on_emulator, has_gpu, on_emulator, passes_on_emulator};

/// Cannot be created, so nothing about NVRTC is remembered from a process with other settings.
const NO_CACHE: (&str, &str) = ("OFFLOAD_CACHE", "/dev/null/none");

fn start() {
    Device::current();
}

#[test]
fn on_nests_and_is_undone_by_a_panic() {
    on(Device::Cpu, || {
        assert_eq!(on(Device::Serial, Device::current), Device::Serial);
        assert!(std::panic::catch_unwind(|| on(Device::Serial, || panic!("inside"))).is_err());
        assert_eq!(Device::current(), Device::Cpu);
    });
}

#[test]
fn case_and_spaces_do_not_matter() {
    passes_on_emulator(&[("OFFLOAD_DEVICE", " CUDA : 1 ")], || assert_eq!(Device::current(), Device::Cuda(1)));
    passes_on_emulator(&[("OFFLOAD_DEVICE", "Auto")], || assert_eq!(Device::current(), Device::Cuda(0)));
}

#[test]
fn a_bad_setting_lists_the_good_ones() {
    fails_on_emulator(&[("OFFLOAD_DEVICE", "gpu")], "OFFLOAD_DEVICE: `gpu` is not a device; write `cuda`", start);
    fails_on_emulator(&[("OFFLOAD_DEVICE", "cuda:7")], "no card cuda:7: the NVIDIA driver sees 2", start);
}

#[test]
fn the_cards_are_listed() {
    passes_on_emulator(&[], || {
        assert_eq!(devices(), [Device::Cuda(0), Device::Cuda(1), Device::Cpu, Device::Serial]);
        let installation = Installation::inspect();
        assert_eq!(installation.driver.unwrap().major, 13);
        let name = installation.cards[1].properties.clone().unwrap().name;
        assert_eq!(Device::Cuda(1).to_string(), format!("cuda:1 ({name})"));
    });
}

#[test]
fn cuda_never_falls_back() {
    fails_on_emulator(&[("EMULATOR_DEVICES", "0")], "the NVIDIA driver sees no card", start);
    fails_on_emulator(&[("EMULATOR_DRIVER_VERSION", "11.8")], "supports only CUDA 11.8", start);
}

/// The libraries of a real installation would be found in place of the missing stand-ins.
fn cuda_is_installed() -> bool {
    has_gpu()
        || ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"].iter().any(|name| std::env::var_os(name).is_some())
        || std::path::Path::new("/usr/local/cuda").exists()
}

#[test]
fn a_missing_or_unsuitable_library_is_named() {
    if cuda_is_installed() {
        return crate::support::say("SKIPPED a_missing_or_unsuitable_library_is_named: CUDA may be installed here");
    }
    fails_on_emulator(&[("EMULATOR_WITHOUT", "driver")], "there is no NVIDIA driver", start);
    fails_on_emulator(&[("EMULATOR_WITHOUT", "nvrtc")], "was not found. NVRTC 13 comes with", start);
    fails_on_emulator(&[NO_CACHE, ("EMULATOR_DRIVER_VERSION", "12.4")], "is too new for the NVIDIA driver", start);
    fails_on_emulator(&[NO_CACHE, ("EMULATOR_COMPUTE_CAPABILITY", "7.0")], "(sm_70), which needs an older one", start);
    fails_on_emulator(&[NO_CACHE, ("EMULATOR_COMPUTE_CAPABILITY", "13.0")], "(sm_130), which needs a newer one", start);

    for (missing, notes) in [("nvrtc", 1), ("driver", 0)] {
        let outcome = on_emulator(&[("OFFLOAD_DEVICE", "auto"), ("EMULATOR_WITHOUT", missing)], || {
            assert_eq!(Device::current(), Device::Cpu);
            assert_eq!(std::thread::spawn(Device::current).join().unwrap(), Device::Cpu);
        });
        if let Some(outcome) = outcome {
            outcome.assert_passed();
            assert_eq!(outcome.output.matches("using CPU threads, because").count(), notes, "{outcome}");
        }
    }
}

#[test]
fn running_out_of_memory_loses_nothing() {
    passes_on_emulator(&[("EMULATOR_MEMORY", "1000000")], || {
        let mut resident = Array::from(vec![7u8; 600_000]);
        send(&mut resident);
        let message = Array::<u8>::try_zeros([500_000]).unwrap_err().to_string();
        assert!(message.contains("`Array of shape [500000]` needs 500000 bytes, and "), "{message}");
        let mut large = Array::from(vec![8u8; 500_000]);
        assert!(large.with_cuda_mut(|_, _| ()).unwrap_err().is_out_of_memory());
        assert_eq!(resident.into_vec(), vec![7; 600_000]);
        send(&mut large);
        assert_eq!(large.into_vec(), vec![8; 500_000]);
    });
}

#[cfg(unix)]
#[test]
fn use_after_fork_is_refused() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(child: i32, status: *mut i32, options: i32) -> i32;
        fn _exit(status: i32) -> !;
    }
    passes_on_emulator(&[], || {
        let mut array = Array::from([1, 2]);
        send(&mut array);
        let mut status = -1;
        // SAFETY: no other thread of this process is doing anything, and the child leaves by `_exit`.
        unsafe {
            match fork() {
                0 => _exit(i32::from(
                    !array.with_cuda(|_, _| ()).is_err_and(|error| error.to_string().contains("forked")),
                )),
                child => waitpid(child, &mut status, 0),
            }
        };
        assert_eq!((status, array.as_slice()), (0, &[1, 2][..]));
    });
}

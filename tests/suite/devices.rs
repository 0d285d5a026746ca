//! Runs the whole suite again on each device, unless `OFFLOAD_DEVICE` has picked one.

use std::env;
use std::process::Command;

use crate::support::{has_emulator, has_gpu, real_nvrtc, repeat_suite, say, skip, suite_on_emulator};

/// True in every repeat, which is what ends the recursion.
fn device_is_chosen() -> bool {
    env::var_os("OFFLOAD_DEVICE").is_some()
}

fn repeat(label: &str, command: &mut Command) {
    let outcome = repeat_suite(command);
    outcome.assert_passed();
    let notes = outcome.output.lines().filter(|line| line.starts_with("test result:") || line.starts_with("SKIPPED"));
    notes.for_each(|line| say(&format!("on {label}: {line}")));
}

fn repeat_on(device: &str) {
    repeat(device, Command::new(env::current_exe().unwrap()).env("OFFLOAD_DEVICE", device));
}

#[test]
fn serial() {
    if !device_is_chosen() {
        repeat_on("serial");
    }
}

#[test]
fn emulator_and_nvrtc() {
    if device_is_chosen() {
        return;
    }
    let nvrtc = real_nvrtc();
    if has_emulator() {
        let label = if nvrtc.is_some() { "the emulator, checked by NVRTC" } else { "the emulator" };
        repeat(label, &mut suite_on_emulator(&[("EMULATOR_REAL_NVRTC", nvrtc.as_deref().unwrap_or(""))]));
    } else if nvrtc.is_some() {
        skip("nvrtc", "the NVRTC check runs inside the emulator, which is missing");
    }
}

#[test]
fn gpu() {
    if device_is_chosen() {
        return;
    }
    if has_gpu() {
        repeat_on("cuda");
        // Here the default device is the GPU, so nothing else covers CPU threads.
        repeat_on("cpu");
    } else {
        skip("gpu", "there is no CUDA driver with a device");
    }
}

//! `OFFLOAD_REPORT`.

use offload::{Array, Device, offload, on};

use crate::support::{Outcome, on_emulator};

const REPORT: (&str, &str) = ("OFFLOAD_REPORT", "1");

#[offload]
fn gather(scale: f64, table: &[f64], at: &[usize], out: &mut [f64], resident: &mut Array<f64>) -> f64 {
    let mut top = 0.0f64;
    #[offload(reduce(max: top))]
    for i in 0..at.len() {
        out[i] += scale * table[at[i]];
        resident[i] = out[i];
        top = top.max(out[i]);
    }
    top
}

fn gather_thrice() {
    let (mut out, mut resident) = (vec![0.0; 100], Array::zeros([100]));
    for call in 1..=3 {
        assert_eq!(gather(2.0, &[1.0, 5.0], &[1; 100], &mut out, &mut resident), 10.0 * f64::from(call));
    }
}

#[track_caller]
fn assert_says_once(outcome: Option<Outcome>, lines: &[&str]) {
    let Some(outcome) = outcome else { return };
    outcome.assert_passed();
    let squeezed = outcome.output.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    for line in lines {
        assert_eq!(squeezed.matches(line).count(), 1, "expected `{line}` once:\n{outcome}");
    }
}

#[test]
fn a_kernel_is_described_once_and_its_copies_are_counted() {
    let lines = [
        "report.rs:13: loop in `gather`, on cuda:0",
        "first run as 1 block of",
        "top: reduce(max)",
        "\n scale: by value",
        "read, copied in",
        "out: read and written, copied in and out",
        "resident: written, resident",
        "check on line 14: index out of bounds",
        "report.rs:13 gather GPU 3 ",
        // Each call sends 202 words, and gets 100 back.
        " 4.8 kB 2.4 kB ",
        "each call copies its slices or vectors; put `#[offload(data(..))]`",
    ];
    assert_says_once(on_emulator(&[REPORT], gather_thrice), &lines);
}

#[test]
fn a_loop_on_the_host_is_described_too() {
    let lines =
        ["loop in `gather`, on cpu", "on one thread, as ", "out: read and written\n", "report.rs:13 gather CPU 3 "];
    assert_says_once(on_emulator(&[REPORT], || on(Device::Cpu, gather_thrice)), &lines);
}

#[offload]
fn any_negative_pair(v: &[f64]) -> bool {
    let mut found = false;
    #[offload(reduce(||: found))]
    for pair in v.chunks(v.len() / 2) {
        found = found || pair[0] < 0.0;
    }
    found
}

#[test]
fn variables_and_operators_are_named_as_they_are_written() {
    let outcome = on_emulator(&[REPORT], || assert!(any_negative_pair(&[1.0, 2.0, -3.0, 4.0])));
    assert!(outcome.as_ref().is_none_or(|outcome| !outcome.output.contains("by value")), "the header has no variables");
    assert_says_once(outcome, &["found: reduce(||)"]);
}

#[test]
fn nothing_is_said_unless_asked() {
    if let Some(outcome) = on_emulator(&[("OFFLOAD_REPORT", "0")], gather_thrice) {
        outcome.assert_passed();
        assert!(!outcome.output.contains("offload:"), "{outcome}");
    }
}

/// Summing floats into an array keeps a region from being one kernel.
#[offload]
fn region_of_launches() {
    let (mut heights, mut totals) = (vec![1.0; 1000], vec![0.0; 4]);
    #[offload(region)]
    for _ in 0..10 {
        #[offload]
        for height in heights.iter_mut() {
            *height += 1.0;
        }
        #[offload(reduce(+: totals))]
        for i in 0..heights.len() {
            totals[i % 4] += heights[i];
        }
    }
    assert_eq!((heights, totals), (vec![11.0; 1000], vec![250.0 * 65.0; 4]));
    assert_eq!((offload::stats().bytes_to_device, offload::stats().bytes_to_host), (8032, 8032));
}

#[test]
fn a_region_that_runs_loop_by_loop_says_why_and_copies_once() {
    assert_says_once(on_emulator(&[], region_of_launches), &["this region runs as a launch for each loop, because"]);
}

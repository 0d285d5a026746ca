//! The CUDA C for one loop, so that a change to what `OFFLOAD_DUMP` shows is seen in review.

use super::*;
use crate::support::on_emulator;
use std::{env, fs};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/directives/deepest.cu");

#[offload]
fn deepest(depth: &[i32], limit: i32) -> (i32, i32) {
    let (mut nmax, mut ierr) = (0, 0);
    #[offload(reduce(max: nmax, ierr))]
    for i in 0..depth.len() {
        if depth[i] > limit {
            ierr = 1;
            continue;
        }
        nmax = nmax.max(depth[i]);
    }
    (nmax, ierr)
}

#[test]
fn a_reduction_reads_as_before() {
    let folder = format!("{}/dump-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let outcome = on_emulator(&[("OFFLOAD_DUMP", &folder)], || {
        assert_eq!(deepest(&Vec::from_iter(0..9001), 8000), (8000, 1));
    });
    let Some(outcome) = outcome else { return };
    outcome.assert_passed();
    let source = fs::read_to_string(fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path()).unwrap();
    fs::remove_dir_all(folder).unwrap();

    // The device library comes first, and is not generated.
    let generated = source[source.find("struct Params").expect("no parameters")..].replace(file!(), "snapshot.rs");
    if env::var_os("OFFLOAD_TEST_UPDATE").is_some() {
        fs::write(SNAPSHOT, &generated).unwrap();
    }
    let expected = fs::read_to_string(SNAPSHOT).unwrap();
    assert!(generated == expected, "the kernel has changed; to accept it, set OFFLOAD_TEST_UPDATE=1:\n{generated}");
}

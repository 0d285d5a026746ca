//! The disk cache, across processes.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::*;

const COMPILED: &str = "compiles: 1, NVRTC loaded: true";
const HIT: &str = "compiles: 0, NVRTC loaded: false";

/// Runs a kernel in each child, and `parent` with an empty cache folder.
fn with_cache(parent: impl FnOnce(&Path)) {
    if in_child() {
        let mut x = [1, 2];
        affine(gpu(), &mut x, 0..2, 3, 1);
        assert_eq!(x, [4, 7]);
        let loaded = fs::read_to_string("/proc/self/maps").unwrap().contains("libnvrtc");
        println!("compiles: {}, NVRTC loaded: {loaded}", stats().compiles);
    } else if emulated(&[]).is_some() {
        let folder = env::temp_dir().join(format!("offload-{}-{:?}", std::process::id(), thread::current().id()));
        parent(&folder);
        fs::remove_dir_all(folder).unwrap();
    }
}

fn child(cache: &Path, variables: &[(&str, &str)]) -> Command {
    emulated(&[&[("OFFLOAD_CACHE", cache.to_str().unwrap())], variables].concat()).unwrap()
}

#[track_caller]
fn expect(cache: &Path, variables: &[(&str, &str)], expected: &str) {
    let output = passed(child(cache, variables));
    assert!(output.contains(expected), "expected `{expected}`:\n{output}");
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { entries(&path) } else { vec![path] }).collect()
}

#[test]
fn a_hit_does_not_load_nvrtc_and_another_card_misses() {
    with_cache(|cache| {
        expect(cache, &[], COMPILED);
        expect(cache, &[], HIT);
        expect(cache, &[("EMULATOR_COMPUTE_CAPABILITY", "8.0")], COMPILED);
        // The same card with another driver, for which the search finds another NVRTC.
        expect(cache, &[("EMULATOR_DRIVER_VERSION", "12.4"), ("EMULATOR_NVRTC_VERSION", "12.0")], COMPILED);
        expect(cache, &[], HIT);
    });
}

#[test]
fn damaged_entries_are_replaced() {
    with_cache(|cache| {
        expect(cache, &[], COMPILED);
        let damages: [fn(&mut Vec<u8>); 3] =
            [|bytes| bytes.truncate(bytes.len() / 2), |bytes| *bytes.last_mut().unwrap() ^= 1, Vec::clear];
        for damage in damages {
            for file in entries(cache) {
                let mut bytes = fs::read(&file).unwrap();
                damage(&mut bytes);
                fs::write(file, bytes).unwrap();
            }
            expect(cache, &[], COMPILED);
        }
        expect(cache, &[], HIT);
    });
}

#[test]
fn entries_are_private_and_others_are_distrusted() {
    with_cache(|cache| {
        expect(cache, &[], COMPILED);
        assert_eq!(fs::metadata(cache).unwrap().mode() & 0o777, 0o700);
        for file in entries(cache) {
            assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o600);
            fs::set_permissions(file, PermissionsExt::from_mode(0o666)).unwrap();
        }
        expect(cache, &[], COMPILED);
    });
}

#[test]
fn a_cache_that_cannot_be_written_fails_nothing() {
    with_cache(|folder| {
        // Permissions would not stop root, but a file in place of the folder does.
        fs::create_dir(folder).unwrap();
        fs::write(folder.join("file"), "").unwrap();
        expect(&folder.join("file"), &[], COMPILED);
    });
}

#[test]
fn processes_may_write_at_once() {
    with_cache(|cache| {
        thread::scope(|scope| {
            for command in [(); 4].map(|()| child(cache, &[])) {
                scope.spawn(|| passed(command));
            }
        });
        assert_eq!(entries(cache).len(), 2, "the kernel, and the note of where NVRTC is");
        expect(cache, &[], HIT);
    });
}

#[test]
fn the_source_is_dumped_even_on_a_hit() {
    with_cache(|cache| {
        expect(cache, &[], COMPILED);
        let dump = cache.join("dump");
        expect(cache, &[("OFFLOAD_DUMP", dump.to_str().unwrap())], HIT);
        let [file] = &entries(&dump)[..] else { panic!("expected one file") };
        assert_eq!(fs::read_to_string(file).unwrap(), AFFINE);
    });
}

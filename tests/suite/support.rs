//! Finds the test equipment, and runs tests again in child processes.

use std::cell::Cell;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fmt, io, thread};

use cudarc::driver::{result, sys};
use offload::{Device, stats};

/// Set in a child process: the number of the `in_child` call that it is to run, or `all` for the whole suite.
const CHILD: &str = "OFFLOAD_TEST_CHILD";
const BODY_STARTED: &str = "-- the body starts here --";
const EMULATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emulator/run");

/// Says that the current test lacks `equipment`, or fails it if `OFFLOAD_TEST_REQUIRE` lists that.
pub fn skip(equipment: &str, reason: &str) {
    let required = env::var("OFFLOAD_TEST_REQUIRE").unwrap_or_default();
    for name in required.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        assert!(
            ["emulator", "nvrtc", "gpu"].contains(&name),
            "OFFLOAD_TEST_REQUIRE lists `{name}`, which is none of emulator, nvrtc and gpu"
        );
        assert!(name != equipment, "OFFLOAD_TEST_REQUIRE lists `{name}`, but {reason}");
    }
    say(&format!("SKIPPED ({equipment}) {}: {reason}", test_name()));
}

/// Prints a line that the test harness does not capture.
pub fn say(line: &str) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn test_name() -> String {
    thread::current().name().expect("called from a test's own thread").to_owned()
}

/// Whether the emulator can run here. If not, reports the current test as skipped.
pub fn has_emulator() -> bool {
    static OBSTACLE: LazyLock<Option<&str>> = LazyLock::new(|| {
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            Some("the emulator needs Linux on x86-64")
        } else if !Path::new(EMULATOR).exists() || env::current_exe().unwrap().ends_with("dist/suite") {
            Some("this is a packed binary")
        } else {
            Command::new("g++").arg("--version").output().is_err().then_some("g++ is not installed")
        }
    });
    OBSTACLE.inspect(|reason| skip("emulator", reason)).is_none()
}

/// The path of NVIDIA's NVRTC. If there is none, reports the current test as skipped.
pub fn real_nvrtc() -> Option<String> {
    let path = env::var("EMULATOR_REAL_NVRTC").unwrap_or_else(|_| "/usr/local/cuda/lib64/libnvrtc.so".into());
    if !Path::new(&path).exists() {
        skip("nvrtc", &format!("`{path}` does not exist; set EMULATOR_REAL_NVRTC to NVIDIA's libnvrtc"));
        return None;
    }
    Some(path)
}

fn has_driver() -> bool {
    // SAFETY: this only opens and closes the driver's library.
    unsafe { sys::is_culib_present() }
}

/// Whether this process sees a real GPU.
pub fn has_gpu() -> bool {
    has_driver() && emulator_counter("launches").is_none() && result::init().is_ok()
}

/// Whether loops go to a GPU, real or emulated.
pub fn on_gpu() -> bool {
    matches!(Device::current(), Device::Cuda(_))
}

/// Whether kernels run slowly: on the emulator, or under a sanitizer, for which `OFFLOAD_TEST_SMALL` is set.
pub fn is_slow() -> bool {
    env::var_os("OFFLOAD_TEST_SMALL").is_some() || on_gpu() && !has_gpu()
}

/// Whether loops go to a real GPU at full speed, which runs full-size problems in moments. With no GPU at all, reports
/// that part of the current test as skipped.
pub fn at_full_size() -> bool {
    if !has_gpu() {
        skip("gpu", "its full-size problem needs a GPU");
    }
    on_gpu() && !is_slow()
}

/// Runs `work` on this many threads at once. They take turns under racecheck, which loses track of such launches.
pub fn side_by_side(threads: usize, work: impl Fn() + Sync) {
    let take_turns = env::var_os("OFFLOAD_TEST_IN_TURN").is_some();
    thread::scope(|scope| {
        for _ in 0..threads {
            let thread = scope.spawn(&work);
            if take_turns {
                thread.join().unwrap();
            }
        }
    });
}

/// Fails unless `work` moves no more than these bytes to the GPU and to the host.
#[track_caller]
pub fn moves_at_most<R>(to_device: u64, to_host: u64, work: impl FnOnce() -> R) -> R {
    let before = stats();
    let result = work();
    let moved = stats() - before;
    assert!(moved.bytes_to_device <= to_device && moved.bytes_to_host <= to_host, "{moved:?}");
    result
}

/// One of the process-wide counters in tests/emulator/README.md, or `None` when not on the emulator.
pub fn emulator_counter(name: &str) -> Option<u64> {
    let name = std::ffi::CString::new(name).unwrap();
    type Read = unsafe extern "C" fn(*const std::ffi::c_char) -> u64;
    if !has_driver() {
        return None;
    }
    // SAFETY: the library is present, and the stand-in driver defines the symbol with this signature.
    unsafe { sys::culib().get::<Read>(b"emulator_counter\0").ok().map(|read| read(name.as_ptr())) }
}

/// How a child process ended.
pub struct Outcome {
    /// Whether its tests passed.
    pub passed: bool,
    /// Its standard output, its standard error, then its exit status.
    pub output: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let ended = command.output().expect("cannot start the child process");
        let output = format!("{}{}", String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()), ended.status);
        Self { passed: ended.status.success(), output }
    }

    /// Fails unless the child passed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed, "the child process failed:\n{self}");
    }

    /// Fails unless the child failed and printed `message`.
    #[track_caller]
    pub fn assert_failed_with(&self, message: &str) {
        assert!(!self.passed && self.output.contains(message), "expected a failure with `{message}`:\n{self}");
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.output.lines().try_for_each(|line| writeln!(f, "  | {line}"))
    }
}

/// A command that runs this binary on the emulator, with `variables` overriding the emulator's own choices.
pub fn suite_on_emulator(variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new(EMULATOR);
    command.args(variables.iter().map(|(name, value)| format!("{name}={value}"))).arg(env::current_exe().unwrap());
    command
}

/// Runs `command`, which starts this binary, as a repeat of the whole suite.
pub fn repeat_suite(command: &mut Command) -> Outcome {
    Outcome::of(command.env(CHILD, "all"))
}

/// Runs `body` on the emulator, in a process of its own with `variables` set, and returns how that ended.
///
/// The child runs the current test again from its start, and takes only this call's `body`. So a test may make several
/// calls, but must not return early between them. The result is `None` in the child, where the emulator is missing, and
/// in the repeats that `devices` makes.
pub fn on_emulator(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<Outcome> {
    let is_repeat = env::var_os(CHILD).is_some();
    in_child(|| (!is_repeat && has_emulator()).then(|| suite_on_emulator(variables)), body)
}

/// As `on_emulator`, but on the device that this process uses, and in the repeats too.
pub fn in_own_process(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<Outcome> {
    let mut command = Command::new(env::current_exe().unwrap());
    command.envs(variables.iter().copied());
    in_child(|| Some(command), body)
}

fn in_child(command: impl FnOnce() -> Option<Command>, body: impl FnOnce()) -> Option<Outcome> {
    thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
    let call = CALLS.replace(CALLS.get() + 1).to_string();
    if let Some(wanted) = env::var(CHILD).ok().filter(|wanted| wanted != "all") {
        if wanted == call {
            println!("{BODY_STARTED}");
            body();
        }
        return None;
    }
    let arguments = [&test_name(), "--exact", "--include-ignored", "--nocapture"];
    let outcome = Outcome::of(command()?.args(arguments).env(CHILD, call));
    assert!(outcome.output.contains(BODY_STARTED), "the child process never reached the body:\n{outcome}");
    Some(outcome)
}

/// As `on_emulator`, and fails unless `body` passes.
#[track_caller]
pub fn passes_on_emulator(variables: &[(&str, &str)], body: impl FnOnce()) {
    if let Some(outcome) = on_emulator(variables, body) {
        outcome.assert_passed();
    }
}

/// As `on_emulator`, and fails unless `body` panics or aborts with `message`.
#[track_caller]
pub fn fails_on_emulator(variables: &[(&str, &str)], message: &str, body: impl FnOnce()) {
    if let Some(outcome) = on_emulator(variables, body) {
        outcome.assert_failed_with(message);
    }
}

//! `OFFLOAD_REPORT`: each schedule when it first runs, and at exit what each loop cost.

use super::{Launch, Site};
use crate::cuda::lock;
use crate::stats::{Stats, stats};
use offload_compiler::report::counted;
use offload_compiler::schedule::Transfer;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

/// A kernel shorter than this costs about as much to launch as to run.
const SHORT_KERNEL: Duration = Duration::from_micros(10);
/// Fewer calls than this are not worth rearranging.
const MANY_CALLS: u64 = 100;

/// What is known about a call only deep within it.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub on_gpu: bool,
    pub running: Duration,
    pub compiling: Duration,
    /// The least bytes that its kernel reads and writes.
    pub traffic: u64,
    /// Whether it copied a plain slice or vector, which it must do again at each call.
    pub staged: bool,
}

/// The calls of one loop on one kind of device.
struct Row {
    site: &'static Site,
    function: &'static str,
    is_region: bool,
    calls: u64,
    wall: Duration,
    cost: Cost,
    bytes_in: u64,
    bytes_out: u64,
}

static ROWS: Mutex<Vec<Row>> = Mutex::new(Vec::new());

thread_local! {
    static COST: Cell<Option<Cost>> = const { Cell::new(None) };
}

/// Adds to the cost of the call that this thread is measuring, if there is one.
pub(super) fn charge(add: impl FnOnce(&mut Cost)) {
    if let Some(mut cost) = COST.get() {
        add(&mut cost);
        COST.set(Some(cost));
    }
}

/// Runs `work`, whose time counts as compiling.
#[cold]
pub(super) fn preparing<R>(work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    charge(|cost| cost.compiling += start.elapsed());
    result
}

/// One call that is being measured.
pub(crate) struct Measurement<'a> {
    /// `None` once it turns out not to have run.
    launch: Option<Launch<'a>>,
    calls: u64,
    start: Instant,
    before: Stats,
}

impl<'a> Measurement<'a> {
    /// It ends when dropped, and counts as this many `calls`.
    #[cold]
    pub fn start(launch: Launch<'a>, calls: u64) -> Self {
        COST.set(Some(Cost::default()));
        Self { launch: Some(launch), calls, start: Instant::now(), before: stats() }
    }

    /// Says whether the GPU took the call, which does not count otherwise.
    pub(super) fn ran_on_gpu(&mut self, ran: bool) {
        charge(|cost| cost.on_gpu = true);
        self.launch = self.launch.filter(|_| ran);
    }
}

impl Drop for Measurement<'_> {
    #[cold]
    fn drop(&mut self) {
        let (wall, moved, cost) = (self.start.elapsed(), stats() - self.before, COST.take().unwrap_or_default());
        let Some(launch) = self.launch.filter(|_| !std::thread::panicking()) else { return };
        let (site, program) = (launch.site, launch.instance().plan.program());
        print_table_at_exit();
        let mut rows = lock(&ROWS);
        let row = match rows.iter().position(|row| std::ptr::eq(row.site, site) && row.cost.on_gpu == cost.on_gpu) {
            Some(at) => &mut rows[at],
            None => rows.push_mut(Row {
                site,
                function: &program.function,
                is_region: program.is_region,
                calls: 0,
                wall: Duration::ZERO,
                cost: Cost { on_gpu: cost.on_gpu, ..Cost::default() },
                bytes_in: 0,
                bytes_out: 0,
            }),
        };
        let wall = wall.saturating_sub(cost.compiling);
        row.calls += self.calls;
        row.wall += wall;
        row.cost.running += if cost.on_gpu { cost.running } else { wall };
        row.cost.compiling += cost.compiling;
        row.cost.traffic = row.cost.traffic.saturating_add(cost.traffic);
        row.cost.staged |= cost.staged;
        row.bytes_in += moved.bytes_to_device;
        row.bytes_out += moved.bytes_to_host;
    }
}

/// Whether anyone wants to hear of schedules.
#[inline]
pub(crate) fn is_heard() -> bool {
    super::settings().report || tracing::enabled!(target: "offload", tracing::Level::DEBUG)
}

/// Tells how `launch` runs on `device`, unless that has been told. `variant` tells the schedules of one instance apart.
#[cold]
pub(crate) fn tell_schedule(
    launch: Launch,
    device: &str,
    variant: usize,
    transfers: Option<&[Transfer]>,
    schedule: impl FnOnce() -> Vec<String>,
) {
    type Key = (usize, usize, String, Vec<bool>);
    static TOLD: Mutex<BTreeSet<Key>> = Mutex::new(BTreeSet::new());
    let (instance, site) = (launch.instance(), launch.site);
    let resident: Vec<_> =
        (0..instance.plan.program().captures.len()).map(|capture| launch.buffer(capture).is_resident()).collect();
    if !lock(&TOLD).insert((instance.id, variant, device.into(), resident.clone())) {
        return;
    }
    let (program, mut lines) = (instance.plan.program(), preparing(schedule));
    lines.extend(offload_compiler::report::roles(program, transfers.map(|transfers| (transfers, &resident[..]))));
    let (function, kind) = (&program.function, if program.is_region { "region" } else { "loop" });
    tracing::debug!(target: "offload", file = site.file, line = site.line, function, device, "{}", lines.join("; "));
    if super::settings().report {
        eprintln!(
            "offload: {}:{}: {kind} in `{function}`, on {device}\n    {}",
            site.file,
            site.line,
            lines.join("\n    ")
        );
    }
}

/// The first line of a kernel's schedule.
pub(super) fn grid(kernel: &str, blocks: u32, threads: u32) -> String {
    format!("kernel {kernel}, first run as {} of {}", counted(blocks, "block"), counted(threads, "thread"))
}

fn print_table_at_exit() {
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn print() {
        // Nothing can be done at exit about a closed stream.
        _ = std::io::stderr().write_all(table(&mut lock(&ROWS)).as_bytes());
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| _ = atexit(print));
}

fn table(rows: &mut [Row]) -> String {
    rows.sort_by_key(|row| std::cmp::Reverse(row.wall));
    let heading = ["loop", "on", "calls", "wall", "running", "each", "GB/s", "to GPU", "to host", "compiling"];
    let lines: Vec<_> = [heading.map(String::from)].into_iter().chain(rows.iter().map(Row::cells)).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let mut text = String::from("offload: time by loop\n");
    for line in &lines {
        _ = write!(text, "    {:1$}", line[0], width(0));
        (1..line.len()).for_each(|column| _ = write!(text, "  {:>1$}", line[column], width(column)));
        text.push('\n');
    }
    for (row, advice) in rows.iter().filter_map(|row| Some((row, row.advice()?))) {
        _ = writeln!(text, "offload: {}:{}: {advice}", row.site.file, row.site.line);
    }
    text
}

impl Row {
    fn each(&self) -> Duration {
        self.cost.running.div_f64(self.calls.max(1) as f64)
    }

    fn cells(&self) -> [String; 10] {
        let Cost { on_gpu, running, compiling, traffic, .. } = self.cost;
        let known = |is_known: bool, text: String| if is_known { text } else { "-".into() };
        [
            format!("{}:{} {}", self.site.file, self.site.line, self.function),
            if on_gpu { "GPU" } else { "CPU" }.into(),
            self.calls.to_string(),
            format!("{:.1?}", self.wall),
            format!("{running:.1?}"),
            format!("{:.1?}", self.each()),
            known(traffic > 0 && !running.is_zero(), format!("{:.0}", traffic as f64 / running.as_secs_f64() / 1e9)),
            bytes(self.bytes_in),
            bytes(self.bytes_out),
            known(!compiling.is_zero(), format!("{compiling:.1?}")),
        ]
    }

    fn advice(&self) -> Option<&'static str> {
        // The bus moves a byte in the time that the card's memory moves fifty or more.
        let copies_dominate = self.calls > 1 && (self.bytes_in + self.bytes_out) > self.cost.traffic / 50;
        match self.cost {
            Cost { on_gpu: false, .. } => None,
            Cost { staged: true, .. } if copies_dominate => Some(
                "each call copies its slices or vectors; put `#[offload(data(..))]` around the calls, or keep the data in an `offload::Array`",
            ),
            _ if self.calls >= MANY_CALLS && !self.is_region && self.each() < SHORT_KERNEL => Some(
                "launching costs as much as running; put `#[offload(region)]` on the code that repeats it, to launch once",
            ),
            _ => None,
        }
    }
}

fn bytes(count: u64) -> String {
    match count {
        0 => "-".into(),
        1..1_000 => format!("{count} B"),
        1_000..1_000_000 => format!("{:.1} kB", count as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", count as f64 / 1e6),
        _ => format!("{:.1} GB", count as f64 / 1e9),
    }
}

//! The walk over a nest's tiles, with the loads that come before a tile's iterations and the stores that follow.

use super::Emitter;
use super::nest::Nest;
use crate::ir::Root;
use crate::schedule::streams::address_slice;
use crate::schedule::{Axis, Bins, Store, Stream};
use crate::walk;

/// The names that one tile's code shares.
pub(super) struct Tile {
    pub number: String,
    /// Counts a thread's steps through the tile, and its neighbours within a step.
    pub step: String,
    lane: String,
    /// Whether it lies wholly within the nest, if such tiles have code of their own.
    whole: Option<String>,
    /// By level: where the tile begins, and where the level ends.
    origins: Vec<(String, String)>,
    /// By stream: its registers, or its part of shared memory.
    holders: Vec<String>,
    /// By level: its stride in a shared tile.
    strides: Vec<u32>,
}

/// One thread's step through a tile.
struct Step {
    /// By level: the position of its first iteration.
    positions: Vec<String>,
    /// The first lane that lies within the nest, and the one after the last.
    valid: (String, String),
    /// Its place in a shared tile.
    cell: String,
}

fn steps(axes: &[Axis], vector: u32) -> impl Iterator<Item = u32> {
    axes.iter().enumerate().map(move |(at, axis)| axis.tile.div_ceil(axis.threads * if at == 0 { vector } else { 1 }))
}

/// One digit of `number` in a mixed radix.
fn digit(number: &str, below: u32, radix: u32) -> String {
    match (below, radix) {
        (_, 1) => "0".into(),
        (1, _) => format!("{number} % {radix}"),
        _ => format!("{number} / {below} % {radix}"),
    }
}

impl Nest<'_> {
    pub fn items(&self) -> u32 {
        steps(&self.shared.axes, self.shared.vector).product()
    }
}

impl Emitter<'_> {
    pub fn tiles(&mut self, nest: &Nest, body: impl FnOnce(&mut Self, &Tile)) {
        let (shared, index, unsigned, team) = (nest.shared, nest.index, nest.unsigned(), &nest.dealer);
        let shift = shared.shift.map(|shift| format!("int({})", self.tuning(shift, "shift")));
        let (mut counts, mut origins) = (Vec::new(), vec![Default::default(); shared.levels.len()]);
        let [number, step, lane] = ["tile", "step", "lane"].map(|name| self.names.fresh(name));
        let side = |axis: &Axis| if shared.interleaved { axis.threads } else { axis.tile };
        let steps = if shared.interleaved { nest.items() } else { 1 };
        for (at, axis) in shared.axes.iter().enumerate() {
            let end =
                shared.levels_on(axis.level).iter().map(|&level| &*nest.extents[level]).collect::<Vec<_>>().join(" * ");
            let lead = shift.iter().filter(|_| at == 0).map(|shift| format!(" + {shift}")).collect::<String>();
            let count = self.names.fresh("tiles");
            self.line(format!(
                "const {unsigned} {count} = {};",
                if axis.single {
                    "1".into()
                } else {
                    format!("{unsigned}({end}{lead} + {}) / {}", side(axis) - 1, side(axis))
                }
            ));
            origins[axis.level] = (self.names.fresh("origin"), end);
            counts.push(count);
        }
        if self.schedule.bins.iter().any(|bins| matches!(bins.1, Bins::Copies(_))) {
            self.open_copies(nest, &counts);
        }
        let head = format!(
            "for ({unsigned} {number} = {team}.group; {number} < {}; {number} += {steps} * {team}.groups)",
            counts.join(" * ")
        );
        self.braced(if shared.persistent { head } else { String::new() }, |this| {
            if !shared.persistent {
                this.line(format!("const {unsigned} {number} = blockIdx.x;"));
            }
            let (mut rest, last) = (number.clone(), shared.axes.iter().rposition(|axis| !axis.single));
            for (at, (axis, count)) in shared.axes.iter().zip(&counts).enumerate() {
                let along = if axis.single {
                    "0".into()
                } else if Some(at) == last {
                    rest.clone()
                } else {
                    format!("{rest} % {count}")
                };
                let lead = shift.iter().filter(|_| at == 0).map(|shift| format!(" - {shift}")).collect::<String>();
                this.line(format!(
                    "const {index} {} = {index}({along}) * {}{lead};",
                    origins[axis.level].0,
                    side(axis)
                ));
                if !axis.single {
                    rest = format!("{rest} / {count}");
                }
            }
            let whole = shared.splits.then(|| this.names.fresh("whole"));
            if let Some(whole) = &whole {
                let fits = shared.axes.iter().map(|axis| {
                    format!(
                        "{} + {} <= {}",
                        origins[axis.level].0,
                        if steps > 1 {
                            format!("{index}({} * {team}.groups + 1) * {}", steps - 1, axis.threads)
                        } else {
                            axis.tile.to_string()
                        },
                        origins[axis.level].1
                    )
                });
                let starts = shift.iter().map(|_| format!("{} >= 0", origins[shared.axes[0].level].0));
                this.line(format!("const bool {whole} = {};", starts.chain(fits).collect::<Vec<_>>().join(" && ")));
            }
            let mut tile = Tile { number, step, lane, whole, origins, holders: Vec::new(), strides: Vec::new() };
            this.fetch(nest, &mut tile);
            body(this, &tile);
            this.transfer(nest, &tile, |stream| stream.store == Store::Deferred, false);
            if shared.persistent && shared.streams.iter().any(|stream| stream.staged.is_some()) {
                this.line("__syncthreads();");
            }
        });
    }

    /// Prints `body` for each of a thread's steps through the tile, when threads are laid along `axes`.
    fn each_step(&mut self, nest: &Nest, tile: &Tile, axes: &[Axis], body: impl Fn(&mut Self, &Step)) {
        let Some(whole) = &tile.whole else { return self.steps_through(nest, tile, axes, false, &body) };
        self.braced(format!("if ({whole})"), |this| this.steps_through(nest, tile, axes, true, &body));
        self.braced("else", |this| this.steps_through(nest, tile, axes, false, &body));
    }

    fn steps_through(
        &mut self,
        nest: &Nest,
        tile: &Tile,
        axes: &[Axis],
        is_whole: bool,
        body: &dyn Fn(&mut Self, &Step),
    ) {
        let (vector, rank, index) = (nest.shared.vector, format!("{}.rank", nest.dealer), nest.index);
        self.unrolled(&tile.step, steps(axes, vector).product(), |this| {
            let (mut positions, mut guards, mut cell) =
                (vec![String::new(); nest.shared.levels.len()], Vec::new(), Vec::new());
            let (mut threads, mut items) = (1, 1);
            for (at, (axis, count)) in axes.iter().zip(steps(axes, vector)).enumerate() {
                let width = if at == 0 { vector } else { 1 };
                let mut parts = [
                    (digit(&rank, threads, axis.threads), width),
                    (digit(&tile.step, items, count), axis.threads * width),
                ];
                if nest.shared.interleaved && count > 1 {
                    parts[1].0 += &format!(" * {}.groups", nest.dealer);
                }
                let terms: Vec<_> = parts
                    .into_iter()
                    .filter(|part| part.0 != "0")
                    .map(|(digit, by)| if by == 1 { digit } else { format!("{digit} * {by}") })
                    .collect();
                let within = if terms.is_empty() { "0".into() } else { format!("int({})", terms.join(" + ")) };
                let (position, (origin, end)) = (this.names.fresh("at"), &tile.origins[axis.level]);
                this.line(format!("const {index} {position} = {origin} + {within};"));
                guards.extend((count * axis.threads * width > axis.tile).then(|| format!("{within} < {}", axis.tile)));
                guards.extend((width == 1 && !is_whole).then(|| format!("{position} < {end}")));
                cell.extend(
                    tile.strides
                        .get(axis.level)
                        .filter(|_| !terms.is_empty())
                        .map(|stride| format!("{within} * {stride}")),
                );
                (positions[axis.level], threads, items) = (position, threads * axis.threads, items * count);
            }
            if !nest.shared.inner && threads < this.schedule.threads {
                guards.push(format!("{rank} < {threads}"));
            }
            let (first, end) = (&positions[axes[0].level], &tile.origins[axes[0].level].1);
            let valid = if vector == 1 || is_whole {
                ("0".into(), vector.to_string())
            } else {
                let [low, high] = ["low", "high"].map(|name| this.names.fresh(name));
                let lead = if nest.shared.shift.is_some() {
                    format!("int(rt::greatest<{index}>(-{first}, 0))")
                } else {
                    "0".into()
                };
                this.line(format!(
                    "const int {low} = {lead}, {high} = int(rt::least<{index}>({end} - {first}, {vector}));"
                ));
                guards.push(format!("{low} < {high}"));
                (low, high)
            };
            let cell = if cell.is_empty() { "0".into() } else { cell.join(" + ") };
            let head = if guards.is_empty() { String::new() } else { format!("if ({})", guards.join(" && ")) };
            this.braced(head, |this| body(this, &Step { positions, valid, cell }));
        });
    }

    /// The position on each level of the iteration `lane` places along from the step's first.
    fn positions(nest: &Nest, step: &Step, lane: &str) -> Vec<String> {
        let (mut positions, first) = (step.positions.clone(), nest.shared.axes[0].level);
        if nest.shared.vector > 1 {
            positions[first] += &format!(" + {lane}");
        }
        for levels in &nest.shared.merged {
            nest.decode(&positions[levels[0]].clone(), levels, &mut positions);
        }
        positions
    }

    fn each_lane(&mut self, nest: &Nest, tile: &Tile, step: &Step, body: impl Fn(&mut Self, &[String])) {
        let ((low, high), lane, positions) = (&step.valid, &tile.lane, Self::positions(nest, step, &tile.lane));
        if low == "0" {
            return self.unrolled(lane, nest.shared.vector, |this| body(this, &positions));
        }
        self.unrolled(lane, nest.shared.vector, |this| {
            this.braced(format!("if ({lane} >= {low} && {lane} < {high})"), |this| body(this, &positions))
        });
    }

    pub fn each_item(&mut self, nest: &Nest, tile: &Tile, body: impl Fn(&mut Self, &[String])) {
        self.each_item_of(nest, tile, false, body);
    }

    /// Prints `body` for each of a thread's iterations, with its streams in place. A rehearsal writes to copies of them.
    pub fn each_item_of(&mut self, nest: &Nest, tile: &Tile, rehearsal: bool, body: impl Fn(&mut Self, &[String])) {
        self.each_step(nest, tile, &nest.shared.axes, |this, step| {
            this.each_lane(nest, tile, step, |this, positions| {
                let outer = this.registers.clone();
                for (stream, holder) in nest.shared.streams.iter().zip(&tile.holders) {
                    let mut register = match stream.staged {
                        Some(_) => format!("{holder}[{}]", step.cell),
                        None => format!("{holder}[{}].at[{}]", tile.step, tile.lane),
                    };
                    if rehearsal && stream.store != Store::Never {
                        let copy = this.names.fresh("copy");
                        this.line(format!("auto {copy} = {register};"));
                        register = copy;
                    }
                    this.registers.insert((stream.array, stream.index), (register, stream.store == Store::Through));
                }
                body(this, positions);
                this.registers = outer;
            });
        });
    }

    /// Prints the definitions that the indices of `streams` need.
    pub fn addresses(&mut self, nest: &Nest, positions: &[String], streams: &[&Stream]) {
        self.counters(nest, positions);
        let needed: Vec<_> = streams
            .iter()
            .flat_map(|stream| {
                address_slice(nest.code, nest.shared, &nest.shared.streams, stream.index).unwrap_or_default()
            })
            .map(std::ptr::from_ref)
            .collect();
        walk::each(&nest.code.body, &mut |statement| {
            if needed.contains(&std::ptr::from_ref(statement)) {
                self.statement(statement, &[]);
            }
        });
    }

    fn fetch(&mut self, nest: &Nest, tile: &mut Tile) {
        let shared = nest.shared;
        let staged_axes = shared.streams.iter().find_map(|stream| stream.staged.as_ref());
        let mut cells = 1;
        if let Some(staged) = staged_axes {
            tile.strides = vec![0; shared.levels.len()];
            let across = staged.iter().map(|axis| axis.level).find(|&level| level != shared.axes[0].level);
            for axis in &shared.axes {
                // An odd stride spreads a warp's stores over the banks.
                cells |= u32::from(Some(axis.level) == across && cells >= 16);
                (tile.strides[axis.level], cells) = (cells, cells * axis.tile);
            }
        }
        let (mut staging, mut fetched) = (0, Vec::new());
        for stream in &shared.streams {
            let (array, element) = (&self.program[stream.array], self.types.name(&self.program[stream.array].element));
            let [holder, buffer] = ["items", "fetched"].map(|role| self.names.fresh(&format!("{}_{role}", array.name)));
            if let Some(axes) = &stream.staged {
                self.line(format!("{element}* const {holder} = ({element}*)(staging + {staging});"));
                self.line(format!("{element} {buffer}[{}];", steps(axes, 1).product::<u32>()));
                staging += (cells as usize * array.element.size()).next_multiple_of(16);
                fetched.push((stream, holder.clone(), buffer));
            } else {
                self.line(format!("rt::Fixed<{element}, {}> {holder}[{}] = {{}};", shared.vector, nest.items()));
            }
            tile.holders.push(holder);
        }
        self.staging_bytes = self.staging_bytes.max(staging);
        let tile = &*tile;
        if let Some(axes) = staged_axes {
            self.each_step(nest, tile, axes, |this, step| {
                this.addresses(
                    nest,
                    &Self::positions(nest, step, "0"),
                    &fetched.iter().map(|fetched| fetched.0).collect::<Vec<_>>(),
                );
                for (stream, _, buffer) in &fetched {
                    let line = format!(
                        "{buffer}[{}] = {};",
                        tile.step,
                        this.in_memory(Root::Element(stream.array, stream.index))
                    );
                    this.line(line);
                }
            });
        }
        for round in 0..=shared.streams.iter().map(|stream| stream.round).max().unwrap_or(0) {
            self.transfer(
                nest,
                tile,
                |stream| stream.preload && stream.staged.is_none() && stream.round == round,
                true,
            );
        }
        if let Some(axes) = staged_axes {
            self.each_step(nest, tile, axes, |this, step| {
                fetched.iter().for_each(|(_, holder, buffer)| {
                    this.line(format!("{holder}[{}] = {buffer}[{}];", step.cell, tile.step))
                });
            });
            self.line("__syncthreads();");
        }
    }

    /// Moves the streams that `wanted` picks between memory and their registers.
    fn transfer(&mut self, nest: &Nest, tile: &Tile, wanted: impl Fn(&Stream) -> bool, loads: bool) {
        let chosen = nest.shared.streams.iter().zip(&tile.holders).filter(|(stream, _)| wanted(stream));
        let (vectors, scalars): (Vec<_>, Vec<_>) = chosen.partition(|(stream, _)| stream.vector);
        if vectors.is_empty() && scalars.is_empty() {
            return;
        }
        self.each_step(nest, tile, &nest.shared.axes, |this, step| {
            let (low, high) = &step.valid;
            if !vectors.is_empty() {
                this.braced("", |this| {
                    this.addresses(
                        nest,
                        &Self::positions(nest, step, low),
                        &vectors.iter().map(|pair| pair.0).collect::<Vec<_>>(),
                    );
                    for (stream, holder) in &vectors {
                        if let Some(room) = this.room_for_warp_stores(nest, stream).filter(|_| !loads && low == "0") {
                            let element = this.in_memory(Root::Element(stream.array, stream.index));
                            let step = &tile.step;
                            this.line(format!("rt::store_by_warp<Threads, {room}>({holder}[{step}], &{element});"));
                            continue;
                        }
                        let (verb, element) = (
                            if loads { "load" } else { "store" },
                            this.in_memory(Root::Element(stream.array, stream.index)),
                        );
                        this.line(format!(
                            "rt::{verb}_vector({holder}[{}], &{element} - {low}, {low}, {high});",
                            tile.step
                        ));
                    }
                });
            }
            if !scalars.is_empty() {
                this.each_lane(nest, tile, step, |this, positions| {
                    let register = |holder: &str| format!("{holder}[{}].at[{}]", tile.step, tile.lane);
                    let outer = this.registers.clone();
                    let sources = nest
                        .shared
                        .streams
                        .iter()
                        .zip(&tile.holders)
                        .filter(|(stream, _)| stream.store == Store::Never);
                    this.registers.extend(
                        sources.map(|(stream, holder)| ((stream.array, stream.index), (register(holder), false))),
                    );
                    this.addresses(nest, positions, &scalars.iter().map(|pair| pair.0).collect::<Vec<_>>());
                    for (stream, holder) in &scalars {
                        let (register, element) =
                            (register(holder), this.in_memory(Root::Element(stream.array, stream.index)));
                        let element = if stream.passing { format!("__ldcs(&{element})") } else { element };
                        let line = match (loads, stream.guarded) {
                            (true, true) => format!(
                                "if ({} < {}) {register} = {element};",
                                this.exact(stream.index),
                                this.len_of(stream.array)
                            ),
                            (true, false) => format!("{register} = {element};"),
                            (false, _) => format!("{element} = {register};"),
                        };
                        this.line(line);
                    }
                    this.registers = outer;
                });
            }
        });
    }

    /// The packets of shared memory that each thread needs, if a warp should store `stream` together.
    fn room_for_warp_stores(&self, nest: &Nest, stream: &Stream) -> Option<usize> {
        const MOST_PACKETS: usize = 2048;
        let shared = nest.shared;
        let packets = |stream: &Stream| shared.vector as usize * self.program[stream.array].element.size() / 16;
        let stored = shared.streams.iter().filter(|stream| stream.vector && stream.store == Store::Deferred);
        let has_memory = !self.program.is_region && !shared.inner && self.schedule.bins.is_empty();
        stored.map(packets).max().filter(|room| {
            let fits = has_memory && room * self.schedule.threads as usize <= MOST_PACKETS;
            fits && packets(stream) > 1 && shared.axes[0].threads.is_multiple_of(32)
        })
    }

    /// The number of elements of `array`.
    pub fn len_of(&mut self, array: crate::ir::ArrayId) -> String {
        self.program[array].extents.iter().map(|&extent| self.exact(extent)).collect::<Vec<_>>().join(" * ")
    }
}

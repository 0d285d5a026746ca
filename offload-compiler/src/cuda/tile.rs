//! The walk over a nest's tiles, and over each thread's steps through a tile.

use super::Emitter;
use super::nest::Nest;
use crate::schedule::{Axis, Store};

/// The names that one tile's code shares.
pub(super) struct Tile {
    pub number: String,
    /// Counts a thread's steps through the tile, and its neighbours within a step.
    pub step: String,
    pub lane: String,
    /// Whether it lies wholly within the nest, if such tiles have code of their own.
    whole: Option<String>,
    /// By level: where the tile begins, and where the level ends.
    pub origins: Vec<(String, String)>,
    /// By stream: its registers, or its part of shared memory.
    pub holders: Vec<String>,
    /// By level: its stride in a shared tile.
    pub strides: Vec<u32>,
}

/// One thread's step through a tile.
pub(super) struct Step {
    /// By level: the position of its first iteration.
    pub positions: Vec<String>,
    /// The first lane that lies within the nest, and the one after the last.
    pub valid: (String, String),
    /// Its place in a shared tile.
    pub cell: String,
}

pub(super) fn steps(axes: &[Axis], vector: u32) -> impl Iterator<Item = u32> {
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

impl Tile {
    /// The current iteration's element among a stream's registers.
    pub fn register(&self, holder: &str) -> String {
        format!("{holder}[{}].at[{}]", self.step, self.lane)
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
        if self.schedule.bins.iter().any(|bins| bins.1.are_copies()) {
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
            if !shared.entry.gathers.is_empty() {
                this.line(format!("if ({} == 0) break;", tile.origins[0].1));
            }
            if shared.persistent && shared.streams.iter().any(|stream| stream.staged.is_some()) {
                this.line("__syncthreads();");
            }
        });
    }

    /// Prints `body` for each of a thread's steps through the tile, when threads are laid along `axes`.
    pub fn each_step(&mut self, nest: &Nest, tile: &Tile, axes: &[Axis], body: impl Fn(&mut Self, &Step)) {
        let Some(whole) = &tile.whole else { return self.steps_through(nest, tile, axes, false, &body) };
        self.braced(format!("if ({whole})"), |this| this.steps_through(nest, tile, axes, true, &body));
        self.braced("else", |this| this.steps_through(nest, tile, axes, false, &body));
    }

    pub fn steps_through(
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
                guards.extend((width == 1 && !is_whole).then(|| match &terms[..] {
                    // In this form, each step of a row compares one register with a constant.
                    [own, stepped] if nest.shared.inner => format!("{stepped} < {end} - {origin} - int({own})"),
                    _ => format!("{position} < {end}"),
                }));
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
    pub fn positions(nest: &Nest, step: &Step, lane: &str) -> Vec<String> {
        let (mut positions, first) = (step.positions.clone(), nest.shared.axes[0].level);
        if nest.shared.vector > 1 {
            positions[first] += &format!(" + {lane}");
        }
        for levels in &nest.shared.merged {
            nest.decode(&positions[levels[0]].clone(), levels, &mut positions);
        }
        positions
    }

    pub fn each_lane(&mut self, nest: &Nest, tile: &Tile, step: &Step, body: impl Fn(&mut Self, &[String])) {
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
                        None => tile.register(holder),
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
}

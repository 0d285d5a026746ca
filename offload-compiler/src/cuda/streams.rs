//! The loads that come before a tile's iterations, and the stores that follow.

use super::Emitter;
use super::nest::Nest;
use super::tile::{Step, Tile, steps};
use crate::ir::{ArrayId, Root};
use crate::schedule::streams::address_slice;
use crate::schedule::{Store, Stream};
use crate::walk;

impl Emitter<'_> {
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

    pub fn fetch(&mut self, nest: &Nest, tile: &mut Tile) {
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
                // Clearing costs an instruction for each element, which a sparse row can spare for its indices alone.
                let may_be_index = array.element.prim().is_some_and(|prim| !prim.is_float());
                let cleared = if shared.entry.gathers.is_empty() || may_be_index { " = {}" } else { "" };
                self.line(format!("rt::Fixed<{element}, {}> {holder}[{}]{cleared};", shared.vector, nest.items()));
            }
            tile.holders.push(holder);
        }
        self.staging_bytes = self.staging_bytes.max(staging);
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
            self.test_gathers(nest, tile, round);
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

    /// Empties the tile unless all that the thread gathers in `round` is in range. A branch would hold up the other loads.
    fn test_gathers(&mut self, nest: &Nest, tile: &mut Tile, round: u32) {
        let gathers = nest.shared.entry.gathers.iter().map(|&(at, prim)| (&nest.shared.streams[at], prim.name()));
        for (stream, ty) in gathers.filter(|(stream, _)| stream.round == round) {
            let [highest, end] = ["highest", "end"].map(|name| self.names.fresh(name));
            self.line(format!("{ty} {highest} = 0;"));
            // Past the end of the row, the indices are zero.
            self.steps_through(nest, tile, &nest.shared.axes, true, &|this, step| {
                this.each_address(nest, tile, step, &[stream], |this| {
                    let line = format!("{highest} = rt::greatest<{ty}>({highest}, {});", this.exact(stream.index));
                    this.line(line);
                })
            });
            let ((origin, whole), len) = (&tile.origins[0], self.len_of(stream.array));
            self.line(format!("const int {end} = {highest} < {len} ? {whole} : 0;"));
            self.line(format!("if ({end} == 0) Untested = {origin};"));
            tile.origins[0].1 = end;
        }
    }

    /// Prints `body` for each iteration of a step, with the indices of `streams` defined.
    fn each_address(&mut self, nest: &Nest, tile: &Tile, step: &Step, streams: &[&Stream], body: impl Fn(&mut Self)) {
        self.each_lane(nest, tile, step, |this, positions| {
            let outer = this.registers.clone();
            let sources = nest.shared.streams.iter().zip(&tile.holders).filter(|pair| pair.0.store == Store::Never);
            this.registers
                .extend(sources.map(|(stream, holder)| ((stream.array, stream.index), (tile.register(holder), false))));
            this.addresses(nest, positions, streams);
            body(this);
            this.registers = outer;
        });
    }

    /// Moves the streams that `wanted` picks between memory and their registers.
    pub fn transfer(&mut self, nest: &Nest, tile: &Tile, wanted: impl Fn(&Stream) -> bool, loads: bool) {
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
                this.each_address(nest, tile, step, &Vec::from_iter(scalars.iter().map(|pair| pair.0)), |this| {
                    for (stream, holder) in &scalars {
                        let (register, element) =
                            (tile.register(holder), this.in_memory(Root::Element(stream.array, stream.index)));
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
    pub fn len_of(&mut self, array: ArrayId) -> String {
        self.program[array].extents.iter().map(|&extent| self.exact(extent)).collect::<Vec<_>>().join(" * ")
    }
}

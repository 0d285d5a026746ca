//! A nest that a team shares out: its workers, and how their folds come together.

use super::fold::Bundle;
use super::{Emitter, Team};
use crate::ir::{For, Order, Statement, Storage};
use crate::schedule::{Extent, SharedLoop, Worker};
use crate::specialise::contributions;

pub(super) struct Nest<'n> {
    pub code: &'n For,
    pub shared: &'n SharedLoop,
    /// The team that shares it out.
    pub team: Team,
    /// The type of a position.
    pub index: &'static str,
    /// By level.
    pub extents: Vec<String>,
}

impl Nest<'_> {
    pub fn unsigned(&self) -> &'static str {
        if self.shared.wide { "u64" } else { "u32" }
    }

    /// The position on each level of the iteration that is number `flat`, when `order` has the levels fastest first.
    pub fn decode(&self, flat: &str, order: &[usize]) -> Vec<String> {
        let (unsigned, mut positions) = (self.unsigned(), vec![flat.to_string(); order.len()]);
        let mut rest = format!("{unsigned}({flat})");
        for (at, &level) in order.iter().enumerate().filter(|_| order.len() > 1) {
            let extent = format!("{unsigned}({})", self.extents[level]);
            positions[level] = if at + 1 == order.len() { rest.clone() } else { format!("{rest} % {extent}") };
            rest = format!("{rest} / {extent}");
        }
        positions
    }
}

impl Emitter<'_> {
    pub fn shared_loop(&mut self, code: &For, shared: &SharedLoop) {
        let team = self.setting.team.clone().expect("a team shares out every scheduled loop");
        self.braced("", |this| {
            let index = if shared.wide { "i64" } else { "int" };
            let mut extents = Vec::new();
            for level in &shared.levels {
                let count = match level.extent {
                    Extent::Operand(count) if shared.capped => {
                        let (count, tiles) = (this.loose(count), this.tuning(shared.tiles, "tiles"));
                        format!("rt::least<u64>({count}, u64({tiles}) * {})", shared.axes[0].tile)
                    }
                    Extent::Operand(count) => this.loose(count),
                    Extent::Tuned(at) | Extent::AtMost(at) => this.tuning(at, "extent"),
                };
                extents.push(this.names.fresh("count"));
                this.line(format!("const {index} {} = {count};", extents[extents.len() - 1]));
            }
            this.collapsed.extend(
                shared.levels[1..].iter().map(|level| (level.counter, matches!(level.extent, Extent::AtMost(_)))),
            );
            let nest = Nest { code, shared, team: team.clone(), index, extents };
            let folds = code.parallel.as_ref().map_or(Vec::new(), |directive| directive.folds.clone());
            let (scans, others): (Vec<_>, Vec<_>) =
                folds.into_iter().partition(|&fold| this.program[fold].order == Order::Scan);
            let scans = (!scans.is_empty()).then(|| this.bundle(scans, "running", false));
            let totals =
                (!others.is_empty()).then(|| this.bundle(others, "totals", team.failed.is_some() && !shared.ordered));
            this.open_bins(&nest);
            if shared.ordered {
                this.ordered(&nest, scans.as_ref(), totals.as_ref())
            } else {
                this.unordered(&nest, totals.as_ref())
            }
            if !shared.claims.is_empty() && this.program.is_region {
                this.line(format!("Claimed += {};", nest.extents.join(" * ")));
            }
        });
        if self.orders_events() && (shared.inner || self.program.is_region) {
            self.line(format!("{}++;", team.phase.0));
        }
    }

    /// Whether the kernel has failures or prints to put in order.
    pub fn orders_events(&self) -> bool {
        self.may_fail || super::kernel::print_size(self.program) > 0
    }

    /// Whether the grid ends with this loop, so that only one thread needs its results.
    fn is_last(&self, nest: &Nest) -> bool {
        !nest.shared.inner && !self.program.is_region
    }

    fn unordered(&mut self, nest: &Nest, totals: Option<&Bundle>) {
        let (mine, team) = (self.names.fresh("total"), &nest.team);
        totals.into_iter().for_each(|totals| self.line(format!("{} {mine} = {};", totals.ty, totals.identity)));
        let holder = totals.map(|totals| (totals, mine.as_str()));
        let apart = holder.map_or(Vec::new(), |(totals, mine)| self.set_arrays_apart(totals, mine));
        if nest.shared.worker == Worker::Thread {
            self.tiles(nest, |this, tile| {
                this.each_item(nest, tile, |this, positions| {
                    this.folding(holder, |this| this.iteration(nest, positions, &nest.code.body, false))
                });
            });
        } else {
            self.teams(nest, holder);
        }
        self.close_bins(nest);
        let Some(totals) = totals else { return };
        apart.into_iter().for_each(|line| self.line(line));
        self.hold(&totals.folds, None);
        let Bundle { identity, merge, .. } = totals;
        if self.is_last(nest) && !self.has_results {
            return self.line("return;");
        }
        if !nest.shared.inner || self.schedule.loops.iter().any(|outer| outer.worker == Worker::Blocks) {
            self.exchange_words = self.exchange_words.max(totals.words);
        }
        if self.is_last(nest) {
            self.line(format!("if (!grid.gather({mine}, {identity}, {merge})) return;"));
        } else {
            team.failed.iter().for_each(|failed| self.line(format!("{mine}.Failed = {failed};")));
            self.line(format!("{}.template combine<{}>({mine}, {identity}, {merge});", team.name, nest.shared.fenced));
            if team.failed.is_some() {
                let jump = self.jump(&self.setting.on_failure.0.clone());
                self.line(format!("if ({mine}.Failed) {jump}"));
            }
        }
        let result = self.starting_values(totals);
        self.line(format!("{merge}({result}, {mine});"));
        self.unpack(totals, &result);
    }

    /// Each tile finds its contributions, learns what came before it, and then runs its iterations in full.
    fn ordered(&mut self, nest: &Nest, scans: Option<&Bundle>, totals: Option<&Bundle>) {
        let (program, items) = (self.program, nest.items());
        let tiles = match nest.shared.capped {
            true => format!("u32((u64({}) + {1} - 1) / {1})", nest.extents[0], nest.shared.axes[0].tile),
            false => self.tuning(nest.shared.tiles, "tiles"),
        };
        let mut passes = Vec::new();
        for bundle in [scans, totals].into_iter().flatten() {
            let (tree, parts, start) =
                (self.names.fresh("tree"), self.names.fresh("parts"), self.starting_values(bundle));
            let end = self.names.fresh("end");
            let earlier: String = self
                .trees
                .clone()
                .iter()
                .map(|&(words, at)| format!(" + {words} * rt::tree_size({})", self.tuning(at, "tiles")))
                .collect();
            self.line(format!("const rt::Tree<{}> {tree}{{context.slots + 4 * Words * gridDim.x{earlier}, u32({tiles}), context.tag | (++Passes[{}] & 0xffffff)}};", bundle.ty, self.trees.len()));
            self.line(format!("{} {end} = {start};", bundle.ty));
            self.trees.push((bundle.words, nest.shared.tiles));
            passes.push((bundle, tree, parts, start, end));
        }
        let pushed: Vec<_> = (0..program.arrays.len())
            .map(crate::ir::ArrayId)
            .filter(|&array| matches!(program[array].storage, Storage::Pushed(..)))
            .collect();
        let (scan_pass, total_pass) =
            (passes.first().filter(|_| scans.is_some()), passes.last().filter(|_| totals.is_some()));
        self.tiles(nest, |this, tile| {
            let part = |pass: &(&Bundle, String, String, String, String)| format!("{}[{}]", pass.2, tile.step);
            let finish =
                |this: &mut Self, (bundle, tree, parts, start, end): &(&Bundle, String, String, String, String)| {
                    this.line(format!(
                        "{end} = rt::scan_tile<Threads>({parts}, {tree}, {}, {start}, {}, {});",
                        tile.number, bundle.identity, bundle.merge
                    ));
                };
            for (bundle, _, parts, ..) in &passes {
                this.line(format!("{} {parts}[{items}];", bundle.ty));
                this.unrolled(&tile.step, items, |this| {
                    this.line(format!("{parts}[{}] = {};", tile.step, bundle.identity))
                });
            }
            let run = |this: &mut Self, body: &[Statement], rehearsal: bool| {
                let total = total_pass.map(|pass| (pass.0, part(pass)));
                this.each_item_of(nest, tile, rehearsal, |this, positions| {
                    scan_pass.into_iter().for_each(|pass| this.hold(&pass.0.folds, Some(&part(pass))));
                    // What a rehearsal does to the other folds is thrown away.
                    let spare = this.names.fresh("spare");
                    total
                        .iter()
                        .filter(|_| rehearsal)
                        .for_each(|(totals, _)| this.line(format!("{} {spare} = {};", totals.ty, totals.identity)));
                    let holder = total
                        .as_ref()
                        .map(|(totals, part)| (*totals, if rehearsal { spare.as_str() } else { part.as_str() }));
                    this.folding(holder, |this| this.iteration(nest, positions, body, rehearsal));
                });
            };
            if let Some(pass) = scan_pass {
                let in_registers: Vec<_> = nest.shared.streams.iter().map(|stream| stream.array).collect();
                let body = contributions(program, nest.code, &in_registers);
                run(this, &body, true);
                finish(this, pass);
            }
            let counts_only = pushed.first().map(|&array| format!("if ({} != ~0ull)", this.capacity(array)));
            this.braced(counts_only.unwrap_or_default(), |this| run(this, &nest.code.body, false));
            total_pass.into_iter().for_each(|pass| finish(this, pass));
        });
        self.close_bins(nest);
        if self.is_last(nest) {
            self.line(format!("if (blockIdx.x != ({tiles} - 1) % gridDim.x || threadIdx.x != 0) return;"));
        }
        for (bundle, tree, _, start, end) in &passes {
            if !self.is_last(nest) {
                self.line(format!(
                    "{end} = {tree}.template before<Threads>(u32({tiles}), nullptr, {start}, {}, {});",
                    bundle.identity, bundle.merge
                ));
            }
            self.unpack(bundle, end);
        }
        if !self.is_last(nest) {
            self.barrier();
        }
    }

    /// Defines the counters, and prints `body` as one thread runs it.
    fn iteration(&mut self, nest: &Nest, positions: &[String], body: &[Statement], rehearsal: bool) {
        let stamp = self.enter(nest, positions);
        let change = |setting: &mut super::Setting| {
            (setting.team, setting.rehearsal, setting.key[nest.team.phase.1 + 1]) = (None, rehearsal, stamp);
            setting.on_failure.1.extend(nest.team.failed.clone());
        };
        self.within(change, |this| this.block(body));
    }

    pub fn counters(&mut self, nest: &Nest, positions: &[String]) {
        for (level, position) in nest.shared.levels.iter().zip(positions) {
            let line = format!("const {} {} = {position};", self.type_of(level.counter), self.variable(level.counter));
            self.line(line);
        }
    }

    /// Defines the counters, and returns the iteration's stamp.
    fn enter(&mut self, nest: &Nest, positions: &[String]) -> String {
        self.counters(nest, positions);
        let flat = nest.shared.levels.iter().zip(&nest.extents).fold(String::new(), |outer, (level, extent)| {
            let counter = self.variable(level.counter);
            if outer.is_empty() { format!("u64({counter})") } else { format!("({outer} * {extent} + {counter})") }
        });
        self.stamps.insert(nest.code.counter, format!("({flat} + 1)"));
        self.stamps[&nest.code.counter].clone()
    }

    /// Each iteration is run by a team of its own.
    fn teams(&mut self, nest: &Nest, holder: Option<(&Bundle, &str)>) {
        let [name, row, phase, failed] = ["team", "row", "phase", "failed"].map(|name| self.names.fresh(name));
        self.line(match nest.shared.worker {
            Worker::Lanes(lanes) => format!("rt::Lanes<Threads, {lanes}> {name};"),
            Worker::Blocks => format!("rt::Blocks<Threads, Words> {name}(context, context.team_blocks, 1);"),
            _ => format!("rt::Block<Threads> {name};"),
        });
        if nest.shared.worker == Worker::Blocks {
            self.exchange_words = self.exchange_words.max(1);
        }
        let (index, rows) = (nest.index, nest.extents.join(" * "));
        self.braced(
            format!("for ({index} {row} = {name}.number(); {row} < {rows}; {row} += {name}.teams())"),
            |this| {
                let stamp = this.enter(nest, &nest.decode(&row, &Vec::from_iter((0..nest.extents.len()).rev())));
                let failed = nest.shared.may_fail.then_some(failed);
                failed.iter().for_each(|failed| this.line(format!("bool {failed} = false;")));
                if this.orders_events() {
                    this.line(format!("u64 {phase} = 0;"));
                }
                let folds = holder.map_or(Vec::new(), |(totals, _)| totals.folds.clone());
                let change = |setting: &mut super::Setting| {
                    (setting.key[1], setting.key[2], setting.key[3]) = (stamp, phase.clone(), "0".into());
                    setting.on_failure.1.extend(nest.team.failed.clone());
                    setting.team = Some(Team { name, phase: (phase, 2), failed, folds });
                };
                this.folding(holder, |this| this.within(change, |this| this.block(&nest.code.body)));
            },
        );
    }
}

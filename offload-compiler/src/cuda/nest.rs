//! A nest that a team shares out: its workers, and how their folds come together.

use super::fold::Bundle;
use super::{Emitter, Team};
use crate::ir::{For, Order, Statement};
use crate::schedule::{Extent, SharedLoop, Worker};

pub(super) struct Nest<'n> {
    pub code: &'n For,
    pub shared: &'n SharedLoop,
    /// The team that shares it out.
    pub team: Team,
    /// The name of what gives a thread its `rank` in a tile, and deals the tiles out to `groups`.
    pub dealer: String,
    /// The type of a position.
    pub index: &'static str,
    /// By level.
    pub extents: Vec<String>,
}

impl Nest<'_> {
    pub fn unsigned(&self) -> &'static str {
        if self.shared.wide { "u64" } else { "u32" }
    }

    /// Sets the position on each level of `order`, which has them fastest first, to that of iteration number `flat`.
    pub fn decode(&self, flat: &str, order: &[usize], positions: &mut [String]) {
        let unsigned = self.unsigned();
        let mut rest = if order.len() > 1 { format!("{unsigned}({flat})") } else { flat.into() };
        for (at, &level) in order.iter().enumerate() {
            let extent = format!("{unsigned}({})", self.extents[level]);
            positions[level] = if at + 1 == order.len() { rest.clone() } else { format!("{rest} % {extent}") };
            rest = format!("{rest} / {extent}");
        }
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
                    Extent::Operand(count) if let Some(cap) = shared.cap => {
                        format!("rt::least<u64>({}, {})", this.loose(count), this.tuning(cap, "cap"))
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
            let mut dealer = team.name.clone();
            if shared.by_warps {
                dealer = this.names.fresh("warps");
                this.line(format!("const rt::Warps<Threads> {dealer};"));
            }
            let nest = Nest { code, shared, team: team.clone(), dealer, index, extents };
            let folds = code.parallel.as_ref().map_or(Vec::new(), |directive| directive.folds.clone());
            let (scans, others): (Vec<_>, Vec<_>) =
                folds.into_iter().partition(|&fold| this.program[fold].order == Order::Scan);
            let scans = (!scans.is_empty()).then(|| this.bundle(scans, "running", false));
            let carries_failure = team.failed.is_some() && !team.votes && !shared.ordered;
            let totals = (!others.is_empty()).then(|| this.bundle(others, "totals", carries_failure));
            this.stages.extend(code.parallel.iter().flat_map(|directive| directive.stages.clone()));
            this.open_bins(&nest);
            if shared.ordered {
                this.ordered(&nest, scans.as_ref(), totals.as_ref())
            } else {
                this.with_copies(code.counter, |this| this.unordered(&nest, totals.as_ref()))
            }
            if !shared.claims.is_empty() && this.program.is_region {
                this.line(format!("Claimed += {};", nest.extents.join(" * ")));
            }
        });
        if self.orders_events() && (shared.inner || self.program.is_region) {
            let later = code.parallel.as_ref().map_or(0, |directive| directive.later_stages);
            self.line(format!("{} += {};", team.phase.0, later + 1));
        }
    }

    /// Whether the kernel has failures or prints to put in order.
    pub fn orders_events(&self) -> bool {
        self.may_fail || super::kernel::print_size(self.program) > 0
    }

    /// Whether the grid ends with this loop, so that only one thread needs its results.
    pub fn is_last(&self, nest: &Nest) -> bool {
        !nest.shared.inner && !self.program.is_region
    }

    fn unordered(&mut self, nest: &Nest, totals: Option<&Bundle>) {
        let (mine, team) = (self.names.fresh("total"), &nest.team);
        totals.into_iter().for_each(|totals| self.line(format!("{} {mine} = {};", totals.ty, totals.identity)));
        let holder = totals.map(|totals| (totals, mine.as_str()));
        let apart = holder.map_or(Vec::new(), |(totals, mine)| self.set_arrays_apart(totals, mine));
        if nest.shared.worker == Worker::Thread {
            self.threads(nest, |this, positions| {
                this.folding(holder, |this| this.iteration(nest, positions, &nest.code.body, false))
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
            self.exchange_words = self.exchange_words.max(totals.words + 1);
        }
        if self.is_last(nest) {
            self.line(format!("if (!grid.gather({mine}, {identity}, {merge})) return;"));
        } else {
            let carried = team.failed.as_ref().filter(|_| !team.votes);
            carried.iter().for_each(|failed| self.line(format!("{mine}.Failed = {failed};")));
            self.line(format!("{}.template combine<{}>({mine}, {identity}, {merge});", team.name, nest.shared.fenced));
            if carried.is_some() {
                let jump = self.jump(&self.setting.on_failure.0.clone());
                self.line(format!("if ({mine}.Failed) {jump}"));
            } else if team.failed.is_some() {
                self.barrier();
            }
        }
        let result = self.starting_values(totals);
        self.line(format!("{merge}({result}, {mine});"));
        self.unpack(totals, &result);
    }

    /// Each iteration is run by one thread: in tiles, as far as the tests of their bounds pass.
    fn threads(&mut self, nest: &Nest, iteration: impl Fn(&mut Self, &[String])) {
        let (shared, count, team) = (nest.shared, &nest.extents[0], &nest.dealer);
        let tiles = |this: &mut Self| this.tiles(nest, |this, tile| this.each_item(nest, tile, &iteration));
        if shared.entry.is_empty() {
            return tiles(self);
        }
        let [in_range, at] = ["in_range", "at"].map(|name| self.names.fresh(name));
        self.line(format!("bool {in_range} = {count} > 0;"));
        self.braced(format!("if ({in_range})"), |this| {
            let streams: Vec<_> = shared.entry.streams.iter().map(|&(at, _)| &shared.streams[at]).collect();
            this.addresses(nest, &["0".into()], &streams);
            for (stream, (_, stride)) in streams.iter().zip(&shared.entry.streams) {
                let (first, len) = (this.exact(stream.index), this.len_of(stream.array));
                this.line(format!("{in_range} &= {first} < {len} && u64({count} - 1) * {stride} < {len} - {first};"));
            }
        });
        self.line(format!("int Untested = {in_range} ? {count} : 0;"));
        self.implied.clone_from(&shared.entry.implied);
        self.braced(format!("if ({in_range})"), tiles);
        self.implied.clear();
        let threads = shared.axes[0].threads;
        self.line("#pragma unroll 1");
        self.braced(
            format!("for (int {at} = Untested + {team}.group * {threads} + {team}.rank; {at} < {count}; {at} += {team}.groups * {threads})"),
            |this| iteration(this, std::slice::from_ref(&at)),
        );
    }

    /// Defines the counters, and prints `body` as one thread runs it.
    pub fn iteration(&mut self, nest: &Nest, positions: &[String], body: &[Statement], rehearsal: bool) {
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
                let mut positions = nest.extents.clone();
                nest.decode(&row, &Vec::from_iter((0..positions.len()).rev()), &mut positions);
                let stamp = this.enter(nest, &positions);
                let failed = nest.shared.may_fail.then_some(failed);
                failed.iter().for_each(|failed| this.line(format!("bool {failed} = false;")));
                if this.orders_events() {
                    this.line(format!("u64 {phase} = 0;"));
                }
                let folds = holder.map_or(Vec::new(), |(totals, _)| totals.folds.clone());
                let change = |setting: &mut super::Setting| {
                    (setting.key[1], setting.key[2], setting.key[3]) = (stamp, phase.clone(), "0".into());
                    setting.on_failure.1.extend(nest.team.failed.clone());
                    setting.team = Some(Team {
                        name,
                        phase: (phase, 2),
                        failed,
                        votes: matches!(nest.shared.worker, Worker::Lanes(_)),
                        folds,
                    });
                };
                this.folding(holder, |this| this.within(change, |this| this.block(&nest.code.body)));
            },
        );
    }
}

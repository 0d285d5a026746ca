//! A nest whose folds merge in the serial order: scans, packs and reductions by a routine.

use super::Emitter;
use super::fold::Bundle;
use super::nest::Nest;
use crate::ir::{Statement, Storage};
use crate::specialise::contributions;

impl Emitter<'_> {
    /// Defines the tree through which the grid's `tiles` pass their sums of `bundle`, and returns its name.
    fn tree(&mut self, nest: &Nest, bundle: &Bundle, tiles: &str) -> String {
        let (tree, mut slots) = (self.names.fresh("tree"), "context.slots + 4 * Words * gridDim.x".to_string());
        for (words, at) in self.trees.clone() {
            slots += &format!(" + {words} * rt::tree_size({})", self.tuning(at, "tiles"));
        }
        let tag = format!("context.tag | (++Passes[{}] & 0xffffff)", self.trees.len());
        self.line(format!("const rt::Tree<{}> {tree}{{{slots}, u32({tiles}), {tag}}};", bundle.ty));
        self.trees.push((bundle.words, nest.shared.tiles));
        tree
    }

    /// Each tile finds its contributions, learns what came before it, and then runs its iterations in full.
    pub fn ordered(&mut self, nest: &Nest, scans: Option<&Bundle>, totals: Option<&Bundle>) {
        let (program, items) = (self.program, nest.items());
        let is_inner = nest.shared.inner;
        let tiles = match nest.shared.cap.is_some() {
            _ if is_inner => String::new(),
            true => format!("u32((u64({}) + {1} - 1) / {1})", nest.extents[0], nest.shared.axes[0].tile),
            false => self.tuning(nest.shared.tiles, "tiles"),
        };
        let mut passes = Vec::new();
        for bundle in [scans, totals].into_iter().flatten() {
            let (parts, start, end) =
                (self.names.fresh("parts"), self.starting_values(bundle), self.names.fresh("end"));
            let tree = if is_inner { String::new() } else { self.tree(nest, bundle, &tiles) };
            self.line(format!("{} {end} = {start};", bundle.ty));
            passes.push((bundle, tree, parts, start, end));
        }
        let pushed: Vec<_> = (0..program.arrays.len())
            .map(crate::ir::ArrayId)
            .filter(|&array| self.schedule.counts_pushes && matches!(program[array].storage, Storage::Pushed(..)))
            .collect();
        let (scan_pass, total_pass) =
            (passes.first().filter(|_| scans.is_some()), passes.last().filter(|_| totals.is_some()));
        self.tiles(nest, |this, tile| {
            let part = |pass: &(&Bundle, String, String, String, String)| format!("{}[{}]", pass.2, tile.step);
            let finish =
                |this: &mut Self, (bundle, tree, parts, start, end): &(&Bundle, String, String, String, String)| {
                    let call = match is_inner {
                        true => format!("scan_next_tile({parts}, {}, {end}", nest.team.name),
                        false => format!("scan_tile<Threads>({parts}, {tree}, {}, {start}", tile.number),
                    };
                    this.line(format!("{end} = rt::{call}, {}, {});", bundle.identity, bundle.merge));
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
            if !self.is_last(nest) && !is_inner {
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
}

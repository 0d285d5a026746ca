//! Where an array reduction's updates go first: private copies, or bins in shared memory.

use super::nest::Nest;
use super::{Emitter, Param};
use crate::ir::{Reduction, Root, Stmt, VarId};
use crate::schedule::Bins;
use crate::ty::Ty;
use crate::walk;

/// The operator, whether it keeps a NaN, and the variable that takes in a sum's overflows.
type Update = (Reduction, bool, Option<VarId>);

fn sweep_to(end: &str) -> String {
    format!("for (int Bin = threadIdx.x; Bin < {end}; Bin += Threads)")
}

impl Emitter<'_> {
    /// Unless they use atomics, the threads that share a copy have different elements of it: they differ only along its own axes.
    pub fn open_copies(&mut self, nest: &Nest, tile_counts: &[String]) {
        for &(array, bins) in &self.schedule.bins {
            let (own, sharing) = match bins {
                Bins::Copies(own) => (own, nest.shared.axes[..own].iter().map(|axis| axis.threads).product()),
                Bins::PerBlock => (0, self.schedule.threads),
                Bins::Shared { .. } => continue,
            };
            let granule: String = tile_counts[..own].iter().map(|count| format!(" / {count}")).collect();
            let copies =
                self.param(Param::Copies(array), "copies", &Ty::Pointer(self.program[array].element.clone().into()));
            let line = format!(
                "auto* const Bins_{} = {copies} + (u64(blockIdx.x{granule}) * {} + threadIdx.x / {sharing}) * {};",
                self.array(array),
                self.schedule.threads / sharing,
                self.len_of(array)
            );
            self.line(line);
        }
    }

    /// Calls `body` for each array with bins in shared memory, with a loop over them, their room and their
    /// replicas, and its update.
    fn each_bin(&mut self, nest: &Nest, body: impl Fn(&mut Self, &str, &str, [u32; 2], Update)) {
        for &(array, bins) in self.schedule.bins.iter().filter(|_| !nest.shared.inner) {
            let Bins::Shared { len, replicas } = bins else { continue };
            let mut update = (Reduction::Sum, false, None);
            walk::each(&nest.code.body, &mut |statement| match &statement.stmt {
                Stmt::Accumulate { place, op, keeps_nan, carry, .. } if matches!(place.root, Root::Element(of, _) if of == array) => {
                    update = (*op, *keeps_nan, carry.or(update.2))
                }
                _ => {}
            });
            let (name, sweep) = (self.array(array), sweep_to(&self.len_of(array)));
            body(self, &name, &sweep, [len, replicas], update);
        }
    }

    pub fn open_bins(&mut self, nest: &Nest) {
        self.each_bin(nest, |this, name, sweep, [len, replicas], (op, ..)| {
            let identity = match op {
                Reduction::Sum | Reduction::Xor => "0".into(),
                Reduction::Product => "1".into(),
                _ => format!("rt::atomic_load({name} + Bin)"),
            };
            this.line(format!("__shared__ rt::Pointee<decltype({name} + 0)> Bins_{name}[{}];", len * replicas));
            let sweep = if replicas > 1 { &sweep_to(&(len * replicas).to_string()) } else { sweep };
            this.line(format!("{sweep} Bins_{name}[Bin] = {identity};"));
            this.line("__syncthreads();");
        });
    }

    pub fn close_bins(&mut self, nest: &Nest) {
        self.each_bin(nest, |this, name, sweep, [_, replicas], (op, keeps_nan, carry)| {
            this.line("__syncthreads();");
            let (element, mut bin) = (format!("{name} + Bin"), format!("Bins_{name}[Bin]"));
            if replicas > 1 {
                bin = format!("rt::sum_replicas<{replicas}>(Bins_{name}, Bin)");
            }
            let changed = if op == Reduction::Sum { format!("if ({bin} != 0) ") } else { String::new() };
            let merge = match carry {
                Some(carry) => {
                    format!("{} += rt::add_with_carry({element}, {element}, {bin}, false)", this.variable(carry))
                }
                None => format!("{}({element}, {bin})", super::stmt::atomic(op, false, keeps_nan)),
            };
            this.line(format!("{sweep} {changed}{merge};"));
        });
    }
}

//! Where an array reduction's updates go first: private copies, or bins in shared memory.

use super::nest::Nest;
use super::{Emitter, Param};
use crate::ir::{Reduction, Root, Stmt, VarId};
use crate::schedule::Bins;
use crate::ty::Ty;
use crate::walk;

/// The operator, whether it keeps a NaN, and the variable that takes in a sum's overflows.
type Update = (Reduction, bool, Option<VarId>);

impl Emitter<'_> {
    /// The threads that share a copy have different elements of it, because they differ only along its own axes.
    pub fn open_copies(&mut self, nest: &Nest, tile_counts: &[String]) {
        for &(array, bins) in &self.schedule.bins {
            let Bins::Copies(own) = bins else { continue };
            let granule: String = tile_counts[..own].iter().map(|count| format!(" / {count}")).collect();
            let sharing: u32 = nest.shared.axes[..own].iter().map(|axis| axis.threads).product();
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

    /// Calls `body` for each array with bins in shared memory, with a loop over them, and its update.
    fn each_bin(&mut self, nest: &Nest, body: impl Fn(&mut Self, &str, &str, u32, Update)) {
        for &(array, bins) in self.schedule.bins.iter().filter(|_| !nest.shared.inner) {
            let Bins::Shared(capacity) = bins else { continue };
            let mut update = (Reduction::Sum, false, None);
            walk::each(&nest.code.body, &mut |statement| match &statement.stmt {
                Stmt::Accumulate { place, op, keeps_nan, carry, .. } if matches!(place.root, Root::Element(of, _) if of == array) => {
                    update = (*op, *keeps_nan, carry.or(update.2))
                }
                _ => {}
            });
            let (name, sweep) = (
                self.array(array),
                format!("for (int Bin = threadIdx.x; Bin < {}; Bin += Threads)", self.len_of(array)),
            );
            body(self, &name, &sweep, capacity, update);
        }
    }

    pub fn open_bins(&mut self, nest: &Nest) {
        self.each_bin(nest, |this, name, sweep, capacity, (op, ..)| {
            let identity = match op {
                Reduction::Sum | Reduction::Xor => "0".into(),
                Reduction::Product => "1".into(),
                _ => format!("rt::atomic_load({name} + Bin)"),
            };
            this.line(format!("__shared__ rt::Pointee<decltype({name} + 0)> Bins_{name}[{capacity}];"));
            this.line(format!("{sweep} Bins_{name}[Bin] = {identity};"));
            this.line("__syncthreads();");
        });
    }

    pub fn close_bins(&mut self, nest: &Nest) {
        self.each_bin(nest, |this, name, sweep, _, (op, keeps_nan, carry)| {
            let changed = if op == Reduction::Sum { format!("if (Bins_{name}[Bin] != 0) ") } else { String::new() };
            this.line("__syncthreads();");
            let (element, bin) = (format!("{name} + Bin"), format!("Bins_{name}[Bin]"));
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

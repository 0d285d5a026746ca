//! The arrays that a region holds on the multiprocessors.

use super::Emitter;
use crate::ir::VarId;
use crate::schedule::on_chip::Kept;

impl Emitter<'_> {
    fn on_chip(&self, offset: usize) -> String {
        format!("rt::on_chip<{}>() + {offset}", self.schedule.on_chip.bytes)
    }

    /// Prints the region `body`, between the loads and the stores of its kept arrays.
    pub fn keeping(&mut self, body: impl FnOnce(&mut Self)) {
        let mut stores = Vec::new();
        for &Kept { array, bounds, in_shared } in &self.schedule.on_chip.kept {
            let info = &self.program[array];
            let (element, home) = (self.types.name(&info.element), self.array(array));
            let kept = self.names.fresh(&format!("{}_kept", info.name));
            let [first, start, end, written_start, written_end] =
                bounds.map(|at| self.tuning(at, &format!("{}_bound", info.name)));
            self.line(match in_shared {
                Some((offset, stride)) => {
                    format!(
                        "rt::KeptMany<{element}, Threads, {stride}> {kept}{{{}, u32({first})}};",
                        self.on_chip(offset)
                    )
                }
                None => format!("rt::KeptOne<{element}> {kept}{{}};"),
            });
            self.line(format!("rt::copy_own({kept}, {home}, {first}, {start}, {end});"));
            if self.written[array.0] {
                stores.push(format!("rt::copy_own({home}, {kept}, {first}, {written_start}, {written_end});"));
            }
            self.stand_ins.insert(array, kept);
        }
        body(self);
        stores.into_iter().for_each(|store| self.line(store));
    }

    /// Prints `body`, which is the loop with `counter`, with the copies that it gathers from.
    pub fn with_copies(&mut self, counter: VarId, body: impl FnOnce(&mut Self)) {
        let outer = self.stand_ins.clone();
        for &(_, array, offset) in self.schedule.on_chip.copies.iter().filter(|copy| copy.0 == counter) {
            let copy = self.names.fresh(&format!("{}_copy", self.program[array].name));
            let (memory, home, len) = (self.on_chip(offset), self.array(array), self.len_of(array));
            self.line(format!("const auto* const {copy} = rt::copy_for_block<Threads>({memory}, {home}, {len});"));
            self.stand_ins.insert(array, copy);
        }
        body(self);
        self.stand_ins = outer;
    }
}

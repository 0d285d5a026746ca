//! Shares a serial loop among a team's lanes, and still gives its serial answer bit for bit.
//!
//! In `sum += term(j)`, only the addition has to wait for the trip before. So the body is cut in two. The *early* half
//! needs nothing from other trips, and each lane runs it for a different one. The *late* half then runs for each of those
//! trips in order, in every lane, on values shuffled from the lane that has them.
//!
//! The early half has no effects. If one of its checks fails in any lane, the loop goes on serially from the last trip
//! that was finished, and so fails as it would have.

mod halves;

use crate::ir::{BinOp, Block, For, Label, Op, Operand, Origin, Place, Program, Statement, Step, Stmt, VarId};
use crate::problem::Location;
use crate::schedule::{Relay, Schedule};
use crate::ty::{Prim, Ty};
use crate::walk;
pub(crate) use halves::halves;
use halves::{Halves, has_checks};

/// Rewrites each loop that `schedule` relays.
pub(crate) fn relay(program: &mut Program, schedule: &Schedule, body: &mut Block) {
    let mut labels = 0;
    walk::each(body, &mut |statement| {
        if let Stmt::Scope(label, _) = statement.stmt {
            labels = labels.max(label.0 + 1);
        }
    });
    walk::each_block_mut(body, &mut |block| {
        for statement in std::mem::take(block) {
            if let Stmt::For(code) = &statement.stmt
                && let Some(&relay) = schedule.relays.iter().find(|relay| relay.counter == code.counter)
                && let Some(halves) = halves(code)
            {
                let index = if schedule.is_narrow(code.counter) { Prim::U32 } else { Prim::U64 };
                let mut writer = Writer { program, schedule, relay, index, at: statement.at, block: Vec::new() };
                writer.rounds(code, halves, [Label(labels), Label(labels + 1)]);
                block.extend(writer.block);
            } else {
                block.push(statement);
            }
        }
    });
}

struct Writer<'a> {
    program: &'a mut Program,
    schedule: &'a Schedule,
    relay: Relay,
    /// The type of a trip's number.
    index: Prim,
    at: Location,
    block: Block,
}

impl Writer<'_> {
    /// Each round takes `lanes * batch` trips. The lanes that the last one has no trip for repeat the final trip.
    fn rounds(&mut self, code: &For, Halves { mut early, late, passed }: Halves, [serially, failure]: [Label; 2]) {
        let (Relay { lanes, batch, .. }, may_fail) = (self.relay, has_checks(&early));
        let (count, round_trips) = (self.named("trips", Op::Cast(code.count)), self.number(lanes * batch));
        let finished = may_fail.then(|| self.variable("finished", Ty::Prim(self.index)));
        finished.iter().for_each(|&finished| self.push(Stmt::Store(finished.into(), count)));
        let whole_rounds = self.binary(BinOp::Div, count, round_trips);
        let rest = self.binary(BinOp::Rem, count, round_trips);
        let last_round = self.named("", Op::Min(rest, self.number(1)));
        let rounds = self.binary(BinOp::Add, whole_rounds, last_round);
        let all_rounds = self.nested(|this| {
            this.repeat("round", rounds, |this, round| {
                let first = this.named("first", Op::Binary(BinOp::Mul, round, round_trips));
                let holders: Vec<_> = passed.iter().map(|&var| (var, this.holder(var))).collect();
                let failed = finished.map(|finished| (this.variable("failed", Ty::Prim(Prim::Bool)), finished));
                this.repeat("step", this.number(batch), |this, step| {
                    let lane = this.named("", Op::Builtin(format!("threadIdx.x % {lanes}"), Vec::new()));
                    let (trip, last) = (this.trip(first, step, lane), this.binary(BinOp::Sub, count, this.number(1)));
                    let trip = this.named("", Op::Min(trip, last));
                    this.push(Stmt::Let(code.counter, Op::Cast(trip)));
                    walk::each_block_mut(&mut early, &mut |block| {
                        *block = this.early(block, &holders, step, failed.map(|failed| (failed.0, failure)))
                    });
                    this.push(Stmt::Scope(failure, early));
                });
                if let Some((failed, finished)) = failed {
                    let here = this.value("", Ty::Prim(Prim::Bool), Op::Load(failed.into()));
                    let anywhere = Op::Builtin(format!("rt::Lanes<Threads, {lanes}>().meet($0)"), vec![here]);
                    this.when(anywhere, |this| {
                        this.push(Stmt::Store(finished.into(), first));
                        this.push(Stmt::Exit(serially));
                    });
                }
                // A whole round has code of its own, which unrolls with no test between its trips.
                let left = this.binary(BinOp::Sub, count, first);
                let is_whole = this.value("", Ty::Prim(Prim::Bool), Op::Binary(BinOp::Ge, left, round_trips));
                let [whole, part] = [None, Some(left)]
                    .map(|left| this.nested(|this| this.late(code.counter, &late, &holders, first, left)));
                this.push(Stmt::If(is_whole, whole, part));
            })
        });
        self.push(Stmt::Scope(serially, all_rounds));
        let Some(finished) = finished else { return };
        let first = self.named("first", Op::Load(finished.into()));
        let rest = self.binary(BinOp::Sub, count, first);
        self.repeat("trip", rest, |this, later| {
            let trip = this.binary(BinOp::Add, first, later);
            this.push(Stmt::Let(code.counter, Op::Cast(trip)));
            this.block.extend(code.body.clone());
        });
    }

    /// One block of the early half, which also fills the holders, and whose checks raise a flag and jump to a label.
    fn early(
        &mut self,
        block: &Block,
        holders: &[(VarId, VarId)],
        step: Operand,
        on_failure: Option<(VarId, Label)>,
    ) -> Block {
        self.nested(|this| {
            for statement in block {
                let result = match (&statement.stmt, on_failure) {
                    (&Stmt::Check { holds, .. }, Some((failed, label))) => {
                        this.when(Op::Not(holds), |this| {
                            this.push(Stmt::Store(failed.into(), Operand::TRUE));
                            this.push(Stmt::Exit(label));
                        });
                        continue;
                    }
                    (Stmt::Let(var, _), _) => Some(*var),
                    (Stmt::Store(place, _), _) => place.root_var(),
                    _ => None,
                };
                this.block.push(statement.clone());
                if let Some(&(var, holder)) = holders.iter().find(|pair| Some(pair.0) == result) {
                    let value = this.value("", this.program[holder].ty.element(), Op::Load(var.into()));
                    this.push(Stmt::Store(Place::from(holder).then(Step::Index(step)), value));
                }
            }
        })
    }

    /// Declares room for the value that `var` has in each of a lane's trips.
    fn holder(&mut self, var: VarId) -> VarId {
        let element = if self.schedule.is_narrow(var) { Ty::Prim(Prim::I32) } else { self.program[var].ty.clone() };
        self.variable("held", Ty::Array(element.into(), self.relay.batch as usize))
    }

    /// Runs `late` for each trip of the round that begins at `first`, or for those that are `left`.
    fn late(
        &mut self,
        counter: VarId,
        late: &Block,
        holders: &[(VarId, VarId)],
        first: Operand,
        left: Option<Operand>,
    ) {
        let lanes = self.relay.lanes;
        self.repeat("step", self.number(self.relay.batch), |this, step| {
            let trips = left.map_or(this.number(lanes), |left| {
                let before = this.binary(BinOp::Mul, step, this.number(lanes));
                let before = this.named("", Op::Min(before, left));
                let rest = this.binary(BinOp::Sub, left, before);
                this.named("", Op::Min(rest, this.number(lanes)))
            });
            this.repeat("from", trips, |this, lane| {
                for &(var, holder) in holders {
                    let held = Op::Load(Place::from(holder).then(Step::Index(step)));
                    let held = this.value("", this.program[holder].ty.element(), held);
                    let shuffle = format!("rt::Lanes<Threads, {lanes}>().take($0, $1)");
                    this.push(Stmt::Let(var, Op::Builtin(shuffle, vec![held, lane])));
                }
                let trip = this.trip(first, step, lane);
                this.push(Stmt::Let(counter, Op::Cast(trip)));
                this.block.extend(late.clone());
            })
        });
    }

    fn trip(&mut self, first: Operand, step: Operand, lane: Operand) -> Operand {
        let stepped = self.binary(BinOp::Mul, step, self.number(self.relay.lanes));
        let within = self.binary(BinOp::Add, stepped, lane);
        self.binary(BinOp::Add, first, within)
    }

    fn push(&mut self, stmt: Stmt) {
        self.block.push(Statement { at: self.at, stmt });
    }

    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, outer)
    }

    fn repeat(&mut self, name: &str, count: Operand, body: impl FnOnce(&mut Self, Operand)) {
        let counter = self.program.add_var(name, Ty::Prim(self.index), false, Origin::Local);
        let body = self.nested(|this| body(this, Operand::Var(counter)));
        self.push(Stmt::For(For { counter, count, body, parallel: None, is_sunk: false }.into()));
    }

    fn when(&mut self, condition: Op, then: impl FnOnce(&mut Self)) {
        let (condition, then) = (self.value("", Ty::Prim(Prim::Bool), condition), self.nested(then));
        self.push(Stmt::If(condition, then, Vec::new()));
    }

    fn variable(&mut self, name: &str, ty: Ty) -> VarId {
        let var = self.program.add_var(name, ty, true, Origin::Local);
        self.push(Stmt::Declare(var));
        var
    }

    fn value(&mut self, name: &str, ty: Ty, op: Op) -> Operand {
        let var = self.program.add_var(name, ty, false, Origin::Local);
        self.push(Stmt::Let(var, op));
        Operand::Var(var)
    }

    fn named(&mut self, name: &str, op: Op) -> Operand {
        self.value(name, Ty::Prim(self.index), op)
    }

    fn binary(&mut self, op: BinOp, a: Operand, b: Operand) -> Operand {
        self.named("", Op::Binary(op, a, b))
    }

    fn number(&self, number: u32) -> Operand {
        Operand::int(self.index, number.into())
    }
}

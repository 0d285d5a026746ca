//! Statements.

use super::names::inert;
use super::{Emitter, Param};
use crate::ir::{
    ArrayId, For, MessageId, Op, Operand, Order, Parts, Place, Reduction, Root, Statement, Stmt, Storage, VarId,
};
use crate::schedule::Bins;
use crate::ty::{Prim, Ty};

/// A longer expression gets a name, even if it is used once.
const LONGEST_INLINED: usize = 110;
/// Clearing a larger variable when it is declared could cost time.
const LARGEST_CLEARED: usize = 64;

impl Emitter<'_> {
    pub fn block(&mut self, block: &[Statement]) {
        for (at, statement) in block.iter().enumerate() {
            self.statement(statement, &block[at + 1..]);
        }
    }

    /// Points the compiler's line information at the Rust source.
    pub fn locate(&mut self, statement: &Statement) {
        let here = (statement.at.file, statement.at.line);
        let same_file = self.located.replace(here.0) == Some(here.0);
        let file =
            if same_file { String::new() } else { format!(" \"{}\"", inert(self.program.files[here.0 as usize])) };
        self.text += &format!("#line {}{file}\n", here.1.max(1));
    }

    /// `following` is the rest of the block, which shows whether a value can wait for its one use.
    pub fn statement(&mut self, statement: &Statement, following: &[Statement]) {
        match &statement.stmt {
            Stmt::Let(var, op) => return self.define(statement, *var, op, following),
            Stmt::Declare(_) | Stmt::Scope(..) | Stmt::Exit(_) => {}
            Stmt::For(code) if self.collapsed.contains_key(&code.counter) => {}
            _ => self.locate(statement),
        }
        match &statement.stmt {
            // The count of pushes is an output, so it is declared outside every scope.
            Stmt::Declare(var)
                if self.program.fold_at(&(*var).into()).is_some_and(|fold| self.program[fold].role == "push") => {}
            Stmt::Declare(var) => {
                let cleared = if self.program[*var].ty.size() <= LARGEST_CLEARED { "{}" } else { "" };
                let line = format!("{} {}{cleared};", self.type_of(*var), self.variable(*var));
                self.line(line);
            }
            Stmt::Store(place, value) => self.store(place, *value),
            Stmt::If(condition, then, otherwise) => {
                let head = format!("if ({})", self.loose(*condition));
                if let ([Statement { stmt: Stmt::Exit(label), .. }], []) = (&then[..], &otherwise[..]) {
                    let jump = self.jump(&self.labels[label].clone());
                    return self.line(format!("{head} {jump}"));
                }
                self.braced(head, |this| this.block(then));
                if !otherwise.is_empty() {
                    self.braced("else", |this| this.block(otherwise));
                }
            }
            Stmt::Scope(label, body) => {
                let name = self.names.fresh("end");
                self.labels.insert(*label, name.clone());
                self.labelled(&name, |this| this.block(body));
            }
            Stmt::Exit(label) => {
                let jump = self.jump(&self.labels[label].clone());
                self.line(jump);
            }
            Stmt::Loop(body) => self.braced("for (;;)", |this| this.block(body)),
            Stmt::For(code) => self.counted(code),
            Stmt::Check { message, .. } if self.implied.contains(message) => {}
            Stmt::Check { holds, message, args } => {
                let (holds, args) = (self.held(*holds), args.iter().map(|&arg| self.exact(arg)).collect());
                let fails = holds.strip_prefix('!').map_or(format!("!{holds}"), String::from);
                self.fail_if(&fails, *message, args);
            }
            Stmt::Claim { array, index, parts, writes, message } => {
                self.claim(*array, *index, parts, *writes, *message)
            }
            Stmt::Print { message, args, to_stderr } => {
                let args: String = args.iter().map(|&arg| format!(", {}", self.exact(arg))).collect();
                let (key, size) = (self.key(*message), super::kernel::print_size(self.program));
                self.once(format!("rt::print_record(context, {{{key}}}, {}, {to_stderr}, {size}{args});", message.0));
            }
            Stmt::Accumulate { place, op, value, subtracts, keeps_nan, carry } => {
                self.accumulate(place, *op, *value, *subtracts, *keeps_nan, *carry)
            }
            Stmt::Swap(a, b) => {
                let (a, b) = (self.array(*a), self.array(*b));
                self.line(format!("rt::exchange({a}, {b});"));
            }
            Stmt::Barrier => self.barrier(),
            Stmt::Let(..) | Stmt::Advance(..) | Stmt::Allocate(_) | Stmt::Loan { .. } | Stmt::Hole(_) => {}
        }
    }

    fn define(&mut self, statement: &Statement, var: VarId, op: &Op, following: &[Statement]) {
        self.inlined.remove(&var);
        let code = self.operation(var, op);
        let is_atomic = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Op::Atomic(..)));
        let used_in_time = || {
            let run = following
                .iter()
                .position(|next| !matches!(next.stmt, Stmt::Let(..)) || is_atomic(&next.stmt))
                .map_or(following.len(), |end| end + 1);
            following[..run]
                .iter()
                .any(|next| !matches!(next.stmt, Stmt::For(_) | Stmt::Claim { .. }) && next.stmt.uses().contains(&var))
        };
        let anonymous =
            self.program[var].name.is_empty() && self.uses[var.0] == 1 && code.text.len() <= LONGEST_INLINED;
        if anonymous && !is_atomic(&statement.stmt) && (!code.volatile || used_in_time()) {
            self.inlined.insert(var, code);
        } else {
            self.locate(statement);
            let line = format!("const {} {} = {};", self.type_of(var), self.variable(var), code.text);
            self.line(line);
        }
    }

    /// A statement with an effect, which a team must have only once.
    fn once(&mut self, line: String) {
        let guard = self.setting.team.as_ref().map_or(String::new(), |team| format!("if ({}.leads()) ", team.name));
        self.line(guard + &line);
    }

    fn store(&mut self, place: &Place, value: Operand) {
        let (target, value) = (self.place(place), self.loose(value));
        let line = format!("{target} = {value};");
        match place.root {
            Root::Element(array, index) if let Some((_, through)) = self.registers.get(&(array, index)) => {
                let through = *through && !self.setting.rehearsal;
                self.line(line);
                if through {
                    let element = self.in_memory(place.root);
                    let line = format!("{} = {target};", self.follow(element, &place.path));
                    self.line(line);
                }
            }
            Root::Element(array, index)
                if self.schedule.counts_pushes && matches!(self.program[array].storage, Storage::Pushed(..)) =>
            {
                let line = format!("if ({} < {}) {line}", self.exact(index), self.capacity(array));
                self.line(line);
            }
            Root::Element(array, _) if self.program[array].storage != Storage::Scratch => self.once(line),
            _ if let (Some(fold), Some(team)) = (self.program.fold_at(place), &self.setting.team)
                && team.folds.contains(&fold)
                && self.program[fold].order == Order::Free =>
            {
                self.once(line)
            }
            _ => self.line(line),
        }
    }

    pub fn capacity(&mut self, array: ArrayId) -> String {
        self.param(Param::Capacity(array), &format!("{}_capacity", self.program[array].name), &Ty::Prim(Prim::U64))
    }

    fn counted(&mut self, code: &For) {
        if let Some(&guarded) = self.collapsed.get(&code.counter) {
            let guard = if guarded {
                format!("if ({} < {})", self.exact(Operand::Var(code.counter)), self.exact(code.count))
            } else {
                String::new()
            };
            return self.braced(guard, |this| this.block(&code.body));
        }
        if let Some(shared) = self.schedule.loops.iter().find(|shared| shared.levels[0].counter == code.counter) {
            return self.shared_loop(code, shared);
        }
        let (ty, counter, count) = (self.type_of(code.counter), self.variable(code.counter), self.loose(code.count));
        // Unrolled, the private arrays that it indexes can live in registers.
        let indexes_locals = crate::walk::any(&code.body, &mut |stmt| {
            stmt.touch().is_some_and(|(place, _)| {
                place.root_var().is_some_and(|var| matches!(self.program[var].ty, Ty::Array(..)))
            })
        });
        if code.count.as_int().is_some_and(|count| count <= 16 || count <= 64 && code.body.len() <= 8) && indexes_locals
        {
            self.line("#pragma unroll");
        }
        let end = self.names.fresh("count");
        self.braced(format!("for ({ty} {counter} = 0, {end} = {count}; {counter} < {end}; {counter}++)"), |this| {
            this.block(&code.body)
        });
    }

    fn fail_if(&mut self, condition: &str, message: MessageId, args: Vec<String>) {
        let (label, flags) = self.setting.on_failure.clone();
        let jump = self.jump(&label);
        if self.setting.rehearsal {
            return self.line(format!("if ({condition}) {jump}"));
        }
        let args: String = args.iter().map(|arg| format!(", {arg}")).collect();
        let flags: String = flags.iter().map(|flag| format!(" {flag} = true;")).collect();
        let key = self.key(message);
        self.line(format!(
            "if ({condition}) {{ rt::record_failure(context, {{{key}}}, {}{args});{flags} {jump} }}",
            message.0
        ));
    }

    /// Where this check or print stands in the serial order.
    fn key(&mut self, message: MessageId) -> String {
        let mut key = self.setting.key.clone();
        if let Some(stage) = self.stages.get(&message).cloned() {
            key[0] += &format!(" + {}", stage.first);
            for (counter, weight) in stage.trips {
                key[0] += &format!(" + u64({}) * {weight}", self.variable(counter));
            }
        }
        key.join(", ")
    }

    fn claim(&mut self, array: ArrayId, index: Operand, parts: &Parts, writes: bool, message: MessageId) {
        let claims = self.param(
            Param::Claims(array),
            &format!("{}_claims", self.program[array].name),
            &Ty::Pointer(Ty::Prim(Prim::U64).into()),
        );
        let (index, rival) = (self.exact(index), self.names.fresh("rival"));
        let stamp = self.setting.key[1].clone();
        let call = if parts.per_element == 1 {
            format!("claim_element({claims} + {index}")
        } else {
            let indices: String =
                parts.indices.iter().map(|&(index, stride)| format!(" + {} * {stride}", self.exact(index))).collect();
            format!(
                "claim_parts({claims} + {index} * {} + {}{indices}, {}",
                parts.per_element, parts.first, parts.count
            )
        };
        let condition = format!("const u64 {rival} = rt::{call}, Claimed, {stamp}, {writes}); {rival} != 0");
        self.fail_if(
            &condition,
            message,
            vec![index, format!("rt::least({rival}, {stamp}) - 1"), format!("rt::greatest({rival}, {stamp}) - 1")],
        );
    }

    fn accumulate(
        &mut self,
        place: &Place,
        op: Reduction,
        value: Operand,
        subtracts: bool,
        keeps_nan: bool,
        carry: Option<VarId>,
    ) {
        let Root::Element(array, index) = place.root else { return };
        let (name, value) = (self.array(array), self.exact(value));
        let bins = self.schedule.bins.iter().find(|bins| bins.0 == array).map(|bins| bins.1);
        let index = self.loose(index);
        let element = self.follow(format!("{name}[{index}]"), &place.path);
        let target = match bins {
            Some(Bins::Shared { replicas: replicas @ 2.., .. }) => {
                format!("Bins_{name}[({index}) * {replicas} + threadIdx.x % {replicas}]")
            }
            Some(_) => format!("Bins_{element}"),
            None => element.clone(),
        };
        let line = match (bins, carry) {
            (Some(Bins::Copies(_)), _) => format!("{target} {}= {value};", if subtracts { '-' } else { '+' }),
            (_, Some(carry)) => {
                format!("{} += rt::add_with_carry(&{target}, &{element}, {value}, {subtracts});", self.variable(carry))
            }
            _ => format!("{}(&{target}, {value});", atomic(op, subtracts, keeps_nan)),
        };
        self.once(line);
    }

    pub fn barrier(&mut self) {
        let Some(team) = self.setting.team.clone() else { return };
        match &team.failed {
            Some(failed) => {
                let jump = self.jump(&self.setting.on_failure.0.clone());
                self.line(format!("if ({}.meet({failed})) {jump}", team.name));
            }
            None => self.line(format!("{}.meet(false);", team.name)),
        }
    }
}

pub(super) fn atomic(op: Reduction, subtracts: bool, keeps_nan: bool) -> &'static str {
    match op {
        Reduction::Sum if subtracts => "rt::atomic_fetch_sub",
        Reduction::Sum | Reduction::Routine => "rt::atomic_fetch_add",
        Reduction::Product => "rt::atomic_multiply",
        Reduction::Min if keeps_nan => "rt::atomic_fetch_min",
        Reduction::Max if keeps_nan => "rt::atomic_fetch_max",
        Reduction::Min => "rt::atomic_fetch_min<true>",
        Reduction::Max => "rt::atomic_fetch_max<true>",
        Reduction::And => "rt::atomic_fetch_and",
        Reduction::Or => "rt::atomic_fetch_or",
        Reduction::Xor => "rt::atomic_fetch_xor",
    }
}

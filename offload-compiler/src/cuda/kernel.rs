//! The kernel as a whole: its parameters, its arrays, and what it tells the host.

use super::names::{Names, identifier, inert};
use super::types::{Member, alignment, lay_out};
use super::{Context, Emitter, Kernel, LIBRARY, Output, Param, Setting, Team};
use crate::ir::{ArrayId, Op, Origin, Program, Root, Stmt, Storage, VarId};
use crate::schedule::Schedule;
use crate::ty::{Prim, Ty};
use crate::walk::{self, Touch};

/// The key, the message's number and the stream, before a print's arguments.
pub const PRINT_HEADER: usize = 40;

pub(super) fn print_size(program: &Program) -> usize {
    let mut size = 0;
    walk::each(&program.body, &mut |statement| {
        if let Stmt::Print { message, .. } = statement.stmt {
            size = size.max(PRINT_HEADER + program[message].args.iter().map(Ty::size).sum::<usize>());
        }
    });
    size.next_multiple_of(8)
}

fn can_fail(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Check { .. } | Stmt::Claim { .. })
}

pub(crate) fn emit(program: Program, schedule: &Schedule) -> Kernel {
    let mut this = Emitter::new(&program, schedule);
    let outputs = this.outputs();
    let main =
        program.body.iter().position(|statement| matches!(&statement.stmt, Stmt::For(code) if code.parallel.is_some()));
    let (head, epilogue) =
        program.body.split_at(main.filter(|_| !program.is_region).map_or(program.body.len(), |main| main + 1));
    this.has_results = !outputs.is_empty() || walk::any(epilogue, &mut can_fail);

    let failed = (this.may_fail && program.is_region).then(|| this.names.fresh("failed"));
    let phase = if program.is_region { this.names.fresh("phase") } else { "0".into() };
    this.setting.key = [&phase, "0", "0", "0"].map(String::from);
    failed.iter().for_each(|failed| this.line(format!("bool {failed} = false;")));
    if program.is_region {
        this.exchange_words = 1;
        this.line(format!("u64 {phase} = 0;"));
    }
    let grid = Team { name: "grid".into(), phase: (phase, 0), failed: failed.clone(), votes: false, folds: Vec::new() };
    this.keeping(|this| {
        this.within(
            |setting| setting.team = Some(grid),
            |this| {
                this.block(head);
                if failed.is_some() && schedule.meets_at_end {
                    this.barrier();
                }
                if !epilogue.is_empty() && this.has_results {
                    (this.setting.team, this.setting.key[0]) = (None, "1".into());
                    this.block(epilogue);
                }
            },
        )
    });
    let assignments: Vec<_> =
        outputs.iter().map(|(member, value)| format!("Results.{} = {value};", member.name)).collect();
    let (declarations, outputs, outputs_size) = lay_out(outputs.into_iter().map(|output| output.0).collect(), 0);
    if !outputs.is_empty() {
        this.braced(if program.is_region { "if (grid.leads())" } else { "" }, |this| {
            this.line(format!("struct {{ {} }} Results{{}};", declarations.join(" ")));
            assignments.iter().for_each(|assignment| this.line(assignment));
            this.line("rt::post_results(context, Results);");
        });
    }

    let name = format!("{}_line{}", identifier(&program.function), program.at.line);
    let function = this.function(&name);
    let (declarations, params, params_size) = lay_out(std::mem::take(&mut this.params), size_of::<Context>());
    let code = format!(
        "\n{}{}struct Params {{\n  rt::Context context;\n  {}\n}};\n\n{function}",
        this.types.definitions,
        this.globals,
        declarations.join("\n  ")
    );
    let mut source = format!("// {}, in `{}`\n", inert(&program.locate(program.at)), inert(&program.function));
    source.extend([crate::prelude::link(&code, &LIBRARY), code]);
    let (may_fail, exchange_words, trees) = (this.may_fail, this.exchange_words, this.trees);
    let fails_late = may_fail && !program.is_region && schedule.loops.iter().any(|shared| shared.ordered);
    let print_size = print_size(&program);
    Kernel {
        name,
        source,
        params,
        params_size,
        outputs,
        outputs_size,
        messages: program.messages,
        may_fail,
        fails_late,
        print_size,
        shared_bytes: schedule.on_chip.bytes,
        exchange_words,
        trees,
    }
}

impl<'a> Emitter<'a> {
    fn new(program: &'a Program, schedule: &'a Schedule) -> Self {
        let (mut uses, mut written) = (vec![0; program.vars.len()], vec![false; program.arrays.len()]);
        let (mut snippets, mut may_fail, mut reads_floats) = (Vec::new(), false, false);
        for block in program.folds.iter().flat_map(|fold| [&fold.init, &fold.merge]).chain([&program.body]) {
            walk::each(block, &mut |statement| {
                statement.stmt.uses().into_iter().for_each(|var| uses[var.0] += 1);
                may_fail |= can_fail(&statement.stmt);
                match (&statement.stmt, statement.stmt.touch()) {
                    (Stmt::Let(_, Op::Builtin(code, _)), _) => snippets.push(code.as_str()),
                    (Stmt::Swap(a, b), _) => (written[a.0], written[b.0]) = (true, true),
                    (_, Some((place, touch))) if let Root::Element(array, _) = place.root => {
                        written[array.0] |= touch != Touch::Read;
                        reads_floats |= touch == Touch::Read
                            && program[array].element.contains(&|ty| ty.prim().is_some_and(Prim::is_float));
                    }
                    _ => {}
                }
            });
        }
        Self {
            program,
            schedule,
            text: String::new(),
            indent: 1,
            located: None,
            names: Names::new(snippets.into_iter().chain(["fmin fmax fminf fmaxf"])),
            types: Default::default(),
            globals: String::new(),
            params: Vec::new(),
            setting: Setting::default(),
            may_fail,
            reads_floats,
            has_results: false,
            uses,
            written,
            inlined: Default::default(),
            bound: Default::default(),
            apart: Default::default(),
            labels: Default::default(),
            jumped_to: Vec::new(),
            registers: Default::default(),
            implied: Vec::new(),
            stand_ins: Default::default(),
            collapsed: Default::default(),
            stamps: Default::default(),
            stages: Default::default(),
            staging_bytes: 0,
            exchange_words: 0,
            trees: Vec::new(),
        }
    }

    /// Each output, with the C expression for it.
    fn outputs(&mut self) -> Vec<(Member<Output>, String)> {
        let program = self.program;
        let mut values: Vec<(Output, VarId)> = Vec::new();
        values.extend(program.outputs.iter().filter_map(|&var| {
            if let Origin::Capture(capture) = program[var].origin { Some((Output::Value(capture), var)) } else { None }
        }));
        let mut swapped = Vec::new();
        for (array, info) in program.arrays.iter().enumerate().map(|(array, info)| (ArrayId(array), info)) {
            if let Storage::Pushed(_, fold) = info.storage {
                let cursor = program[fold].state[0];
                let line = format!("u64 {} = 0;", self.variable(cursor));
                self.line(line);
                values.push((Output::Pushed(array), cursor));
            } else if walk::swaps(&program.body, array) {
                swapped.push(array);
            }
        }
        let mut outputs = Vec::new();
        for (what, var) in values {
            let (name, ty) = (self.variable(var), &program[var].ty);
            outputs.push((
                Member { what, name: name.clone(), ty: self.types.name(ty), size: ty.size(), alignment: alignment(ty) },
                name,
            ));
        }
        for array in swapped {
            let name = self.array(array);
            outputs.push((
                Member { what: Output::Holds(array), name: name.clone(), ty: "u64".into(), size: 8, alignment: 8 },
                format!("u64({name})"),
            ));
        }
        outputs
    }

    /// Wraps the statements printed so far. The arrays are parameters of an inlined function, where `__restrict__` counts.
    fn function(&mut self, name: &str) -> String {
        let (program, body) = (self.program, std::mem::take(&mut self.text));
        let has_teams = self.schedule.has_teams(program);
        let (mut parameters, mut arguments) = (String::new(), String::new());
        for (array, info) in program.arrays.iter().enumerate().map(|(array, info)| (ArrayId(array), info)) {
            let (mut touched, mut shared) = (self.written[array.0], false);
            walk::each(&program.body, &mut |statement| match statement.stmt.touch() {
                Some((place, touch)) if matches!(place.root, Root::Element(of, _) if of == array) => {
                    (touched, shared) = (true, shared || touch == Touch::Combine)
                }
                _ => {}
            });
            let on_chip = &self.schedule.on_chip;
            touched |= on_chip.kept.iter().any(|kept| kept.array == array)
                || on_chip.copies.iter().any(|copy| copy.1 == array);
            if !touched
                && !self.schedule.loops.iter().flat_map(|shared| &shared.streams).any(|stream| stream.array == array)
            {
                continue;
            }
            let (name, element) = (self.array(array), self.types.name(&info.element));
            let address = self.param(
                Param::Address(array),
                &format!("{}_data", info.name),
                &Ty::Pointer(info.element.clone().into()),
            );
            if info.storage == Storage::Scratch {
                parameters += &format!(", const rt::Scratch<{element}> {name}");
                arguments += &format!(", {{{address}}}");
            } else {
                let constness = if self.written[array.0] { "" } else { "const " };
                let restrict = if shared || has_teams && self.written[array.0] { "" } else { " __restrict__" };
                parameters += &format!(", {constness}{element}*{restrict} {name}");
                arguments += &format!(", rt::aligned({address})");
            }
        }
        self.line("const rt::Context& context = params.context;");
        self.line(if self.exchange_words > 0 {
            "rt::Blocks<Threads, Words> grid(context, gridDim.x, 0);"
        } else {
            "rt::Grid<Threads> grid;"
        });
        if self.staging_bytes > 0 {
            self.line(format!("alignas(16) __shared__ u8 staging[{}];", self.staging_bytes));
        }
        if !self.trees.is_empty() {
            self.line(format!("u32 Passes[{}] = {{}};", self.trees.len()));
        }
        if self.schedule.loops.iter().any(|shared| !shared.claims.is_empty()) {
            self.line("u64 Claimed = context.claim_base;");
        }
        for (var, info) in program.vars.iter().enumerate().filter(|(_, info)| info.mutable) {
            let Origin::Capture(capture) = info.origin else { continue };
            let line = format!(
                "{} {} = {};",
                self.type_of(VarId(var)),
                self.variable(VarId(var)),
                self.param(Param::Value(capture), &format!("{}_before", info.name), &info.ty)
            );
            self.line(line);
        }
        let (threads, words, prologue) = (self.schedule.threads, self.exchange_words, &self.text);
        format!(
            "constexpr int Threads = {threads}, Words = {words};\n\n\
             __device__ __forceinline__ void run(const Params& params{parameters});\n\n\
             extern \"C\" __global__ void __launch_bounds__({threads}) {name}(const __grid_constant__ Params params) {{\n  \
             rt::await_earlier_kernels();\n  run(params{arguments});\n}}\n\n\
             __device__ __forceinline__ void run(const Params& params{parameters}) {{\n{prologue}{body}}}\n"
        )
    }
}

//! How closely each result must match the serial loop's, for `OFFLOAD_VERIFY`.
//!
//! Regrouped float sums, transcendental functions, `fast_math` and atomics may differ. So may all that follows from them,
//! through data or through control. The analysis ignores the order of statements, which only makes it more lenient.

use crate::ir::{Label, Op, Origin, Program, Reduction, Root, Statement, Stmt, Storage, VarId};
use crate::ty::Ty;
use crate::walk::{self, Touch};
use std::collections::HashMap;

/// The functions of C and of the prelude that a GPU rounds in its own way.
const TRANSCENDENTAL: &str = "exp exp2 expm1 log log2 log10 log1p ln pow powf powc powi cbrt hypot norm arg cis polar finv \
                              sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh";
/// Those that can turn the smallest difference into a large one.
const JUMPING: &str = "floor ceil round rint trunc fmod copysign atan2 arg rem float_div_euclid float_rem_euclid";

/// How a value may differ from the serial loop's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exactness {
    /// It may not.
    #[default]
    Exact,
    /// By rounding.
    Rounded,
    /// By any amount, though seldom: a rounded value decides a branch or an integer.
    Steered,
    /// By any amount: it depends on the order of atomic operations.
    Unordered,
}

/// A capture whose values can be compared.
pub struct Compared {
    /// Its position among the captures.
    pub capture: usize,
    /// Its name.
    pub name: String,
    /// Its type, or that of its elements.
    pub ty: Ty,
    /// Whether it is a container.
    pub is_array: bool,
    /// How the code's result may differ, or `None` if the code only reads it.
    pub result: Option<Exactness>,
}

/// What to compare after a loop or a region.
pub struct Expectations {
    /// Its results, and the arrays that it only reads.
    pub variables: Vec<Compared>,
    /// Whether it has float sums or products that are regrouped.
    pub regroups: bool,
    /// Whether it has functions that the device rounds in its own way.
    pub approximates: bool,
}

struct Flow<'a> {
    program: &'a Program,
    on_gpu: bool,
    vars: Vec<Exactness>,
    arrays: Vec<Exactness>,
    /// What decides whether a scope is left early.
    scopes: HashMap<Label, Exactness>,
    /// The first operation that updates each array of atomics.
    updates: HashMap<usize, &'a str>,
    regroups: bool,
    approximates: bool,
}

fn has_floats(ty: &Ty) -> bool {
    ty.contains(&|ty| ty.prim().is_some_and(|prim| prim.is_float()))
}

/// Whether the C expression `code` calls one of `functions`.
fn calls(code: &str, functions: &str) -> bool {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| {
        let word = word.trim_start_matches('_').trim_start_matches("c_").trim_start_matches("real_");
        functions.split(' ').any(|function| word == function || word.strip_suffix('f') == Some(function))
    })
}

/// What a run of `program` on a GPU, or else on CPU threads, must reproduce.
pub fn expectations(program: &Program, on_gpu: bool) -> Expectations {
    let mut flow = Flow {
        program,
        on_gpu,
        vars: vec![Exactness::Exact; program.vars.len()],
        arrays: vec![Exactness::Exact; program.arrays.len()],
        scopes: HashMap::new(),
        updates: HashMap::new(),
        regroups: false,
        approximates: false,
    };
    let is_regrouped = |role: &str| role != "private" && !role.ends_with("(min)") && !role.ends_with("(max)");
    for &var in program.folds.iter().filter(|fold| is_regrouped(&fold.role)).flat_map(|fold| &fold.state) {
        if has_floats(&program[var].ty) {
            (flow.vars[var.0], flow.regroups) = (Exactness::Rounded, true);
        }
    }
    loop {
        let known = (flow.vars.clone(), flow.arrays.clone(), flow.scopes.clone());
        flow.follow(&program.body, Exactness::Exact);
        if (&known.0, &known.1, &known.2) == (&flow.vars, &flow.arrays, &flow.scopes) {
            return Expectations {
                variables: flow.variables(),
                regroups: flow.regroups,
                approximates: flow.approximates,
            };
        }
    }
}

impl<'a> Flow<'a> {
    fn follow(&mut self, block: &'a [Statement], control: Exactness) {
        for Statement { stmt, .. } in block {
            let mut level = stmt.uses().iter().map(|var| self.vars[var.0]).fold(control, Ord::max);
            match stmt.touch().map(|(place, touch)| (place.root, touch)) {
                Some((Root::Element(array, _), Touch::Read | Touch::Escape(_))) => {
                    level = level.max(self.arrays[array.0])
                }
                Some((Root::Pointee(..), Touch::Read)) => {
                    level = self.arrays.iter().chain(&self.vars).copied().fold(level, Ord::max)
                }
                _ => {}
            }
            match stmt {
                Stmt::Let(var, Op::Atomic(code, place, _)) => {
                    self.update_atomic(code, place.root, level);
                    self.vars[var.0] = Exactness::Unordered;
                }
                Stmt::Let(var, op) => self.define(*var, op, level),
                Stmt::Store(place, _) => self.raise(place.root, level),
                Stmt::Accumulate { place, op, .. } => {
                    let regroups =
                        !matches!(op, Reduction::Min | Reduction::Max) && has_floats(&self.program.type_at(place));
                    self.regroups |= regroups;
                    self.raise(place.root, level.max(if regroups { Exactness::Rounded } else { Exactness::Exact }));
                }
                Stmt::Swap(a, b) => {
                    let both = level.max(self.arrays[a.0]).max(self.arrays[b.0]);
                    (self.arrays[a.0], self.arrays[b.0]) = (both, both);
                }
                Stmt::Exit(label) => {
                    let known = self.scopes.entry(*label).or_default();
                    *known = level.max(*known);
                }
                Stmt::Scope(label, _) => level = level.max(self.scopes.get(label).copied().unwrap_or_default()),
                _ => {}
            }
            stmt.blocks().for_each(|inner| self.follow(inner, level));
        }
    }

    fn define(&mut self, var: VarId, op: &Op, mut level: Exactness) {
        let (is_float, code) =
            (has_floats(&self.program[var].ty), if let Op::Builtin(code, _) = op { code } else { "" });
        if level == Exactness::Rounded
            && (!is_float || calls(code, JUMPING) || matches!(op, Op::Binary(crate::ir::BinOp::Rem, ..)))
        {
            level = Exactness::Steered;
        }
        let is_contracted = self.program.fast_math && matches!(op, Op::Binary(..) | Op::Builtin(..));
        if self.on_gpu && is_float && (is_contracted || calls(code, TRANSCENDENTAL) || code.contains("c_sqrt")) {
            (level, self.approximates) = (level.max(Exactness::Rounded), true);
        }
        self.raise(Root::Var(var), level);
    }

    /// Updates of one kind give the same total in any order, unless they overwrite.
    fn update_atomic(&mut self, code: &'a str, root: Root, level: Exactness) {
        if code.contains("atomic_load") {
            return;
        }
        let commutes = ["_add", "_sub", "_and", "_or", "_xor", "_min", "_max"].iter().any(|kind| code.contains(kind));
        let is_alone = matches!(root, Root::Element(array, _) if *self.updates.entry(array.0).or_insert(code) == code);
        self.raise(root, if commutes && is_alone { level } else { Exactness::Unordered });
    }

    fn raise(&mut self, root: Root, level: Exactness) {
        let raise = |known: &mut Exactness| *known = level.max(*known);
        match root {
            Root::Var(var) => raise(&mut self.vars[var.0]),
            Root::Element(array, _) => raise(&mut self.arrays[array.0]),
            Root::Pointee(..) => {
                self.arrays.iter_mut().for_each(raise);
                self.vars
                    .iter_mut()
                    .zip(&self.program.vars)
                    .filter(|(_, var)| var.mutable)
                    .for_each(|(known, _)| raise(known));
            }
        }
    }

    fn variables(&self) -> Vec<Compared> {
        let program = self.program;
        let mut written: Vec<bool> = program.arrays.iter().map(|array| array.borrowed_mut).collect();
        walk::each(&program.body, &mut |statement| match (&statement.stmt, statement.stmt.touch()) {
            (Stmt::Swap(a, b), _) => (written[a.0], written[b.0]) = (true, true),
            (_, Some((place, touch))) if let Root::Element(array, _) = place.root => written[array.0] |= touch.writes(),
            _ => {}
        });
        let mut variables: Vec<Compared> = Vec::new();
        for (at, array) in program.arrays.iter().enumerate() {
            let (Storage::Capture(capture) | Storage::Pushed(capture, _)) = array.storage else { continue };
            let (name, ty, result) =
                (array.name.clone(), array.element.clone(), written[at].then_some(self.arrays[at]));
            // A vector that is pushed onto may have a second entry, for the elements that it had.
            variables.retain(|known| known.capture != capture || known.result.is_some());
            if variables.iter().all(|known| known.capture != capture) {
                variables.push(Compared { capture, name, ty, is_array: true, result });
            }
        }
        for &var in &program.outputs {
            let Origin::Capture(capture) = program[var].origin else { continue };
            let (name, ty) = (program[var].name.clone(), program[var].ty.clone());
            variables.push(Compared { capture, name, ty, is_array: false, result: Some(self.vars[var.0]) });
        }
        variables
    }
}

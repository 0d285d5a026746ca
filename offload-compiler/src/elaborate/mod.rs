//! Turns the surface IR into the core IR by evaluating, at compile time, everything that is not arithmetic.
//!
//! References, slices, tuples, options, closures and iterators exist only as [`Value`]s here, and routines are inlined.
//! The same code runs twice. While the macro expands, every type is [`Ty::Unknown`] and a routine is opaque: that run
//! finds what the code does to each capture, and feeds the diagnostics. At the first launch it runs with rustc's types.

mod builder;
mod call;
mod closure;
mod componentwise;
mod consume;
mod control;
mod expr;
mod fold;
mod holders;
mod iterator;
mod join;
mod loans;
mod operator;
mod option;
mod parallel;
mod passed_over;
mod pattern;
mod place;
mod privatize;
mod slice;
mod update;
mod value;
pub mod vocabulary;

use crate::ir::{Array, ArrayId, Block, Op, Operand, Origin, Program, Quote, Stmt, Storage, VarId};
use crate::problem::{Location, Problem};
use crate::syntax::{Expr, LabelId, LocalId, SlotId, TargetId, Usage};
use crate::ty::{Prim, Ty};
use crate::unit::{Slot, Unit};
use crate::walk;
use holders::Holdings;
use std::collections::HashMap;
use value::Value;

/// A fixed-size array larger than this lives in device memory instead of in the kernel's parameters.
const LARGEST_VALUE: usize = 256;

/// The code that is being elaborated: the offloaded code itself, or an inlined routine or closure.
struct Frame<'a> {
    unit: &'a Unit,
    file: u32,
    locals: HashMap<LocalId, Value<'a>>,
    /// The captures of which a `move` closure has copies.
    copies: HashMap<u32, Value<'a>>,
    /// Where `break` and `continue` go.
    labels: HashMap<LabelId, (join::JoinId, crate::ir::Label)>,
    returns: Option<join::JoinId>,
}

struct Elaborator<'a> {
    program: Program,
    problems: Vec<Problem>,
    /// False while the macro expands.
    typed: bool,
    at: Location,
    block: Block,
    /// The pure operations whose results are in scope, and the order in which they were added.
    computed: HashMap<(Op, Ty), VarId>,
    history: Vec<(Op, Ty)>,
    /// The parts of the values that were built and can no longer change.
    parts: HashMap<crate::ir::Place, Operand>,
    labels: usize,
    holes: Vec<Block>,
    joins: Vec<join::Join<'a>>,
    frame: Frame<'a>,
    /// The routines that are being inlined.
    inlining: Vec<*const Unit>,
    routines: HashMap<usize, &'a Unit>,
    captures: Vec<Value<'a>>,
    holdings: &'a mut Holdings,
    /// The values of the holders' members, whose numbers follow the captures'.
    members: Vec<Value<'a>>,
    /// The constant or computed value that holds the place that is being evaluated for a write.
    written_temporary: Option<&'a Expr>,
    /// The containers whose loans are noted.
    lendable: Vec<ArrayId>,
    targets: HashMap<TargetId, fold::Accumulator<'a>>,
    /// The offloaded loops around this point, outermost first.
    enclosing: Vec<parallel::Enclosing>,
}

/// Gives `unit` its meaning. `typed` says whether its slots are filled.
pub(crate) fn elaborate(unit: &Unit, typed: bool) -> (Program, Vec<Problem>) {
    let mut holdings = Holdings::of(unit);
    loop {
        let (mut program, mut problems) = elaborate_once(unit, typed, &mut holdings);
        if holdings.settle(&mut program, &mut problems) {
            return (program, problems);
        }
    }
}

fn elaborate_once<'a>(unit: &'a Unit, typed: bool, holdings: &'a mut Holdings) -> (Program, Vec<Problem>) {
    let source = &unit.source;
    let at = Location { file: 0, line: source.body.line, node: source.body.node };
    let (function, is_region, fast_math) = (source.function.clone(), source.is_region, source.fast_math);
    let mut this = Elaborator {
        program: Program { function, at, is_region, fast_math, files: vec![unit.file], ..Program::default() },
        problems: Vec::new(),
        typed,
        at,
        block: Vec::new(),
        computed: HashMap::new(),
        history: Vec::new(),
        parts: HashMap::new(),
        labels: 0,
        holes: Vec::new(),
        joins: Vec::new(),
        frame: Frame::new(unit, 0),
        inlining: Vec::new(),
        routines: HashMap::new(),
        captures: Vec::new(),
        holdings,
        members: Vec::new(),
        written_temporary: None,
        lendable: Vec::new(),
        targets: HashMap::new(),
        enclosing: Vec::new(),
    };
    for (index, capture) in source.captures.iter().enumerate() {
        let value = this.capture(index, &capture.name, unit.captures.get(index).unwrap_or(&Ty::Unknown), capture.usage);
        this.captures.push(value);
        this.program.hoisted.extend(capture.is_hoisted.then_some(index));
    }
    this.open_members();
    this.find_lendable();
    let args = source.params.iter().map(|_| this.unknown()).collect();
    this.invoke(Frame::new(unit, 0), &source.params, &source.body, args);
    let mut body = std::mem::take(&mut this.block);
    this.fill_holes(&mut body);
    this.program.body = body;
    (this.program, this.problems)
}

impl<'a> Frame<'a> {
    fn new(unit: &'a Unit, file: u32) -> Self {
        Self { unit, file, locals: HashMap::new(), copies: HashMap::new(), labels: HashMap::new(), returns: None }
    }
}

impl<'a> Elaborator<'a> {
    fn capture(&mut self, index: usize, name: &str, ty: &Ty, usage: Usage) -> Value<'a> {
        let atomic = ty.contains(&|ty| matches!(ty, Ty::Atomic(_)));
        let storage = Storage::Capture(index);
        match ty {
            Ty::Ref(inner) => Value::reference(self.capture(index, name, inner, usage), usage != Usage::Read),
            Ty::Holder(_) => Value::Holder(index),
            Ty::Text => Value::Quote(Quote::Capture(index)),
            Ty::Buffer(element, rank) => {
                let array = self.add_array(name, Ty::clone(element), Vec::new(), storage);
                self.extent(array, rank - 1);
                Value::Array(array)
            }
            Ty::Array(element, len)
                if usage == Usage::Elements || atomic || usage != Usage::Assigned && ty.size() > LARGEST_VALUE =>
            {
                let array = self.add_array(name, Ty::clone(element), vec![Operand::size(*len)], storage);
                Value::Fixed(array)
            }
            _ if atomic || usage == Usage::Read && ty.size() > LARGEST_VALUE => {
                let array = self.add_array(name, ty.clone(), vec![Operand::size(1)], storage);
                Value::Place(crate::ir::Root::Element(array, Operand::size(0)).into())
            }
            _ => {
                let assigned = usage == Usage::Assigned || usage == Usage::Bins && self.typed;
                let var = self.program.add_var(name, ty.clone(), assigned, Origin::Capture(index));
                // What a reference points to outlives the reference's last use.
                let is_discarded = self.frame.unit.source.captures.get(index).is_some_and(|it| it.discarded)
                    && !matches!(self.frame.unit.captures.get(index), Some(Ty::Ref(_)));
                self.program.outputs.extend((assigned && !is_discarded).then_some(var));
                Value::Place(var.into())
            }
        }
    }

    fn add_array(&mut self, name: &str, element: Ty, extents: Vec<Operand>, storage: Storage) -> ArrayId {
        self.program.arrays.push(Array { name: name.into(), element, extents, storage, borrowed_mut: false });
        ArrayId(self.program.arrays.len() - 1)
    }

    /// The length of one axis. Without types, an array's rank grows as its uses show it.
    fn extent(&mut self, array: ArrayId, axis: usize) -> Operand {
        for next in self.program[array].extents.len()..=axis {
            let name =
                format!("{}_len{}", self.program[array].name, if next == 0 { String::new() } else { next.to_string() });
            let extent = self.program.add_var(&name, Ty::Prim(Prim::U64), false, Origin::Extent(array, next));
            self.program[array].extents.push(Operand::Var(extent));
        }
        self.program[array].extents[axis]
    }

    fn slot(&self, id: SlotId) -> &'a Slot {
        self.frame.unit.slots.get(id as usize).unwrap_or(&Slot::Plain)
    }

    fn slot_type(&self, id: SlotId) -> Ty {
        match self.slot(id) {
            Slot::Type(ty) | Slot::Constant(ty, _) | Slot::Builtin { result: ty, .. } => ty.clone(),
            _ => Ty::Unknown,
        }
    }

    /// Records a problem, and returns a value that raises no further ones.
    fn refuse(&mut self, message: impl Into<String>, remedy: impl Into<String>) -> Value<'a> {
        let problem = Problem::new(self.at, message).help(remedy);
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
        self.unknown()
    }

    fn refuse_text(&mut self) -> Value<'a> {
        self.refuse(
            "a string from outside can only be an argument of a print, a panic or an assertion, and be named there itself",
            "print each string within its own branch; for `expect(text)`, write `unwrap_or_else(|| panic!(\"{text}\"))`",
        )
    }

    fn fill_holes(&mut self, block: &mut Block) {
        walk::each_block_mut(block, &mut |block| {
            for statement in std::mem::take(block) {
                match statement.stmt {
                    Stmt::Hole(hole) if !self.holes[hole].is_empty() => block.append(&mut self.holes[hole]),
                    Stmt::Hole(_) => {}
                    _ => block.push(statement),
                }
            }
        });
    }
}

//! The core IR, on which every analysis, schedule and emitter works.
//!
//! It is structured three-address code. Routines, closures, iterators, patterns and references are gone.
//!
//! - Statements run in order. An [`Op`] has no effect and cannot fail, except [`Op::Atomic`].
//! - A variable that [`Stmt::Let`] defines never changes. One that [`Stmt::Declare`] introduces is reached by
//!   [`Op::Load`] and [`Stmt::Store`].
//! - Integer arithmetic wraps, and shift counts are masked. Every panic of Rust's is an explicit [`Stmt::Check`].
//! - Casts are Rust's. Floats are IEEE, with no contraction.
//! - The only jump is [`Stmt::Exit`], to the end of an enclosing [`Stmt::Scope`].
#![allow(missing_docs)]

use crate::problem::Location;
pub use crate::syntax::{BinOp, Independence, Reduction};
use crate::ty::{Prim, Ty};
use crate::unit::Formatter;

macro_rules! ids {
    ($($id:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub usize);
    )*};
}
ids!(VarId ArrayId Label MessageId FoldId);

#[derive(Clone, Default)]
pub struct Program {
    pub function: String,
    pub at: Location,
    pub is_region: bool,
    pub fast_math: bool,
    pub files: Vec<&'static str>,
    pub vars: Vec<Var>,
    pub arrays: Vec<Array>,
    pub folds: Vec<Fold>,
    pub messages: Vec<Message>,
    pub body: Block,
    /// The captures whose last values go back to the host.
    pub outputs: Vec<VarId>,
    /// The captures that hold parts of the loop's header, and are no variables of the user's.
    pub hoisted: Vec<usize>,
    /// The arrays whose indices follow from a mistake that has been reported.
    pub refused: Vec<ArrayId>,
    /// Without types: the captures that are iterated over as containers, and may turn out to be ranges.
    pub possible_ranges: Vec<ArrayId>,
    /// Without types: the calls that are lent something as `&mut`.
    pub lending_calls: Vec<Location>,
    /// The captures, and after them the members of those that are holders. A capture's number is its position here.
    pub captures: Vec<Reach>,
    /// A region's exchanges of whole containers and holders. Without types, all of its own exchanges.
    pub exchanges: Vec<Exchange>,
    /// Why this can only run on the host, or as a launch for each loop if it is a region.
    pub obstacle: Option<String>,
}

/// The way to a capture, or to a member of a holder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    /// Which of the variables that the code borrows.
    pub root: usize,
    /// The position of each member on the way.
    pub path: Vec<usize>,
}

impl Reach {
    /// The rest of the way, if it lies in `outer`.
    pub fn within(&self, outer: &Self) -> Option<&[usize]> {
        self.path.strip_prefix(&outer.path[..]).filter(|_| self.root == outer.root)
    }
}

/// A `mem::swap` that the host repeats after the launch, as the kernel exchanges only addresses and values.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// Its syntax node, unless it is in a routine.
    pub node: Option<u32>,
    /// Two captures.
    pub pair: (usize, usize),
    /// Whether they are holders. The output for a holder is then how far from its own number is that of the
    /// one whose contents it has.
    pub of_holders: bool,
    /// The members that the kernel leaves where they are, which is right only if the two of each pair are alike.
    pub alike: Vec<Alike>,
}

/// Two captures that must be one place, or hold the same integers.
#[derive(Clone, Debug)]
pub struct Alike {
    pub name: String,
    pub pair: (usize, usize),
    /// Their type, if it is made of integers alone.
    pub integers: Option<Ty>,
}

#[derive(Clone, Debug)]
pub struct Var {
    pub name: String,
    pub ty: Ty,
    pub mutable: bool,
    pub origin: Origin,
}

/// Where a variable's first value comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A statement.
    Local,
    Capture(usize),
    Extent(ArrayId, usize),
    Constant(Vec<u8>),
    State(FoldId),
}

#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub element: Ty,
    pub extents: Vec<Operand>,
    pub storage: Storage,
    /// Whether it is borrowed exclusively, even if nothing is stored.
    pub borrowed_mut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Capture(usize),
    /// The elements pushed onto a capture, counted by a fold.
    Pushed(usize, FoldId),
    /// One for each thread.
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Var(VarId),
    /// A primitive's bits, with the unused ones clear.
    Const(Prim, u128),
}

impl Operand {
    pub const TRUE: Self = Self::Const(Prim::Bool, 1);
    pub const FALSE: Self = Self::Const(Prim::Bool, 0);

    pub fn int(prim: Prim, value: i128) -> Self {
        Self::Const(prim, value as u128 & (u128::MAX >> (128 - prim.bits())))
    }

    pub fn size(value: usize) -> Self {
        Self::Const(Prim::U64, value as u128)
    }

    pub fn as_int(self) -> Option<i128> {
        match self {
            Self::Const(prim, bits) if !prim.is_float() && (prim != Prim::U128 || bits >> 127 == 0) => {
                Some(prim.value(bits))
            }
            _ => None,
        }
    }

    pub fn var(self) -> Option<VarId> {
        if let Self::Var(var) = self { Some(var) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub root: Root,
    pub path: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Var(VarId),
    /// An element, by its position in row-major order.
    Element(ArrayId, Operand),
    /// A pointer and an offset in elements.
    Pointee(Operand, Operand),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Field(String),
    Index(Operand),
}

impl From<Root> for Place {
    fn from(root: Root) -> Self {
        Self { root, path: Vec::new() }
    }
}

impl From<VarId> for Place {
    fn from(var: VarId) -> Self {
        Root::Var(var).into()
    }
}

impl Place {
    pub fn then(mut self, step: Step) -> Self {
        self.path.push(step);
        self
    }

    pub fn root_var(&self) -> Option<VarId> {
        if let Root::Var(var) = self.root { Some(var) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Load(Place),
    Binary(BinOp, Operand, Operand),
    Neg(Operand),
    Not(Operand),
    /// To the type of the variable that is defined.
    Cast(Operand),
    Select(Operand, Operand, Operand),
    /// Of integers.
    Min(Operand, Operand),
    Max(Operand, Operand),
    /// The length of `start..end`, or of `start..=end`, as a `u64`.
    Count {
        start: Operand,
        end: Operand,
        inclusive: bool,
    },
    Overflows(BinOp, Operand, Operand),
    /// The operand itself, once it is known to lie within one axis or sub-slice.
    Within(Operand),
    /// The operand itself, which is a scan's value so far.
    Running(FoldId, Operand),
    /// A C expression over `$0`, `$1` and so on.
    Builtin(String, Vec<Operand>),
    /// The address of the first of `len` elements.
    AddressOf {
        place: Place,
        len: Operand,
        mutable: bool,
    },
    /// A C expression over the place's address, `$0`, and the operands.
    Atomic(String, Place, Vec<Operand>),
    /// The position in serial order, from 1, of this iteration of the loop with the given counter.
    Stamp(VarId),
}

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub struct Statement {
    pub at: Location,
    pub stmt: Stmt,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(VarId, Op),
    Declare(VarId),
    Store(Place, Operand),
    If(Operand, Block, Block),
    Scope(Label, Block),
    Exit(Label),
    Loop(Block),
    For(Box<For>),
    Check {
        holds: Operand,
        message: MessageId,
        args: Vec<Operand>,
    },
    Print {
        message: MessageId,
        args: Vec<Operand>,
        to_stderr: bool,
    },
    /// Combines a value into an element of an array that `reduce` names. `carry` takes in the overflows of a sum.
    Accumulate {
        place: Place,
        op: Reduction,
        value: Operand,
        subtracts: bool,
        keeps_nan: bool,
        carry: Option<VarId>,
    },
    /// Notes that a scan has just grown by this much. Any other kind of update is noted as -1.
    Advance(FoldId, Operand),
    /// The host makes a reference to `len` elements from `place` on. No kernel's program has these.
    Loan {
        place: Place,
        len: Operand,
        mutable: bool,
        /// Whether it runs from the container's start or to its end, as `v[k..]` does.
        is_open: bool,
    },
    /// Exchanges two arrays of a region.
    Swap(ArrayId, ArrayId),
    /// Notes that a scratch array now has its length.
    Allocate(ArrayId),
    /// Fails if another iteration has touched these parts of this element, and either of the two writes them.
    Claim {
        array: ArrayId,
        index: Operand,
        parts: Parts,
        writes: bool,
        message: MessageId,
    },
    /// The team meets here.
    Barrier,
    /// To be filled in before elaboration ends.
    Hole(usize),
}

/// Some neighbours among the equal parts of an element: `count` of them, from `first` plus each index times its stride.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    pub per_element: usize,
    pub first: usize,
    pub indices: Vec<(Operand, usize)>,
    pub count: usize,
}

/// A counted loop. It runs `counter`, a `u64`, through `0..count`.
#[derive(Clone, Debug)]
pub struct For {
    pub counter: VarId,
    pub count: Operand,
    pub body: Block,
    pub parallel: Option<Parallel>,
    /// Whether the user wrote it around the nest that it is now in.
    pub is_sunk: bool,
}

/// What a directive says about its loop.
#[derive(Clone, Debug, Default)]
pub struct Parallel {
    pub folds: Vec<FoldId>,
    pub collapse: usize,
    pub independence: Independence,
    /// The arrays that are written only through a scan's cursor, and how many elements one step covers.
    pub cursors: Vec<(ArrayId, FoldId, i128)>,
    /// The inner loops whose trips each touch a new element through a cursor.
    pub sweeps: Vec<Sweep>,
    /// For each read of a cursor, how far the same iteration surely moves it afterwards.
    pub steps_ahead: Vec<(VarId, i128)>,
    /// If it stands for several runs of loops: the run of each check and print that is not in the first.
    pub stages: Vec<(MessageId, Stage)>,
    /// The most runs after the first.
    pub later_stages: u64,
}

/// A loop that fails a bounds check unless `array` has an element for each of its trips.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub counter: VarId,
    pub array: ArrayId,
    pub fold: FoldId,
    /// Whether the cursor's next step after the loop is the loop's count.
    pub is_stepped_over: bool,
}

/// The number of one of the runs of loops that were fused: `first`, plus each serial counter times its weight.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub first: u64,
    pub trips: Vec<(VarId, u64)>,
}

/// A value that a loop's iterations build together: a reduction, a scan, or a private scalar's last value.
///
/// The loop's body updates `state`, which holds the starting value before the loop and the result after it. So a serial
/// loop needs nothing more, and a parallel one merges the starting value with what its threads made of `init`.
#[derive(Clone, Debug)]
pub struct Fold {
    pub name: String,
    /// Such as `reduce(max)`.
    pub role: String,
    pub order: Order,
    pub state: Vec<VarId>,
    /// The later operand of `merge`, variable for variable.
    pub other: Vec<VarId>,
    /// Sets `state` to the identity.
    pub init: Block,
    pub merge: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Any order will do, so a thread keeps one state through all of its iterations.
    Free,
    /// Each iteration has its own state, and stamps in it let them merge in any order.
    Stamped,
    /// States merge in the serial order.
    Kept,
    /// As `Kept`, and the body reads the state.
    Scan,
}

/// The text of a panic or of a print.
#[derive(Clone)]
pub struct Message {
    pub at: Location,
    pub text: Text,
    pub args: Vec<Ty>,
}

#[derive(Clone)]
pub enum Text {
    /// With `{}` for each integer argument.
    Plain(String),
    /// With the strings among its arguments, by their positions. The device records only the others.
    Formatted(Formatter, Vec<(usize, Quote)>),
}

/// A string that the host has.
#[derive(Clone)]
pub enum Quote {
    Capture(usize),
    Constant(Vec<u8>),
}

impl Program {
    pub fn add_var(&mut self, name: &str, ty: Ty, mutable: bool, origin: Origin) -> VarId {
        self.vars.push(Var { name: name.into(), ty, mutable, origin });
        VarId(self.vars.len() - 1)
    }

    pub fn type_of(&self, operand: Operand) -> Ty {
        match operand {
            Operand::Var(var) => self[var].ty.clone(),
            Operand::Const(prim, _) => Ty::Prim(prim),
        }
    }

    pub fn prim_of(&self, operand: Operand) -> Option<Prim> {
        match operand {
            Operand::Var(var) => self[var].ty.prim(),
            Operand::Const(prim, _) => Some(prim),
        }
    }

    pub fn type_at(&self, place: &Place) -> Ty {
        let root = match place.root {
            Root::Var(var) => self[var].ty.clone(),
            Root::Element(array, _) => self[array].element.clone(),
            Root::Pointee(pointer, _) => self.type_of(pointer).element(),
        };
        place.path.iter().fold(root, |ty, step| match step {
            Step::Field(name) => ty.field(name).map_or(Ty::Unknown, |field| field.ty),
            Step::Index(_) => ty.element(),
        })
    }

    /// The fold whose state `place` lies in.
    pub fn fold_at(&self, place: &Place) -> Option<FoldId> {
        if let Origin::State(fold) = self[place.root_var()?].origin { Some(fold) } else { None }
    }

    /// `file:line`.
    pub fn locate(&self, at: Location) -> String {
        format!("{}:{}", self.files[at.file as usize], at.line)
    }
}

macro_rules! tables {
    ($($id:ident => $table:ident: $item:ident,)*) => {$(
        impl std::ops::Index<$id> for Program {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }
        impl std::ops::IndexMut<$id> for Program {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0]
            }
        }
    )*};
}
tables!(VarId => vars: Var, ArrayId => arrays: Array, FoldId => folds: Fold, MessageId => messages: Message,);

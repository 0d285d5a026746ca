//! The surface IR: the user's code with its names resolved, and a numbered slot wherever rustc must supply a type.
//!
//! The macro builds it and stores it in the binary. The module `elaborate` gives it its meaning, which is Rust's.
#![allow(missing_docs, clippy::question_mark)]

use nanoserde::{DeBin, SerBin};

/// An index into [`crate::unit::Unit::slots`].
pub type SlotId = u32;
/// An index into [`Source::locals`].
pub type LocalId = u32;
/// Names a loop or a labelled block.
pub type LabelId = u32;
/// An index into [`Source::targets`].
pub type TargetId = u32;

/// One offloaded loop, region or routine.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Source {
    /// The function that holds it.
    pub function: String,
    pub is_region: bool,
    pub fast_math: bool,
    pub locals: Vec<String>,
    pub captures: Vec<Capture>,
    pub mentions: Vec<Mention>,
    pub targets: Vec<Target>,
    /// Whether a routine takes `&self` or `&mut self`.
    pub borrows_receiver: bool,
    /// Whether it borrows it exclusively.
    pub mutates_receiver: bool,
    pub params: Vec<Pat>,
    pub body: Expr,
}

impl Source {
    /// The form that is stored in the binary.
    pub fn encode(&self) -> Vec<u8> {
        self.serialize_bin()
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Self {
        Self::deserialize_bin(bytes).expect("the macros and the compiler are of one version")
    }
}

/// A variable, or a field of one, from outside the offloaded code.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Capture {
    pub name: String,
    pub usage: Usage,
    /// Whether nothing reads it after the offloaded code.
    pub discarded: bool,
    /// Whether the macro made it, to hold a part of the loop's header.
    pub is_hoisted: bool,
    /// Whether it is seen to be a range, or comes from a call that may make one.
    pub may_be_range: bool,
}

/// What offloaded code does to a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Usage {
    Read,
    /// It is assigned as a whole, or reduced into as a whole.
    Assigned,
    /// Its elements are written.
    Elements,
    /// A `reduce` clause names it, and its elements are updated.
    Bins,
    Pushed,
}

/// One use of a capture, or of a field within it.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Mention {
    pub capture: u32,
    pub fields: Vec<String>,
}

/// A variable that a `reduce` or `scan` clause names.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Target {
    pub name: String,
    pub place: Expr,
    pub op: Reduction,
    /// Whether the clause says `&&` or `||`.
    pub is_logical: bool,
    pub is_scan: bool,
    /// Whether the updates go to its elements.
    pub is_array: bool,
    /// Whether the updates go to its fields, or to those of its elements.
    pub by_fields: bool,
    /// Whether some update wraps, so that the total may.
    pub wraps: bool,
    /// Whether some update is `m = m.max(e)`, which replaces a NaN, where `if e > m` keeps it.
    pub replaces_nan: bool,
    /// Whether the update is `if e >= m`, so that the last of equals wins.
    pub last_wins: bool,
    /// The variables that travel with the winner.
    pub companions: Vec<Expr>,
    /// The user's routine that combines two values.
    pub combiner: Option<SlotId>,
    /// Whether that routine is an operator such as `+=`.
    pub combiner_assigns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
    Routine,
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Expr {
    /// An index into the macro's table of spans.
    pub node: u32,
    pub line: u32,
    pub kind: Kind,
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub enum Kind {
    Literal(Literal, LiteralType),
    Local(LocalId),
    Mention(u32),
    /// A constant, an immutable static or an enum's variant, and its name.
    Constant(SlotId, String),
    /// The value of a scan so far.
    Running(TargetId),
    Neg(Box<Expr>, Option<SlotId>),
    Not(Box<Expr>, Option<SlotId>),
    Binary(BinOp, Box<Expr>, Box<Expr>, Option<SlotId>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Compound(BinOp, Box<Expr>, Box<Expr>, Option<SlotId>),
    Update(Box<Update>),
    /// `_` on the left of an assignment.
    Discard,
    Cast(Box<Expr>, SlotId),
    Field(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    Borrow {
        place: Box<Expr>,
        mutable: bool,
    },
    Deref(Box<Expr>),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>, SlotId),
    Repeat(Box<Expr>, SlotId),
    /// `vec![value; len]`.
    Scratch {
        value: Box<Expr>,
        len: Box<Expr>,
        element: SlotId,
    },
    Struct {
        ty: SlotId,
        fields: Vec<(String, Expr)>,
        rest: Option<Box<Expr>>,
    },
    Present(Box<Expr>),
    Absent(SlotId),
    Try(Box<Expr>),
    Block {
        label: Option<LabelId>,
        statements: Vec<Expr>,
        tail: Option<Box<Expr>>,
    },
    Let {
        pat: Pat,
        value: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// `let x;`
    Declare(LocalId, SlotId),
    /// `let` as a condition.
    Matches(Pat, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Match(Box<Expr>, Vec<Arm>),
    Loop {
        label: LabelId,
        condition: Option<Box<Expr>>,
        body: Box<Expr>,
    },
    For(Box<For>),
    Break(LabelId, Option<Box<Expr>>),
    Continue(LabelId),
    Return(Option<Box<Expr>>),
    Closure(Box<Closure>),
    CallClosure(Box<Expr>, Vec<Expr>),
    Call(Box<Call>),
    Print {
        format: SlotId,
        args: Vec<Expr>,
        to_stderr: bool,
    },
    Panic {
        format: SlotId,
        args: Vec<Expr>,
    },
    /// `debug_assert!` and its kin.
    DebugOnly(Box<Expr>),
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub enum Literal {
    /// Decimal digits, with a sign if negative.
    Int(String),
    Float(String),
    Bool(bool),
    Char(u32),
    /// Only the message of `expect`.
    Text(String),
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub enum LiteralType {
    /// The suffix, or empty where the literal or the matched value decides.
    Named(String),
    Inferred(SlotId),
    /// The operand of a cast to the slot's type.
    CastTo(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinOp {
    /// The operator's symbol, and the name of its trait's method.
    pub fn spelling(self) -> (&'static str, &'static str) {
        match self {
            Self::Add => ("+", "add"),
            Self::Sub => ("-", "sub"),
            Self::Mul => ("*", "mul"),
            Self::Div => ("/", "div"),
            Self::Rem => ("%", "rem"),
            Self::BitAnd => ("&", "bitand"),
            Self::BitOr => ("|", "bitor"),
            Self::BitXor => ("^", "bitxor"),
            Self::Shl => ("<<", "shl"),
            Self::Shr => (">>", "shr"),
            Self::Eq => ("==", "eq"),
            Self::Ne => ("!=", "ne"),
            Self::Lt => ("<", "lt"),
            Self::Le => ("<=", "le"),
            Self::Gt => (">", "gt"),
            Self::Ge => (">=", "ge"),
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

/// A contribution to a [`Target`].
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Update {
    pub target: TargetId,
    /// The way from the target to the part that is updated.
    pub path: Vec<Projection>,
    pub value: Expr,
    /// What `mul_add` multiplies the value by.
    pub factor: Option<Expr>,
    pub subtracts: bool,
    /// The values of the target's companions, in its order.
    pub companions: Vec<Expr>,
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub enum Projection {
    Index(Expr),
    Field(String),
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub struct For {
    pub label: LabelId,
    pub pat: Pat,
    pub iterator: Expr,
    pub body: Expr,
    pub directive: Option<Directive>,
}

#[derive(Clone, Debug, Default, SerBin, DeBin)]
pub struct Directive {
    pub targets: Vec<TargetId>,
    pub private: Vec<Expr>,
    pub collapse: u32,
    pub independence: Independence,
}

/// What the user claims about the elements that the iterations touch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, SerBin, DeBin)]
pub enum Independence {
    #[default]
    Unclaimed,
    Checked,
    Trusted,
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Arm {
    pub pat: Pat,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Closure {
    pub params: Vec<Pat>,
    pub body: Expr,
    pub captured: Vec<LocalId>,
    /// The first of its mentions, and the one after its last.
    pub mentions: [u32; 2],
    pub moves: bool,
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Call {
    pub name: String,
    /// What rustc resolved it to. A method of an iterator has none, unless its result's type matters.
    pub callee: Option<SlotId>,
    pub is_method: bool,
    /// Whether the receiver is taken to be written: the method is the user's, and its result is not used.
    pub writes_receiver: bool,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug, SerBin, DeBin)]
pub enum Pat {
    Wild,
    Bind {
        local: LocalId,
        mode: BindMode,
        inner: Option<Box<Pat>>,
    },
    /// A literal or a constant.
    Equals(Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    /// A struct, a tuple or a tuple struct. A position written `-1` counts from the end.
    Fields(Vec<(String, Pat)>),
    /// An array or slice: the patterns before and after `..`, if it has one.
    Elements(Vec<Pat>, Option<Vec<Pat>>),
    Present(Box<Pat>),
    Absent,
    Deref(Box<Pat>),
    Either(Vec<Pat>),
}

impl Pat {
    /// Calls `visit` on this pattern and on each within it, inner ones first.
    pub fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        let parts: Vec<&mut Self> = match self {
            Self::Bind { inner: Some(inner), .. } | Self::Present(inner) | Self::Deref(inner) => vec![inner],
            Self::Fields(fields) => fields.iter_mut().map(|(_, part)| part).collect(),
            Self::Elements(first, last) => first.iter_mut().chain(last.iter_mut().flatten()).collect(),
            Self::Either(cases) => cases.iter_mut().collect(),
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| part.visit_mut(visit));
        visit(self);
    }

    /// The variables that it binds. Alternatives bind the same ones.
    pub fn bindings(&self) -> Vec<(LocalId, BindMode)> {
        let mut found = Vec::new();
        self.clone().visit_mut(&mut |pat| match *pat {
            Self::Bind { local, mode, .. } if !found.contains(&(local, mode)) => found.push((local, mode)),
            _ => {}
        });
        found
    }

    /// Patterns that together match the same values, in the same order, and have no alternatives that bind.
    pub fn alternatives(&self) -> Vec<Self> {
        let pick = |index: usize| {
            let (mut picked, mut count) = (self.clone(), 0);
            picked.visit_mut(&mut |pat| match pat {
                Self::Either(cases) if count == 0 && !cases[0].bindings().is_empty() => {
                    count = cases.len();
                    *pat = cases.swap_remove(index);
                }
                _ => {}
            });
            (picked, count)
        };
        match pick(0) {
            (same, 0) => vec![same],
            (_, count) => (0..count).flat_map(|index| pick(index).0.alternatives()).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum BindMode {
    Value,
    Mutable,
    Ref,
    RefMut,
}

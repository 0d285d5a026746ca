//! Traversals of the core IR.

use crate::ir::{ArrayId, Block, For, Label, Op, Operand, Place, Root, Statement, Step, Stmt, VarId};
use std::collections::HashSet;

/// How a statement touches a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Touch {
    Read,
    Write,
    /// Its address is taken, and may be written through if this is true.
    Escape(bool),
    /// An atomic operation or an array reduction, which any number of iterations may share.
    Combine,
}

impl Touch {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::Escape(false))
    }
}

/// Calls `visit` on every statement, outer ones first.
pub(crate) fn each<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        statement.stmt.blocks().for_each(|inner| each(inner, visit));
    }
}

/// Calls `visit` on every block, inner ones first.
pub(crate) fn each_block_mut(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
    for statement in block.iter_mut() {
        statement.stmt.blocks_mut().for_each(|inner| each_block_mut(inner, visit));
    }
    visit(block);
}

pub(crate) fn any(block: &[Statement], test: &mut impl FnMut(&Stmt) -> bool) -> bool {
    block.iter().any(|statement| test(&statement.stmt) || statement.stmt.blocks().any(|inner| any(inner, test)))
}

/// The variables whose values `block` uses.
pub(crate) fn used(block: &[Statement]) -> HashSet<VarId> {
    let mut vars = HashSet::new();
    each(block, &mut |statement| vars.extend(statement.stmt.uses()));
    vars
}

/// Whether `block` exchanges `array` with another.
pub(crate) fn swaps(block: &[Statement], array: ArrayId) -> bool {
    any(block, &mut |stmt| matches!(stmt, Stmt::Swap(a, b) if array == *a || array == *b))
}

/// The labels outside `block` that it can jump to.
pub(crate) fn escapes(block: &[Statement]) -> Vec<Label> {
    let (mut inside, mut outside) = (Vec::new(), Vec::new());
    each(block, &mut |statement| match statement.stmt {
        Stmt::Scope(label, _) => inside.push(label),
        Stmt::Exit(label) if !inside.contains(&label) => outside.push(label),
        _ => {}
    });
    outside
}

/// The offloaded loops in `block`, outer ones first.
pub(crate) fn parallel_loops(block: &[Statement]) -> Vec<&For> {
    let mut loops = Vec::new();
    each(block, &mut |statement| match &statement.stmt {
        Stmt::For(found) if found.parallel.is_some() => loops.push(&**found),
        _ => {}
    });
    loops
}

impl Place {
    /// The operands that say where this place is.
    pub(crate) fn operands(&self) -> impl Iterator<Item = Operand> {
        let root = match self.root {
            Root::Var(_) => [None, None],
            Root::Element(_, index) => [Some(index), None],
            Root::Pointee(pointer, index) => [Some(pointer), Some(index)],
        };
        let path = self.path.iter().filter_map(|step| if let Step::Index(index) = step { Some(*index) } else { None });
        root.into_iter().flatten().chain(path)
    }
}

impl Op {
    /// The operands, apart from those within a place.
    pub(crate) fn operands(&self) -> Vec<Operand> {
        match self {
            Self::Load(_) | Self::Stamp(_) => Vec::new(),
            Self::Neg(a)
            | Self::Not(a)
            | Self::Cast(a)
            | Self::Within(a)
            | Self::Running(_, a)
            | Self::AddressOf { len: a, .. } => vec![*a],
            Self::Binary(_, a, b) | Self::Min(a, b) | Self::Max(a, b) | Self::Overflows(_, a, b) => vec![*a, *b],
            Self::Count { start, end, .. } => vec![*start, *end],
            Self::Select(condition, a, b) => vec![*condition, *a, *b],
            Self::Builtin(_, args) | Self::Atomic(_, _, args) => args.clone(),
        }
    }

    /// Whether the result depends on the operands alone.
    pub(crate) fn is_pure(&self) -> bool {
        !matches!(self, Self::Load(_) | Self::AddressOf { .. } | Self::Atomic(..) | Self::Stamp(_))
    }
}

impl Stmt {
    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::Scope(_, body) | Self::Loop(body) => [Some(body), None],
            Self::For(found) => [Some(&found.body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    pub(crate) fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::Scope(_, body) | Self::Loop(body) => [Some(body), None],
            Self::For(found) => [Some(&mut found.body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The place that this statement itself touches.
    pub(crate) fn touch(&self) -> Option<(&Place, Touch)> {
        match self {
            Self::Let(_, Op::Load(place)) => Some((place, Touch::Read)),
            Self::Let(_, Op::AddressOf { place, mutable, .. }) | Self::Loan { place, mutable, .. } => {
                Some((place, Touch::Escape(*mutable)))
            }
            Self::Let(_, Op::Atomic(_, place, _)) | Self::Accumulate { place, .. } => Some((place, Touch::Combine)),
            Self::Store(place, _) => Some((place, Touch::Write)),
            _ => None,
        }
    }

    /// How many elements it touches from there on.
    pub(crate) fn reach(&self) -> Operand {
        match self {
            Self::Let(_, Op::AddressOf { len, .. }) | Self::Loan { len, .. } => *len,
            _ => Operand::size(1),
        }
    }

    pub(crate) fn place_mut(&mut self) -> Option<&mut Place> {
        match self {
            Self::Let(_, Op::Load(place) | Op::AddressOf { place, .. } | Op::Atomic(_, place, _))
            | Self::Accumulate { place, .. }
            | Self::Store(place, _) => Some(place),
            _ => None,
        }
    }

    /// The variables whose values this statement itself uses, once for each use.
    pub(crate) fn uses(&self) -> Vec<VarId> {
        let mut operands = match self {
            Self::Let(_, op) => op.operands(),
            Self::Store(_, value) | Self::Accumulate { value, .. } | Self::Advance(_, value) | Self::If(value, ..) => {
                vec![*value]
            }
            Self::Claim { index, parts, .. } => parts.indices.iter().map(|index| index.0).chain([*index]).collect(),
            Self::Loan { len, .. } => vec![*len],
            Self::For(found) => vec![found.count],
            Self::Check { holds, args, .. } => [&[*holds], &args[..]].concat(),
            Self::Print { args, .. } => args.clone(),
            _ => Vec::new(),
        };
        if let Some((place, touch)) = self.touch() {
            operands.extend(place.operands());
            operands.extend(place.root_var().filter(|_| touch != Touch::Write).map(Operand::Var));
        }
        operands.into_iter().filter_map(Operand::var).collect()
    }
}

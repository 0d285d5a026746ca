//! Whether two places are found by the same steps, as when `v[to[i]]` is written out twice and so loads `to[i]` twice.

use crate::ir::{Op, Operand, Place, Program, Root, Statement, Step, Stmt, VarId};
use crate::walk;
use std::collections::HashMap;

/// How the variables of some code are computed.
pub(crate) struct Definitions<'a> {
    program: &'a Program,
    operations: HashMap<VarId, &'a Op>,
}

impl<'a> Definitions<'a> {
    /// Two loads of a place count as the same only if it `is_steady`.
    pub fn of(program: &'a Program, block: &'a [Statement], is_steady: impl Fn(&Place) -> bool) -> Self {
        let mut operations = HashMap::new();
        walk::each(block, &mut |statement| match &statement.stmt {
            Stmt::Let(_, Op::Load(place)) if !is_steady(place) => {}
            Stmt::Let(var, op) => drop(operations.insert(*var, op)),
            _ => {}
        });
        Self { program, operations }
    }

    pub fn same_element(&self, a: Root, b: Root) -> bool {
        matches!((a, b), (Root::Element(x, i), Root::Element(y, j)) if x == y && self.same(i, j))
    }

    /// Whether they are the same part of the same element.
    pub fn same_place(&self, a: &Place, b: &Place) -> bool {
        let same_step = |steps: (&Step, &Step)| match steps {
            (Step::Index(a), Step::Index(b)) => self.same(*a, *b),
            (a, b) => a == b,
        };
        self.same_element(a.root, b.root) && a.path.len() == b.path.len() && a.path.iter().zip(&b.path).all(same_step)
    }

    fn same(&self, a: Operand, b: Operand) -> bool {
        a == b
            || self.program.type_of(a) == self.program.type_of(b)
                && match [a, b].map(|operand| self.operations.get(&operand.var()?)) {
                    [Some(Op::Load(a)), Some(Op::Load(b))] => self.same_place(a, b),
                    [Some(Op::Within(a)), Some(Op::Within(b))] | [Some(Op::Cast(a)), Some(Op::Cast(b))] => {
                        self.same(*a, *b)
                    }
                    [Some(Op::Binary(first, a, x)), Some(Op::Binary(second, b, y))] => {
                        first == second && self.same(*a, *b) && self.same(*x, *y)
                    }
                    _ => false,
                }
    }
}

//! Recognises a struct whose `+` and `-` work on each of its numbers alone, as a vector's do.
//!
//! An array of such structs can be reduced number by number. The test inlines each operator and runs it on symbols.

use super::Elaborator;
use super::value::Value;
use crate::ir::{BinOp, Op, Operand, Place, Program, Statement, Step, Stmt, VarId};
use crate::ty::{RecordKind, Ty};
use std::collections::HashMap;

/// The longest array that is followed element by element.
const LONGEST: usize = 64;

/// What one number is, in terms of the operands' numbers, which are counted in order.
#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    Integer(i128),
    Left(usize),
    Right(usize),
    Combined(usize),
    Overflows(usize),
    Fits(usize),
}

struct Run<'a> {
    program: &'a Program,
    op: BinOp,
    memory: HashMap<(VarId, Vec<Step>), Symbol>,
    /// The numbers that were checked for overflow.
    checked: Vec<usize>,
}

impl Elaborator<'_> {
    /// If `ty` has such operators and no others, whether they check its integers for overflow.
    pub fn sums_componentwise(&mut self, ty: &Ty) -> Option<bool> {
        let Ty::Record(record) = ty else { return None };
        let (leaves, mut verdicts) = (leaves(ty)?, Vec::new());
        for (name, op) in
            [("add", BinOp::Add), ("add_assign", BinOp::Add), ("sub", BinOp::Sub), ("sub_assign", BinOp::Sub)]
        {
            let Some(routine) = record.operators.find(name) else { continue };
            let (problems, mut operands) = (self.problems.len(), [VarId(0); 2]);
            let body = self.detached(|this| {
                operands = [(); 2].map(|()| this.declare("", ty.clone()));
                let [left, right] = operands.map(|var| Value::Place(var.into()));
                let right = this.load(right);
                if name.ends_with("assign") {
                    this.inline(routine, vec![Value::reference(left, true), right]);
                } else {
                    let old = this.load(left.clone());
                    let new = this.inline(routine, vec![old, right]);
                    this.assign(left, new);
                }
            });
            self.problems.truncate(problems);
            let mut run = Run { program: &self.program, op, memory: HashMap::new(), checked: Vec::new() };
            for (at, (path, _)) in leaves.iter().enumerate() {
                run.memory.insert((operands[0], path.clone()), Symbol::Left(at));
                run.memory.insert((operands[1], path.clone()), Symbol::Right(at));
            }
            run.block(&body)?;
            for (at, (path, is_int)) in leaves.iter().enumerate() {
                run.memory.get(&(operands[0], path.clone())).filter(|result| **result == Symbol::Combined(at))?;
                verdicts.push(is_int.then(|| run.checked.contains(&at)));
            }
        }
        let [checks, wraps] = [true, false].map(|checked| verdicts.contains(&Some(checked)));
        (!(verdicts.is_empty() || checks && wraps)).then_some(checks)
    }
}

/// The way to each number in `ty`, and whether it is an integer.
fn leaves(ty: &Ty) -> Option<Vec<(Vec<Step>, bool)>> {
    let parts: Vec<_> = match ty {
        Ty::Prim(prim) => return Some(vec![(Vec::new(), prim.is_int())]),
        Ty::Array(element, len @ ..=LONGEST) => {
            (0..*len).map(|at| (Step::Index(Operand::size(at)), Ty::clone(element))).collect()
        }
        Ty::Record(_) if !ty.is(RecordKind::Option) => {
            ty.fields().into_iter().map(|field| (Step::Field(field.name.into()), field.ty)).collect()
        }
        _ => return None,
    };
    let mut all = Vec::new();
    for (step, part) in parts {
        all.extend(leaves(&part)?.into_iter().map(|(path, is_int)| ([vec![step.clone()], path].concat(), is_int)));
    }
    Some(all)
}

impl Run<'_> {
    /// Gives `None` for anything that a componentwise operator would not do.
    fn block(&mut self, block: &[Statement]) -> Option<()> {
        for statement in block {
            match &statement.stmt {
                Stmt::Declare(_) => {}
                Stmt::Let(var, Op::Load(place)) => self.copy(&(*var).into(), place)?,
                Stmt::Let(var, op) => _ = self.memory.insert((*var, Vec::new()), self.evaluate(op)?),
                Stmt::Store(place, value) => self.copy(place, &value.var()?.into())?,
                Stmt::Check { holds, .. } => match self.symbol(*holds)? {
                    Symbol::Fits(at) => self.checked.push(at),
                    Symbol::Integer(1) => {}
                    _ => return None,
                },
                Stmt::For(code) => {
                    for k in 0..code.count.as_int().filter(|&count| count <= LONGEST as i128)? {
                        self.memory.insert((code.counter, Vec::new()), Symbol::Integer(k));
                        self.block(&code.body)?;
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn symbol(&self, operand: Operand) -> Option<Symbol> {
        match operand {
            Operand::Var(var) => self.memory.get(&(var, Vec::new())).copied(),
            constant => constant.as_int().map(Symbol::Integer),
        }
    }

    fn evaluate(&self, op: &Op) -> Option<Symbol> {
        use Symbol::{Combined, Fits, Integer, Left, Overflows, Right};
        let operands: Vec<_> = op.operands().into_iter().map(|operand| self.symbol(operand)).collect::<Option<_>>()?;
        let component = match operands[..] {
            [Left(a), Right(b)] if a == b => Some(a),
            [Right(a), Left(b)] if a == b && self.op == BinOp::Add => Some(a),
            _ => None,
        };
        match (op, &operands[..]) {
            (Op::Binary(BinOp::Lt, ..), [Integer(a), Integer(b)]) => Some(Integer((a < b).into())),
            (Op::Binary(op, ..), _) if *op == self.op => component.map(Combined),
            (Op::Overflows(op, ..), _) if *op == self.op => component.map(Overflows),
            (Op::Not(_), [Overflows(at)]) => Some(Fits(*at)),
            _ => None,
        }
    }

    fn copy(&mut self, to: &Place, from: &Place) -> Option<()> {
        let (target, source) = (self.resolve(to)?, self.resolve(from)?);
        for (path, _) in leaves(&self.program.type_at(to))? {
            let symbol = *self.memory.get(&(source.0, [&source.1[..], &path].concat()))?;
            self.memory.insert((target.0, [&target.1[..], &path].concat()), symbol);
        }
        Some(())
    }

    fn resolve(&self, place: &Place) -> Option<(VarId, Vec<Step>)> {
        let step = |step: &Step| match step {
            Step::Index(index) => match self.symbol(*index)? {
                Symbol::Integer(at) => Some(Step::Index(Operand::size(at as usize))),
                _ => None,
            },
            field => Some(field.clone()),
        };
        Some((place.root_var()?, place.path.iter().map(step).collect::<Option<_>>()?))
    }
}

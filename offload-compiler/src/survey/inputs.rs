//! The integers of a launch that its test looks at: those that can reach an index, a check or a trip count.

use crate::ir::{Op, Origin, Place, Program, Root, Step, Stmt, Storage, VarId};
use crate::ty::{Prim, Ty};
use crate::walk;

/// Where the runtime finds one such integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Within a captured value.
    Scalar {
        /// Which capture.
        capture: usize,
        /// The offset in bytes.
        offset: usize,
        /// The type.
        prim: Prim,
    },
    /// The length of one axis of a captured container.
    Extent {
        /// Which capture.
        capture: usize,
        /// Which axis.
        axis: usize,
    },
}

#[derive(Default)]
pub(crate) struct Inputs {
    pub list: Vec<Input>,
    /// By variable: the input that is its value.
    pub(super) of_var: Vec<Option<usize>>,
    /// By array: whether anything changes it.
    pub(super) written: Vec<bool>,
}

impl Inputs {
    pub fn of(program: &Program) -> Self {
        let (mut sources, mut roots) = (vec![Vec::new(); program.vars.len()], Vec::new());
        let (mut loads, mut counts) = (Vec::new(), vec![false; program.vars.len()]);
        let mut written = vec![false; program.arrays.len()];
        walk::each(&program.body, &mut |statement| {
            let stmt = &statement.stmt;
            match stmt.touch() {
                Some((place, touch)) if let Root::Element(array, index) = place.root => {
                    written[array.0] |= touch.writes();
                    roots.extend(index.var());
                }
                _ => {}
            }
            match stmt {
                Stmt::Let(var, op) => {
                    sources[var.0] = stmt.uses();
                    counts[var.0] = op.is_pure() && sources[var.0].iter().any(|source| counts[source.0]);
                    if let Op::Load(place) = op {
                        loads.push((*var, place));
                    }
                }
                Stmt::Store(place, value) => {
                    place.root_var().into_iter().for_each(|var| sources[var.0].extend(value.var()))
                }
                Stmt::For(code) => {
                    counts[code.counter.0] = true;
                    roots.extend(code.count.var());
                }
                Stmt::If(condition, ..) => roots.extend(condition.var().filter(|var| counts[var.0])),
                Stmt::Check { holds: value, .. } | Stmt::Advance(_, value) => roots.extend(value.var()),
                Stmt::Swap(a, b) => (written[a.0], written[b.0]) = (true, true),
                _ => {}
            }
        });
        roots.extend(program.arrays.iter().flat_map(|array| &array.extents).filter_map(|extent| extent.var()));
        let mut relevant = vec![false; program.vars.len()];
        while let Some(var) = roots.pop() {
            // Nothing is known about a float, so what it is made of does not matter.
            if !program[var].ty.prim().is_some_and(Prim::is_float) && !std::mem::replace(&mut relevant[var.0], true) {
                roots.append(&mut sources[var.0]);
            }
        }

        let mut inputs = Self { list: Vec::new(), of_var: vec![None; program.vars.len()], written };
        let whole: Vec<(VarId, Place)> = (0..program.vars.len()).map(|var| (VarId(var), VarId(var).into())).collect();
        let parts = loads.into_iter().filter(|(_, place)| place.root_var().is_some_and(|root| !program[root].mutable));
        for (var, place) in
            whole.iter().map(|(var, place)| (*var, place)).chain(parts).filter(|(var, _)| relevant[var.0])
        {
            let input = match place.root_var().map(|root| &program[root].origin) {
                Some(&Origin::Capture(capture)) => {
                    leaf(program, place).map(|(offset, prim)| Input::Scalar { capture, offset, prim })
                }
                Some(&Origin::Extent(array, axis)) if let Storage::Capture(capture) = program[array].storage => {
                    Some(Input::Extent { capture, axis })
                }
                _ => None,
            };
            inputs.of_var[var.0] = input.map(|input| {
                inputs.list.iter().position(|known| *known == input).unwrap_or_else(|| {
                    inputs.list.push(input);
                    inputs.list.len() - 1
                })
            });
        }
        inputs
    }
}

/// Where `place` lies in its variable, if it is an integer at a fixed offset whose bytes are always initialised.
pub(super) fn leaf(program: &Program, place: &Place) -> Option<(usize, Prim)> {
    let (mut offset, mut ty) = (0, program[place.root_var()?].ty.clone());
    for step in &place.path {
        let (within, inner) = match (step, &ty) {
            (Step::Field(_), _) if ty.is(crate::ty::RecordKind::Option) => return None,
            (Step::Field(name), _) => ty.field(name).map(|field| (field.offset, field.ty))?,
            (Step::Index(at), Ty::Array(element, len)) => {
                (usize::try_from(at.as_int()?).ok().filter(|at| at < len)? * element.size(), ty.element())
            }
            _ => return None,
        };
        (offset, ty) = (offset + within, inner);
    }
    Some((offset, ty.prim().filter(|prim| prim.bounds().is_some())?))
}

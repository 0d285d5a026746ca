//! Structs that hold containers. Each member that the code uses becomes a capture of its own, and the rest stay behind.
//!
//! Only elaborating shows which members those are and what is done to them, so it is repeated until it finds no more.

use super::Elaborator;
use super::value::Value;
use crate::check::usages;
use crate::ir::{Alike, Exchange, Operand, Origin, Program, Reach, Stmt, VarId};
use crate::problem::Problem;
use crate::syntax::Usage;
use crate::ty::{Prim, RecordKind, Ty};
use crate::unit::Unit;

/// What the passes so far have found: the captures, and then the members in use.
pub(super) struct Holdings {
    all: Vec<Holding>,
    captures: usize,
    /// Whether this pass has found more than it started with.
    has_grown: bool,
    /// Whether the usages are final, so that exchanges of holders can be emitted.
    is_complete: bool,
}

#[derive(Clone)]
struct Holding {
    reach: Reach,
    name: String,
    ty: Ty,
    usage: Usage,
    is_writable: bool,
    /// Whether it is or lies in a holder that is exchanged.
    is_exchanged: bool,
}

impl Holding {
    /// Whether it is made of integers alone. The launch test needs such a value to stay what it is.
    fn is_integral(&self) -> bool {
        !self.ty.peeled().contains(&|ty| match ty {
            Ty::Prim(prim) => !prim.is_int(),
            Ty::Record(_) => ty.is(RecordKind::Option),
            ty => !matches!(ty, Ty::Array(..)),
        })
    }

    /// The usage that lets the kernel exchange it, if it should.
    fn usage_in_exchange(&self) -> Option<Usage> {
        match self.ty.peeled() {
            ty if !self.is_writable || has_atomics(ty) => None,
            Ty::Buffer(..) => Some(Usage::Elements),
            Ty::Holder(_) | Ty::Text => None,
            _ if self.usage == Usage::Assigned => Some(Usage::Assigned),
            ty => (self.usage == Usage::Read && !self.is_integral() && ty.size() <= super::LARGEST_VALUE)
                .then_some(Usage::Assigned),
        }
    }
}

fn has_atomics(ty: &Ty) -> bool {
    ty.contains(&|ty| matches!(ty, Ty::Atomic(_)))
}

impl Holdings {
    pub fn of(unit: &Unit) -> Self {
        let holding = |(root, capture): (usize, &crate::syntax::Capture)| Holding {
            reach: Reach { root, path: Vec::new() },
            name: capture.name.clone(),
            ty: unit.captures.get(root).cloned().unwrap_or(Ty::Unknown),
            usage: capture.usage,
            is_writable: capture.usage != Usage::Read,
            is_exchanged: false,
        };
        let all: Vec<_> = unit.source.captures.iter().enumerate().map(holding).collect();
        Self { captures: all.len(), all, has_grown: false, is_complete: false }
    }

    /// Learns from a pass. Returns whether that was the last one, and then completes what it made.
    pub fn settle(&mut self, program: &mut Program, problems: &mut Vec<Problem>) -> bool {
        for (number, _) in usages(program).into_iter().filter(|(number, _)| *number >= self.captures) {
            let member = &mut self.all[number];
            if !member.is_writable && !has_atomics(&member.ty) {
                let message =
                    format!("this changes `{}`, but is seen only to read the struct that has it", member.name);
                problems.push(Problem::new(program.at, message).help("write to the field by its own name"));
            } else if member.usage == Usage::Read && !has_atomics(&member.ty) {
                let has_elements = matches!(member.ty.peeled(), Ty::Buffer(..) | Ty::Array(..));
                (member.usage, self.has_grown) = (if has_elements { Usage::Elements } else { Usage::Assigned }, true);
            }
        }
        if std::mem::take(&mut self.has_grown) {
            return false;
        }
        if !std::mem::replace(&mut self.is_complete, true) && self.all.iter().any(|it| it.is_exchanged) {
            for member in self.all[self.captures..].iter_mut().filter(|member| member.is_exchanged) {
                member.usage = member.usage_in_exchange().unwrap_or(member.usage);
            }
            return false;
        }
        program.captures = self.all.iter().map(|holding| holding.reach.clone()).collect();
        let exchanged: Vec<_> = program.exchanges.iter().flat_map(|it| [it.pair.0, it.pair.1]).collect();
        let lies_in_another = |&&inner: &&usize| {
            exchanged
                .iter()
                .any(|&outer| outer != inner && self.all[inner].reach.within(&self.all[outer].reach).is_some())
        };
        if let Some(&inner) = exchanged.iter().find(lies_in_another) {
            program.obstacle = Some(format!("it exchanges both `{}` and a struct that has it", self.all[inner].name));
        }
        true
    }

    /// The number of the member at `position` of a holder, unless it exists only on the host.
    fn member(&mut self, holder: usize, position: usize) -> Option<usize> {
        let outer = &self.all[holder];
        let Ty::Holder(members) = outer.ty.peeled() else { unreachable!("only a holder has members") };
        let (member, reach) =
            (&members[position], Reach { path: [&outer.reach.path[..], &[position]].concat(), ..outer.reach });
        if let Some(known) = self.all.iter().position(|known| known.reach == reach) {
            return Some(known);
        }
        self.all.push(Holding {
            reach,
            name: format!("{}.{}", outer.name, member.name),
            ty: member.ty.clone()?,
            usage: Usage::Read,
            is_writable: outer.is_writable && member.is_writable,
            is_exchanged: false,
        });
        self.has_grown = true;
        Some(self.all.len() - 1)
    }

    /// Makes two holders agree in what is used of them. Returns the pairs of their members, other than holders.
    fn pair_up(&mut self, a: usize, b: usize) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        (self.all[a].is_exchanged, self.all[b].is_exchanged) = (true, true);
        let Ty::Holder(members) = self.all[a].ty.peeled().clone() else {
            if self.all[a].usage != self.all[b].usage {
                let [only_read, written] = if self.all[a].usage == Usage::Read { [a, b] } else { [b, a] };
                (self.all[only_read].usage, self.has_grown) = (self.all[written].usage, true);
            }
            return vec![(a, b)];
        };
        for position in 0..members.len() {
            let is_used = |holder: usize| {
                self.all.iter().any(|known| known.reach.within(&self.all[holder].reach) == Some(&[position]))
            };
            if (is_used(a) || is_used(b))
                && let (Some(first), Some(second)) = (self.member(a, position), self.member(b, position))
            {
                pairs.extend(self.pair_up(first, second));
            }
        }
        pairs
    }
}

impl<'a> Elaborator<'a> {
    /// Gives a value to each member that has none yet. All but the last pass may do so late.
    pub fn open_members(&mut self) {
        let first = self.holdings.captures + self.members.len();
        for (number, member) in (first..).zip(self.holdings.all[first..].to_vec()) {
            let mut value = self.capture(number, &member.name, member.ty.peeled(), member.usage);
            let mut ty = &member.ty;
            while let Ty::Ref(referent) = ty {
                (value, ty) = (Value::reference(value, member.is_writable), referent);
            }
            self.members.push(value);
        }
    }

    fn member_value(&mut self, number: usize) -> Value<'a> {
        self.open_members();
        self.members[number - self.holdings.captures].clone()
    }

    /// The field `name` of a holder.
    pub fn member(&mut self, holder: usize, name: &str) -> Value<'a> {
        let Ty::Holder(members) = self.holdings.all[holder].ty.peeled() else { unreachable!("it is a holder") };
        // A pattern counts the positions after its `..` from the end.
        let from_end = name.strip_prefix('-').and_then(|back| members.len().checked_sub(back.parse().ok()?));
        let position = from_end.or(members.iter().position(|member| member.name == name));
        match position.and_then(|position| self.holdings.member(holder, position)) {
            Some(number) => self.member_value(number),
            None => self.refuse(
                format!("offloaded code uses `{}.{name}`, whose type exists only on the host", self.holdings.all[holder].name),
                "if that is a struct of yours, put `#[offload]` on it; otherwise keep what the loop needs in another field",
            ),
        }
    }

    pub fn note_exchange(&mut self, pair: (usize, usize), of_holders: bool, alike: Vec<Alike>) {
        let node = self.inlining.is_empty().then_some(self.at.node);
        self.program.exchanges.push(Exchange { node, pair, of_holders, alike });
    }

    /// Exchanges the members in use, and notes which holder has whose contents, so that the host can do the rest.
    pub fn swap_holders(&mut self, a: usize, b: usize) -> Value<'a> {
        let (pairs, mut alike) = (self.holdings.pair_up(a, b), Vec::new());
        if !self.holdings.is_complete {
            return Value::UNIT;
        }
        for pair in pairs {
            let member = self.holdings.all[pair.0].clone();
            match [pair.0, pair.1].map(|number| self.member_value(number)).map(|value| self.peel(value)) {
                _ if member.usage_in_exchange().is_none() => {
                    let integers = member.is_integral().then(|| member.ty.peeled().clone());
                    alike.push(Alike { name: member.name, pair, integers });
                }
                [Value::Array(first), Value::Array(second)] => self.emit(Stmt::Swap(first, second)),
                [first, second] => self.swap_values(first, second),
            }
        }
        let [first, second] = [a, b].map(|holder| Value::Place(self.distance(holder).into()));
        // Each variable starts as 0, so it holds the distance from its own holder's number.
        let apart = Operand::int(Prim::I32, b as i128 - a as i128);
        let [old_first, old_second] = [&first, &second].map(|place| self.operand(place.clone()));
        let new_first = self.binary(crate::ir::BinOp::Add, old_second, apart);
        let new_second = self.binary(crate::ir::BinOp::Sub, old_first, apart);
        self.assign(first, Value::Data(new_first));
        self.assign(second, Value::Data(new_second));
        self.note_exchange((a, b), true, alike);
        Value::UNIT
    }

    /// The variable that says whose contents `holder` has.
    fn distance(&mut self, holder: usize) -> VarId {
        let origin = Origin::Capture(holder);
        self.program.vars.iter().position(|var| var.origin == origin).map(VarId).unwrap_or_else(|| {
            let var = self.program.add_var(&self.holdings.all[holder].name, Ty::Prim(Prim::I32), true, origin);
            *self.program.outputs.push_mut(var)
        })
    }
}

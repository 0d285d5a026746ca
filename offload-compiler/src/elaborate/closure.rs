//! Closures. One that `move`s has variables of its own, and so has each copy of it.

use super::iterator::{Adaptor, Items, Iter};
use super::value::Value;
use super::{Elaborator, Frame};
use crate::ir::{Origin, Root, Stmt};
use crate::syntax::{self, LocalId, Usage};
use crate::unit::Unit;
use crate::walk;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct Closure<'a> {
    pub code: &'a syntax::Closure,
    pub unit: &'a Unit,
    pub file: u32,
    pub captured: Vec<(LocalId, Value<'a>)>,
    /// As in [`Frame`].
    copies: HashMap<u32, Value<'a>>,
}

impl<'a> Elaborator<'a> {
    pub fn closure(&mut self, code: &'a syntax::Closure) -> Value<'a> {
        let captured = code.captured.iter().filter_map(|id| Some((*id, self.frame.locals.get(id)?.clone()))).collect();
        let (source, mut copies) = (&self.frame.unit.source, self.frame.copies.clone());
        for mention in
            source.mentions[code.mentions[0] as usize..code.mentions[1] as usize].iter().filter(|_| code.moves)
        {
            let (capture, value) = (&source.captures[mention.capture as usize], self.mentioned(mention.capture));
            if capture.usage != Usage::Read && matches!(value, Value::Place(_) | Value::Fixed(_)) {
                let copy = self.load(value);
                copies.insert(mention.capture, self.variable(&capture.name, copy));
            }
        }
        self.owning_copies(Closure { code, unit: self.frame.unit, file: self.frame.file, captured, copies })
    }

    /// A capture, as the current code sees it.
    pub fn mentioned(&self, capture: u32) -> Value<'a> {
        self.frame.copies.get(&capture).unwrap_or(&self.captures[capture as usize]).clone()
    }

    /// `closure`, with new variables for what it takes by value.
    pub fn owning_copies(&mut self, mut closure: Closure<'a>) -> Value<'a> {
        for (local, value) in closure.captured.iter_mut().filter(|_| closure.code.moves) {
            *value = match &*value {
                Value::Data(_) | Value::Ref(..) | Value::Range { .. } | Value::Iter(_) => continue,
                _ => {
                    let copy = self.load(value.clone());
                    self.variable(&closure.unit.source.locals[*local as usize], copy)
                }
            };
        }
        Value::Closure(Rc::new(closure))
    }

    /// `iterator`, with copies of its closures.
    pub fn clone_iterator(&mut self, iterator: &Iter<'a>) -> Rc<Iter<'a>> {
        let mut copy = iterator.clone();
        let inner = match &mut copy.items {
            Items::Zip(a, b) | Items::Chain(a, b) | Items::Adapted(a, Adaptor::Zip(b, _)) => vec![a, b],
            Items::Adapted(
                inner,
                Adaptor::Map(f)
                | Adaptor::Filter(f)
                | Adaptor::FilterMap(f)
                | Adaptor::TakeWhile(f)
                | Adaptor::SkipWhile(f),
            ) => {
                *f = self.load(f.clone());
                vec![inner]
            }
            Items::Adapted(inner, _) | Items::Picked(inner, _) => vec![inner],
            _ => Vec::new(),
        };
        inner.into_iter().for_each(|inner| *inner = self.clone_iterator(inner));
        Rc::new(copy)
    }

    pub fn apply(&mut self, closure: &Value<'a>, args: Vec<Value<'a>>) -> Value<'a> {
        let Value::Closure(closure) = self.peel(closure.clone()) else {
            if !self.typed {
                return self.opaque(args);
            }
            return self.refuse(
                "only a closure that is written in offloaded code can be called there",
                "write a closure here",
            );
        };
        let mut frame = Frame::new(closure.unit, closure.file);
        frame.locals.extend(closure.captured.iter().cloned());
        frame.copies.clone_from(&closure.copies);
        let start = self.block.len();
        let result = self.invoke(frame, &closure.code.params, &closure.code.body, args);
        if closure.code.moves {
            self.refuse_lost_writes(&closure, start);
        }
        result
    }

    /// Whether a write to `self.x` reaches it or a copy depends on what `self` is, and a write to a copy is a mistake.
    fn refuse_lost_writes(&mut self, closure: &Closure<'a>, start: usize) {
        let copies: Vec<_> = closure.copies.values().filter_map(|copy| self.place_of(copy)?.root_var()).collect();
        let mut written = None;
        walk::each(&self.block[start..], &mut |statement| {
            let Some((place, _)) = statement.stmt.touch().filter(|(_, touch)| touch.writes()) else { return };
            written = written.or(match (place.root, &statement.stmt) {
                (Root::Var(var), _) if copies.contains(&var) => Some(&self.program[var].name),
                (Root::Var(var), _) if let Origin::State(fold) = self.program[var].origin => {
                    Some(&self.program[fold].name)
                }
                (Root::Element(array, _), Stmt::Accumulate { .. }) => Some(&self.program[array].name),
                _ => None,
            });
        });
        if let Some(name) = written {
            self.refuse(
                format!("this calls a `move` closure that would change only its own copy of `{name}`"),
                "remove the `move`",
            );
        }
    }
}

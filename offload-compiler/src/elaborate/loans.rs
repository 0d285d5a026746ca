//! Notes the references that the host makes into a container that the loop writes.
//!
//! The GPU touches only what is read or written. A CPU thread runs the user's own code, where a reference covers all of its
//! referent, used or not. There `v[i].x` makes no reference to `v[i]`, nor `v[a..][..n]` to `v[a..]`.

use super::Elaborator;
use super::builder::ONE;
use super::value::{Base, Value};
use crate::ir::{ArrayId, Operand, Place, Root, Stmt, Storage};
use crate::syntax::{Expr, Kind, Usage};

/// Whether `expr` is a capture, or a range of such a place.
fn is_run_of_capture(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Index(base, index) => matches!(index.kind, Kind::Range { .. }) && is_run_of_capture(base),
        kind => matches!(kind, Kind::Mention(_)),
    }
}

/// Whether only indices and fields lead from a capture to `expr`.
fn lies_in_capture(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Index(base, _) | Kind::Field(base, _) => lies_in_capture(base),
        kind => matches!(kind, Kind::Mention(_)),
    }
}

impl<'a> Elaborator<'a> {
    /// `base[index]`. A sub-slice that this makes is lent, unless `loan` is `None`.
    pub fn indexed(&mut self, base: &'a Expr, index: &'a Expr, loan: Option<bool>) -> Value<'a> {
        let is_direct = is_run_of_capture(base);
        let has_open_end = matches!(index.kind, Kind::Range { start: None, .. } | Kind::Range { end: None, .. });
        let base = match &base.kind {
            Kind::Index(inner, range) if is_direct => self.located(base, |this| this.indexed(inner, range, None)),
            _ => self.lazy(base),
        };
        let index = self.subscript(index);
        let base = self.peel(base);
        let is_run = matches!(&base, Value::Slice(slice) if !slice.whole);
        let (is_lent_already, is_open) = (is_run && !is_direct, has_open_end && !is_run);
        let part = self.index(base, index);
        if let (Value::Slice(slice), Some(mutable), false) = (&part, loan, is_lent_already) {
            match &slice.base {
                Base::Place(array) => self.note_loan(&Value::Place(array.clone()), mutable),
                _ => self.emit_loan(slice.element_of_base(slice.start), slice.len, mutable, is_open),
            }
        }
        part
    }

    /// As [`Self::lazy`], for a place that is about to be borrowed.
    pub fn borrowed(&mut self, expr: &'a Expr, mutable: bool) -> Value<'a> {
        let evaluate = |this: &mut Self| match &expr.kind {
            Kind::Index(base, index) => this.located(expr, |this| this.indexed(base, index, Some(mutable))),
            _ => this.lazy(expr),
        };
        let place = if mutable { self.writing(expr, evaluate) } else { evaluate(self) };
        self.note_loan(&place, mutable);
        place
    }

    /// As [`Self::borrowed`], for the receiver of a built-in `len`, to which the host makes no reference.
    pub fn measured(&mut self, expr: &'a Expr) -> Value<'a> {
        match &expr.kind {
            _ if !lies_in_capture(expr) => self.borrowed(expr, false),
            Kind::Index(base, index) => self.located(expr, |this| this.indexed(base, index, None)),
            _ => self.lazy(expr),
        }
    }

    /// Notes a reference to `value`, if that lies in one element.
    pub fn note_loan(&mut self, value: &Value<'a>, mutable: bool) {
        if let Value::Place(place) = value {
            self.emit_loan(place.clone(), ONE, mutable, false);
        }
    }

    pub fn emit_loan(&mut self, place: Place, len: Operand, mutable: bool, is_open: bool) {
        if let Root::Element(array, _) = place.root
            && self.lendable.contains(&array)
            && !self.enclosing.is_empty()
        {
            self.emit(Stmt::Loan { place, len, mutable, is_open });
        }
    }

    /// Finds the containers whose loans matter. A region's loops are elaborated again, one by one, for the host.
    pub fn find_lendable(&mut self) {
        let captures = &self.frame.unit.source.captures;
        let is_written = |storage| matches!(storage, Storage::Capture(at) if captures.get(at).is_some_and(|it| it.usage == Usage::Elements));
        let arrays = self.program.arrays.iter().enumerate().filter(|(_, array)| is_written(array.storage));
        if self.typed && !self.program.is_region {
            self.lendable = arrays.map(|(at, _)| ArrayId(at)).collect();
        }
    }
}

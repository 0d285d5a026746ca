//! Expressions.

use super::lookalikes::names_variant;
use super::{Context, Enclosing, Lowering, Mode, anchor};
use crate::bindings::{Path, bare, member_name};
use crate::{methods, names, prepare};
use offload_compiler::syntax::{self as ir, BinOp, Kind, Literal, LiteralType, SlotId};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Lit, Pat, Stmt, UnOp};

/// The operator, and whether it assigns. `&&` and `||` have none.
pub fn operator(op: &syn::BinOp) -> Option<(BinOp, bool)> {
    macro_rules! operators {
        ($($plain:ident $($assigning:ident)?,)*) => {
            match op {
                $(syn::BinOp::$plain(_) => Some((BinOp::$plain, false)), $(syn::BinOp::$assigning(_) => Some((BinOp::$plain, true)),)?)*
                _ => None,
            }
        };
    }
    operators!(Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign, Rem RemAssign, BitAnd BitAndAssign, BitOr BitOrAssign, BitXor BitXorAssign,
        Shl ShlAssign, Shr ShrAssign, Eq, Ne, Lt, Le, Gt, Ge,)
}

/// A literal, or a negated number, and its suffix.
pub(super) fn literal(expr: &Expr) -> Option<(Literal, String)> {
    let (sign, lit) = match bare(expr) {
        Expr::Lit(lit) => ("", &lit.lit),
        Expr::Unary(negated) if let (UnOp::Neg(_), Expr::Lit(lit)) = (negated.op, bare(&negated.expr)) => {
            ("-", &lit.lit)
        }
        _ => return None,
    };
    let signed = |digits: &str| {
        if sign.is_empty() {
            digits.into()
        } else {
            digits.strip_prefix('-').map_or(format!("-{digits}"), String::from)
        }
    };
    Some(match lit {
        Lit::Int(int) => (Literal::Int(signed(int.base10_digits())), int.suffix().into()),
        Lit::Float(float) => (Literal::Float(signed(float.base10_digits())), float.suffix().into()),
        Lit::Byte(byte) => (Literal::Int(byte.value().to_string()), "u8".into()),
        Lit::Bool(bool) => (Literal::Bool(bool.value), "bool".into()),
        Lit::Char(char) => (Literal::Char(char.value().into()), "char".into()),
        _ => return None,
    })
}

impl<'a> Lowering<'a> {
    pub fn expr(&mut self, expr: &'a Expr) -> ir::Expr {
        self.expr_in(expr, Context::Value)
    }

    pub(super) fn boxed(&mut self, expr: &'a Expr) -> Box<ir::Expr> {
        Box::new(self.expr(expr))
    }

    pub(super) fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<ir::Expr> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn expr_in(&mut self, expr: &'a Expr, context: Context) -> ir::Expr {
        let arithmetic = matches!(expr, Expr::Binary(_) | Expr::Paren(_) | Expr::Range(_) | Expr::Array(_));
        let in_subscript = self.in_subscript;
        self.in_subscript &= arithmetic;
        let kind = match Path::of(expr).and_then(|path| Some((self.key(&path)?, path))) {
            Some((key, path)) => self
                .read_of_target(expr, &path, &key, in_subscript)
                .unwrap_or_else(|| self.variable(expr, &path, key, context)),
            None => self.update(expr).unwrap_or_else(|| self.by_kind(expr, context)),
        };
        self.in_subscript = in_subscript;
        self.at(expr, kind)
    }

    fn by_kind(&mut self, expr: &'a Expr, context: Context) -> Kind {
        if let Some((literal, suffix)) = literal(expr) {
            let ty = if suffix.is_empty() {
                LiteralType::Inferred(self.slot_of(expr, quote!(ty)))
            } else {
                LiteralType::Named(suffix)
            };
            return Kind::Literal(literal, ty);
        }
        match expr {
            Expr::Paren(inner) => self.expr_in(&inner.expr, context).kind,
            Expr::Path(path) if names_variant(&path.path, "None") => Kind::Absent(self.slot_of(expr, quote!(ty))),
            Expr::Path(_) | Expr::Const(_) => self.constant(expr),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => {
                let is_place = !matches!(bare(&assign.left), Expr::Infer(_));
                let value =
                    self.stored(&assign.right, |this| is_place.then(|| this.see(&assign.left).into_token_stream()));
                Kind::Assign(self.assignee(&assign.left).into(), value)
            }
            Expr::Cast(cast) => {
                let probe = self.spelt(&cast.ty).unwrap_or_else(|| self.tie(expr).into_token_stream());
                let slot = self.slot(anchor(expr), quote!(ty), probe);
                Kind::Cast(self.cast_operand(&cast.expr, slot).into(), slot)
            }
            Expr::Field(field) => Kind::Field(self.boxed(&field.base), member_name(&field.member)),
            Expr::Index(index) => {
                let base = self.expr_in(&index.expr, Context::Indexed);
                if !matches!(base.kind, Kind::Mention(_)) {
                    let (probe, rt) = (self.see(&index.expr), names::placed(&self.rt, anchor(expr)));
                    self.answers.push(quote_spanned!(anchor(expr)=> #rt::subscripted(#probe);));
                } else {
                    self.note_subscript(&index.index);
                }
                Kind::Index(base.into(), self.subscript(&index.index).into())
            }
            Expr::Range(range) => {
                let [start, end] =
                    [&range.start, &range.end].map(|bound| bound.as_ref().map(|bound| self.boxed(bound)));
                Kind::Range { start, end, inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)) }
            }
            Expr::Reference(reference) => Kind::Borrow {
                place: self
                    .expr_in(&reference.expr, if context == Context::Receiver { context } else { Context::Value })
                    .into(),
                mutable: reference.mutability.is_some(),
            },
            Expr::Tuple(tuple) => Kind::Tuple(self.exprs(&tuple.elems)),
            Expr::Array(array) => Kind::Array(
                self.exprs(&array.elems),
                if self.in_subscript { SlotId::MAX } else { self.slot_of(expr, quote!(stored)) },
            ),
            Expr::Repeat(repeat) => Kind::Repeat(self.boxed(&repeat.expr), self.slot_of(expr, quote!(stored))),
            Expr::Struct(literal) => {
                let fields =
                    literal.fields.iter().map(|field| (member_name(&field.member), self.expr(&field.expr))).collect();
                // A field's shorthand no longer fits once its value is rewritten.
                for edits in [&mut self.witness, &mut self.host] {
                    edits.change(self.nodes.number(expr), Vec::new(), |mut literal, _| {
                        if let Expr::Struct(literal) = &mut literal {
                            literal.fields.iter_mut().for_each(|field| field.colon_token = Some(Default::default()));
                        }
                        literal
                    });
                }
                Kind::Struct {
                    fields,
                    rest: literal.rest.as_ref().map(|rest| self.boxed(rest)),
                    ty: self.slot_of(expr, quote!(stored)),
                }
            }
            Expr::Block(block) => self.labelled_block(expr, block),
            Expr::If(_) | Expr::Match(_) if let Some([a, b]) = self.wholes_chosen(expr) => self.refuse(
                expr,
                format!("this borrows all of `{a}` or all of `{b}`, which the iterations share"),
                format!("choose between this iteration's parts, as in `&mut {a}[i]` and `&mut {b}[i]`, or write each in its own branch"),
            ),
            Expr::If(code) => {
                self.refuse_directives(&code.attrs);
                let (condition, then) =
                    self.scoped(|this| (this.boxed(&code.cond), this.block(expr, &code.then_branch)));
                Kind::If(condition, then.into(), code.else_branch.as_ref().map(|(_, otherwise)| self.boxed(otherwise)))
            }
            Expr::Let(condition) => {
                let matched = self.boxed(&condition.expr);
                Kind::Matches(self.pattern(&condition.pat, true), matched)
            }
            Expr::Match(code) => Kind::Match(
                self.boxed(&code.expr),
                code.arms.iter().flat_map(|arm| self.scoped(|this| this.arm(arm))).collect(),
            ),
            Expr::Closure(closure) => self.closure(expr, closure),
            _ if let Some(value) = methods::passed_through(expr) => {
                value.map_or(Kind::Tuple(Vec::new()), |value| self.expr(value).kind)
            }
            Expr::Call(call) if let Some(mac) = prepare::opened(call) => self.opened_macro(expr, call, mac),
            Expr::Call(call) => self.call(expr, call),
            Expr::MethodCall(call) => self.method_call(expr, call, false),
            Expr::Macro(invocation) => self.other_macro(expr, &invocation.mac),
            Expr::While(_)
            | Expr::Loop(_)
            | Expr::ForLoop(_)
            | Expr::Break(_)
            | Expr::Continue(_)
            | Expr::Return(_)
            | Expr::Try(_) => self.flow(expr),
            Expr::Lit(_) => self.refuse(
                expr,
                "text exists only on the host",
                "use it as a literal argument of `println!`, `assert!` or `expect`, or use an enum",
            ),
            Expr::Unsafe(block) => self.refuse(
                block.unsafe_token,
                "offloaded code cannot hold `unsafe` blocks",
                "index as usual: bounds checks that the launch can prove are removed",
            ),
            _ => self.refuse(
                expr,
                "offloaded code cannot hold this kind of expression",
                "compute it before the loop, and use the result",
            ),
        }
    }

    /// A value that is put in a place. A literal is typed by a probe of that place, if `place` gives one: with a probe of
    /// its own, a mismatch would be reported once more.
    pub(super) fn stored(
        &mut self,
        value: &'a Expr,
        place: impl FnOnce(&mut Self) -> Option<TokenStream>,
    ) -> Box<ir::Expr> {
        if let Some((literal, _)) = literal(value).filter(|(_, suffix)| suffix.is_empty())
            && let Some(probe) = place(self)
        {
            let ty = LiteralType::Inferred(self.slot(anchor(value), quote!(ty), probe));
            return self.at(value, Kind::Literal(literal, ty)).into();
        }
        self.boxed(value)
    }

    pub(super) fn subscript(&mut self, index: &'a Expr) -> ir::Expr {
        let outer = std::mem::replace(&mut self.in_subscript, true);
        let index = self.expr(index);
        self.in_subscript = outer;
        index
    }

    /// Lets the gate stop the host's closure from repeating an error in the type of a capture's subscript.
    fn note_subscript(&mut self, index: &Expr) {
        let mut first = index;
        let key = loop {
            first = match bare(first) {
                // Only a map takes one.
                Expr::Reference(_) if self.mode == Mode::Loop => {
                    let gate = names::gate();
                    return self.host.wrap(self.node(index), move |key| quote!(#gate.pass(#key)));
                }
                Expr::Binary(binary) => &binary.left,
                Expr::Array(array) if !array.elems.is_empty() => &array.elems[0],
                other => break self.key_of(other),
            };
        };
        if let Some(key) = key.filter(|key| self.subscripts.iter().all(|known| known.0 != *key)) {
            let probe = self.probe(anchor(index));
            self.tie_to(index, &probe);
            self.subscripts.push((key, probe));
        }
    }

    /// An expression whose value the host can compute with no variables. It is baked into the kernel.
    pub(super) fn constant(&mut self, expr: &Expr) -> Kind {
        let probe = self.see(expr);
        Kind::Constant(
            self.slot(probe.span(), quote!(constant), quote!(#probe, &#expr)),
            expr.to_token_stream().to_string().replace(' ', ""),
        )
    }

    /// rustc types a literal by the cast around it, which a probe between them would prevent.
    fn cast_operand(&mut self, expr: &'a Expr, target: SlotId) -> ir::Expr {
        fn ends_in_literal(expr: &Expr) -> bool {
            literal(expr).is_some() || inner(expr).is_some_and(ends_in_literal)
        }
        fn inner(expr: &Expr) -> Option<&Expr> {
            match bare(expr) {
                Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => Some(&unary.expr),
                Expr::Block(block) if let [Stmt::Expr(tail, None)] = &block.block.stmts[..] => Some(tail),
                _ => None,
            }
        }
        let kind = match (literal(expr), inner(expr).filter(|inner| ends_in_literal(inner)), bare(expr)) {
            (Some((literal, suffix)), ..) => Kind::Literal(
                literal,
                if suffix.is_empty() { LiteralType::CastTo(target) } else { LiteralType::Named(suffix) },
            ),
            (_, Some(inner), Expr::Unary(unary)) if matches!(unary.op, UnOp::Not(_)) => {
                Kind::Not(self.cast_operand(inner, target).into(), None)
            }
            (_, Some(inner), Expr::Unary(_)) => Kind::Neg(self.cast_operand(inner, target).into(), None),
            (_, Some(inner), _) => return self.cast_operand(inner, target),
            _ => return self.expr(expr),
        };
        self.at(expr, kind)
    }

    pub(super) fn is_primitive(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(_) | Expr::Cast(_) => true,
            Expr::Unary(unary) => self.is_primitive(&unary.expr),
            Expr::Binary(binary) => {
                operator(&binary.op).is_none_or(|(op, _)| op.is_comparison())
                    || self.is_primitive(&binary.right) && self.is_primitive(&binary.left)
            }
            Expr::Path(path) => path
                .path
                .get_ident()
                .and_then(|ident| self.find_local(ident))
                .is_some_and(|id| self.locals[id as usize].is_primitive),
            _ => false,
        }
    }

    /// The slot for the operator whose method is `name`, between the types of two probes.
    pub(super) fn operator_slot(
        &mut self,
        span: proc_macro2::Span,
        name: &str,
        left: &Ident,
        right: impl ToTokens,
    ) -> SlotId {
        let (rt, hash, compares, list) = (
            names::placed(&self.rt, span),
            names::hash(name),
            matches!(name, "eq" | "partial_cmp"),
            names::generated("answers"),
        );
        self.answers.push(quote_spanned!(span=> #rt::Operands::<_, _, #hash, #compares>(#left, #right).answer(#list);));
        self.next_slot()
    }

    fn unary(&mut self, unary: &'a syn::ExprUnary) -> Kind {
        let operand = self.boxed(&unary.expr);
        let (name, span) = match unary.op {
            UnOp::Not(token) => ("not", token.span),
            UnOp::Neg(token) => ("neg", token.span),
            _ => return Kind::Deref(operand),
        };
        let slot = (!self.is_primitive(&unary.expr)).then(|| {
            // rustc expects the operand to have the type of the result, which a reference does not.
            let (probe, rt) = (self.result(&unary.expr), self.rt.clone());
            self.operator_slot(span, name, &probe, quote!(#rt::NO_ARGUMENTS))
        });
        if name == "not" { Kind::Not(operand, slot) } else { Kind::Neg(operand, slot) }
    }

    fn binary(&mut self, binary: &'a syn::ExprBinary) -> Kind {
        let (left, right) = (self.boxed(&binary.left), self.boxed(&binary.right));
        let Some((op, assigns)) = operator(&binary.op) else {
            return if matches!(binary.op, syn::BinOp::And(_)) {
                Kind::And(left, right)
            } else {
                Kind::Or(left, right)
            };
        };
        let slot = self.binary_slot(binary, op, assigns);
        if assigns { Kind::Compound(op, left, right, slot) } else { Kind::Binary(op, left, right, slot) }
    }

    pub(super) fn binary_slot(&mut self, binary: &syn::ExprBinary, op: BinOp, assigns: bool) -> Option<SlotId> {
        if self.in_subscript || self.is_primitive(&binary.right) && self.is_primitive(&binary.left) {
            return None;
        }
        let left = if assigns || op.is_comparison() { self.see(&binary.left) } else { self.tie(&binary.left) };
        let right = if op.is_comparison() { self.see(&binary.right) } else { self.tie(&binary.right) };
        let name = match op {
            BinOp::Eq | BinOp::Ne => "eq".into(),
            _ if op.is_comparison() => "partial_cmp".into(),
            _ => format!("{}{}", op.spelling().1, if assigns { "_assign" } else { "" }),
        };
        Some(self.operator_slot(syn::spanned::Spanned::span(&binary.op), &name, &left, right))
    }

    fn assignee(&mut self, expr: &'a Expr) -> ir::Expr {
        let kind = match bare(expr) {
            Expr::Infer(_) => Kind::Discard,
            Expr::Tuple(tuple) => Kind::Tuple(tuple.elems.iter().map(|part| self.assignee(part)).collect()),
            Expr::Array(array) => {
                Kind::Array(array.elems.iter().map(|part| self.assignee(part)).collect(), SlotId::MAX)
            }
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => self.refuse(
                expr,
                "offloaded code cannot assign to this pattern",
                "bind it with `let`, then assign its parts",
            ),
            _ => self.assignment_to_target(expr).unwrap_or_else(|| self.expr_in(expr, Context::Assigned).kind),
        };
        self.at(expr, kind)
    }

    fn arm(&mut self, arm: &'a syn::Arm) -> Vec<ir::Arm> {
        self.refuse_directives(&arm.attrs);
        let (pat, guard) =
            if let Pat::Guard(guarded) = &arm.pat { (&*guarded.pat, Some(&*guarded.guard)) } else { (&arm.pat, None) };
        let (pat, guard, body) = (self.pattern(pat, true), guard.map(|guard| self.expr(guard)), self.expr(&arm.body));
        if guard.is_none() {
            return vec![ir::Arm { pat, guard, body }];
        }
        // A guard that fails is tried again with the variables of the next alternative.
        pat.alternatives().into_iter().map(|pat| ir::Arm { pat, guard: guard.clone(), body: body.clone() }).collect()
    }

    fn closure(&mut self, expr: &Expr, closure: &'a syn::ExprClosure) -> Kind {
        let first_mention = self.mentions.len() as u32;
        self.enclosing.push(Enclosing::Closure { first: self.locals.len(), captured: Vec::new() });
        let (params, body) = self.scoped(|this| {
            (closure.inputs.iter().map(|param| this.pattern(param, false)).collect(), this.expr(&closure.body))
        });
        let Some(Enclosing::Closure { captured, .. }) = self.enclosing.pop() else {
            unreachable!("it was just pushed")
        };
        // A closure is borrow-checked by itself, unless it too is unreachable.
        self.witness.change(self.nodes.number(expr), Vec::new(), |mut closure, _| {
            if let Expr::Closure(closure) = &mut closure {
                let body = &closure.body;
                *closure.body = Expr::Verbatim(quote!({ loop {}; #body }));
            }
            closure
        });
        let mentions = [first_mention, self.mentions.len() as u32];
        Kind::Closure(ir::Closure { params, body, captured, mentions, moves: closure.capture.is_some() }.into())
    }
}

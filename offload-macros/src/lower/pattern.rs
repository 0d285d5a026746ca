//! Patterns.

use super::Lowering;
use super::lookalikes::names_variant;
use crate::bindings::member_name;
use offload_compiler::syntax::{self as ir, BindMode, Kind, LiteralType};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Pat};

impl<'a> Lowering<'a> {
    /// In a pattern that `may_fail`, a capitalised name is a constant. Anywhere else it can only be a variable.
    pub fn pattern(&mut self, pat: &Pat, may_fail: bool) -> ir::Pat {
        match pat {
            Pat::Wild(_) => ir::Pat::Wild,
            Pat::Ident(name) if name.ident == "None" => ir::Pat::Absent,
            Pat::Path(path) if names_variant(&path.path, "None") => ir::Pat::Absent,
            Pat::Ident(name)
                if may_fail && name.subpat.is_none() && name.ident.to_string().starts_with(char::is_uppercase) =>
            {
                self.equals(pat)
            }
            Pat::Ident(name) => {
                let mode = match (name.by_ref.is_some(), name.mutability.is_some()) {
                    (false, false) => BindMode::Value,
                    (false, true) => BindMode::Mutable,
                    (true, false) => BindMode::Ref,
                    (true, true) => BindMode::RefMut,
                };
                // The scope witness refuses a constant whose name is in lower case.
                self.contexts.extend(may_fail.then(String::new));
                let inner = name.subpat.as_ref().map(|(_, inner)| self.pattern(inner, may_fail).into());
                ir::Pat::Bind { local: self.declare(&name.ident), mode, inner }
            }
            Pat::Lit(_) | Pat::Path(_) | Pat::Const(_) => self.equals(pat),
            Pat::Range(range) => {
                let [start, end] =
                    [&range.start, &range.end].map(|bound| bound.as_ref().map(|bound| self.bound(bound)));
                ir::Pat::Range { start, end, inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)) }
            }
            Pat::Paren(syn::PatParen { pat, .. }) | Pat::Type(syn::PatType { pat, .. }) => self.pattern(pat, may_fail),
            Pat::Reference(reference) => ir::Pat::Deref(self.pattern(&reference.pat, may_fail).into()),
            Pat::TupleStruct(variant) if names_variant(&variant.path, "Some") && variant.elems.len() == 1 => {
                ir::Pat::Present(self.pattern(&variant.elems[0], may_fail).into())
            }
            // A `Result` is held as a pair.
            Pat::TupleStruct(variant) if names_variant(&variant.path, "Ok") || names_variant(&variant.path, "Err") => {
                let is_ok = names_variant(&variant.path, "Ok");
                let held = self.around_rest(&variant.elems, may_fail).0.pop().unwrap_or(ir::Pat::Wild);
                let tag = ir::Pat::Equals(self.bound(&syn::parse_quote!(#is_ok)));
                ir::Pat::Fields(vec![("0".into(), tag), ("1".into(), held)])
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                let (first, last) = self.around_rest(elems, may_fail);
                let from_end =
                    last.into_iter().flatten().rev().enumerate().map(|(back, pat)| (format!("-{}", back + 1), pat));
                ir::Pat::Fields(
                    first.into_iter().enumerate().map(|(at, pat)| (at.to_string(), pat)).chain(from_end).collect(),
                )
            }
            Pat::Struct(fields) => ir::Pat::Fields(
                fields
                    .fields
                    .iter()
                    .map(|field| (member_name(&field.member), self.pattern(&field.pat, may_fail)))
                    .collect(),
            ),
            Pat::Slice(slice) => {
                let (first, last) = self.around_rest(&slice.elems, may_fail);
                ir::Pat::Elements(first, last)
            }
            Pat::Or(cases) => {
                let mut cases: Vec<_> = cases.cases.iter().map(|case| self.pattern(case, true)).collect();
                // Each alternative has declared the same names, and those of the last are the ones in scope.
                let in_scope = cases[cases.len() - 1].bindings();
                let mut rename = |pat: &mut ir::Pat| {
                    let name = |local: u32| &self.locals[local as usize].name;
                    if let ir::Pat::Bind { local, .. } = pat
                        && let Some((same, _)) = in_scope.iter().find(|(other, _)| name(*other) == name(*local))
                    {
                        *local = *same;
                    }
                };
                cases.iter_mut().for_each(|case| case.visit_mut(&mut rename));
                ir::Pat::Either(cases)
            }
            _ => {
                self.refuse(
                    pat,
                    "offloaded code cannot hold this pattern",
                    "take the part that you need by indexing, such as `&items[1..]`",
                );
                ir::Pat::Wild
            }
        }
    }

    /// The patterns before `..`, and those after it if there is one.
    fn around_rest<'p>(
        &mut self,
        pats: impl IntoIterator<Item = &'p Pat>,
        may_fail: bool,
    ) -> (Vec<ir::Pat>, Option<Vec<ir::Pat>>) {
        let (mut first, mut last) = (Vec::new(), None);
        for pat in pats {
            match pat {
                Pat::Rest(_) => last = Some(Vec::new()),
                _ => last.as_mut().unwrap_or(&mut first).push(self.pattern(pat, may_fail)),
            }
        }
        (first, last)
    }

    fn equals(&mut self, pat: &Pat) -> ir::Pat {
        syn::parse2(pat.to_token_stream()).map_or(ir::Pat::Wild, |value| ir::Pat::Equals(self.bound(&value)))
    }

    /// A literal, which has the type of what it is compared with, or a constant.
    fn bound(&mut self, value: &Expr) -> Box<ir::Expr> {
        let kind = match super::expr::literal(value) {
            Some((literal, suffix)) => Kind::Literal(literal, LiteralType::Named(suffix)),
            None if matches!(value, Expr::Lit(_)) => {
                self.refuse(value, "text exists only on the host", "match on an enum, or compare before the loop")
            }
            None => {
                let rt = self.rt.clone();
                Kind::Constant(
                    self.slot(value.span(), quote!(constant), quote!(#rt::Probe(::core::marker::PhantomData), &#value)),
                    value.to_token_stream().to_string(),
                )
            }
        };
        Box::new(ir::Expr { node: 0, line: value.span().start().line as u32, kind })
    }
}

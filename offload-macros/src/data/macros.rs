//! Lets a macro that we do not know see the user's own tokens under `data`.
//!
//! Such a macro may print, match or take apart its arguments, so a mention in them cannot become the guard. A shared guard
//! leaves the variable usable. An exclusive one is dropped before the macro and taken again after it, unless the macro only
//! looks into the container: then a reference of the same spelling stands in, and the GPU keeps its copy.

use super::{Changes, Guard, Guarding, READING};
use crate::bindings::{Name, bare};
use crate::{names, prepare};
use offload_compiler::vocabulary::SHAPE;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMacro, Macro, Stmt, parse_quote};

/// How a macro's arguments name a container, from the least to the most that the macro could do with it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mention {
    /// As in `u.len()`.
    Read,
    /// As in `u[0]`.
    Element,
    /// As in `u.pop()`, `self.u` or `"{u:?}"`.
    Other,
    /// The variable alone, which the macro could even declare anew.
    Name,
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Statement,
    /// The end of a block, or a statement that declares nothing.
    Tail,
    Operand,
}

/// Whether the value of `expr`, whose mentions have been redirected, may keep a guard borrowed.
pub fn may_borrow(expr: &Expr) -> bool {
    let is_lending = match bare(expr) {
        Expr::MethodCall(call) => !names::is_among(&call.method, &[SHAPE]),
        other => matches!(other, Expr::Reference(_) | Expr::Closure(_)),
    };
    is_lending && names::mentions_guard(expr)
}

/// How `rest`, which follows the variable that `guard` lies in, goes on to its container.
fn mention_before(mut rest: &[TokenTree], guard: &Guard) -> Option<Mention> {
    let is_call = |rest: &[TokenTree]| matches!(rest, [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Parenthesis);
    let fields = guard.path.fields();
    let member = |rest: &[TokenTree]| match rest {
        [TokenTree::Punct(dot), name @ (TokenTree::Ident(_) | TokenTree::Literal(_)), ..] if dot.as_char() == '.' => {
            Some(name.to_string().replace("r#", ""))
        }
        _ => None,
    };
    let Some(first) = member(rest) else {
        let is_indexed = matches!(rest, [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Bracket);
        return Some(if is_indexed && guard.path.steps.is_empty() { Mention::Element } else { Mention::Name });
    };
    if guard.path.steps.is_empty() {
        let reads = is_call(&rest[2..]) && [READING, SHAPE].concat().contains(&&*first);
        return Some(if reads { Mention::Read } else { Mention::Other });
    }
    for field in fields {
        match member(rest) {
            Some(name) if name == field => rest = &rest[2..],
            // `0.1` is one token, and two fields.
            Some(name) if !is_call(&rest[2..]) && !name.contains('.') => return None,
            _ => break,
        }
    }
    Some(Mention::Other)
}

impl Guarding<'_> {
    /// Notes each mention of `guard`'s container in `tokens`, and returns them with `stand_in` for its variable.
    fn find(&self, tokens: TokenStream, guard: &Guard, found: &mut Vec<Mention>) -> TokenStream {
        let (tokens, root): (Vec<_>, _) = (tokens.into_iter().collect(), Name::of(&guard.path.root).text);
        let is_dot = |at: Option<usize>| at.is_some_and(|at| tokens[at].to_string() == ".");
        let each = tokens.iter().enumerate().map(|(at, token)| match token {
            TokenTree::Group(group) => {
                let mut copy = Group::new(group.delimiter(), self.find(group.stream(), guard, found));
                copy.set_span(group.span());
                copy.into()
            }
            TokenTree::Ident(ident)
                if Name::of(ident).text == root
                    && self.bindings.position(&Name::of(ident)) == guard.binding
                    && (!is_dot(at.checked_sub(1)) || is_dot(at.checked_sub(2))) =>
            {
                found.extend(mention_before(&tokens[at + 1..], guard));
                stand_in(ident).into()
            }
            TokenTree::Literal(text) => {
                let is_captured = prepare::captured_names(&text.to_string()).contains(&root);
                let is_in_scope = self.bindings.position(&Name::of(&guard.path.root)) == guard.binding;
                found.extend((is_captured && is_in_scope).then_some(Mention::Other));
                token.clone()
            }
            _ => token.clone(),
        });
        each.collect()
    }

    /// Whether the mentions in `mac` can become guards. They cannot beside an inner macro that needs a variable itself,
    /// since they would keep its guard borrowed.
    pub(super) fn can_redirect_in(&self, mac: &Macro) -> bool {
        struct Inner(Vec<Macro>);
        impl VisitMut for Inner {
            fn visit_macro_mut(&mut self, mac: &mut Macro) {
                if prepare::takes_values(mac) { prepare::visit_arguments(mac, self) } else { self.0.push(mac.clone()) }
            }
        }
        if !prepare::takes_values(mac) {
            return false;
        }
        let (mut inner, mut mentions) = (Inner(Vec::new()), Vec::new());
        inner.visit_macro_mut(&mut mac.clone());
        for mac in inner.0.iter().filter(|mac| prepare::macro_name(mac) != "stringify") {
            for guard in self.guards.iter().filter(|guard| guard.is_exclusive) {
                self.find(mac.tokens.clone(), guard, &mut mentions);
            }
        }
        self.is_offloaded
            || names::has_word(mac.tokens.clone(), "offload")
            || mentions.into_iter().all(|it| it < Mention::Other)
    }

    /// The statements that go before and after `mac`.
    fn surround(&mut self, mac: &mut Macro, position: Position) -> [Vec<Stmt>; 2] {
        let (mut before, mut after, unlinted) = (Vec::new(), Vec::new(), names::unlinted());
        if self.is_offloaded || prepare::macro_name(mac) == "stringify" {
            return [before, after];
        }
        let (mut addresses, mut checks): (Vec<Stmt>, Vec<Stmt>) = Default::default();
        let is_plain = prepare::is_plain_macro(mac);
        for guard in &self.guards {
            let (Guard { name, path, take, .. }, mut mentions) = (guard, Vec::new());
            let with_stand_in = self.find(mac.tokens.clone(), guard, &mut mentions);
            let (Some(mention), root) = (mentions.into_iter().max(), &path.root) else { continue };
            let is_in_closure = guard.closures < self.closures;
            // A wrong guess that an element is only read cannot compile.
            let only_reads = match mention {
                Mention::Read => true,
                Mention::Element => {
                    (is_plain || is_in_closure || self.may_be_borrowed || position == Position::Operand)
                        && !changes(mac, guard)
                }
                _ => false,
            };
            if guard.is_exclusive && only_reads {
                // Only a statement has no block around it. Its tokens lose their spacing when they are rebuilt.
                let reference = if position == Position::Statement { stand_in(root) } else { root.clone() };
                before.push(parse_quote!(#unlinted let #reference = &*#name;));
                if position == Position::Statement {
                    mac.tokens = with_stand_in;
                }
                continue;
            }
            if guard.is_exclusive && is_in_closure {
                let shown = path.shown();
                let help =
                    format!("borrow it before the macro, as in `let items = &{shown};`, and give the macro that");
                let message = format!("in a closure, this macro cannot have `{shown}` while `data` holds it");
                self.errors.report(&mac.path, message, [help]);
                *mac = parse_quote!(::core::unreachable!());
                break;
            }
            if guard.is_exclusive {
                before.push(parse_quote!(#unlinted let () = ::core::mem::drop(#name);));
            }
            if mention == Mention::Name && position == Position::Statement {
                let address = names::generated(format!("address{}", guard.number));
                let message =
                    format!("a macro declares `{root}` anew inside `data`; give the new variable another name");
                addresses.push(parse_quote!(#unlinted let #address = &raw const #root;));
                checks.push(
                    parse_quote!(#unlinted let () = ::core::assert!(::core::ptr::addr_eq(#address, &raw const #root), #message);),
                );
            }
            if guard.is_exclusive {
                after.push(parse_quote!(#unlinted let () = #name = #take;));
            }
        }
        // Two guards may lie in one variable, whose address can be taken only while neither holds it.
        [[before, addresses].concat(), [checks, after].concat()]
    }

    /// Makes way for `expr`, if it is a macro.
    pub(super) fn admit_operand(&mut self, expr: &mut Expr) {
        self.admit_value(expr, Position::Operand);
    }

    fn admit_value(&mut self, expr: &mut Expr, position: Position) {
        let Expr::Macro(ExprMacro { attrs, mac }) = expr else { return };
        let ([before, after], value) = (self.surround(mac, position), names::generated("value"));
        if !after.is_empty() {
            *expr = parse_quote!(#(#attrs)* { #(#before)* let #value = #mac; #(#after)* #value });
        } else if !before.is_empty() {
            *expr = parse_quote!(#(#attrs)* { #(#before)* #mac });
        }
    }

    /// `statement` and what makes way for it, if it is a macro that we do not know. No block hides what that declares.
    pub(super) fn admit_statement(&mut self, statement: &Stmt, is_last: bool) -> Option<Vec<Stmt>> {
        let (attrs, mac, semi) = match statement {
            Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) => (attrs, mac, semi_token),
            Stmt::Expr(Expr::Macro(ExprMacro { attrs, mac }), semi) => (attrs, mac, semi),
            _ => return None,
        };
        let (attrs, mut mac, semi_token) = (attrs.clone(), mac.clone(), *semi);
        if self.can_redirect_in(&mac) {
            return None;
        }
        if is_last && semi.is_none() || prepare::is_plain_macro(&mac) && semi.is_some() {
            let mut value = Expr::Macro(ExprMacro { attrs, mac });
            self.admit_value(&mut value, Position::Tail);
            return Some(vec![Stmt::Expr(value, semi_token)]);
        }
        let [before, after] = self.surround(&mut mac, Position::Statement);
        Some([before, vec![Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token })], after].concat())
    }
}

/// A variable that is spelled as `ident` is, and does not hide it.
fn stand_in(ident: &Ident) -> Ident {
    let mut stand_in = ident.clone();
    stand_in.set_span(Span::mixed_site().located_at(ident.span()));
    stand_in
}

/// Whether the arguments of `mac` are seen to change `guard`'s container.
fn changes(mac: &Macro, guard: &Guard) -> bool {
    struct Arguments<'a>(Changes<'a>);
    impl VisitMut for Arguments<'_> {
        fn visit_expr_mut(&mut self, argument: &mut Expr) {
            self.0.visit_expr(argument);
        }
    }
    let mut arguments = Arguments(Changes { path: &guard.path, surely: false, possibly: false });
    prepare::visit_arguments(&mut mac.clone(), &mut arguments);
    arguments.0.surely
}

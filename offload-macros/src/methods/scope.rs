//! An inlined body must mean in its caller what it means in its own method.

use crate::bindings::{Bindings, Name, bare, last_name, track_scopes};
use crate::names::has_word;
use crate::prepare::{self, Prepare};
use proc_macro2::Ident;
use quote::ToTokens;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, GenericParam, ImplItemFn, Item, Stmt, UseTree};

/// Why `body`, which is `method`'s, could mean something else in `caller`, where `variables` are in scope, and the remedy.
pub fn clash(
    method: &ImplItemFn,
    body: &Block,
    caller: &ImplItemFn,
    variables: &Bindings,
) -> Option<(String, &'static str)> {
    let (name, outer) = (&method.sig.ident, &caller.sig.ident);
    let (mut free, mut own, mut declared) = (Free::of(method, body), Declared::default(), Declared::default());
    declared.visit_impl_item_fn(caller);
    if declared.may_add_methods {
        let message =
            format!("`{name}` is inlined into `{outer}`, where a local `use` or trait could change its meaning");
        return Some((message, "move those of traits and types, and any `use` with a `*`, out of the function"));
    }
    body.stmts.iter().filter(|statement| matches!(statement, Stmt::Item(_))).for_each(|item| own.visit_stmt(item));
    let is_used = |ident: &Ident| {
        let word = ident.to_string();
        has_word(method.sig.to_token_stream(), &word) || has_word(body.to_token_stream(), &word)
    };
    free.retain(|ident| variables.find(&Name::of(ident)).is_some());
    let hidden =
        free.into_iter().chain(declared.names.into_iter().filter(is_used)).find(|it| !own.names.contains(it))?;
    Some((
        format!("`{name}` is inlined into `{outer}`, where its `{hidden}` would mean another thing"),
        "rename one of them",
    ))
}

/// The names of values that a body uses and does not bind.
struct Free {
    bindings: Bindings,
    names: Vec<Ident>,
}

impl Free {
    fn of(method: &ImplItemFn, body: &Block) -> Vec<Ident> {
        let (mut body, bindings) = (body.clone(), Bindings::of(&method.sig));
        Prepare { bindings: bindings.clone() }.visit_block_mut(&mut body);
        let mut free = Self { bindings, names: Vec::new() };
        free.visit_block_mut(&mut body);
        free.names
    }

    fn note(&mut self, expr: &Expr) {
        if let Expr::Path(path) = bare(expr)
            && path.path.segments.len() == 1
        {
            self.names.extend(last_name(expr).filter(|name| self.bindings.find(&Name::of(name)).is_none()).cloned());
        }
    }
}

impl VisitMut for Free {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.bindings.0.len();
        syn::visit_mut::visit_block_mut(self, block);
        self.bindings.0.truncate(outer);
    }

    fn visit_expr_call_mut(&mut self, call: &mut syn::ExprCall) {
        self.note(&call.func);
        let is_macro = prepare::opened(call).is_some();
        for arg in &mut call.args {
            match arg {
                // The name of a format argument is not a use.
                Expr::Assign(named) if is_macro => self.visit_expr_mut(&mut named.right),
                arg => self.visit_expr_mut(arg),
            }
        }
        self.visit_expr_mut(&mut call.func);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // No variable can hide a constant, though the pattern `None` looks like one.
        if last_name(expr).is_some_and(|name| !Name::of(name).is_capitalised()) {
            self.note(expr);
        }
        syn::visit_mut::visit_expr_mut(self, expr);
    }
}

/// What a function declares besides variables.
#[derive(Default)]
struct Declared {
    names: Vec<Ident>,
    /// Whether it may bring a trait into scope.
    may_add_methods: bool,
}

impl Visit<'_> for Declared {
    fn visit_generic_param(&mut self, param: &GenericParam) {
        match param {
            GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
                self.names.push(ident.clone())
            }
            GenericParam::Lifetime(_) => {}
        }
    }

    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Const(syn::ItemConst { ident, .. })
            | Item::Static(syn::ItemStatic { ident, .. })
            | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
            | Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. })
            | Item::Type(syn::ItemType { ident, .. })
            | Item::Mod(syn::ItemMod { ident, .. })
            | Item::Macro(syn::ItemMacro { ident: Some(ident), .. }) => self.names.push(ident.clone()),
            Item::Use(import) => self.visit_use_tree(&import.tree),
            Item::Impl(_) => {}
            _ => self.may_add_methods = true,
        }
    }

    fn visit_use_tree(&mut self, tree: &UseTree) {
        let (original, name) = match tree {
            UseTree::Name(syn::UseName { ident }) => (ident, ident),
            UseTree::Rename(syn::UseRename { ident, rename, .. }) => (ident, rename),
            UseTree::Glob(_) => return self.may_add_methods = true,
            UseTree::Path(path) => {
                let is_self = |item: &UseTree| matches!(item, UseTree::Name(own) if own.ident == "self");
                if matches!(&*path.tree, UseTree::Group(group) if group.items.iter().any(is_self)) {
                    self.names.push(path.ident.clone());
                }
                return self.visit_use_tree(&path.tree);
            }
            UseTree::Group(_) => return syn::visit::visit_use_tree(self, tree),
        };
        let text = original.to_string();
        self.may_add_methods |= text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
        self.names.extend((name != "self").then(|| name.clone()));
    }
}

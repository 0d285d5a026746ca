//! An inlined body must mean in its caller what it means in its own method.

use crate::bindings::{Bindings, Name, bare, last_name, track_scopes};
use crate::names::has_word;
use crate::prepare::{self, Prepare};
use proc_macro2::Ident;
use quote::ToTokens;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ImplItemFn, Item, Signature, Stmt, UseTree};

/// Why `body`, which is `method`'s, could mean something else among `variables` and the `declared` of each block around
/// the call, and the remedy.
pub fn clash(
    method: &ImplItemFn,
    body: &Block,
    variables: &Bindings,
    declared: &[Declared],
) -> Option<(String, &'static str)> {
    if let Some(obstacle) = declared.iter().find_map(|block| block.obstacle.clone()) {
        return Some(obstacle);
    }
    let (mut opened, bindings, own) = (body.clone(), Bindings::of(&method.sig), Declared::in_block(body));
    Prepare { bindings: bindings.clone() }.visit_block_mut(&mut opened);
    let mut free = Free { bindings, names: Vec::new() };
    free.visit_block_mut(&mut opened);
    let words = [method.sig.to_token_stream(), opened.into_token_stream()];
    let items = declared.iter().flat_map(|block| &block.names);
    let hidden = (free.names.iter().filter(|name| variables.find(name).is_some()).map(|name| &name.text))
        .chain(items.filter(|name| words.iter().any(|words| has_word(words.clone(), name))))
        .find(|name| !own.names.contains(name) && !Declared::in_signature(&method.sig).names.contains(name))?;
    Some((format!("its `{hidden}` would mean another thing"), "rename one of them"))
}

/// The names of values that a body uses and does not bind.
struct Free {
    bindings: Bindings,
    names: Vec<Name>,
}

impl Free {
    fn note(&mut self, expr: &Expr) {
        if let Expr::Path(path) = bare(expr)
            && path.path.segments.len() == 1
        {
            self.names.extend(last_name(expr).map(Name::of).filter(|name| self.bindings.find(name).is_none()));
        }
    }
}

impl VisitMut for Free {
    track_scopes!(and blocks);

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

/// What a block or a signature declares besides variables.
#[derive(Clone, Default)]
pub struct Declared {
    pub names: Vec<String>,
    /// What may declare more, and the remedy.
    obstacle: Option<(String, &'static str)>,
}

impl Declared {
    pub fn in_signature(signature: &Signature) -> Self {
        let (types, constants) = (signature.generics.type_params(), signature.generics.const_params());
        let names = types.map(|param| &param.ident).chain(constants.map(|param| &param.ident));
        Self { names: names.map(|name| Name::of(name).text).collect(), obstacle: None }
    }

    pub fn in_block(block: &Block) -> Self {
        let mut declared = Self::default();
        for statement in &block.stmts {
            match statement {
                Stmt::Item(item) => declared.item(item),
                Stmt::Macro(invocation) if !prepare::is_plain_macro(&invocation.mac) => {
                    let why = format!("`{}!` could declare one of its names", prepare::macro_name(&invocation.mac));
                    declared.obstacle =
                        Some((why, "put that statement in a block of its own, or move it out of the function"));
                }
                _ => {}
            }
        }
        declared
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Const(syn::ItemConst { ident, .. })
            | Item::Static(syn::ItemStatic { ident, .. })
            | Item::Fn(syn::ItemFn { sig: Signature { ident, .. }, .. })
            | Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. })
            | Item::Type(syn::ItemType { ident, .. })
            | Item::Mod(syn::ItemMod { ident, .. })
            | Item::Macro(syn::ItemMacro { ident: Some(ident), .. }) => self.names.push(Name::of(ident).text),
            Item::Use(import) => self.import(&import.tree, None),
            Item::Impl(_) => {}
            _ => self.may_add_methods(),
        }
    }

    fn import(&mut self, tree: &UseTree, parent: Option<&Ident>) {
        let (original, rename) = match tree {
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(name) => (&name.ident, Some(&name.rename)),
            UseTree::Glob(_) => return self.may_add_methods(),
            UseTree::Path(path) => return self.import(&path.tree, Some(&path.ident)),
            UseTree::Group(group) => return group.items.iter().for_each(|item| self.import(item, parent)),
        };
        let original = parent.filter(|_| original == "self").unwrap_or(original);
        let text = Name::of(original).text;
        if text.contains(char::is_uppercase) && text.contains(char::is_lowercase) {
            self.may_add_methods();
        }
        self.names.push(rename.map_or(text, |rename| Name::of(rename).text));
    }

    fn may_add_methods(&mut self) {
        let help = "move those of traits and types, and any `use` with a `*`, out of the function";
        self.obstacle = Some(("a local `use` or trait could change its meaning".into(), help));
    }
}

//! Variables from outside. Each mention is of the longest field path, and paths that overlap share one capture.

use super::{Key, Lowering, Mode, Root};
use crate::bindings::{Name, Path};
use crate::edits::Node;
use crate::names;
use offload_compiler::syntax::{self as ir, Kind, Usage};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Expr;

/// What the code does with a mention.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Value,
    Indexed,
    /// It calls a method of containers on it.
    Receiver,
    Assigned,
    /// A clause or an update names it, and the host's closure has no copy of those tokens.
    Named,
}

pub struct Mention {
    pub node: Node,
    pub path: Path,
    pub key: Key,
    pub context: Context,
}

pub struct Capture {
    pub path: Path,
    pub key: Key,
    pub usage: Usage,
    pub discarded: bool,
}

impl Mention {
    pub fn within(&self, captures: &[Capture]) -> ir::Mention {
        let capture =
            captures.iter().position(|capture| self.key.starts_with(&capture.key)).expect("each mention has a capture");
        ir::Mention { capture: capture as u32, fields: self.key.fields[captures[capture].key.fields.len()..].to_vec() }
    }
}

impl<'a> Lowering<'a> {
    /// `path`, which `site` spells or stands for.
    pub(super) fn variable(&mut self, site: &Expr, path: &Path, key: Key, context: Context) -> Kind {
        let copy = self.private.iter().rev().find(|private| key.starts_with(&private.0)).cloned();
        if let Some((private, copy)) = copy.as_ref().filter(|_| context != Context::Named) {
            let is_mut_ref = match &private.root {
                _ if !private.fields.is_empty() => false,
                Root::Local(id) => self.locals[*id as usize].is_mut_ref,
                Root::Outer(name) => self.outer.find(name).is_some_and(|binding| binding.is_mut_ref),
            };
            let tokens = path.rest(
                private.fields.len(),
                if is_mut_ref && path.steps.is_empty() { quote!((&mut #copy)) } else { quote!(#copy) },
            );
            self.host.wrap(self.node(site), move |_| tokens.clone());
        }
        match key.root {
            Root::Local(id) => {
                let local = self.use_local(&path.root, id);
                path.steps.iter().fold(local, |base, step| {
                    let base = Box::new(self.at(site, base));
                    step.as_ref().map_or_else(
                        || Kind::Deref(base.clone()),
                        |member| Kind::Field(base.clone(), crate::bindings::member_name(member)),
                    )
                })
            }
            Root::Outer(ref name) => {
                self.note_context(name);
                if self.is_unknown(&path.root) {
                    self.nearby.extend(&self.scope);
                }
                let context = if copy.is_some() { Context::Named } else { context };
                self.mentions.push(Mention { node: self.node(site), path: path.clone(), key, context });
                Kind::Mention(self.mentions.len() as u32 - 1)
            }
        }
    }

    /// Whether the function is not seen to declare this name from outside. Unless a macro does, it is misspelt.
    fn is_unknown(&self, name: &Ident) -> bool {
        let own = Name::of(name);
        !names::is_generated(name) && !own.is_capitalised() && self.outer.find(&own).is_none()
    }

    pub fn unknown_variables(&self) -> Vec<Ident> {
        self.mentions.iter().map(|mention| &mention.path.root).filter(|root| self.is_unknown(root)).cloned().collect()
    }

    /// Declares the body's variables that are in scope at an unknown name. rustc then makes the same suggestion for that
    /// name outside the body as inside, and drops the repeated error.
    pub fn nearby(&self) -> TokenStream {
        let is_used = |ident: &Ident| {
            self.mentions.iter().any(|mention| mention.path.root == *ident)
                || self.callees.free.iter().any(|path| path.is_ident(ident))
        };
        let locals = self.nearby.iter().map(|&id| &self.locals[id as usize].ident);
        locals.filter(|ident| !is_used(ident)).map(|ident| quote!(let #ident = ();)).collect()
    }

    /// Whether a mention is seen to be of a `Copy` value, or of one that is behind a shared reference.
    pub fn is_copy(&self, mention: &Mention) -> bool {
        self.outer.find(&Name::of(&mention.path.root)).is_some_and(|binding| binding.is_copy)
    }

    /// A field of a struct under `data` that a loop writes to, or reduces into.
    pub fn write_to_guarded_holder(&self, captures: &[Capture]) -> Option<Path> {
        let is_written = |mention: &&Mention| {
            captures[mention.within(captures).capture as usize].usage != Usage::Read
                || mention.context == Context::Named
        };
        let mut fields = self.mentions.iter().filter(|it| names::is_guard(&it.path.root) && !it.key.fields.is_empty());
        fields.find(is_written).filter(|_| self.mode == Mode::Loop).map(|mention| mention.path.clone())
    }

    /// Whether `capture` is a `&mut`, and what the code assigns is its referent.
    pub fn assigns_referent(&self, Capture { path, key, .. }: &Capture) -> bool {
        let is_fixed = self.outer.find(&Name::of(&path.root)).is_some_and(|it| it.is_mut_ref && !it.is_mut);
        self.is_region()
            && !matches!(path.steps.last(), Some(None))
            && (self.reborrowed.contains(key) || is_fixed && path.steps.is_empty())
    }

    /// Whether the code writes `capture`, and its declaration shows that Rust does not allow that.
    pub fn is_immutable(&self, capture: &Capture) -> bool {
        let name = Name::of(&capture.path.root);
        self.outer.find(&name).filter(|binding| binding.name == name).is_some_and(|binding| match capture.usage {
            Usage::Read => false,
            Usage::Assigned if capture.path.steps.is_empty() => !binding.is_mut && !self.assigns_referent(capture),
            _ => binding.is_frozen,
        })
    }

    pub(super) fn described(&self, Capture { path, usage, discarded, .. }: &Capture) -> ir::Capture {
        let is_hoisted = names::is_generated(&path.root) && !names::is_guard(&path.root);
        let is_range = self.outer.find(&Name::of(&path.root)).is_some_and(|binding| binding.may_be_range);
        ir::Capture {
            name: path.shown(),
            usage: *usage,
            discarded: *discarded,
            is_hoisted,
            may_be_range: is_hoisted || is_range,
        }
    }

    /// `discarded` names the variables that nothing uses afterwards.
    pub fn captures(&self, discarded: &[Name]) -> Vec<Capture> {
        let mut mentions: Vec<_> = self.mentions.iter().collect();
        // `*count` is preferred to `count`, as only it can be assigned.
        mentions.sort_by_key(|mention| (mention.key.fields.len(), std::cmp::Reverse(mention.path.steps.len())));
        let mut captures: Vec<Capture> = Vec::new();
        for Mention { path, key, .. } in mentions {
            let (mut path, mut key) = (path.clone(), key.clone());
            // Only the guard of a holder knows where its members are.
            if names::is_guard(&path.root) {
                path.steps.truncate(1);
                key.fields.clear();
            }
            if !captures.iter().any(|capture| key.starts_with(&capture.key)) {
                let target = self.targets.iter().find(|target| target.is_outermost && target.key == key);
                let usage =
                    target.map_or(Usage::Read, |target| if target.ir.is_array { Usage::Bins } else { Usage::Assigned });
                let discarded =
                    path.steps.is_empty() && matches!(&key.root, Root::Outer(name) if discarded.contains(name));
                captures.push(Capture { path, key, usage, discarded });
            }
        }
        captures
    }
}

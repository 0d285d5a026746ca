//! The arguments of calls, and what they may write without showing it.

use super::call::is_built_in;
use super::{Capture, Context, Lowering};
use crate::{arguments, names};
use offload_compiler::syntax::{self as ir, Kind, Usage};
use quote::quote_spanned;
use syn::Expr;

impl<'a> Lowering<'a> {
    /// Does to the witness and the host's closure what is done to the loop as written.
    pub(super) fn brace_arguments(&mut self, call: &Expr, args: impl IntoIterator<Item = &'a Expr>) {
        let chosen = if self.is_in_loop() { arguments::choose(call) } else { return };
        let mut outside = chosen.clone();
        // The probe of a call's result hides from rustc what is expected of it.
        for (arg, is_outside) in args.into_iter().zip(&mut outside) {
            if !arguments::is_probed(arg) && std::mem::take(is_outside) {
                self.witness.change_first(self.node(arg), arguments::braced);
            }
        }
        for (edits, chosen) in [(&mut self.witness, outside), (&mut self.host, chosen)] {
            edits.change_first(self.nodes.number(call), move |mut call| {
                arguments::brace_chosen(&mut call, &chosen);
                call
            });
        }
    }

    /// An argument of the function `name`. A `&mut` from outside that is passed as it is shows no write.
    pub(super) fn argument(&mut self, name: &str, arg: &'a Expr) -> ir::Expr {
        let lowered = self.expr(arg);
        if let Kind::Mention(mention) = &lowered.kind
            && !is_built_in(name)
            && !self.is_copy(&self.mentions[*mention as usize])
        {
            let probe = self.tie(arg);
            self.lent.push((*mention as usize, probe));
        }
        lowered
    }

    /// Has rustc confirm that no call writes a capture that is taken to be only read.
    pub fn refuse_hidden_writes(&mut self, captures: &[Capture]) {
        for (mention, probe) in std::mem::take(&mut self.lent) {
            let mention = &self.mentions[mention];
            if mention.context != Context::Named
                && captures[mention.within(captures).capture as usize].usage == Usage::Read
            {
                let rt = names::placed(&self.rt, probe.span());
                self.answers.push(quote_spanned!(probe.span()=> {
                    use #rt::NotExclusive as _;
                    #rt::is_only_read(#rt::Lent(#probe).access());
                }));
            }
        }
    }

    /// An argument of `mem::swap`. A variable from outside is a `&mut`, which rustc reborrows.
    pub(super) fn exchanged(&mut self, arg: &'a Expr) -> ir::Expr {
        let lowered = self.expr(arg);
        match lowered.kind {
            Kind::Mention(mention) if !self.is_copy(&self.mentions[mention as usize]) => {
                self.reborrowed.push(self.mentions[mention as usize].key.clone());
                let place = self.at(arg, Kind::Deref(lowered.into())).into();
                self.at(arg, Kind::Borrow { place, mutable: true })
            }
            _ => lowered,
        }
    }
}

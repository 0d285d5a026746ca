//! The variables that `reduce` and `scan` name. Outside an update, only a scan's can be used.

use super::{Context, Key, Lowering, Mode, Root};
use crate::bindings::Path;
use crate::clause::{self, Operator};
use crate::names;
use offload_compiler::syntax::{self as ir, Kind, Reduction, TargetId};
use proc_macro2::Ident;
use quote::{ToTokens, quote};
use syn::Expr;

pub struct Target {
    pub ir: ir::Target,
    pub key: Key,
    /// Whether the clause is on the loop that the host launches.
    pub is_outermost: bool,
    pub is_updated: bool,
    pub companions: Vec<Key>,
    pub(super) operator: Operator,
    /// As the clause spells it.
    place: Expr,
    is_refused: bool,
    /// Whether the code indexes it anywhere.
    is_indexed: bool,
    /// Whether the updates of a `min` or `max` are comparisons, once one has been seen.
    pub(super) compares: Option<bool>,
    /// The mentions from before its loop, and those of its companions.
    first_mention: usize,
    pub(super) companion_mentions: Vec<usize>,
}

/// The host's variable for a target's state.
pub fn state_name(target: TargetId) -> Ident {
    names::generated(format!("target{target}"))
}

/// The constant that describes a target to the host.
pub fn spec_name(target: TargetId) -> Ident {
    Ident::new(&format!("__OFFLOAD_TARGET_{target}"), proc_macro2::Span::call_site())
}

impl Target {
    /// Whether its updates go to its elements, or would if the loop had one.
    fn takes_index(&self) -> bool {
        self.ir.is_array || self.is_indexed && !self.is_updated && !self.ir.is_scan
    }

    /// How an update of it by `value` is written.
    pub(super) fn example(&self, value: &str) -> String {
        let (name, op) =
            (format!("{}{}", self.ir.name, if self.takes_index() { "[k]" } else { "" }), &self.operator.text);
        match self.ir.op {
            Reduction::Min | Reduction::Max => format!("{name} = {name}.{op}({value});"),
            Reduction::Routine => format!("{name} = {op}({name}, {value});"),
            _ if op.len() == 2 => format!("{name} = {name} {op} {value};"),
            _ => format!("{name} {op}= {value};"),
        }
    }

    pub(super) fn clause(&self) -> String {
        format!("{}({}: {})", if self.ir.is_scan { "scan" } else { "reduce" }, self.operator.text, self.ir.name)
    }

    /// Whether a plain assignment offers its value.
    pub(super) fn takes_offers(&self) -> bool {
        matches!(self.operator.text.as_str(), "min" | "max" | "&&" | "||")
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn open_target(&mut self, site: &'a Expr, clause: &clause::Target) -> Option<TargetId> {
        let path = Path::of(&clause.place)?;
        let Some(key) = self.key(&path) else {
            self.refuse(
                &clause.place,
                format!("`{}` is not a variable of this function", path.shown()),
                "declare it with `let mut` before the loop",
            );
            return None;
        };
        if let Some(other) = self.target_near(&key).map(|id| &self.targets[id as usize]) {
            // An inner loop may repeat its outer loop's clause.
            if other.key != key
                || other.ir.op != clause.operator.reduction
                || other.ir.is_scan != clause.is_scan
                || other.ir.place.node == self.node(site)
            {
                self.refuse(
                    &clause.place,
                    format!("`{}` is already under `{}`", path.shown(), other.clause()),
                    "give each variable one clause",
                );
            }
            return None;
        }
        let place = self.variable(site, &path, key.clone(), Context::Named);
        let ir = ir::Target {
            name: path.shown(),
            place: self.at(site, place),
            op: clause.operator.reduction,
            is_logical: matches!(&*clause.operator.text, "&&" | "||"),
            is_scan: clause.is_scan,
            is_array: false,
            by_fields: false,
            wraps: false,
            replaces_nan: true,
            last_wins: false,
            companions: Vec::new(),
            combiner: None,
            combiner_assigns: false,
        };
        let indexes =
            |expr: &&Expr| matches!(expr, Expr::Index(index) if self.key_of(&index.expr).as_ref() == Some(&key));
        let is_indexed = self.nodes.all.iter().any(indexes);
        self.targets.push(Target {
            is_indexed,
            ir,
            key,
            is_outermost: self.mode == Mode::Loop && self.node(site) == 0,
            is_updated: false,
            companions: Vec::new(),
            operator: clause.operator.clone(),
            place: clause.place.clone(),
            is_refused: false,
            compares: None,
            first_mention: self.mentions.len(),
            companion_mentions: Vec::new(),
        });
        self.active.push(self.targets.len() as TargetId - 1);
        self.active.last().copied()
    }

    /// Ends the targets from position `first` of the active ones on.
    pub(super) fn close_targets(&mut self, first: usize) {
        for id in self.active.split_off(first) {
            let target = &self.targets[id as usize];
            let stray = (target.first_mention..self.mentions.len()).find(|at| {
                !target.companion_mentions.contains(at)
                    && target.companions.iter().any(|companion| self.mentions[*at].key.starts_with(companion))
            });
            if let Some(mention) = stray.map(|at| &self.mentions[at]) {
                self.refuse_companion(self.nodes.all[mention.node as usize], mention.path.shown(), id);
            } else if self.private.iter().any(|private| private.0 == target.key && target.is_outermost) {
                let message = format!("`{}` is under both `{}` and `private`", target.ir.name, target.clause());
                self.refuse(
                    target.place.clone(),
                    message,
                    "remove it from `private`: each thread has its own part already",
                );
            } else if !target.is_updated && !target.is_refused {
                let (place, name, example) = (target.place.clone(), target.ir.name.clone(), target.example("x"));
                self.refuse(
                    place,
                    format!("the loop never updates `{name}`"),
                    format!("update it like `{example}`, or remove it from the clause"),
                );
            }
        }
    }

    fn refuse_companion(&mut self, tokens: &Expr, name: String, id: TargetId) -> Kind {
        let winner = &self.targets[id as usize].ir.name;
        let message = format!("`{name}` travels with the winner of `{winner}`, so it has a value only after the loop");
        self.refuse(
            tokens,
            message,
            format!("use `{name}` only in the `if` that assigns `{winner}`, and only on the left of `=`"),
        )
    }

    pub(super) fn target_near(&self, key: &Key) -> Option<TargetId> {
        self.active.iter().rev().copied().find(|&id| {
            key.starts_with(&self.targets[id as usize].key) || self.targets[id as usize].key.starts_with(key)
        })
    }

    /// Reports at most one error about each target.
    pub(super) fn refuse_use(
        &mut self,
        id: TargetId,
        tokens: impl ToTokens,
        message: String,
        help: Vec<String>,
    ) -> Kind {
        if !std::mem::replace(&mut self.targets[id as usize].is_refused, true) {
            self.errors.report(tokens, message, help);
        }
        Kind::Discard
    }

    /// What a mention of `key` outside any update means, if a clause covers it.
    pub(super) fn read_of_target(&mut self, expr: &'a Expr, path: &Path, key: &Key, is_index: bool) -> Option<Kind> {
        if let Root::Local(_) = key.root
            && let Some(&id) = self
                .active
                .iter()
                .find(|&&id| self.targets[id as usize].companions.iter().any(|companion| key.starts_with(companion)))
        {
            return Some(self.refuse_companion(expr, path.shown(), id));
        }
        let id = self.target_near(key)?;
        let target = &self.targets[id as usize];
        let (name, op, own_fields) = (target.ir.name.clone(), target.operator.text.clone(), target.key.fields.len());
        if !target.ir.is_scan || !key.starts_with(&target.key) {
            let message = format!(
                "`{name}` is read here, but under `{}` it has a value only after the loop: each thread holds just its own part",
                target.clause()
            );
            if is_index && *key == target.key && target.ir.op == Reduction::Sum && !target.ir.is_array {
                self.refuse_use(id, expr, message, vec![format!("for a cursor, write `scan(+: {name})` instead")]);
                // The rest of the loop is checked with that remedy.
                self.targets[id as usize].ir.is_scan = true;
                return Some(Kind::Running(id));
            }
            let own = format!(
                "to act on this iteration's own value, keep that in a variable, `let mine = ..;`, then write `{}` and use `mine` here",
                target.example("mine")
            );
            let other = if target.takes_index() {
                format!(
                    "to use the finished `{name}`, read it in a second loop; to update it, index it, since a sub-slice, a reference or an iterator counts as a read"
                )
            } else {
                format!("to see what the earlier iterations have made of it, write `scan({op}: {name})` instead")
            };
            return Some(self.refuse_use(id, expr, message, vec![own, other]));
        }
        if target.is_outermost {
            let state = state_name(id);
            let tokens = path.rest(own_fields, quote!(#state.value));
            self.host.wrap(self.node(expr), move |_| tokens.clone());
        } else {
            self.variable(expr, path, key.clone(), Context::Value);
        }
        Some(
            key.fields[own_fields..]
                .iter()
                .fold(Kind::Running(id), |base, field| Kind::Field(self.at(expr, base).into(), field.clone())),
        )
    }

    /// Refuses a target within a destructuring assignment.
    pub(super) fn assignment_to_target(&mut self, place: &'a Expr) -> Option<Kind> {
        let id = self.updated(place).map(|updated| updated.id).or_else(|| self.target_near(&self.key_of(place)?))?;
        Some(self.refuse_form(id, place))
    }

    pub(super) fn refuse_form(&mut self, id: TargetId, tokens: impl ToTokens) -> Kind {
        let target = &self.targets[id as usize];
        let message = format!(
            "this is not an update of `{}` that `{}` can regroup, so the result would depend on the order of the iterations",
            target.ir.name,
            target.clause()
        );
        self.refuse_use(
            id,
            tokens,
            message,
            vec![format!("write it as `{}`, or change the operator in the clause", target.example("x"))],
        )
    }
}

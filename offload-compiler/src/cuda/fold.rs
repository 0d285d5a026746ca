//! Folds as C structs, with a lambda that merges two.

use super::Emitter;
use super::types::{Member, alignment, lay_out};
use crate::ir::{FoldId, Order, VarId};

/// The states of some of a loop's folds, as one struct.
pub(super) struct Bundle {
    pub folds: Vec<FoldId>,
    pub ty: String,
    /// The names of its identity and of its merge.
    pub identity: String,
    pub merge: String,
    /// Its size in 4-byte words.
    pub words: usize,
}

impl Emitter<'_> {
    fn member_of(&mut self, var: VarId) -> String {
        self.names.var(var, &self.program[var].name)
    }

    /// Makes the state of `folds` mean the members of `holder`, or with `None` the variables themselves.
    pub fn hold(&mut self, folds: &[FoldId], holder: Option<&str>) {
        for &var in folds.iter().flat_map(|&fold| &self.program[fold].state) {
            let member = self.member_of(var);
            match holder {
                Some(holder) => {
                    let member = format!("{holder}.{member}");
                    self.bound.insert(var, self.apart.get(&member).cloned().unwrap_or(member))
                }
                None => self.bound.remove(&var),
            };
        }
    }

    /// Prints what merges `later` into `earlier`.
    fn merge_into(&mut self, folds: &[FoldId], earlier: &str, later: &str) {
        let program = self.program;
        self.hold(folds, Some(earlier));
        for &fold in folds {
            for (&state, &other) in program[fold].state.iter().zip(&program[fold].other) {
                let member = self.member_of(state);
                self.bound.insert(other, format!("{later}.{member}"));
            }
            self.within(|setting| setting.team = None, |this| this.block(&program[fold].merge));
        }
    }

    /// Defines the struct for `folds`. `flag` adds a member through which a team learns of a failure.
    pub fn bundle(&mut self, folds: Vec<FoldId>, name: &str, flag: bool) -> Bundle {
        let program = self.program;
        let [ty, identity, merge, a, b] = [name, "identity", "merge", "a", "b"].map(|name| self.names.fresh(name));
        let ty = ty[..1].to_uppercase() + &ty[1..];
        let mut members = Vec::from_iter(flag.then(|| Member {
            what: (),
            name: "Failed".into(),
            ty: "bool".into(),
            size: 1,
            alignment: 1,
        }));
        for &var in folds.iter().flat_map(|&fold| &program[fold].state) {
            let (size, alignment) = (program[var].ty.size(), alignment(&program[var].ty));
            members.push(Member { what: (), name: self.member_of(var), ty: self.type_of(var), size, alignment });
        }
        let (declarations, _, size) = lay_out(members, 0);
        self.line(format!("struct {ty} {{ {} }};", declarations.join(" ")));
        self.line(format!("{ty} {identity}{{}};"));
        self.hold(&folds, Some(&identity));
        folds
            .iter()
            .for_each(|&fold| self.within(|setting| setting.team = None, |this| this.block(&program[fold].init)));
        self.enclosed(format!("const auto {merge} = [&]({ty}& {a}, const {ty}& {b})"), "};", |this| {
            this.merge_into(&folds, &a, &b);
            if flag {
                this.line(format!("{a}.Failed |= {b}.Failed;"));
            }
        });
        self.hold(&folds, None);
        Bundle { folds, ty, identity, merge, words: size.div_ceil(4).max(1) }
    }

    /// Declares a struct that holds the values from before the loop, and returns its name.
    pub fn starting_values(&mut self, bundle: &Bundle) -> String {
        let name = self.names.fresh("result");
        self.line(format!("{} {name}{{}};", bundle.ty));
        for &var in bundle.folds.iter().flat_map(|&fold| &self.program[fold].state) {
            let member = self.member_of(var);
            self.line(format!("{name}.{member} = {member};"));
        }
        name
    }

    /// Moves the arrays of `holder` to variables of their own, and returns the lines that move them back. An array that is
    /// indexed by data has to be in local memory, and would take the rest of its struct there.
    pub fn set_arrays_apart(&mut self, bundle: &Bundle, holder: &str) -> Vec<String> {
        let program = self.program;
        let free = bundle
            .folds
            .iter()
            .filter(|&&fold| program[fold].order == Order::Free)
            .flat_map(|&fold| &program[fold].state);
        let set_apart = |&var: &VarId| {
            let (member, own) = (format!("{holder}.{}", self.member_of(var)), self.names.fresh(&program[var].name));
            self.line(format!("auto {own} = {member};"));
            self.apart.insert(member.clone(), own.clone());
            format!("{member} = {own};")
        };
        free.filter(|&&var| matches!(program[var].ty, crate::ty::Ty::Array(..))).map(set_apart).collect()
    }

    /// Leaves the members of `holder` in the variables that the code after the loop reads.
    pub fn unpack(&mut self, bundle: &Bundle, holder: &str) {
        self.hold(&bundle.folds, None);
        for &var in bundle.folds.iter().flat_map(|&fold| &self.program[fold].state) {
            let member = self.member_of(var);
            self.line(format!("{member} = {holder}.{member};"));
        }
    }

    /// Prints one iteration, whose updates go to `holder`. Stamped folds get a state of the iteration's own first.
    pub fn folding(&mut self, bundle: Option<(&Bundle, &str)>, iteration: impl FnOnce(&mut Self)) {
        let Some((bundle, holder)) = bundle else { return iteration(self) };
        let stamped: Vec<_> =
            bundle.folds.iter().copied().filter(|&fold| self.program[fold].order == Order::Stamped).collect();
        self.hold(&bundle.folds, Some(holder));
        if stamped.is_empty() {
            return iteration(self);
        }
        let own = self.names.fresh("own");
        self.line(format!("{} {own} = {};", bundle.ty, bundle.identity));
        self.hold(&stamped, Some(&own));
        iteration(self);
        self.braced("", |this| this.merge_into(&stamped, holder, &own));
    }
}

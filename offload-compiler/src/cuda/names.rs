//! Owns every C identifier. A user's name is kept where that is legal and unambiguous.

use crate::ir::{ArrayId, VarId};
use std::collections::{HashMap, HashSet};

/// C++'s words, CUDA's names, the lower-case macros of its compilers, and the names that generated code gives a meaning.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const \
    consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default delete do double \
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace new \
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires restrict \
    return short signed sizeof static static_assert static_cast struct switch template this thread_local throw true try \
    typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq char8_t char16_t \
    char32_t threadIdx blockIdx blockDim gridDim warpSize min max memcpy assert errno offsetof unix linux stdin stdout stderr \
    va_arg va_end va_start va_copy main u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f16 f32 f64 rt params context grid staging run";

pub(super) struct Names {
    taken: HashSet<String>,
    suffixes: HashMap<String, usize>,
    vars: HashMap<VarId, String>,
    arrays: HashMap<ArrayId, String>,
}

impl Names {
    /// `snippets` is C that will stand among the names, and whose own words must keep their meaning.
    pub fn new<'a>(snippets: impl Iterator<Item = &'a str>) -> Self {
        let words =
            snippets.chain([RESERVED]).flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        Self {
            taken: words.map(String::from).collect(),
            suffixes: HashMap::new(),
            vars: HashMap::new(),
            arrays: HashMap::new(),
        }
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let base = identifier(wanted);
        let suffix = self.suffixes.entry(base.clone()).or_default();
        loop {
            let name = if *suffix == 0 { base.clone() } else { format!("{base}_{suffix}") };
            *suffix += 1;
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    pub fn var(&mut self, var: VarId, wanted: &str) -> String {
        if !self.vars.contains_key(&var) {
            let name = self.fresh(wanted);
            self.vars.insert(var, name);
        }
        self.vars[&var].clone()
    }

    pub fn array(&mut self, array: ArrayId, wanted: &str) -> String {
        if !self.arrays.contains_key(&array) {
            let name = self.fresh(wanted);
            self.arrays.insert(array, name);
        }
        self.arrays[&array].clone()
    }
}

/// `wanted` in ASCII, beginning in lower case: macros and generated types begin in upper case or with `_`.
pub(super) fn identifier(wanted: &str) -> String {
    let mut name = String::new();
    for c in wanted.replace("r#", "").chars() {
        match c {
            _ if c.is_ascii_alphanumeric() => name.push(c),
            _ if !c.is_ascii() => name += &format!("u{:x}", c as u32),
            _ if !name.is_empty() && !name.ends_with('_') => name.push('_'),
            _ => {}
        }
    }
    match name.trim_end_matches('_') {
        "" => "t".into(),
        name if name.starts_with(|c: char| c.is_ascii_lowercase()) && !name.starts_with("cuda") => name.into(),
        name => format!("v_{name}"),
    }
}

/// The member that holds a Rust field. Different fields get different members.
pub(super) fn member(field: &str) -> String {
    let plain = field.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        && !field.starts_with(|c: char| c.is_ascii_digit());
    if plain && !RESERVED.split_whitespace().any(|word| word == field) && !field.starts_with("cuda") {
        return field.into();
    }
    let escaped = field.chars().map(|c| {
        if c.is_ascii_alphanumeric() && c != 'Z' || c == '_' { c.into() } else { format!("Z{:x}Z", c as u32) }
    });
    format!("f_{}", escaped.collect::<String>())
}

/// `text` as it can stand in a `//` comment or between quotes.
pub(super) fn inert(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c == '\\' {
                '/'
            } else if c == '"' || !(c.is_ascii_graphic() || c == ' ') {
                '_'
            } else {
                c
            }
        })
        .collect::<String>()
        .replace("??", "?_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_kept_where_they_are_legal() {
        let mut names = Names::new(["sqrt($0)"].into_iter());
        let given = ["nmax", "nmax", "class", "sqrt", "größe", "NULL", "__x", "self.dt"].map(|name| names.fresh(name));
        assert_eq!(given, ["nmax", "nmax_1", "class_1", "sqrt_1", "gruf6udfe", "v_NULL", "x", "self_dt"]);
    }

    #[test]
    fn text_cannot_leave_a_comment_or_a_string() {
        assert_eq!(inert("a\"b\n#include <x>\\"), "a_b_#include <x>/");
    }
}

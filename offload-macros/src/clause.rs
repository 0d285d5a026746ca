//! The clauses of `#[offload(..)]`.

use crate::errors::Errors;
use offload_compiler::syntax::{Independence, Reduction};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, LitInt, Meta, Path, Token, parenthesized};

const CLAUSES: &str = "the clauses are `reduce`, `scan`, `collapse`, `private`, `independent`, `unsafe(independent)`, `fast_math`, `if`, `data` and `region`";

#[derive(Clone)]
pub struct Operator {
    pub reduction: Reduction,
    /// As the user wrote it.
    pub text: String,
    pub routine: Option<Path>,
}

#[derive(Clone)]
pub struct Target {
    pub place: Expr,
    pub operator: Operator,
    pub is_scan: bool,
}

#[derive(Clone, Default)]
pub struct Clauses {
    pub targets: Vec<Target>,
    pub private: Vec<Expr>,
    pub data: Vec<Expr>,
    pub collapse: u32,
    pub independence: Independence,
    pub fast_math: bool,
    pub condition: Option<Expr>,
    pub region: bool,
    /// Whether some attribute asks for more than `data`.
    pub offloads: bool,
    /// The names of the clauses that were written.
    pub written: Vec<Ident>,
    /// Whether they could not all be read.
    pub broken: bool,
}

pub fn is_directive(attribute: &Attribute) -> bool {
    names_directive(attribute.path())
}

pub fn names_directive(path: &Path) -> bool {
    path.segments.last().is_some_and(|segment| segment.ident == "offload")
}

/// The attributes of the expressions that can carry a directive, rightly or by an easy mistake.
pub fn attributes(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    macro_rules! of {
        ($($kind:ident)*) => {
            match expr {
                $(Expr::$kind(expr) => Some(&mut expr.attrs),)*
                _ => None,
            }
        };
    }
    of!(Break Continue Return Closure ForLoop While Loop Block If Match MethodCall Call Unsafe Assign Binary Path Index Macro Paren)
}

impl Clauses {
    /// Those of the directives on `expr`. The expansion of the loops reports any that cannot be read.
    pub fn on(expr: &mut Expr) -> Option<Self> {
        Self::of(attributes(expr)?, &mut Errors::default())
    }

    /// The clauses of all of `attributes`, if any is a directive.
    pub fn of(attributes: &[Attribute], errors: &mut Errors) -> Option<Self> {
        let mut clauses: Option<Self> = None;
        for attribute in attributes.iter().filter(|attribute| is_directive(attribute)) {
            let clauses = clauses.get_or_insert_default();
            let before = clauses.written.len();
            let parsed = match &attribute.meta {
                Meta::Path(_) => Ok(()),
                Meta::List(list) => (|input: ParseStream| clauses.parse(input)).parse2(list.tokens.clone()),
                Meta::NameValue(pair) => {
                    Err(syn::Error::new_spanned(pair, "expected `#[offload]` or `#[offload(clause, ..)]`"))
                }
            };
            if let Err(error) = parsed {
                errors.push(error);
                clauses.broken = true;
            }
            clauses.offloads |=
                clauses.written[before..].iter().any(|name| name != "data") || clauses.written.len() == before;
        }
        clauses
    }

    /// Goes on after a clause that cannot be read, so that all such are reported.
    fn parse(&mut self, input: ParseStream) -> syn::Result<()> {
        let mut failures = Vec::new();
        while !input.is_empty() {
            let mut tokens = TokenStream::new();
            while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                tokens.extend([input.parse::<TokenTree>()?]);
            }
            let clause = |input: ParseStream| {
                let name = Ident::parse_any(input)
                    .map_err(|error| syn::Error::new(error.span(), format!("expected a clause\nhelp: {CLAUSES}")))?;
                self.clause(&name, input)?;
                let excess = format!("expected `,` after the `{name}` clause");
                self.written.push(name);
                if input.is_empty() { Ok(()) } else { Err(input.error(excess)) }
            };
            failures.extend(clause.parse2(tokens).err());
        }
        let all = failures.into_iter().reduce(|mut first, next| {
            first.combine(next);
            first
        });
        all.map_or(Ok(()), Err)
    }

    fn clause(&mut self, name: &Ident, input: ParseStream) -> syn::Result<()> {
        let text = name.to_string();
        match text.as_str() {
            "independent" => self.independence = Independence::Checked,
            "fast_math" => self.fast_math = true,
            "region" => self.region = true,
            "reduce" | "scan" => self.arguments(name, input, "+: total")?,
            "private" | "data" => self.arguments(name, input, "a, b")?,
            "collapse" => self.arguments(name, input, "2")?,
            "if" => self.arguments(name, input, "n > 10_000")?,
            "unsafe" => self.arguments(name, input, "independent")?,
            _ => {
                let message = format!("`{text}` is not a clause\nhelp: {}", suggestion(&text));
                return Err(syn::Error::new(name.span(), message));
            }
        }
        Ok(())
    }

    fn arguments(&mut self, name: &Ident, input: ParseStream, example: &str) -> syn::Result<()> {
        let text = name.to_string();
        let malformed = || {
            let message =
                format!("the arguments of `{text}` are not as expected\nhelp: write it like `{text}({example})`");
            syn::Error::new(name.span(), message)
        };
        if !input.peek(syn::token::Paren) {
            return Err(malformed());
        }
        let content;
        parenthesized!(content in input);
        let mut arguments = || -> syn::Result<()> {
            match text.as_str() {
                "private" => self.private.extend(places(&content)?),
                "data" => self.data.extend(places(&content)?),
                "collapse" => {
                    self.collapse = content.parse::<LitInt>()?.base10_parse::<std::num::NonZero<u32>>()?.get()
                }
                "if" => self.condition = Some(content.parse()?),
                "unsafe" if content.parse::<Ident>()? == "independent" => self.independence = Independence::Trusted,
                "unsafe" => return Err(content.error("")),
                _ => {
                    let operator = operator(&content)?;
                    self.targets.extend(places(&content)?.map(|place| Target {
                        place,
                        operator: operator.clone(),
                        is_scan: text == "scan",
                    }));
                }
            }
            if content.is_empty() { Ok(()) } else { Err(content.error("")) }
        };
        arguments().map_err(|error| if error.to_string().contains("help:") { error } else { malformed() })
    }
}

fn places(input: ParseStream) -> syn::Result<impl Iterator<Item = Expr> + use<>> {
    let places = Punctuated::<Expr, Token![,]>::parse_terminated(input)?;
    match places.iter().find(|place| crate::bindings::Path::of(place).is_none()) {
        Some(place) => Err(syn::Error::new_spanned(
            place,
            "expected a variable or a field\nhelp: name the whole of it, such as `total`, `self.bins` or `*count`",
        )),
        None if places.is_empty() => Err(input.error("")),
        None => Ok(places.into_iter()),
    }
}

fn operator(input: ParseStream) -> syn::Result<Operator> {
    let (mut text, mut routine) = (String::new(), None);
    let span = input.span();
    if input.peek(Ident::peek_any) {
        let path: Path = input.parse()?;
        (text, routine) = (path.to_token_stream().to_string().replace(' ', ""), Some(path));
    }
    while routine.is_none() && !input.peek(Token![:]) {
        text.push(input.parse::<proc_macro2::Punct>()?.as_char());
    }
    input.parse::<Token![:]>()?;
    let reduction = match text.as_str() {
        "+" => Reduction::Sum,
        "*" => Reduction::Product,
        "min" => Reduction::Min,
        "max" => Reduction::Max,
        "&" | "&&" => Reduction::And,
        "|" | "||" => Reduction::Or,
        "^" => Reduction::Xor,
        _ if routine.is_some() => Reduction::Routine,
        _ => {
            let help = if text == "-" {
                "write `+`, under which `total -= x` is allowed"
            } else {
                "the operators are `+ * min max & | ^ && ||`, or the path of an associative routine"
            };
            return Err(syn::Error::new(
                span,
                format!("`{text}` cannot combine contributions in any grouping\nhelp: {help}"),
            ));
        }
    };
    Ok(Operator { reduction, text, routine: routine.filter(|_| reduction == Reduction::Routine) })
}

/// What a user who knows OpenACC or OpenMP means by `name`.
fn suggestion(name: &str) -> &'static str {
    match name {
        _ if name.starts_with("red") => "write `reduce(op: variable)`",
        _ if name.starts_with("ind") => "write `independent`",
        _ if name.starts_with("col") => "write `collapse(2)`",
        _ if name.starts_with("fast") => "write `fast_math`",
        "copy" | "copyin" | "copyout" | "create" | "present" | "update" | "map" | "host_data" | "deviceptr" => {
            "remove it: each loop moves what it needs; to keep data on the GPU, write `data(a, b)` around the loops or use `offload::Array`"
        }
        "async" | "wait" | "nowait" => {
            "remove it: a loop on resident data is asynchronous already, and `offload::sync()` waits"
        }
        "parallel" | "kernels" | "loop" | "gang" | "worker" | "vector" | "simd" | "teams" | "tile" | "num_gangs"
        | "vector_length" | "shared" => {
            "remove it: plain `#[offload]` runs the loop in parallel, and the schedule is chosen at launch"
        }
        "firstprivate" => "write `private(a)`, which starts each iteration from the value before the loop",
        "lastprivate" => "remove it: a scalar that each iteration writes before reading keeps its last value",
        "atomic" => "write `reduce(+: bins)` for an array, or use `std::sync::atomic`",
        "seq" => "remove the attribute: an unmarked inner loop keeps its order wherever that matters",
        "routine" => "`#[offload(routine)]` goes on a `fn` or an `impl`",
        _ => CLAUSES,
    }
}

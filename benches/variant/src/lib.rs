//! Compiles an example's module again with other directives, so that the scoreboard compares the very same loops.
//!
//! Each macro takes the path of a file, relative to the calling package, and declares a module named after it.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};
use std::path::Path;

/// The module with every `#[offload(region)]` deleted: a launch for each loop.
#[proc_macro]
pub fn without_regions(path: TokenStream) -> TokenStream {
    module(path, |source| {
        assert!(source.contains("#[offload(region)]"), "the module has no region");
        parse(&source.replace("#[offload(region)]", ""))
    })
}

/// The module with `fast_math` on every outermost loop and region.
#[proc_macro]
pub fn with_fast_math(path: TokenStream) -> TokenStream {
    module(path, |source| add_fast_math(parse(source)))
}

fn parse(source: &str) -> TokenStream {
    source.parse().expect("the source is not Rust")
}

fn module(path: TokenStream, edit: impl Fn(&str) -> TokenStream) -> TokenStream {
    let package = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo names the package's folder");
    let path = Path::new(&package).join(path.to_string().trim_matches('"'));
    let source = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {path:?}: {error}"));
    let name = path.file_stem().expect("a file has a name").display();
    // `include_str` makes Cargo rebuild when the file changes.
    let mut tokens = parse(&format!("const _: &str = include_str!({path:?}); pub mod {name}"));
    tokens.extend([TokenTree::from(Group::new(Delimiter::Brace, edit(&source)))]);
    tokens
}

fn add_fast_math(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut awaiting_body = false;
    for at in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[at] else { continue };
        let text = group.stream().to_string();
        if group.delimiter() == Delimiter::Bracket && text.starts_with("offload") {
            if tokens.get(at + 1).is_some_and(is_loop_or_block) {
                let directive = match text.strip_suffix(')') {
                    Some(clauses) => format!("{clauses}, fast_math)"),
                    None => "offload(fast_math)".to_owned(),
                };
                tokens[at] = Group::new(Delimiter::Bracket, parse(&directive)).into();
                awaiting_body = true;
            }
        } else if group.delimiter() == Delimiter::Brace && !std::mem::take(&mut awaiting_body) {
            tokens[at] = Group::new(Delimiter::Brace, add_fast_math(group.stream())).into();
        }
    }
    tokens.into_iter().collect()
}

fn is_loop_or_block(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(word) => ["for", "while", "loop"].contains(&word.to_string().as_str()),
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    }
}

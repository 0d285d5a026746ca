//! The device library, and the linker that gives a kernel only the parts of it that the kernel uses.
//!
//! A library file is CUDA C cut into sections by lines of the form `//@ name1 name2`. A section is linked when one of
//! its names occurs as a whole identifier, outside a `//` comment, in the kernel or in another linked section. Sections
//! keep their order, so each may use those above it. Text before a file's first section is never linked.
//!
//! The library includes no headers, and is free of undefined behaviour as plain C++ too.

use std::collections::HashMap;

const LIBRARY: [&str; 6] = [
    include_str!("types.cuh"),
    include_str!("integer.cuh"),
    include_str!("float.cuh"),
    include_str!("convert.cuh"),
    include_str!("half.cuh"),
    include_str!("complex.cuh"),
];

/// The sections of the library, and then of the files `extra`, that `code` needs, to be placed before it.
pub fn link(code: &str, extra: &[&'static str]) -> String {
    let mut bodies = Vec::new();
    let mut unlinked: HashMap<&str, Vec<usize>> = HashMap::with_capacity(512);
    for (names, body) in LIBRARY.iter().chain(extra).flat_map(|file| sections(file)) {
        for name in names.split_whitespace() {
            unlinked.entry(name).or_default().push(bodies.len());
        }
        bodies.push(body);
    }

    let mut linked = vec![false; bodies.len()];
    let mut unread = vec![code];
    while let Some(text) = unread.pop() {
        for section in identifiers(text).filter_map(|name| unlinked.remove(name)).flatten() {
            if !std::mem::replace(&mut linked[section], true) {
                unread.push(bodies[section]);
            }
        }
    }
    bodies.iter().zip(linked).filter(|(_, linked)| *linked).flat_map(|(body, _)| [body.trim_end(), "\n"]).collect()
}

/// The names and the text of each section of `file`.
fn sections(file: &str) -> impl Iterator<Item = (&str, &str)> {
    // Searching for one rare character is several times faster than searching for the whole marker.
    let mut marks = file.match_indices('@').map(|(at, _)| at).filter(|&at| file[..at].ends_with("//")).peekable();
    std::iter::from_fn(move || {
        let section = &file[marks.next()? + 1..marks.peek().map_or(file.len(), |next| next - 2)];
        Some(section.split_once('\n').unwrap_or((section, "")))
    })
}

/// The words of `code` outside its comments, but for those of one character, which cannot name a section.
fn identifiers(mut code: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        while !code.is_empty() {
            let len = code.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
            let (word, rest) = code.split_at(len);
            code = match rest.strip_prefix("//") {
                Some(comment) => comment.split_once('\n').map_or("", |(_, next)| next),
                None => &rest[rest.ceil_char_boundary(1)..],
            };
            if len > 1 {
                return Some(word);
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::link;

    const FILE: &str =
        "// About.\n//@ leaf twig\nint leaf, twig;\n\n//@ spare\nint spare;\n//@ root\nu8 root = leaf;\n";

    #[test]
    fn links_transitively_in_definition_order() {
        let linked = link("root + twig", &[FILE]);
        assert!(linked.starts_with("typedef unsigned char u8;"), "{linked}");
        assert!(linked.ends_with("\nint leaf, twig;\nu8 root = leaf;\n"), "{linked}");
    }

    #[test]
    fn only_whole_identifiers_outside_comments_count() {
        assert_eq!(link("roots + spare_1 + my_leaf // spare", &[FILE]), "");
    }

    /// NVRTC accepts `__int128` only with an extra option.
    #[test]
    fn wide_integers_are_linked_only_when_named() {
        assert!(!link("rt::mul_overflows(a, b), rt::saturate<i64>(x), rt::isqrt(a)", &[]).contains("__int128"));
        assert!(link("i128 a;", &[]).contains("__int128"));
    }
}

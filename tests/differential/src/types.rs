//! The types that loops use. A type is its Rust spelling.

use fastrand::Rng;

/// The common widths come up more often.
const INTEGERS: [&str; 16] = [
    "i8", "i16", "i32", "i32", "i32", "i64", "i64", "i128", "isize", "u8", "u16", "u32", "u32", "u64", "u128", "usize",
];

/// What decides which templates can yield a type.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
    Bool,
    Char,
    Complex,
    Optional,
    Pair,
    Array,
    Kind,
    Body,
}

pub fn class(ty: &str) -> Class {
    match ty.as_bytes()[0] {
        b'i' => Class::Signed,
        b'u' => Class::Unsigned,
        b'f' => Class::Float,
        b'b' => Class::Bool,
        b'c' => Class::Char,
        b'C' => Class::Complex,
        b'O' => Class::Optional,
        b'(' => Class::Pair,
        b'[' => Class::Array,
        b'K' => Class::Kind,
        b'B' => Class::Body,
        _ => panic!("a template names the unknown type `{ty}`"),
    }
}

/// The types within a pair, an array, an `Option` or a `Complex`. Only an `Option` holds another of these.
pub fn components(ty: &str) -> Vec<&str> {
    let inside = || &ty[ty.find(['<', '(', '[']).expect("a compound type has brackets") + 1..ty.len() - 1];
    match class(ty) {
        Class::Complex | Class::Optional => vec![inside()],
        Class::Pair => inside().split(", ").collect(),
        Class::Array => vec![inside().trim_end_matches("; 4")],
        _ => Vec::new(),
    }
}

pub fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.usize(..items.len())]
}

pub fn integer(rng: &mut Rng) -> String {
    pick(rng, &INTEGERS).to_string()
}

pub fn float(rng: &mut Rng) -> String {
    pick(rng, &["f32", "f64"]).to_string()
}

pub fn number(rng: &mut Rng) -> String {
    if rng.u8(..3) == 0 { float(rng) } else { integer(rng) }
}

fn scalar(rng: &mut Rng) -> String {
    if rng.u8(..7) == 0 { pick(rng, &["bool", "bool", "char", "Kind"]).to_string() } else { number(rng) }
}

/// A type that an input or an output can have.
pub fn storable(rng: &mut Rng) -> String {
    match rng.u8(..14) {
        0 => format!("Complex<{}>", float(rng)),
        1 => format!("({}, {})", scalar(rng), scalar(rng)),
        2 => format!("[{}; 4]", scalar(rng)),
        3 => "Body".into(),
        _ => scalar(rng),
    }
}

/// A type that a local variable can have.
pub fn any(rng: &mut Rng) -> String {
    if rng.u8(..10) == 0 { format!("Option<{}>", scalar(rng)) } else { storable(rng) }
}

/// A constant expression whose type needs no context.
pub fn literal(rng: &mut Rng, ty: &str) -> String {
    let parts: Vec<String> = components(ty).into_iter().map(|part| literal(rng, part)).collect();
    let forms: &[&str] = match class(ty) {
        Class::Signed => &["0T", "1T", "2T", "7T", "100T", "(-1T)", "(-128T)", "T::MIN", "T::MAX"],
        Class::Unsigned => &["0T", "1T", "2T", "3T", "8T", "0xf3T", "(T::MAX / 2 + 1)", "T::MAX"],
        Class::Float => {
            &["0T", "(-0.0T)", "0.1T", "1T", "(-2.5T)", "3e9T", "1e-40T", "T::MAX", "T::INFINITY", "T::NAN"]
        }
        Class::Bool => &["true", "false"],
        Class::Char => &["'a'", "'7'", "'\\0'", "'é'", "char::MAX"],
        Class::Kind => &["Kind::Low", "Kind::Middle", "Kind::High"],
        Class::Body => &["Body::at_rest(0.25)"],
        Class::Optional if rng.bool() => return format!("None::<{}>", components(ty)[0]),
        Class::Optional => return format!("Some({})", parts[0]),
        Class::Complex => return format!("Complex::new({}, 0.5)", parts[0]),
        Class::Pair => return format!("({})", parts.join(", ")),
        Class::Array => return format!("[{}; 4]", parts[0]),
    };
    let form = pick(rng, forms);
    if form.contains("INFINITY") { format!("{ty}::INFINITY") } else { form.replace('T', ty) }
}

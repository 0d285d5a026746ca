//! Nests whose point is their integer arithmetic: guarded indices, narrow types that wrap, and strides known at launch.
//!
//! They test what the launch proves. Their iterations may collide, so they are allowed to run serially.

use fastrand::Rng;

use crate::types::pick;

const TYPES: &[&str] = &["usize", "usize", "isize", "i32", "i32", "u32", "i64", "i16", "u8"];

/// `$` is an integer expression, and `#` is its type.
#[rustfmt::skip]
const INTEGERS: &[&str] = &[
    "$.wrapping_add($)", "$.wrapping_add($)", "$.wrapping_sub($)", "$.wrapping_mul($)", "$.wrapping_mul(a)", "($ + $)",
    "$.min($)", "$.max($)", "($ / 3)", "($ % 5)", "($ / (a | 1))", "($ % (b | 1))", "($ & $)", "($ | 1)", "($ ^ $)",
    "($ >> 1)", "($ << 2)", "($ << (a & 3))", "(!$)", "($ as u8 as #)", "($ as i16 as #)", "($ as u32 as #)",
    "$.saturating_sub($)", "(if $ < $ { $ } else { $ })", "({ let mut t = $; if $ != $ { t = $; } t })",
    "({ let mut t = $; for _ in 0..a & 3 { t = t.wrapping_add($); } t })", "(($ as i64).wrapping_mul(1 << 29) as #)",
];

const RANGES: &[&str] = &["0..@", "0..@", "0..@", "a..@", "c..=@", "(1..@).rev()", "(c..@).step_by(3)", "@ / 2..@"];

#[rustfmt::skip]
const READS: &[&str] = &[
    "let at = $; if at >= 0 && (at as usize) < n { v ^= x[at as usize]; }",
    "let at = $ as usize; if at < n && at > 0 { v ^= x[at - 1] >> 1 ^ x[at]; }",
    "let at = $ as usize; if at >= n || at == 0 { continue; } v ^= x[n - at];",
    "let at = $ as usize; if at <= n { v ^= x[at]; }",
    "v ^= x.get($ as usize).copied().unwrap_or(7);",
    "v ^= x[$ as usize % (n + 2)];",
    "v ^= wide[j as usize + 4 * ($ as u8 as usize)];",
    "v ^= x[($ as usize).min(n)];",
    "v = v.wrapping_mul(3) ^ $ as u64;",
    "if $ < $ { v = v.wrapping_add($ as u64); }",
    "if $ == $ { continue; }",
    "let (from, to) = (($ as usize).min(n), ($ as usize).min(n)); for k in (from..to).take(5) { v ^= x[k] >> (k & 7); }",
];

#[rustfmt::skip]
const WRITES: &[&str] = &[
    "out[i as usize * cols + j as usize] ^= v;",
    "out[i as usize * (cols + 1) + j as usize + c as usize] = v;",
    "let at = i as usize * a as usize + j as usize * b as usize; if at < n { out[at] = out[at].wrapping_mul(3) ^ v; }",
    "let at = i as usize * cols + j as usize; if at < n { out[at + a as usize] = out[at + b as usize] ^ v; }",
    "let at = i.wrapping_mul(cols as #).wrapping_add(j) as usize; if at < n { out[at] = out[at].wrapping_mul(3) ^ v; }",
    "let at = j as usize * rows + i as usize; if at <= n { out[2 * at] = out[n - at] ^ v; }",
    "let t = i as usize * cols + j as usize; let d = a as usize + 1; let at = t % d * (n / d + c as usize) + t / d; if at < n { out[at] = out[at].wrapping_mul(3) ^ v; }",
    "let at = i as usize * cols + j as usize; if at < n && (i as usize + j as usize) % 2 == c as usize { out[at] = out[at + cols] ^ out[at + a as usize] ^ v; }",
    "let from = (i as usize * cols + j as usize) * 2; for at in from..(from + c as usize + 1).min(n) { out[at] = out[at].wrapping_mul(3) ^ v; }",
    "if j == c { out[i as usize] = v; }",
];

fn expand(rng: &mut Rng, template: &str, depth: u32) -> String {
    let mut parts = template.split('$');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |code, part| {
        let table =
            if rng.u32(..3) < depth { &["i", "i", "j", "j", "a", "b", "c", "(n as #)", "2#"] } else { INTEGERS };
        let template = pick(rng, table);
        code + &expand(rng, template, depth + 1) + part
    })
}

/// The body of a function that makes its inputs, runs one nest, and returns the results.
pub fn generate(rng: &mut Rng) -> String {
    let [outer, inner] = ["rows", "cols"].map(|extent| pick(rng, RANGES).replace('@', &format!("({extent} as $T)")));
    let inner = if rng.u8(..4) == 0 { inner.replace("0..", "i..") } else { inner };
    let mut body: String = (0..rng.usize(1..=3)).map(|_| format!("{}\n", pick(rng, READS))).collect();
    body += *pick(rng, WRITES);
    let (body, ty) = (expand(rng, &body, 1), *pick(rng, TYPES));
    let (clause, sum) = if rng.bool() { ("(reduce(^: sum))", "sum ^= v;") } else { ("", "") };
    let code = format!(
        "let [rows, cols] = inputs.extents();\nlet n = rows * cols;\n\
         let [a, b, c] = [7, 70, 3].map(|most| (inputs.one::<u8>() % most) as $T);\n\
         let (x, mut out, mut sum): (Vec<u64>, Vec<u64>, u64) = (inputs.many(n + 1), inputs.many(3 * n + 80), 0);\n\
         let wide: Vec<u64> = inputs.many(cols + 1100);\n\
         #[offload{clause}]\nfor i in {outer} {{ for j in {inner} {{ let mut v = 1u64;\n{}\n{sum} }} }}\n\
         vec![(\"out\", show(&out)), (\"sum\", show(&[sum]))]\n",
        body.replace('#', ty)
    );
    code.replace("$T", ty)
}

//! Sequences of loops and serial statements that pass values to each other through four arrays and a few scalars.
//!
//! The same sequence can be a region, the body of a team, or the inside of `data`, so it tests barriers and coherence.
//! In a template, `$a`, `$b` and `$c` are different arrays, `$A` is the element type of `$a`, `$n` is the length of the
//! stretch that the sequence works on, and `[$ ` opens an index into that stretch. `$;` is a shorter sequence.

use fastrand::Rng;

use crate::loops::RAN;
use crate::types::pick;

#[rustfmt::skip]
const LOOPS: &[&str] = &[
    "#[offload]\nfor i in 0..$n { $a[$ i] = stir($a[$ i] as u64, $b[$ i] as u64) as $A; }",
    "#[offload]\nfor i in 0..$n { $a[$ i] = stir(s, $b[$ i] as u64) as $A; }",
    "#[offload]\nfor i in 0..$n { $a[$ i] = $a[$ i].wrapping_add(s as $A); }",
    "#[offload]\nfor i in 1..$n { $a[$ i] = stir($b[$ i - 1] as u64, $b[$ i] as u64) as $A; }",
    "#[offload]\nfor i in 1..$n { $a[$ i - 1] ^= $b[$ i] as $A; }",
    "#[offload]\nfor i in 0..$n { $a[$ $n - 1 - i] = stir(i as u64, $b[$ i] as u64) as $A; }",
    "#[offload]\nfor i in (0..$n).rev() { $a[$ i] ^= $b[$ i] as $A; $c[$ i] ^= 5; }",
    "#[offload]\nfor i in 0..$n / 2 { $a[$ 2 * i + 1] = $a[$ 2 * i] ^ $b[$ i] as $A; }",
    "#[offload]\nfor i in $n / 3..$n { if $b[$ i] & 2 == 0 { $a[$ i] = (s ^ i as u64) as $A; } }",
    "#[offload]\nfor i in 0..$n { $a[$ i] = $b[$ $c[$ i] as usize % $n] as $A; }",
    "#[offload]\nfor i in 0..count.min($n) { $a[$ i] = stir($a[$ i] as u64, $b[$ i] as u64) as $A; }",
    "#[offload(reduce(+: s))]\nfor i in 0..$n { s = s.wrapping_add($a[$ i] as u64); }",
    "#[offload(reduce(^: s))]\nfor i in 0..$n { $a[$ i] ^= $b[$ $n - 1 - i] as $A; s ^= $a[$ i] as u64; }",
    "s = u64::MAX;\n#[offload(reduce(min: s))]\nfor i in 0..$n { let x = $a[$ i] as u64 % 50; \
     if x < s { s = x; count = i; } }",
    "#[offload]\nfor i in 0..$n { if $a[$ i] & 7 == 1 { count = i; } }",
];

#[rustfmt::skip]
const SCANS: &[&str] = &[
    "#[offload(scan(+: s))]\nfor i in 0..$n { s = s.wrapping_add($b[$ i] as u64); $a[$ i] = s as $A; }",
    "#[offload(scan(^: s))]\nfor i in 0..$n { let x = $a[$ i]; $a[$ i] = s as $A; s ^= x as u64; }",
    "count = 0;\n#[offload(scan(+: count))]\nfor i in 0..$n { if $b[$ i] & 1 == 1 { $a[$ count] = i as $A; count += 1; } }",
];

#[rustfmt::skip]
const SERIAL: &[&str] = &[
    "if $n > 0 { s = stir(s, $a[$ $n / 2] as u64); }",
    "if $n > 0 { $a[$ s as usize % $n] ^= $b[$ $n - 1] as $A; }",
    "if $n > 1 { $a[$ 0] = $a[$ 0].wrapping_add($a[$ 1]); }",
    "for k in 0..$n.min(3) { s ^= $b[$ k] as u64; $a[$ k] = s as $A; }",
    "count = s as usize % ($n + 1);",
];

#[rustfmt::skip]
const CONTROL: &[&str] = &[
    "if s & 4 == 0 {\n$;} else {\n$;}",
    "for _ in 0..3 {\n$;}",
    "for _ in 0..s % 3 {\n$;}",
    "for _ in 0..4 {\n$;if s % 3 == 0 { break; }\n$;}",
    "{ let mut k = 0; while k < 2 { k += 1;\n$;if s & 1 == 0 { continue; }\n$;} }",
];

/// These need the whole of the arrays.
#[rustfmt::skip]
const WHOLE: &[&str] = &[
    "std::mem::swap(&mut p, &mut q); _ = p.len();",
    "std::mem::swap(&mut u, &mut v); _ = u.len();",
    "#[offload]\nfor r in 0..rows { for c in 0..cols { $a[r * cols + c] ^= $b[c * rows + r] as $A; } }",
    "#[offload]\nfor r in 0..rows { for c in 0..cols { $a[r * cols + c] = stir(s, $b[r * cols + c] as u64) as $A; } }",
    "#[offload]\nfor c in 0..cols { for r in 1..rows { $a[r * cols + c] ^= $b[(r - 1) * cols + c] as $A; } }",
    "#[offload]\nfor c in 0..cols { for r in 1..rows { $a[r * cols + c] ^= $a[(r - 1) * cols + c]; } }",
    "#[offload(reduce(^: $a))]\nfor i in 0..n { $a[$b[i] as usize % cols] ^= $c[i] as $A; }",
    "#[offload(independent)]\nfor i in 0..n { $a[order[i]] = stir(s, $b[i] as u64) as $A; }",
    "$TEAM",
];

const TEAM: &str = "#[offload]\nfor r in 0..rows { let (mut s, mut count) = (r as u64, cols / 2);\n\
                    $;totals[r] ^= s ^ count as u64; }";
const ELEMENTS: &[&str] = &["u8", "i16", "u32", "i32", "u64", "i64"];

struct Writer<'a> {
    rng: &'a mut Rng,
    arrays: [(&'static str, &'static str); 4],
    in_team: bool,
    depth: usize,
}

impl Writer<'_> {
    fn sequence(&mut self) -> String {
        let count = if self.depth == 0 { self.rng.usize(2..=5) } else { self.rng.usize(1..=2) };
        (0..count).map(|_| self.statement()).collect()
    }

    fn statement(&mut self) -> String {
        let table = match self.rng.u8(..14) {
            0 if !self.in_team => SCANS,
            1 | 2 => SERIAL,
            3 | 4 if self.depth < 1 => CONTROL,
            5..9 if !self.in_team => WHOLE,
            _ => LOOPS,
        };
        let template = pick(self.rng, table);
        self.expand(template)
    }

    fn expand(&mut self, template: &str) -> String {
        if template == "$TEAM" {
            self.in_team = true;
            let code = self.nest(TEAM, 0);
            self.in_team = false;
            return code;
        }
        self.rng.shuffle(&mut self.arrays);
        let [(a, element), (b, _), (c, _), _] = self.arrays;
        let (len, start) = if self.in_team { ("cols", "[r * cols + ") } else { ("n", "[") };
        let names = [("$a", a), ("$b", b), ("$c", c), ("$A", element), ("$n", len), ("[$ ", start)];
        self.nest(&names.iter().fold(template.to_owned(), |code, (from, to)| code.replace(from, to)), 1)
    }

    fn nest(&mut self, template: &str, levels: usize) -> String {
        self.depth += levels;
        let mut parts = template.split("$;");
        let first = parts.next().unwrap_or_default().to_owned();
        let code = parts.fold(first, |code, part| code + &self.sequence() + part);
        self.depth -= levels;
        code + "\n"
    }
}

/// The body of a function that makes its inputs, runs a sequence, and returns the results.
pub fn generate(rng: &mut Rng) -> String {
    let (first, second) = (*pick(rng, ELEMENTS), *pick(rng, ELEMENTS));
    let arrays = [("p", first), ("q", first), ("u", second), ("v", second)];
    let mut writer = Writer { rng, arrays, in_team: false, depth: 0 };
    let opening = format!("#[offload]\nfor i in 0..n {{ {RAN} p[i] ^= 1; }}\n");
    let code = match writer.rng.u8(..8) {
        0 | 1 => writer.expand("$TEAM").replacen("{ ", &format!("{{ {RAN} "), 1),
        2 => format!("#[offload(data(p, q, u))]\n{{\n{opening}{}}}\n", writer.sequence()),
        3 | 4 => format!("#[offload(region)]\nfor _ in 0..2 {{\n{}}}\n", writer.sequence()),
        _ => format!("#[offload(region)]\n{{\n{opening}{}}}\n", writer.sequence()),
    };
    let inputs: String =
        arrays.iter().map(|(name, ty)| format!("let mut {name}: Vec<{ty}> = inputs.many(n);\n")).collect();
    format!(
        "let [rows, cols] = inputs.extents();\nlet n = rows * cols;\n{inputs}\
         let (mut s, mut count, mut totals, order) = (7u64, n / 2, vec![0u64; rows], inputs.permutation(n));\n{code}\
         vec![(\"p\", show(&p)), (\"q\", show(&q)), (\"u\", show(&u)), (\"v\", show(&v)), \
         (\"totals\", show(&totals)), (\"s and count\", show(&[s, count as u64]))]\n"
    )
}

//! Whole loops: a header, statements on local variables, and then one to three effects that outlive the loop.

use crate::generator::Generator;
use crate::types::pick;
use crate::{indices, nests, sequences};

/// Marks the place where the plain twin notes that an iteration ran.
pub const RAN: &str = "/* ran */";

/// The templates of a header or an effect.
struct Piece<'a> {
    /// Statements before the loop, where `inputs` gives random values.
    setup: &'static str,
    clauses: &'static str,
    /// The stems of the variables to compare: a vector or array as `a[]`, and otherwise `a`.
    results: &'static str,
    body: &'a str,
}

const fn piece<'a>(setup: &'static str, clauses: &'static str, results: &'static str, body: &'a str) -> Piece<'a> {
    Piece { setup, clauses, results, body }
}

const OUTPUT: &str = "let mut `@out`: Vec<`#S`> = inputs.many(n);";
const WIDE_OUTPUT: &str = "let mut `@out`: Vec<`#S`> = inputs.many(3 * n);";
const INTEGER_OUTPUT: &str = "let mut `@out`: Vec<`#I`> = inputs.many(n);";
const INTEGER: &str = "let mut `@acc`: `#I` = inputs.one();";
const INTEGER_AND_OUTPUT: &str = "let mut `@acc`: `#I` = inputs.one(); let mut `@out`: Vec<`#I`> = inputs.many(n);";
const FLOAT: &str = "let mut `@acc` = inputs.one::<`#F`>() + 0.0;";
const EXTREME: &str =
    "let (mut `@acc`, mut `@at`, mut `@with`): (`#N`, _, `#S`) = (inputs.one(), usize::MAX, inputs.one());";
const BINS: &str =
    "let mut `@acc`: Vec<`#W`> = inputs.many(*[3, 40, 20000].get(n % 3).unwrap()); let `@bins` = `@acc`.len();";
const CURSOR: &str = "let mut `@acc` = 1usize; let mut `@out`: Vec<`#S`> = inputs.many(2 * n + 1);";

/// Each opens a loop labelled `'items`, and gives every iteration its own `i` below `n`, which is `rows * cols`.
#[rustfmt::skip]
const HEADERS: &[Piece] = &[
    piece("", "", "", "'items: for i in 0..n {"),
    piece("", "", "", "'items: for i in 0..n {"),
    piece("", "", "", "'items: for i in 0..n {"),
    piece("", "", "", "'items: for i in (0..n).rev() {"),
    piece("", "", "", "'items: for i in (1..n).step_by(3) {"),
    piece("", "", "", "'items: for i in (0..n).step_by(2).rev().skip(1).take(900) {"),
    piece("", "", "", "'items: for `@k` in -5..=n as i32 - 6 {`+k i32` let i = (`@k` + 5) as usize;"),
    piece("", "", "", "'items: for (i, &`@v`) in `*S`[..n].iter().enumerate() {`+v S`"),
    piece("", "", "", "'items: for (i, `@w`) in `*S`[..n + 2].windows(3).enumerate() { let `@v` = `@w`[2];`+v S`"),
    piece(OUTPUT, "", "out[]",
        "'items: for (i, (`@o`, &`@v`)) in `@out`.iter_mut().zip(&`*N`[1..]).enumerate() {`+v N` *`@o` = `S`;"),
    piece(WIDE_OUTPUT, "", "out[]",
        "'items: for (i, `@row`) in `@out`.chunks_exact_mut(3).enumerate() { `@row`[`usize` % 3] = `S`;"),
    piece("", "", "",
        "for `@r` in 0..rows { 'items: for `@c` in 0..cols {`+r usize``+c usize` let i = `@r` * cols + `@c`;"),
    piece("", "", "",
        "for `@r` in 0..rows { 'items: for `@c` in 1..cols {`+r usize``+c usize` let i = `@c` * rows + `@r`;"),
    piece("", "", "", "for `@r` in 0..rows { 'items: for `@c` in `@r`..cols {`+c usize` let i = `@r` * cols + `@c`;"),
];

/// Effects on elements.
#[rustfmt::skip]
const STORES: &[Piece] = &[
    piece(OUTPUT, "", "out[]", "`@out`[i] = `S`;"),
    piece(OUTPUT, "", "out[]", "`@out`[i] = `S`;"),
    piece(OUTPUT, "", "out[]", "`@out`[j] = `S`;"),
    piece(INTEGER_OUTPUT, "", "out[]", "`@out`[j] ^= `I`;"),
    piece(OUTPUT, "", "out[]", "`@out`[n - 1 - i] = `S`;"),
    piece(OUTPUT, "", "out[]", "if `bool` { `@out`[i] = `S`; }"),
    piece(OUTPUT, "", "out[]", "let mut `@v` = `@out`[i];`+mut v S` {`;`} `@out`[i] = `@v`;"),
    piece(WIDE_OUTPUT, "", "out[]", "`@out`[3 * i + 2] = `@out`[3 * i]; `@out`[3 * i] = `S`;"),
    piece(WIDE_OUTPUT, "", "out[]", "overwrite(&mut `@out`[3 * i..3 * i + 3], `S`);"),
    piece("let mut `@out`: Vec<`#F`> = inputs.many(n + 1);", "", "out[]", "`@out`[i + 1] += `F`;"),
    piece("let mut `@out`: Vec<Body> = inputs.many(n);", "", "out[]",
        "let `@b` = &mut `@out`[i]; `@b`.mass -= `f64`; `@b`.strike(`i16`);"),
    piece("let mut `@out`: Vec<`#S`> = inputs.many(n); let `@to` = inputs.permutation(n);", "independent", "out[]",
        "`@out`[`@to`[i]] = `S`;"),
];

/// Effects that pass between iterations. Float sums take small whole numbers, so that regrouping changes nothing.
#[rustfmt::skip]
const CARRIED: &[Piece] = &[
    piece(INTEGER, "reduce(+: `@acc`)", "acc", "`@acc` = `@acc`.wrapping_add(`I`);"),
    piece("let mut `@acc` = 7i64;", "reduce(+: `@acc`)", "acc",
        "if `bool` { `@acc` += `i32` as i64; } else { `@acc` -= `u16` as i64; }"),
    piece("let mut `@acc`: `#F` = 0.5;", "reduce(+: `@acc`)", "acc", "`@acc` = `i8` as `#F` + `@acc`;"),
    piece("let mut `@acc` = Complex::<`#F`>::new(0.5, -1.0);", "reduce(+: `@acc`)", "acc",
        "`@acc` += Complex::new(`i8` as `#F`, `u8` as `#F`);"),
    piece(INTEGER, "reduce(*: `@acc`)", "acc", "`@acc` = `@acc`.wrapping_mul(`I` | 1);"),
    piece(FLOAT, "reduce(*: `@acc`)", "acc", "if `bool` { `@acc` *= -1.0; }"),
    piece(INTEGER, "reduce(&: `@acc`)", "acc", "`@acc` &= `I` | 0x55;"),
    piece(INTEGER, "reduce(|: `@acc`)", "acc", "`@acc` |= `I` & 0x55;"),
    piece(INTEGER, "reduce(^: `@acc`)", "acc", "for `@k` in 0..`u8` % 3 {`+k u8` `@acc` ^= `I`; }"),
    piece(INTEGER, "reduce(min: `@acc`)", "acc", "`@acc` = `@acc`.min(`I`);"),
    piece(INTEGER, "reduce(max: `@acc`)", "acc", "if `bool` { `@acc` = std::cmp::max(`@acc`, `I`); }"),
    piece(FLOAT, "reduce(min: `@acc`)", "acc", "`@acc` = `@acc`.min(`F` + 0.0);"),
    piece(FLOAT, "reduce(max: `@acc`)", "acc", "`@acc` = `@acc`.max(`F` + 0.0);"),
    piece("let mut `@acc` = true;", "reduce(&&: `@acc`)", "acc",
        "let `@c` = `bool` || i % 64 != 9; `@acc` = `@acc` && `@c`;"),
    piece("let mut `@acc` = false;", "reduce(||: `@acc`)", "acc", "`@acc` |= `bool` && i % 64 == 9;"),
    piece("let mut `@acc` = (3u32, 4u32);", "reduce(compose: `@acc`)", "acc",
        "`@acc` = compose(`@acc`, (`u32` | 1, `u32`));"),
    piece(EXTREME, "reduce(min: `@acc`)", "acc at with",
        "let (`@v`, `@w`) = (`N`, `S`); if `@v` < `@acc` { `@acc` = `@v`; `@at` = i; `@with` = `@w`; }"),
    piece(EXTREME, "reduce(max: `@acc`)", "acc at", "let `@v` = `N`; if `@v` >= `@acc` { `@acc` = `@v`; `@at` = i; }"),
    piece("let mut `@last`: `#S` = inputs.one();", "", "last", "if `bool` { `@last` = `S`; }"),
    piece(INTEGER_AND_OUTPUT, "", "acc out[]", "`@acc` = `I`;`+acc I` `@out`[i] = `@acc` ^ `I`;"),
    piece(BINS, "reduce(+: `@acc`)", "acc[]",
        "let `@b` = `usize` % `@bins`; `@acc`[`@b`] = `@acc`[`@b`].wrapping_add(`W`);"),
    piece(BINS, "reduce(max: `@acc`)", "acc[]", "let `@b` = `usize` % `@bins`; `@acc`[`@b`] = `@acc`[`@b`].max(`W`);"),
    piece("let mut `@acc`: [`#F`; 4] = [0.5; 4];", "reduce(+: `@acc`)", "acc[]",
        "let `@b` = `usize` % 4; `@acc`[`@b`] += `i8` as `#F`;"),
    piece("let mut `@acc` = [1u32; 4];", "reduce(+: `@acc`)", "acc[]",
        "for `@k` in 0..4 {`+k usize` `@acc`[`@k`] += `u8` as u32; }"),
    piece("let mut `@acc`: Vec<`#F`> = vec![0.5; cols];", "reduce(+: `@acc`)", "acc[]",
        "`@acc`[i % cols] += `i8` as `#F`;"),
    piece("let mut `@acc` = vec![Force::new(1, 2); cols + 1];", "reduce(+: `@acc`)", "acc[]",
        "let (`@f`, `@b`) = (Force::new(`i8`, `i8`), `*usize`[i] % cols); `@acc`[`@b`] += `@f`; `@acc`[`@b` + 1] -= `@f`;"),
    piece("let mut `@acc` = [Force::new(1, 2); 3];", "reduce(+: `@acc`)", "acc[]",
        "let `@b` = `usize` % 3; `@acc`[`@b`] = `@acc`[`@b`] + Force::new(`i8`, `i8`);"),
    piece("let mut `@acc` = vec![Body::at_rest(0.5); 5];", "reduce(+: `@acc`)", "acc[]",
        "let `@b` = `usize` % 5; `@acc`[`@b`] = `@acc`[`@b`] + Body { hits: `u8`, ..Body::at_rest(2.0) };"),
    piece("let `@acc` = [AtomicU64::new(1), AtomicU64::new(2)];", "", "acc[]",
        "`@acc`[`usize` % 2].fetch_add(`u64`, Relaxed);"),
    piece(INTEGER_AND_OUTPUT, "scan(+: `@acc`)", "acc out[]", "`@out`[i] = `@acc`; `@acc` = `@acc`.wrapping_add(`I`);"),
    piece(INTEGER_AND_OUTPUT, "scan(max: `@acc`)", "acc out[]",
        "if `bool` { `@acc` = `@acc`.max(`I`); } let `@v` = `@acc`;`+v I` `@out`[i] = `@v` ^ `I`;"),
    piece(INTEGER_AND_OUTPUT, "scan(^: `@acc`)", "acc out[]", "`@acc` ^= `I`; `@out`[i] = `@acc`; `@acc` ^= `I`;"),
    piece("let (mut `@acc`, mut `@out`) = ((1u32, 0u32), vec![0; n]);", "scan(compose: `@acc`)", "acc out[]",
        "`@acc` = compose(`@acc`, (`u32` | 1, 1)); `@out`[i] = `@acc`.1;"),
    piece(CURSOR, "scan(+: `@acc`)", "acc out[]", "if `bool` { `@out`[`@acc`] = `S`; `@acc` += 1; }"),
    piece(CURSOR, "scan(+: `@acc`)", "acc out[]", "if `bool` { `@out`[`@acc`] = `S`; `@acc` += 2; }"),
    piece("let mut `@out`: Vec<`#S`> = inputs.many(2);", "", "out[]", "if `bool` { `@out`.push(`S`); }"),
    piece("let mut `@out` = Vec::<`#S`>::new();", "", "out[]", "for `@k` in 0..`u8` % 3 {`+k u8` `@out`.push(`S`); }"),
];

/// Effects with an inner offloaded loop, or with scratch memory.
#[rustfmt::skip]
const NESTED: &[Piece] = &[
    piece(WIDE_OUTPUT, "", "out[]", "\n#[offload]\nfor `@k` in 0..3 {`+k usize` `@out`[i * 3 + `@k`] = `S`; }"),
    piece(INTEGER_OUTPUT, "", "out[]",
        "let mut `@s` = `I`;\n#[offload(reduce(+: `@s`))]\nfor `@k` in 0..`u32` % 70 {`+k u32` `@s` = \
         `@s`.wrapping_add(`I`); }\n`@out`[i] = `@s`;"),
    piece(INTEGER_OUTPUT, "", "out[]",
        "let mut `@s` = `I`;\n#[offload(reduce(min: `@s`))]\nfor &`@v` in &`*N`[i..i + 8] {`+v N` `@s` = \
         `@s`.min(`I`); }\n`@out`[i] ^= `@s`;"),
    piece(WIDE_OUTPUT, "", "out[]",
        "let mut `@s` = 0u32;\n#[offload(reduce(+: `@s`))]\nfor `@j` in 0..cols.min(40) {`+j usize` `@s` += `u8` as \
         u32; }`-``+s u32`\n#[offload]\nfor `@k` in 0..3 {`+k usize` `@out`[3 * i + `@k`] = `S`; }"),
    piece(OUTPUT, "", "out[]",
        "let mut `@w` = vec![`S`; cols % 5 + 2]; `@w`[`usize` % 2] = `S`; `@out`[i] = `@w`[`usize` % `@w`.len()];"),
    piece("let (mut `@out`, mut `@w`): (Vec<`#S`>, Vec<`#S`>) = (inputs.many(n), inputs.many(5));",
        "private(`@w`)", "out[]",
        "for `@k` in 0..5 {`+k usize` `@w`[`@k`] = `S`; }`-` `@out`[i] = `@w`[`usize` % 5];"),
];

/// One generated test.
pub struct Case {
    pub seed: u64,
    /// The routines, and the function `offloaded`.
    pub source: String,
    /// The function `plain`, which is `offloaded` without its attributes.
    pub twin: String,
}

/// The pieces of one loop, expanded.
#[derive(Default)]
struct Draft {
    setup: String,
    clauses: Vec<String>,
    results: String,
    body: String,
}

impl Draft {
    /// `expand` is called once for the whole piece, so that its parts agree on names and types.
    fn add(&mut self, piece: &Piece, expand: impl FnOnce(&str) -> String) {
        let show = |result: &str| match result.strip_suffix("[]") {
            Some(stem) => format!("(\"`@{stem}`\", show(&`@{stem}`)), "),
            None => format!("(\"`@{result}`\", show(&[`@{result}`])), "),
        };
        let results: String = piece.results.split_whitespace().map(show).collect();
        let code = expand(&[piece.setup, piece.clauses, &results, piece.body].join("\0"));
        let [setup, clauses, results, body] = code.split('\0').collect::<Vec<_>>()[..] else { unreachable!() };
        if !setup.is_empty() {
            self.setup += &format!("{setup}\n");
        }
        self.clauses.extend((!clauses.is_empty()).then(|| clauses.to_owned()));
        self.results += results;
        self.body += &format!("{body}\n");
    }
}

/// The body of a function that makes its inputs, runs one loop, and returns the results.
fn one_loop(generator: &mut Generator) -> String {
    let mut draft = Draft::default();
    let nest = (generator.rng.u8(..5) < 2).then(|| nests::generate(&mut generator.rng));
    let (header, extents) = match &nest {
        Some(nest) => (&piece("", "", "", &nest.header), nest.extents.as_str()),
        None => (pick(&mut generator.rng, HEADERS), "let [rows, cols] = inputs.extents();"),
    };
    draft.add(header, |template| generator.open(template));
    draft.body += RAN;
    if nest.is_some() {
        generator.indices.extend(["j"; 6]);
        generator.indices.push("j + 1");
    } else {
        draft.body += "let j = i;";
    }
    draft.body += &generator.open("let `@index` = i;`+index usize`\n");
    generator.allow_continue("items");
    if generator.most_depth > 0 {
        draft.body += &generator.statements(generator.most_depth as usize);
    }
    // Otherwise an effect could carry a scan's running value into a later contribution.
    generator.freeze();
    for _ in 0..generator.rng.usize(1..=3) {
        let table = pick(&mut generator.rng, &[STORES, STORES, STORES, CARRIED, CARRIED, CARRIED, NESTED]);
        draft.add(pick(&mut generator.rng, table), |template| generator.expand(template));
    }

    let Draft { setup, clauses, results, body } = draft;
    // These stay on the host: a float sum that must repeat bit for bit in an ordered loop, and a sum of `Body`s.
    let is_ordered =
        body.contains(".push(") || clauses.iter().any(|text| text.contains("scan") || text.contains("compose"));
    let body = if is_ordered && body.contains("[i % cols] +=") || body.contains("] + Body {") {
        body.replace(RAN, "")
    } else {
        body
    };
    let inputs: String = generator.inputs.iter().map(String::as_str).collect();
    let clauses = if clauses.is_empty() { String::new() } else { format!("({})", clauses.join(", ")) };
    let closing = "}".repeat(header.body.matches('{').count());
    format!("{extents}\nlet n = rows * cols;\n{inputs}{setup}#[offload{clauses}]\n{body}{closing}\nvec![{results}]\n")
}

/// A loop over rows. Each trip of the serial loop along one finds some terms, and then updates what the row carries.
const SERIAL_ROWS: &str = "let mut `@out`: Vec<(`#I`, `#S`)> = inputs.many(rows);\n#[offload]\n\
    for row in 0..rows { /* ran */ let (mut `@a`, mut `@b`) = `@out`[row];\n\
    'trips: for trip in 0..cols { let i = row * cols + trip; let `@k` = i;`+k usize` \
    let (mut `@t`, mut `@u`) = (`*I`[i], `S`);`+mut t I``+mut u S` {`;`}\n\
    `+mut a I` `@a` = `@a`.wrapping_mul(3) ^ `@t`; {`;`} if `bool` { `@b` = `@u`; } {`;`} }\n\
    `@out`[row] = (`@a`, `@b`); }\nvec![(\"out\", show(&`@out`))]\n";

/// As `one_loop`, for `SERIAL_ROWS`.
fn serial_rows(generator: &mut Generator) -> String {
    generator.allow_continue("trips");
    let code = generator.expand(SERIAL_ROWS);
    let inputs: String = generator.inputs.iter().map(String::as_str).collect();
    format!("let [rows, cols] = inputs.extents();\nlet n = rows * cols;\n{inputs}{code}")
}

impl Case {
    pub fn generate(seed: u64, overflow_checks: bool) -> Self {
        let mut generator = Generator::new(seed, overflow_checks);
        let body = match generator.rng.u8(..9) {
            0 | 1 => sequences::generate(&mut generator.rng),
            2 | 3 => indices::generate(&mut generator.rng),
            4 => serial_rows(&mut generator),
            _ => one_loop(&mut generator),
        };
        let rest = format!("(inputs: &mut Inputs) -> Results {{\n{body}}}\n");
        let plain: String = rest.split_inclusive('\n').filter(|line| !line.starts_with("#[offload")).collect();
        Self {
            seed,
            source: format!("{}#[offload]\npub fn offloaded{}", generator.routines, rest.replace(RAN, "")),
            twin: format!("pub fn plain{}", plain.replace(RAN, "inputs.ran = true;")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Case;

    #[test]
    fn a_seed_decides_the_loop() {
        assert_eq!(Case::generate(7, true).source, Case::generate(7, true).source);
        assert_ne!(Case::generate(7, true).source, Case::generate(8, true).source);
    }

    #[test]
    fn only_the_twin_lacks_attributes() {
        for case in (0..500).map(|seed| Case::generate(seed, seed % 2 == 0)) {
            assert!(case.source.matches("#[offload").count() >= 2, "{}", case.source);
            assert!(!case.twin.contains("#["), "{}", case.twin);
        }
    }
}

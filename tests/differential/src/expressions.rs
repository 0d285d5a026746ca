//! The templates of expressions and statements, in the notation of [`crate::generator`].

use crate::types::Class::{self, Array, Body, Bool, Char, Complex, Float, Kind, Optional, Pair, Signed, Unsigned};
use crate::types::{class, components};

/// How a template can fail.
pub enum Hazard {
    None,
    /// It may panic where overflow checks are on.
    Overflow,
    Panic,
}

/// Templates for the types that `fits` accepts.
pub struct Table {
    pub fits: fn(&str) -> bool,
    pub hazard: Hazard,
    /// How likely each template is, against those of other tables.
    pub weight: usize,
    pub templates: &'static [&'static str],
}

const fn safe(fits: fn(&str) -> bool, weight: usize, templates: &'static [&'static str]) -> Table {
    Table { fits, hazard: Hazard::None, weight, templates }
}

const fn overflowing(fits: fn(&str) -> bool, templates: &'static [&'static str]) -> Table {
    Table { fits, hazard: Hazard::Overflow, weight: 4, templates }
}

const fn panicking(fits: fn(&str) -> bool, templates: &'static [&'static str]) -> Table {
    Table { fits, hazard: Hazard::Panic, weight: 4, templates }
}

fn is(ty: &str, classes: &[Class]) -> bool {
    classes.contains(&class(ty))
}

fn anything(_: &str) -> bool {
    true
}

fn storable(ty: &str) -> bool {
    !is(ty, &[Optional])
}

fn scalar(ty: &str) -> bool {
    is(ty, &[Signed, Unsigned, Float, Bool, Char, Kind])
}

fn integer(ty: &str) -> bool {
    is(ty, &[Signed, Unsigned])
}

fn number(ty: &str) -> bool {
    is(ty, &[Signed, Unsigned, Float])
}

pub const ROUTINE: &str =
    "#[offload(routine)]\nfn `@routine`(mut `@p`: `#A`, `@q`: `#B`) -> `#T` {`+mut p A``+q B` {`;`} `T!` }\n";

#[rustfmt::skip]
pub const EXPRESSIONS: &[Table] = &[
    safe(anything, 1, &[
        "if `bool!` { `T!` } else { `T!` }",
        "{ let mut `@v` = `T!`;`+mut v T` {`;`} `@v` }",
        "{ {`;`} `T!` }",
        "{ if `bool` { `exit`; } `T!` }",
        "{ let `@v`; if `bool` { `@v` = `T`; } else { `@v` = `T`; } `@v` }",
        "'`@b`: { if `bool` { break '`@b` `T`; } `T` }",
        "{ let mut `@k` = 0u8;`+k u8` loop { `@k` += 1; if `@k` > 3 || `bool` { break `T`; } } }",
        "match `I!` { 0 => `T!`, 1 | 5 => `T`, `@v` @ 2..=9`+v I` if `bool` => `T``-`, _ => `T` }",
        "match (`bool`, `I`) { (true, ..3) | (false, 7..) => `T`, (_, `@v`)`+v I` => `T` }",
        "match `Kind` { Kind::Low => `T!`, Kind::Middle | Kind::High => `T!` }",
        "match `char` { 'a'..='z' | '_' => `T`, _ => `T` }",
        "match `Option<N>` { Some(`@v`)`+v N` if `bool` => `T``-`, Some(_) => `T`, None => `=T` }",
        "if let Some(`@v`) = `Option<N>!``+v N` { `T!` }`-` else { `T!` }",
        "if let Some(`@v`) = `Option<I>``+v I` && `bool` { `T` }`-` else { `T` }",
        "{ let Some(`@v`) = `Option<N>` else { `exit` };`+v N` `T` }",
        "{ let (`@a`, `@b`) = `(N, I)`;`+a N``+b I` `T!` }",
        "{ let [`@a`, .., `@b`] = `[N; 4]`;`+a N``+b N` `T` }",
        "{ let Body { mass: `@m`, cell: [_, `@c`, ..], .. } = `Body`;`+m f64``+c i16` `T` }",
        "{ let `@f` = |`@v`: `#A`| `+v A``T``-`; if `bool` { `@f`(`A`) } else { `@f`(`A`) } }",
        "match (`Option<N>`, `Option<N>`) { (Some(`@v`), _) | (_, Some(`@v`))`+v N` if `bool` => `T``-`, _ => `T` }",
        "if let (0..=5, `@v`, _) | (_, _, `@v`) = (`u8`, `N`, `N`)`+v N` { `T` }`-` else { `=T` }",
        "`*N`[i..i + 7].iter().filter(|&&`@v`| `+v N``bool``-`).enumerate().skip(1).take(`usize` % 4)\
         .fold(`T`, |`@a`, (`@k`, &`@v`)| `+a T``+k usize``+v N``T`)",
        "`*N`[i..i + 2].iter().chain(&`[N; 4]`).rev().step_by(2).fold(`T`, |`@a`, &`@v`| `+a T``+v N``T`)",
        "(0..`u8` % 4).flat_map(|`@k`| `@k`..3).skip_while(|&`@k`| `+k u8``bool``-`).step_by(2).zip(`[N; 4]`)\
         .fold(`T`, |`@a`, (`@k`, `@v`)| `+a T``+k u8``+v N``T`)",
        "`fn`(`A!`, `B!`)",
        "`Option<T>`.unwrap_or(`T`)",
        "`Option<N>`.map_or(`T`, |`@v`| `+v N``T`)",
        "(0..`u8` % 5).fold(`T`, |`@a`, `@k`| `+a T``+k u8``T`)",
        "`*N`[i..i + 3].iter().rev().fold(`T`, |`@a`, &`@v`| `+a T``+v N``T`)",
    ]),
    panicking(anything, &[
        "`Option<T>`.unwrap()",
        "`Option<T>`.expect(\"a value\")",
        "match `u8` { 201 => unreachable!(), 255 => panic!(\"got {:?} and {:>5}\", `F`, `I`), _ => `T` }",
    ]),
    safe(storable, 1, &["`*T`[`usize` % 8]", "`*T`.get(`usize`).copied().unwrap_or(`T`)"]),
    panicking(storable, &["`*T`[i + `usize` % 10]", "`*T`[i + 2..i + 2 + `usize` % 9][1]", "`*T`[i + 12]"]),
    safe(number, 1, &["`Option<T>`.unwrap_or_default()", "`Option<T>`.or_else(|| `Option<T>`).map_or_else(|| `T`, |`@v`| `@v`)"]),
    safe(scalar, 1, &["`[T; 4]`[`usize` % 4]", "`[T; 4]`[2]", "`(T, N)!`.0", "`(I, T)`.1"]),
    panicking(scalar, &["`[T; 4]`[`usize` % 5]"]),
    safe(number, 4, &["`N!` as `#T`", "`F` as `#T`", "`I` as `#T`"]),
    safe(integer, 2, &[
        "`T!`.wrapping_add(`T!`)", "`T!`.wrapping_sub(`T!`)", "`T`.wrapping_mul(`T`)", "`T`.wrapping_mul(3)",
        "`T`.wrapping_neg()", "`T`.wrapping_shl(`u32`)", "`T`.wrapping_pow(`u32`)", "`T`.rotate_right(`u32`)",
        "`T`.saturating_add(`T`)", "`T`.saturating_sub(`T`)", "`T`.saturating_mul(`T`)", "`T`.overflowing_mul(`T`).0",
        "`T!` & `T!`", "`T` | `T`", "`T!` ^ `T!`", "!`T`", "`T` << (`I` & 7)", "`T` >> (`I` & 7)", "`T` >> 3",
        "`T!` / 2 + `T!` / 2", "(`T` % 11) * (`T` % 11)", "(`T` & 63 | 64) - (`T` & 63)",
        "`T` / (`T` & 63 | 1)", "`T` % (`T` & 63 | 1)", "`T` / 7", "`T`.rem_euclid(10)", "`T`.div_euclid(4)",
        "`T`.min(`T`)", "std::cmp::max(`T`, `T`)", "`T`.clamp(3, 90)", "`T`.midpoint(`T`)", "`T`.swap_bytes()",
        "`I`.abs_diff(`I`) as `#T`", "`I`.leading_zeros() as `#T`", "`I`.count_ones() as `#T`",
        "`bool` as `#T`", "`#T`::from(`bool`)", "`char` as `#T`", "`Kind` as `#T`", "`I`.cmp(&`I`) as `#T`",
        "`I`.cmp(&`I`).then_with(|| `J`.cmp(&`J`)) as `#T`",
        "`Body`.hits as `#T`", "`Body`.cell[1] as `#T`", "PRIMES[`usize` % 4] as `#T`",
        "`[T; 4]`.iter().map(|&`@v`| `+v T``T` % 30).sum::<`#T`>()",
        "(1..=`u8` % 4).map(|`@k`| `+k u8``T` % 5).product::<`#T`>()",
        "`*N`[i..i + 6].iter().filter(|&&`@v`| `+v N``bool`).count() as `#T`",
        "`[N; 4]`.iter().position(|&`@v`| `+v N``bool`).unwrap_or(9) as `#T`",
        "`*T`[i..].iter().skip(1).step_by(2).take(3).fold(0 as `#T`, |`@a`, `@v`| `@a`.rotate_left(1) ^ `@v`)",
    ]),
    overflowing(integer, &[
        "`T!` + `T!`", "`T!` - `T!`", "`T!` * `T!`", "`T` + 1", "`T` << `I`", "`T` >> `I`", "`T`.pow(`u32` % 5)",
        "`[T; 4]`.iter().sum::<`#T`>()",
    ]),
    panicking(integer, &["`T!` / `T!`", "`T` % `T`", "`T`.rem_euclid(`T`)", "`T`.ilog2() as `#T`"]),
    safe(|ty| is(ty, &[Signed]), 2, &["`T`.signum()", "`T`.wrapping_abs()", "-(`T` / 2)", "`T` / -3"]),
    overflowing(|ty| is(ty, &[Signed]), &["-`T`", "`T`.abs()"]),
    safe(|ty| is(ty, &[Unsigned]), 2, &["`T`.div_ceil(3)", "`T`.isqrt()", "`T`.abs_diff(`T`)"]),
    safe(|ty| is(ty, &[Float]), 6, &["`T!` + `T!`", "`T!` - `T!`", "`T!` * `T!`", "`T` / `T`", "`T` * `T` + `T`"]),
    safe(|ty| is(ty, &[Float]), 2, &[
        "`T` % `T`", "-`T`", "`T` * 0.1", "`T` / 3.0", "`T` + 0.0", "`T`.mul_add(`T`, `T`)", "`T`.abs().sqrt()",
        "`T`.floor()", "`T`.ceil()", "`T`.round()", "`T`.fract()", "`T`.signum()", "`T`.recip()",
        "`T`.powi(`i32` % 9)", "`T`.rem_euclid(`T`)", "`T`.clamp(-1.0, 50.0)", "blend(`T`, `T`, `T`)",
        // Adding zero clears the sign of a zero, which `min` and `max` leave open.
        "`T`.min(`T`) + 0.0", "`T`.max(`T`) + 0.0",
        "`Complex<T>`.re", "`Complex<T>`.im", "`Complex<T>`.norm_sqr()",
        "`Body`.weight() as `#T`", "WEIGHTS[`usize` % 2][`usize` & 1] as `#T`",
        "`*T`[i..i + 4].iter().zip(&`[T; 4]`).map(|(`@a`, `@b`)| `@a` * `@b`).sum::<`#T`>()",
        "(0..`u8` % 4).filter(|&`@k`| `+k u8``bool`).map(|`@k`| `T`).sum::<`#T`>()",
        "`[T; 4]`.iter().product::<`#T`>()",
    ]),
    safe(|ty| is(ty, &[Bool]), 5, &[
        "`N!` < `N!`", "`N` <= `N`", "`N` > `N`", "`N` >= `N`", "`N` == `N`", "`N` != `N`", "`I` % 3 == 0",
        "`bool!` && `bool!`", "`bool!` || `bool!`",
    ]),
    safe(|ty| is(ty, &[Bool]), 2, &[
        "!`bool`", "`bool!` & `bool!`", "`bool` ^ `bool`", "`char` < `char`", "`Kind` == `Kind`",
        "`Complex<F>` == `Complex<F>`", "`(I, N)` < `(I, N)`", "`Option<I>` == `Option<I>`", "`[I; 4]` != `[I; 4]`",
        "`F`.is_nan()", "`F`.is_finite()", "`char`.is_ascii_alphanumeric()", "`Option<N>`.is_some()",
        "`I`.overflowing_add(`I`).1", "(`N`..`N`).contains(&`N`)", "matches!(`I`, 1..=4 | 9)",
        "`[N; 4]`.iter().any(|&`@v`| `+v N``bool`)", "(0..`u8` % 4).all(|`@k`| `+k u8``bool`)",
    ]),
    safe(|ty| is(ty, &[Char]), 6, &["`u8` as char", "`char`.to_ascii_uppercase()",
        "char::from_u32(`u32`).unwrap_or('?')"]),
    safe(|ty| is(ty, &[Kind]), 4, &["`Body`.kind"]),
    safe(|ty| is(ty, &[Complex]), 3, &[
        "`T!` + `T!`", "`T` - `T`", "`T` * `T`", "`T` / `T`", "-`T`", "`T` * `E`", "`E` - `T`",
        "`E` / `T`", "`T` + `E`",
        "`T`.conj()", "`T`.inv()", "`T`.powi(`i32` % 5)", "Complex::new(`E!`, `E!`)", "Complex { im: `E!`, re: `E!` }",
        "`T` * Complex::<`#E`>::I",
    ]),
    safe(|ty| is(ty, &[Optional]), 8, &[
        "Some(`E!`)", "`bool`.then_some(`E`)", "`bool`.then(|| `E`)", "`T`.or(`T`)",
        "`Option<N>`.map(|`@v`| `+v N``E`)", "`T`.filter(|&`@v`| `+v E``bool`)",
        "(0..`u8` % 5).filter_map(|`@k`| `+k u8``T`).last()", "(0..4u8).find_map(|`@k`| `+k u8``T`)",
        "[`E`, `E`].into_iter().chain(`T`).take_while(|&`@v`| `+v E``bool``-`).nth(`usize` % 3)",
        "`Option<I>`.and_then(|`@v`| `+v I``T`)",
    ]),
    safe(|ty| is(ty, &[Optional]) && integer(components(ty)[0]), 8, &[
        "`E`.checked_add(`E`)", "`E`.checked_sub(`E`)", "`E`.checked_mul(`E`)", "`E`.checked_div(`E`)",
        "`[E; 4]`.iter().copied().max()", "`[E; 4]`.iter().copied().find(|&`@v`| `+v E``bool`)",
    ]),
    safe(|ty| is(ty, &[Pair]), 30, &["(`E!`, `G!`)"]),
    safe(|ty| is(ty, &[Array]), 10, &[
        "[`E!`, `E!`, `E`, `E`]", "[`E`; 4]", "`[N; 4]`.map(|`@v`| `+v N``E`)",
        "std::array::from_fn::<`#E`, 4, _>(|`@k`| `+k usize``E`)",
    ]),
    safe(|ty| is(ty, &[Body]), 8, &[
        "Body { kind: `Kind!`, mass: `f64!`, hits: `u8!`, cell: `[i16; 4]` }", "Body { mass: `f64`, ..`T` }",
        "`T` + `T`", "Body::at_rest(`f64`)",
    ]),
];

#[rustfmt::skip]
pub const ASSIGNMENTS: &[Table] = &[
    safe(anything, 2, &[
        "`&` = `T!`;",
        "if `bool!` { `&` = `T!`; }",
        "for `@k` in 0..`u8` % 4 {`+k u8` `&` = `T`; }",
        "{ let mut `@v` = `T`; std::mem::swap(&mut `&`, &mut `@v`); }",
        "{ let `@v` = `T`; let `@r` = &mut `&`; *`@r` = `@v`; }",
        "{ let (`@v`, `@c`) = (`T`, `bool`); let mut `@f` = |`@w`: `#T`| if `@c` { `&` = `@w`; }; `@f`(`@v`); }",
        "(`&`, _) = (`T`, `N`);",
    ]),
    safe(integer, 3, &[
        "`&` ^= `T!`;", "`&` |= `T`;", "`&` &= `T`;", "`&` >>= `I` & 7;", "`&` /= 3;", "`&` %= `T` & 63 | 1;",
        "`&` = `&`.wrapping_add(`T!`);", "`&` = `&` ^ { `&` = `T`; `T` };", "`&` ^= { `&` = `T`; `T` };",
    ]),
    overflowing(integer, &["`&` += `T!`;", "`&` -= `T!`;", "`&` *= `T`;", "`&` <<= `I`;", "`&` += 1;"]),
    safe(|ty| is(ty, &[Float]), 5, &["`&` += `T!`;", "`&` -= `T!`;", "`&` *= `T`;", "`&` /= `T`;", "`&` %= `T`;"]),
    safe(|ty| is(ty, &[Bool]), 5, &["`&` &= `T!`;", "`&` ^= `T`;"]),
    safe(|ty| is(ty, &[Complex]), 5, &["`&` += `T`;", "`&` *= `T`;", "`&` /= `E`;", "`&`.im = `E`;"]),
    safe(|ty| is(ty, &[Pair]), 8, &["`&`.0 = `E!`;", "`&`.1 = `G`;"]),
    safe(|ty| is(ty, &[Array]), 5, &[
        "`&`[`usize` % 4] = `E`;", "`&`.swap(0, 3);", "rotate(&mut `&`);",
        "{ let `@v` = `E`; overwrite(&mut `&`[1..], `@v`); }",
        "{ let `@w` = `T`; for (`@r`, `@v`) in `&`.iter_mut().rev().zip(`@w`).skip(1) { *`@r` = `@v`; } }",
    ]),
    panicking(|ty| is(ty, &[Array]), &["`&`[`usize` % 5] = `E`;"]),
    safe(|ty| is(ty, &[Body]), 8, &["`&`.mass *= `f64`;", "`&`.cell[`usize` % 4] = `i16`;", "`&`.strike(`i16`);"]),
];

#[rustfmt::skip]
pub const CONTROL: &[Table] = &[
    safe(anything, 3, &[
        "if `bool!` {`;`}",
        "if `bool` {`;`} else if `bool` {`;`} else { `exit`; }",
        "if `bool` && `bool` { `exit`; }",
        "match `I` % 4 { 0 => {`;`} 1 | 2 if `bool` => {`;`} _ => {} }",
        "'`@l`: for `@k` in `i8` % 3..=`i8` % 4 {`+loop l``+k i8``;`}",
        "'`@l`: for `@k` in (0..`u32` % 9).rev().step_by(3) {`+loop l``+k u32``;`}",
        "'`@l`: for `@k` in `#I`::MAX - 2..=`#I`::MAX {`+loop l``+k I``;`}",
        "'`@l`: for (`@k`, &`@v`) in `*S`[i..i + 3].iter().enumerate() {`+loop l``+k usize``+v S``;`}",
        "{ let mut `@k` = `u16`;`+k u16` '`@l`: while `@k` > 0 && `bool` { `@k` /= 16;`+loop l` {`;`} } }",
        "{ let mut `@k` = `u8` % 4; '`@l`: while let Some(`@v`) = `@k`.checked_sub(1) { \
         `@k` = `@v`;`+loop l``+v u8` {`;`} } }",
    ]),
    panicking(anything, &[
        "assert!(`bool` || `bool`);",
        "assert!(`I` % 64 != 17, \"{:.2} at {:#x}\", `F`, `J`);",
        "assert_eq!(`u8` / 250, 0);",
        "assert_ne!(`I`, 5, \"letter {:?}\", `char`);",
        "debug_assert!(`F` != 2.5);",
        "assert!(`*u16`[i] % 256 != 77, \"item {i} of {n}\");",
    ]),
];

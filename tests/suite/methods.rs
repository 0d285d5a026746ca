//! Every built-in method, operator and conversion against std, `num-traits`, `num-complex` and `half`, at edge values.
//!
//! Where plain Rust panics, the loop must panic with the same message.

// The tables are stamped out for many types, and their operands serve many expressions.
#![allow(unused_assignments, unused_variables, clippy::unnecessary_cast, clippy::useless_conversion)]
#![allow(clippy::cast_abs_to_unsigned, clippy::legacy_numeric_constants)]

#[macro_use]
mod harness;

mod complex;
mod conversions;
mod floats;
#[cfg(feature = "half")]
mod half;
mod integers;
mod others;

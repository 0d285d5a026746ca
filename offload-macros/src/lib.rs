//! The procedural macros behind `#[offload]`.

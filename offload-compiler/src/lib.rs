//! The compiler behind `#[offload]`.

pub mod ty;

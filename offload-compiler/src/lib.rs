//! The compiler behind `#[offload]`.

pub mod builtins;
pub mod prelude;
pub mod ty;

//! The runtime behind `#[offload]`.

mod typed;

pub use typed::Offload;

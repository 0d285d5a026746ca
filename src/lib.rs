//! OpenACC-style directives for stable Rust.

pub use offload_runtime::Offload;

//! The compiler behind `#[offload]`. It is an internal part of `offload-loops`, with no stable interface.
//!
//! While the macro expands, [`review`] checks the code without its types. At the first launch, [`Plan`] takes it through
//! the passes in order: elaborate, survey, fuse, schedule, specialise, emit.

mod alike;
pub mod builtins;
mod cap;
mod check;
pub mod cuda;
mod elaborate;
pub mod exactness;
mod forward;
mod fuse;
mod hoist;
pub mod host;
pub mod ir;
mod plan;
pub mod prelude;
pub mod problem;
mod relay;
pub mod report;
pub mod schedule;
mod specialise;
mod survey;
pub mod syntax;
pub mod ty;
pub mod unit;
mod walk;

pub use check::{Review, review};
pub use elaborate::vocabulary;
pub use plan::Plan;
pub use specialise::false_claim;
pub use survey::Input;

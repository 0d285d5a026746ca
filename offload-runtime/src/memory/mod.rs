//! Keeping the host's and the cards' view of data the same.
//!
//! A loop sees each captured container as a [`Buffer`], and asks for it on the side where it runs. A bare slice is
//! copied in and out around the launch. An [`Array`] or a [`Data`] guard has a mirror, which knows which side is
//! current for each element and copies only when the other side is touched.

mod array;
mod array_traits;
mod buffer;
mod container;
mod data;
mod layout;
mod mirror;
mod on_device;
mod ranges;
mod state;
mod storage;

pub use array::Array;
pub use buffer::Buffer;
pub(crate) use buffer::{Lease, MAX_RANK, Need};
pub use container::{Container, ContainerMut, Growable};
pub use data::Data;
pub use on_device::OnDevice;

/// The asynchronous loops of one host thread on one card.
pub(crate) trait Pending: Send + Sync {
    /// Waits for them, and panics, once, if one failed. Cheap when none is outstanding.
    fn settle(&self);
}

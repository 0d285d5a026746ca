//! Whole-array operations for any element type and rank, written with the directives themselves.
//!
//! Elements are visited in row-major order. A mask is an ordinary `Array<bool>`, which can be made once and reused.
//! Arrays stay on the device throughout. A loop of your own that does several of these jobs in one pass is faster
//! than a chain of calls.
//!
//! ```
//! use offload::{Array, ops};
//!
//! let thickness = Array::from(vec![0.0, 1.5, 0.0, 2.5]).reshape([2, 2]);
//! let icy = Array::from(vec![false, true, false, true]).reshape([2, 2]);
//! assert_eq!(ops::pack(&thickness, &icy).to_vec(), [1.5, 2.5]);
//! assert_eq!(ops::maxloc(&thickness), Some([1, 1]));
//! ```

mod locate;
mod masked;
mod permutation;
mod sums;

pub use locate::{Ordered, maxloc, minloc};
pub use masked::{count, pack, packloc, unpack};
pub use permutation::{permute, permute_into};
pub use sums::{Prefix, dot, sum, sum_prefix, sum_prefix_into};

/// Each operand is its role in the call, and its shape.
#[track_caller]
fn assert_same_shape<const RANK: usize>(first: (&str, [usize; RANK]), second: (&str, [usize; RANK])) {
    assert!(first.1 == second.1, "{} has shape {:?}, but {} has shape {:?}", first.0, first.1, second.0, second.1);
}

//! Compiles a loop a second time for the vector instructions that most x86-64 processors have, and Rust's target lacks.
//!
//! That doubles the width of a vector, and makes `mul_add`, `floor` and `count_ones` single instructions. The results
//! are the same, since rustc neither contracts nor regroups float arithmetic. The macro marks the closure
//! `#[inline(always)]`, so that each function here gets a copy of it.

use super::Stretch;

/// Calls `run`, as compiled for this processor.
#[inline(always)]
pub(super) fn run_widest<S>(run: &impl Fn(Stretch) -> S, stretch: Stretch) -> S {
    #[cfg(target_arch = "x86_64")]
    if cfg!(not(target_feature = "avx2")) && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<S>(run: &impl Fn(Stretch) -> S, stretch: Stretch) -> S {
            run(stretch)
        }
        // SAFETY: the processor has both features.
        return unsafe { with_avx2(run, stretch) };
    }
    as_targeted(run, stretch)
}

#[inline(never)]
fn as_targeted<S>(run: &impl Fn(Stretch) -> S, stretch: Stretch) -> S {
    run(stretch)
}

//! Small values from outside a loop, copied so that the optimiser knows that the loop's stores leave them alone.

use crate::witness::Capture;
use std::mem::MaybeUninit;
use std::ops::Deref;

/// A capture, or a copy of it.
pub struct Near<'a, T> {
    copy: Option<MaybeUninit<[u128; 2]>>,
    original: &'a T,
}

impl<T> Clone for Near<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// A `move` closure in the body takes a copy.
impl<T> Copy for Near<'_, T> {}

/// Brings a capture near.
#[inline(always)]
pub fn near<T: Capture>(original: &T) -> Near<'_, T> {
    let copy = const { T::COPIES && size_of::<T>() <= 32 && align_of::<T>() <= 16 }.then(|| {
        let mut copy = MaybeUninit::<[u128; 2]>::uninit();
        // SAFETY: it fits, and it is plain data.
        unsafe { copy.as_mut_ptr().cast::<T>().copy_from_nonoverlapping(original, 1) };
        copy
    });
    Near { copy, original }
}

/// What a [`Near`] dereferences to, so that a field names it.
#[repr(transparent)]
pub struct Seen<T> {
    /// The capture.
    pub value: T,
}

impl<T> Deref for Near<'_, T> {
    type Target = Seen<T>;

    #[inline(always)]
    fn deref(&self) -> &Seen<T> {
        let value: *const T = match &self.copy {
            Some(copy) => copy.as_ptr().cast(),
            None => self.original,
        };
        // SAFETY: it is the original, or `near` copied a `T` there, and `Seen` is transparent.
        unsafe { &*value.cast() }
    }
}

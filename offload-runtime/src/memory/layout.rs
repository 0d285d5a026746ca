//! Where elements lie in host memory, and moving them to and from the dense row-major order of a card.

use std::ops::Range;

use super::MAX_RANK;
use crate::cuda::Gpu;
use crate::error::Result;

/// The host side of a container.
#[derive(Clone, Copy)]
pub(super) struct HostLayout<'a> {
    pub base: *mut u8,
    pub element_size: usize,
    pub len: usize,
    /// Empty at rank 1, where it would be `[len]`.
    pub shape: &'a [usize],
    /// In elements. Empty if dense and row-major.
    pub strides: &'a [isize],
}

// SAFETY: this is a description; every use of `base` is unsafe and states its own terms.
unsafe impl Send for HostLayout<'_> {}
// SAFETY: as above.
unsafe impl Sync for HostLayout<'_> {}

impl HostLayout<'_> {
    #[inline]
    pub fn shape(&self) -> &[usize] {
        if self.shape.is_empty() { std::slice::from_ref(&self.len) } else { self.shape }
    }

    #[inline]
    pub fn all_strides(&self) -> [isize; MAX_RANK] {
        let (mut strides, mut dense) = ([0; MAX_RANK], 1isize);
        for (axis, &len) in self.shape().iter().enumerate().rev() {
            strides[axis] = self.strides.get(axis).copied().unwrap_or(dense);
            dense = dense.wrapping_mul(len as isize);
        }
        strides
    }

    pub fn bytes(&self, elements: &Range<usize>) -> Range<usize> {
        elements.start * self.element_size..elements.end * self.element_size
    }

    /// Copies `elements` to the card, where `origin` is the address of element 0.
    ///
    /// # Safety
    /// The elements can be read on the host and written on the card.
    pub unsafe fn upload(&self, gpu: &Gpu, origin: u64, elements: &Range<usize>) -> Result<()> {
        let bytes = self.bytes(elements);
        // SAFETY: the caller's, and each run lies within the chunk, which fits the slot.
        unsafe {
            gpu.upload_with(origin.wrapping_add(bytes.start as u64), bytes.len(), |chunk, slot| {
                self.for_each_run(bytes.start + chunk.start, chunk.len(), |host, at, len| {
                    copy(host, slot.add(at), len)
                });
            })
        }
    }

    /// Copies `elements` from the card, and touches nothing that lies between them.
    ///
    /// # Safety
    /// The elements can be read on the card and written on the host.
    pub unsafe fn download(&self, gpu: &Gpu, origin: u64, elements: &Range<usize>) -> Result<()> {
        let bytes = self.bytes(elements);
        // SAFETY: the caller's, and each run lies within the chunk, which fits the slot.
        unsafe {
            gpu.download_with(origin.wrapping_add(bytes.start as u64), bytes.len(), |chunk, slot| {
                self.for_each_run(bytes.start + chunk.start, chunk.len(), |host, at, len| {
                    copy(slot.add(at), host, len)
                });
            })
        }
    }

    /// Calls `visit(host, bytes before it, bytes)` for each contiguous piece of `total` bytes of the dense order,
    /// from byte `start`. Either end may fall inside an element.
    fn for_each_run(&self, start: usize, total: usize, mut visit: impl FnMut(*mut u8, usize, usize)) {
        if self.strides.is_empty() {
            return visit(self.base.wrapping_add(start), 0, total);
        }
        let (shape, size) = (self.shape(), self.element_size);
        let (row_len, step) = (shape[shape.len() - 1], self.strides[shape.len() - 1]);
        let mut done = 0;
        while done < total {
            let (element, mut inside) = ((start + done) / size, (start + done) % size);
            let mut rest = element;
            let offset = shape.iter().zip(self.strides).rev().map(|(&len, &stride)| {
                let index = rest % len;
                rest /= len;
                index as isize * stride
            });
            let mut host = self.base.wrapping_offset(offset.sum::<isize>() * size as isize);
            let left_in_row = row_len - element % row_len;
            let (runs, run_bytes) = if step == 1 { (1, left_in_row * size) } else { (left_in_row, size) };
            for _ in 0..runs {
                let len = (run_bytes - inside).min(total - done);
                visit(host.wrapping_add(inside), done, len);
                (done, inside, host) = (done + len, 0, host.wrapping_offset(step.wrapping_mul(size as isize)));
                if done == total {
                    return;
                }
            }
        }
    }
}

/// `memcpy`, without the call for the usual sizes of one element.
#[inline]
unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the caller's.
    unsafe {
        match bytes {
            4 => to.copy_from_nonoverlapping(from, 4),
            8 => to.copy_from_nonoverlapping(from, 8),
            16 => to.copy_from_nonoverlapping(from, 16),
            _ => to.copy_from_nonoverlapping(from, bytes),
        }
    }
}

//! Copies of what a launch captures.

use crate::cuda::Gpu;
use crate::error::{OrRaise, Result};
use crate::launch::Launch;
use crate::memory::Buffer;
use offload_compiler::exactness::Compared;
use offload_compiler::ty::Ty;
use std::mem::MaybeUninit;
use std::ops::Range;

/// A value's bytes, of which the padding is not initialised.
pub(super) type Bytes = [MaybeUninit<u8>];

/// Each capture's elements, in row-major order.
pub(super) struct Snapshot(Vec<Contents>);

struct Contents {
    bytes: Box<Bytes>,
    shape: Vec<usize>,
    address: usize,
}

/// Some elements of a capture, as a GPU holds them.
pub(in crate::launch) struct DeviceCopy {
    pub(super) capture: usize,
    pub(super) first: usize,
    pub(super) bytes: Box<Bytes>,
}

impl DeviceCopy {
    /// # Safety
    /// `gpu` holds `elements`, of `size` bytes each, with element 0 at `origin`.
    pub unsafe fn fetch(gpu: &Gpu, capture: usize, origin: u64, elements: Range<usize>, size: usize) -> Result<Self> {
        let mut bytes = Box::<[u8]>::new_uninit_slice(elements.len() * size);
        // SAFETY: the caller's.
        unsafe {
            gpu.download(bytes.as_mut_ptr().cast(), origin.wrapping_add((elements.start * size) as u64), bytes.len())
        }?;
        Ok(Self { capture, first: elements.start, bytes })
    }
}

/// Calls `visit` with the address of each element and its offset in a dense copy. Returns the first one's address.
///
/// # Safety
/// As for [`Buffer::on_host`].
unsafe fn each_element(
    buffer: Buffer,
    write: bool,
    mut visit: impl FnMut(*mut MaybeUninit<u8>, usize),
) -> Result<usize> {
    // SAFETY: the caller's.
    let (host, size) = (unsafe { buffer.on_host(write) }?, buffer.element_size());
    for element in 0..if size == 0 { 0 } else { buffer.len() } {
        let (mut rest, mut offset) = (element, 0);
        for (&len, &stride) in buffer.shape().iter().zip(&host.strides).rev() {
            (rest, offset) = (rest / len, offset + (rest % len) as isize * stride);
        }
        visit(host.base.wrapping_offset(offset * size as isize).cast(), element * size);
    }
    Ok(host.base.addr())
}

impl Contents {
    fn of(buffer: Buffer) -> Result<Self> {
        let size = buffer.element_size();
        let mut bytes = Box::<[u8]>::new_uninit_slice(buffer.len() * size);
        // SAFETY: the elements are only read, and the copy has room for each.
        let address = unsafe {
            each_element(buffer, false, |at, offset| bytes[offset..].as_mut_ptr().copy_from_nonoverlapping(at, size))
        }?;
        Ok(Self { bytes, shape: buffer.shape().into(), address })
    }
}

impl Snapshot {
    /// Fails if a capture cannot come to the host.
    pub fn take(launch: Launch) -> Result<Self> {
        let mut all = Vec::new();
        launch.captures.iter().for_each(|capture| capture.show(&mut |buffer| all.push(Contents::of(buffer))));
        let members = launch.captures.len()..launch.instance().plan.program().captures.len();
        all.extend(members.map(|member| Contents::of(launch.buffer(member))));
        all.into_iter().collect::<Result<_>>().map(Self)
    }

    /// As [`Self::take`], once that has succeeded.
    pub fn of(launch: Launch) -> Self {
        Self::take(launch).or_raise()
    }

    pub fn bytes(&self, capture: usize) -> &Bytes {
        &self.0[capture].bytes
    }

    pub fn shape(&self, capture: usize) -> &[usize] {
        &self.0[capture].shape
    }

    /// For each capture in `swaps`, the one whose memory in `earlier` it has.
    pub fn sources(&self, earlier: &Self, swaps: &[(usize, usize)]) -> Vec<(usize, usize)> {
        let swapped = || (0..self.0.len()).filter(|&capture| swaps.iter().any(|&(a, b)| capture == a || capture == b));
        let source = |capture: usize| {
            [capture].into_iter().chain(swapped()).find(|&source| earlier.0[source].address == self.0[capture].address)
        };
        swapped().map(|capture| (capture, source(capture).unwrap_or(capture))).collect()
    }

    /// Puts back all that the code may have written.
    pub fn restore(&self, launch: Launch, variables: &[Compared]) {
        for (at, saved) in self.0.iter().enumerate() {
            let capture = launch.captures.get(at);
            capture.iter().for_each(|capture| capture.forget_pushes(saved.shape[0]));
            let is_result = variables.iter().any(|it| it.capture == at && it.result.is_some());
            let has_atomics =
                variables.iter().any(|it| it.capture == at && it.ty.contains(&|ty| matches!(ty, Ty::Atomic(_))));
            if capture.map_or(is_result, |capture| capture.is_exclusive() || is_result && has_atomics) {
                // SAFETY: the capture is exclusive or holds atomics, and gets back bytes that it had.
                unsafe {
                    let buffer = launch.buffer_mut(at);
                    let size = buffer.element_size();
                    each_element(buffer, true, |at, offset| {
                        at.copy_from_nonoverlapping(saved.bytes[offset..][..size].as_ptr(), size)
                    })
                }
                .or_raise();
            }
        }
    }
}

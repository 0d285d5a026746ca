//! The array that stays wherever it was last used.

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use super::buffer::{Buffer, MAX_RANK, Need, Place};
use super::layout::HostLayout;
use super::mirror::Mirror;
use super::state::Host;
use super::storage::Storage;
use super::{Container, ContainerMut, Growable};
use crate::Offload;
use crate::cuda::interop::{CudaStream, CudaView, CudaViewMut};
use crate::cuda::{DeviceBuffer, Gpu};
use crate::device::{self, Target};
use crate::error::{Error, OrRaise, Result};
use crate::host::{check_index, row_range};

/// A dense row-major array that stays on the GPU between loops, and is never stale on the host.
///
/// Elements are copied only when the other side touches them. Indexing moves a bounded piece, [`row`](Self::row) and
/// ranges move just those elements, and [`as_slice`](Self::as_slice) moves whatever the host lacks. Any access from
/// the host panics if an asynchronous loop that wrote the array has failed, or if the GPU is lost.
///
/// ```
/// # use offload_runtime::Array;
/// let mut grid = Array::<f64, 2>::zeros([3, 4]);
/// grid[[1, 2]] = 5.0;
/// assert_eq!(grid.row(1), [0.0, 0.0, 5.0, 0.0]);
/// assert_eq!(grid.reshape([12])[6], 5.0);
/// ```
pub struct Array<T, const RANK: usize = 1> {
    shape: [usize; RANK],
    len: usize,
    storage: Storage,
    mirror: Mirror,
    elements: PhantomData<T>,
}

/// The number of elements of `shape`, unless their size overflows.
fn count<T>(shape: &[usize]) -> Result<usize> {
    // Empty axes are left out, so that strides cannot overflow either.
    let product = shape.iter().filter(|&&len| len > 0).try_fold(1usize, |product, &len| product.checked_mul(len));
    match product.filter(|&product| std::alloc::Layout::array::<T>(product).is_ok()) {
        Some(_) if shape.contains(&0) => Ok(0),
        Some(product) => Ok(product),
        None => Err(Error::new(format!("the size of an Array of shape {shape:?} overflows"))),
    }
}

fn bytes_of<T: Copy>(value: T) -> Box<[u8]> {
    let mut bytes = vec![0u8; size_of::<T>()].into_boxed_slice();
    // SAFETY: there is room for one `T`.
    unsafe { bytes.as_mut_ptr().cast::<T>().write_unaligned(value) };
    // Padding holds whatever it holds; the optimiser must not reason about it.
    std::hint::black_box(bytes)
}

/// The host side of an array, borrowing its fields apart from the mirror.
#[inline]
fn host<T>(storage: &Storage, len: usize) -> Host<'_> {
    Host { layout: Buffer::dense(std::ptr::null::<T>(), len, Place::Host).layout, storage: Some(storage) }
}

impl<T: Copy, const RANK: usize> Array<T, RANK> {
    /// An array with `value` everywhere. It takes no memory on either side until that side uses it.
    ///
    /// # Panics
    /// If the size overflows.
    #[track_caller]
    pub fn filled(shape: [usize; RANK], value: T) -> Self {
        Self::unplaced(shape, value).or_raise()
    }

    /// An array with the default value everywhere; see [`filled`](Self::filled).
    #[track_caller]
    pub fn zeros(shape: [usize; RANK]) -> Self
    where
        T: Default,
    {
        Self::filled(shape, T::default())
    }

    /// As [`filled`](Self::filled), but takes its memory on the current device now, and fails if there is too little.
    pub fn try_filled(shape: [usize; RANK], value: T) -> Result<Self> {
        let array = Self::unplaced(shape, value)?;
        if let Target::Gpu(gpu) = device::try_current()? {
            let need = Need { range: 0..0, upload: false, write: false };
            array.mirror.for_device(&array.host(), gpu, &need, &format!("Array of shape {shape:?}"))?;
        } else {
            array.storage.allocate()?;
        }
        Ok(array)
    }

    /// As [`zeros`](Self::zeros), but fails as [`try_filled`](Self::try_filled) does.
    pub fn try_zeros(shape: [usize; RANK]) -> Result<Self>
    where
        T: Default,
    {
        Self::try_filled(shape, T::default())
    }

    /// An array whose elements are computed on the host, in row-major order.
    #[track_caller]
    pub fn from_fn(shape: [usize; RANK], mut element: impl FnMut([usize; RANK]) -> T) -> Self {
        let mut at = [0; RANK];
        let items = (0..count::<T>(&shape).or_raise()).map(|_| {
            let item = element(at);
            for axis in (0..RANK).rev() {
                at[axis] += 1;
                if at[axis] < shape[axis] {
                    break;
                }
                at[axis] = 0;
            }
            item
        });
        Array::from_vec(items.collect()).reshape(shape)
    }

    fn unplaced(shape: [usize; RANK], value: T) -> Result<Self> {
        let (len, value) = (count::<T>(&shape)?, bytes_of(value));
        let storage = Storage::unallocated::<T>(len, value.iter().all(|&byte| byte == 0));
        Ok(Self::assemble(shape, storage, Mirror::filled(len, value)))
    }

    /// Sets every element to `value`, and moves nothing.
    pub fn fill(&mut self, value: T) {
        if self.mirror.host_can_write() {
            self.as_mut_slice().fill(value);
        } else {
            *self = Self::filled(self.shape, value);
        }
    }

    /// A copy of the elements, in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<T> {
        self.as_slice().to_vec()
    }

    /// Overwrites [`row`](Self::row) `index`, without first bringing it to the host as `row_mut` must.
    ///
    /// # Panics
    /// If there is no such row, or `items` is not as long as one.
    #[track_caller]
    pub fn set_row(&mut self, index: usize, items: &[T]) {
        let range = row_range(&self.shape, index);
        assert!(items.len() == range.len(), "a row has {} elements, but {} were given", range.len(), items.len());
        self.mirror.write(&host::<T>(&self.storage, self.len), range.clone(), false).or_raise();
        // SAFETY: the storage is allocated and holds the range.
        unsafe { self.base().add(range.start).copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    }

    pub(super) fn duplicate(&self) -> Result<Self> {
        let storage = Storage::unallocated::<T>(self.len, self.storage.zeroed);
        let mirror = self.mirror.duplicate(&self.host(), &host::<T>(&storage, self.len))?;
        Ok(Self::assemble(self.shape, storage, mirror))
    }
}

impl<T, const RANK: usize> Array<T, RANK> {
    fn assemble(shape: [usize; RANK], storage: Storage, mirror: Mirror) -> Self {
        const { assert!(1 <= RANK && RANK <= MAX_RANK, "an Array has 1 to 8 axes") };
        Self { shape, len: shape.iter().product(), storage, mirror, elements: PhantomData }
    }

    #[inline]
    fn host(&self) -> Host<'_> {
        host::<T>(&self.storage, self.len)
    }

    #[inline]
    fn base(&self) -> *mut T {
        self.storage.base().cast()
    }

    /// The same elements in another shape. Moves nothing.
    ///
    /// # Panics
    /// If the number of elements differs.
    #[track_caller]
    pub fn reshape<const NEW: usize>(self, shape: [usize; NEW]) -> Array<T, NEW> {
        let (old, new) = (self.len, count::<T>(&shape).or_raise());
        assert!(old == new, "cannot reshape {:?} ({old} elements) to {shape:?} ({new} elements)", self.shape);
        Array::assemble(shape, self.storage, self.mirror)
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> [usize; RANK] {
        self.shape
    }

    /// All the elements, in row-major order. A copy on the GPU stays valid.
    #[inline]
    #[track_caller]
    pub fn as_slice(&self) -> &[T] {
        self.part(0..self.len)
    }

    /// All the elements, in row-major order. The next loop on the GPU copies them there again.
    #[inline]
    #[track_caller]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        if !self.mirror.host_can_write() {
            self.mirror.write_all(&self.host()).or_raise();
        }
        // SAFETY: every element is current on the host.
        unsafe { slice::from_raw_parts_mut(self.base(), self.len) }
    }

    /// Iterates over [`as_slice`](Self::as_slice).
    #[track_caller]
    pub fn iter(&self) -> slice::Iter<'_, T> {
        self.as_slice().iter()
    }

    /// Iterates over [`as_mut_slice`](Self::as_mut_slice).
    #[track_caller]
    pub fn iter_mut(&mut self) -> slice::IterMut<'_, T> {
        self.as_mut_slice().iter_mut()
    }

    /// The elements whose first index is `index`. Moves no others.
    #[track_caller]
    pub fn row(&self, index: usize) -> &[T] {
        self.part(row_range(&self.shape, index))
    }

    /// The elements whose first index is `index`, to write. Moves no others, now or at the next loop.
    #[track_caller]
    pub fn row_mut(&mut self, index: usize) -> &mut [T] {
        self.part_mut(row_range(&self.shape, index))
    }

    #[inline]
    #[track_caller]
    fn check_range(&self, range: &Range<usize>) {
        let (Range { start, end }, len) = (range, self.len);
        assert!(start <= end, "slice index starts at {start} but ends at {end}");
        assert!(*end <= len, "range end index {end} out of range for slice of length {len}");
    }

    #[inline]
    #[track_caller]
    pub(super) fn part(&self, range: Range<usize>) -> &[T] {
        self.check_range(&range);
        if !self.mirror.host_can_read() {
            self.mirror.read(&self.host(), range.clone()).or_raise();
        }
        // SAFETY: the range is current on the host, and stays so while `self` is borrowed.
        unsafe { slice::from_raw_parts(self.base().add(range.start), range.len()) }
    }

    #[track_caller]
    pub(super) fn part_mut(&mut self, range: Range<usize>) -> &mut [T] {
        self.check_range(&range);
        if !self.mirror.host_can_write() {
            self.mirror.write(&host::<T>(&self.storage, self.len), range.clone(), true).or_raise();
        }
        // SAFETY: the range is current on the host and nowhere else.
        unsafe { slice::from_raw_parts_mut(self.base().add(range.start), range.len()) }
    }

    #[inline]
    #[track_caller]
    fn offset(&self, at: [usize; RANK]) -> usize {
        let mut offset = 0;
        for (index, len) in at.into_iter().zip(self.shape) {
            check_index(len, index);
            offset = offset * len + index;
        }
        offset
    }

    #[inline]
    #[track_caller]
    pub(super) fn element(&self, at: [usize; RANK]) -> &T {
        let at = self.offset(at);
        if !self.mirror.host_can_read_element(at, size_of::<T>()) {
            self.mirror.read_element(&self.host(), at).or_raise();
        }
        // SAFETY: the element is current on the host, and stays so while `self` is borrowed.
        unsafe { &*self.base().add(at) }
    }

    #[inline]
    #[track_caller]
    pub(super) fn element_mut(&mut self, at: [usize; RANK]) -> &mut T {
        let at = self.offset(at);
        if !self.mirror.host_can_write_element(at) {
            self.mirror.write_element(&host::<T>(&self.storage, self.len), at).or_raise();
        }
        // SAFETY: the element is current on the host and nowhere else.
        unsafe { &mut *self.base().add(at) }
    }

    /// The elements in row-major order, in the array's own host memory.
    #[track_caller]
    pub fn into_vec(mut self) -> Vec<T> {
        let len = self.as_slice().len();
        // SAFETY: every element is current on the host.
        unsafe { self.storage.take_vec(len) }
    }
}

impl<T: Copy> Array<T> {
    /// An empty array.
    pub fn new() -> Self {
        Self::from_vec(Vec::new())
    }

    pub(super) fn from_vec(items: Vec<T>) -> Self {
        Self::assemble([items.len()], Storage::from_vec(items), Mirror::on_host())
    }

    /// Appends `item`. Moves no other element.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.extend_from_slice(&[item]);
    }

    /// Appends `items`. Moves no other element.
    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        let len = self.make_room(items.len()).or_raise();
        let base = self.storage.allocate().or_raise().cast::<T>();
        // SAFETY: there is room for the new elements.
        unsafe { base.add(self.len).copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        (self.shape, self.len) = ([len], len);
    }

    /// Prepares for `more` elements, and returns the length with them.
    #[inline]
    fn make_room(&mut self, more: usize) -> Result<usize> {
        let len = self.len.checked_add(more).ok_or_else(|| Error::new("the length of an Array overflows"))?;
        self.storage.reserve(len)?;
        self.mirror.resized(self.len);
        Ok(len)
    }

    /// Keeps the first `len` elements, or all if there are fewer. Moves nothing.
    pub fn truncate(&mut self, len: usize) {
        let len = len.min(self.len);
        self.mirror.resized(len);
        (self.shape, self.len) = ([len], len);
    }

    /// Removes every element. Moves nothing.
    pub fn clear(&mut self) {
        self.truncate(0);
    }
}

impl<T: Offload, const RANK: usize> Array<T, RANK> {
    /// Starts to copy the elements to the current device, if that is a GPU and lacks them. Loops do this themselves;
    /// a call beforehand keeps the copy out of a timing, or finds out early that the array does not fit.
    ///
    /// # Errors
    /// If the GPU has no room for the array.
    pub fn prefetch(&self) -> Result<()> {
        if let Target::Gpu(gpu) = device::try_current()? {
            let need = Need { range: 0..self.len, upload: true, write: false };
            self.mirror.for_device(&self.host(), gpu, &need, "the prefetched Array")?;
        }
        Ok(())
    }

    /// Lends the elements on the current GPU, and its stream, to a kernel or library call that reads them.
    /// What `work` queues on that stream is ordered with the loops before and after it, and need not be waited for.
    ///
    /// # Errors
    /// If the current device is not a GPU, or has no room for the array.
    pub fn with_cuda<R>(&self, work: impl FnOnce(CudaView<'_, T>, &Arc<CudaStream>) -> R) -> Result<R> {
        let (gpu, address) = self.place_for_lending(false)?;
        // SAFETY: every element is on the card, and `work` gets a view for reading.
        unsafe { gpu.lend(address, self.len, |view, stream| work(view.into_view(), stream)) }
    }

    /// As [`with_cuda`](Self::with_cuda), for a kernel or library call that also writes the elements.
    pub fn with_cuda_mut<R>(&mut self, work: impl FnOnce(CudaViewMut<'_, T>, &Arc<CudaStream>) -> R) -> Result<R> {
        let (gpu, address) = self.place_for_lending(true)?;
        // Beforehand, since `work` may write and then panic.
        self.mirror.device_wrote(0..self.len, size_of::<T>());
        // SAFETY: every element is on the card, and the array is borrowed exclusively.
        unsafe { gpu.lend(address, self.len, work) }
    }

    fn place_for_lending(&self, write: bool) -> Result<(&'static Gpu, u64)> {
        let Target::Gpu(gpu) = device::try_current()? else {
            let device = crate::Device::current();
            return Err(Error::new(format!("an Array can be lent to CUDA only on a GPU, and the device is {device}")));
        };
        self.mirror.settle();
        let need = Need { range: 0..self.len, upload: true, write };
        Ok((gpu, self.mirror.for_device(&self.host(), gpu, &need, "the lent Array")?))
    }
}

// SAFETY: the shape is the array's own, and the mirror and storage provide the elements.
unsafe impl<T, const RANK: usize> Container for Array<T, RANK> {
    type Element = T;
    const RANK: usize = RANK;

    #[inline]
    fn buffer(&self) -> Buffer<'_> {
        Buffer::new(HostLayout { shape: &self.shape, ..self.host().layout }, Place::Array(&self.mirror, &self.storage))
    }
}

// SAFETY: the array owns its elements, and is borrowed exclusively.
unsafe impl<T, const RANK: usize> ContainerMut for Array<T, RANK> {
    #[inline]
    fn buffer_mut(&mut self) -> Buffer<'_> {
        Self::buffer(self)
    }
}

// SAFETY: both methods only append.
unsafe impl<T: Copy> Growable for Array<T> {
    fn cut_to(&mut self, len: usize) {
        self.truncate(len);
    }

    fn extend_from_host(&mut self, items: &[T]) {
        self.extend_from_slice(items);
    }

    unsafe fn extend_from_device(&mut self, gpu: &'static Gpu, items: DeviceBuffer, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let (len, size) = (self.make_room(count)?, size_of::<T>());
        if self.is_empty() {
            self.mirror.adopt(items, len);
        } else {
            let need = Need { range: self.len..len, upload: false, write: true };
            let address = self.mirror.for_device(&host::<T>(&self.storage, len), gpu, &need, "the Array pushed to")?;
            gpu.copy(address + (self.len * size) as u64, items.address(), count * size)?;
            self.mirror.device_wrote(need.range, size);
        }
        (self.shape, self.len) = ([len], len);
        Ok(())
    }
}

//! Which side is current for each element of resident data, and the copies that follow from that.
//!
//! Only the first card that holds the data, its home, can be ahead of the host. Other cards hold copies for reading,
//! which come through the host; a write on one of them makes it the home. An element that is current nowhere has the
//! value that the array was filled with.

use std::ops::Range;
use std::ptr;

use super::layout::HostLayout;
use super::ranges::Ranges;
use super::storage::Storage;
use crate::cuda::{DeviceBuffer, Gpu};
use crate::error::Result;

/// The host side of resident data.
#[derive(Clone, Copy)]
pub(super) struct Host<'a> {
    pub layout: HostLayout<'a>,
    /// An `Array`'s own memory, which stands in for `layout.base`.
    pub storage: Option<&'a Storage>,
}

impl<'a> Host<'a> {
    fn allocated(&self) -> Result<HostLayout<'a>> {
        Ok(HostLayout { base: self.storage.map_or(Ok(self.layout.base), Storage::allocate)?, ..self.layout })
    }
}

pub(super) struct DeviceCopy {
    pub memory: DeviceBuffer,
    pub current: Ranges,
}

#[derive(Default)]
pub(super) struct State {
    pub stale_on_host: Ranges,
    /// The home comes first.
    pub copies: Vec<DeviceCopy>,
    /// The bytes of one element.
    pub fill: Box<[u8]>,
}

impl State {
    pub fn position(&self, gpu: &Gpu) -> Option<usize> {
        self.copies.iter().position(|copy| ptr::eq(copy.memory.gpu(), gpu))
    }

    /// Makes `range` current on the host.
    pub fn fetch(&mut self, host: &Host, range: Range<usize>) -> Result<()> {
        let layout = host.allocated()?;
        for stale in self.stale_on_host.within(range) {
            let mut unwritten = vec![stale.clone()];
            if let Some(home) = self.copies.first() {
                for part in home.current.within(stale.clone()) {
                    // SAFETY: no reference to an element exists while it is stale, and the home holds every element.
                    unsafe { layout.download(home.memory.gpu(), home.memory.address(), &part) }?;
                }
                unwritten = home.current.outside(stale.clone());
            }
            if !host.storage.is_some_and(|storage| storage.zeroed) {
                for bytes in unwritten.iter().map(|part| layout.bytes(part)) {
                    // SAFETY: as above; only an `Array` has unwritten elements, and it is dense.
                    unsafe { repeat(&self.fill, layout.base.add(bytes.start), bytes.len()) };
                }
            }
            self.stale_on_host.remove(stale);
        }
        Ok(())
    }

    /// Gives `gpu` room for every element, and returns its place in `copies`.
    pub fn allocate(&mut self, gpu: &'static Gpu, bytes: usize, name: &str) -> Result<usize> {
        let Some(at) = self.position(gpu) else {
            self.copies.push(DeviceCopy { memory: gpu.alloc(bytes, name)?, current: Ranges::default() });
            return Ok(self.copies.len() - 1);
        };
        let old = &mut self.copies[at].memory;
        if old.len() < bytes {
            let roomy = gpu.alloc(bytes.max(old.len() + old.len() / 2), name);
            let new = roomy.or_else(|_| gpu.alloc(bytes, name))?;
            gpu.copy(new.address(), old.address(), old.len())?;
            *old = new;
        }
        Ok(at)
    }

    /// Makes `copies[at]` the home, and the only copy.
    pub fn move_home(&mut self, host: &Host, at: usize) -> Result<()> {
        for part in self.copies[0].current.within(0..host.layout.len) {
            self.fetch(host, part)?;
        }
        self.copies.swap(0, at);
        self.copies.truncate(1);
        Ok(())
    }

    /// Makes `range` current in `copies[at]`.
    pub fn send(&mut self, host: &Host, at: usize, range: Range<usize>) -> Result<()> {
        let (gpu, origin) = (self.copies[at].memory.gpu(), self.copies[at].memory.address());
        for missing in self.copies[at].current.outside(range) {
            if at > 0 {
                self.fetch(host, missing.clone())?;
            }
            for bytes in self.stale_on_host.within(missing.clone()).iter().map(|part| host.layout.bytes(part)) {
                gpu.fill(origin + bytes.start as u64, bytes.len(), &self.fill)?;
            }
            for part in self.stale_on_host.outside(missing.clone()) {
                // SAFETY: the part is current on the host, and the copy has room for every element.
                unsafe { host.allocated()?.upload(gpu, origin, &part) }?;
            }
            self.copies[at].current.insert(missing);
        }
        Ok(())
    }

    /// The same values, for an `Array` whose host side is `to`. What the home has is copied there and nowhere else.
    pub fn duplicate(&self, from: &Host, to: &Host) -> Result<Self> {
        let all = 0..from.layout.len;
        let mut twin = Self { stale_on_host: self.stale_on_host.clone(), copies: Vec::new(), fill: self.fill.clone() };
        if let Some(home) = self.copies.first() {
            let (gpu, parts) = (home.memory.gpu(), home.current.within(all.clone()));
            if let (Some(first), Some(last)) = (parts.first(), parts.last()) {
                let memory = gpu.alloc(from.layout.bytes(&all).len(), "Array::clone")?;
                let bytes = from.layout.bytes(&(first.start..last.end));
                let offset = bytes.start as u64;
                gpu.copy(memory.address() + offset, home.memory.address() + offset, bytes.len())?;
                twin.copies.push(DeviceCopy { memory, current: home.current.clone() });
            }
            parts.into_iter().for_each(|part| twin.stale_on_host.insert(part));
        }
        for bytes in twin.stale_on_host.outside(all).iter().map(|part| from.layout.bytes(part)) {
            let (from, to) = (from.allocated()?.base, to.allocated()?.base);
            // SAFETY: both arrays are dense and of one length, and these elements are current in `from`.
            unsafe { to.add(bytes.start).copy_from_nonoverlapping(from.add(bytes.start), bytes.len()) };
        }
        Ok(twin)
    }
}

/// Fills `bytes` at `to`, a multiple of the pattern's length, with copies of `pattern`.
unsafe fn repeat(pattern: &[u8], to: *mut u8, bytes: usize) {
    const TILE_BYTES: usize = 16 << 10;
    if bytes > 0 {
        let tile = pattern.repeat(bytes.min(TILE_BYTES).div_ceil(pattern.len()));
        for at in (0..bytes).step_by(tile.len()) {
            // SAFETY: the caller's, and the copy ends at `bytes`.
            unsafe { to.add(at).copy_from_nonoverlapping(tile.as_ptr(), tile.len().min(bytes - at)) };
        }
    }
}

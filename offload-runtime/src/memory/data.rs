//! The guards behind `data(..)`, which keep a plain container on a card for a while.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use super::buffer::{Buffer, Place};
use super::mirror::Mirror;
use super::{Container, ContainerMut, Growable};
use crate::cuda::{DeviceBuffer, Gpu};
use crate::error::{OrRaise, Result};

/// Stands in for a container inside `data(..)`. Dereferencing it gives the container with its current values, and
/// dropping it writes them back. Over a container that is resident already, it only passes requests on.
///
/// Its functions are not methods, so that they hide none of the container's.
pub struct Data<'a, C: Container + ?Sized, const EXCLUSIVE: bool> {
    /// Not a reference, since a shared borrow of the guard may bring elements back.
    container: NonNull<C>,
    mirror: Mirror,
    members: Members,
    borrow: PhantomData<&'a mut C>,
}

/// A mirror for each member of a holder that a loop has used. No loop writes through them, so the host is always current.
#[derive(Default)]
struct Members(OnceLock<Box<(Vec<usize>, Mirror, Members)>>);

impl Members {
    fn at(&self, path: &[usize]) -> &Mirror {
        let (own, mirror, rest) = &**self.0.get_or_init(|| Box::new((path.into(), Mirror::on_host(), Self::default())));
        if own == path { mirror } else { rest.at(path) }
    }
}

// SAFETY: the guard is a borrow of `C`, and the mirror's lock orders what it writes under `&self`.
unsafe impl<C: Container + Sync + ?Sized, const EXCLUSIVE: bool> Sync for Data<'_, C, EXCLUSIVE> {}
// SAFETY: as for `&mut C` and `&C`.
unsafe impl<C: Container + Send + Sync + ?Sized, const EXCLUSIVE: bool> Send for Data<'_, C, EXCLUSIVE> {}

impl<'a, C: Container + ?Sized> Data<'a, C, false> {
    /// Guards a container that is only read.
    pub fn shared(container: &'a C) -> Self {
        Self {
            container: container.into(),
            mirror: Mirror::on_host(),
            members: Members::default(),
            borrow: PhantomData,
        }
    }
}

impl<'a, C: Container + ?Sized> Data<'a, C, true> {
    /// Guards a container that may be written.
    pub fn exclusive(container: &'a mut C) -> Self {
        let container = NonNull::from(container);
        container.expose_provenance();
        Self { container, mirror: Mirror::on_host(), members: Members::default(), borrow: PhantomData }
    }

    /// The container, whose elements may be stale. Any member of a holder may now change.
    #[inline]
    fn peek_mut(&mut self) -> &mut C {
        if self.members.0.get().is_some() {
            self.members = Members::default();
        }
        // SAFETY: the guard holds the exclusive borrow.
        unsafe { self.container.as_mut() }
    }

    /// Calls a function named `swap`. Only std's can do without the elements.
    #[inline]
    pub fn swap_by<F: FnOnce(&mut C, &mut C) -> R, R>(this: &mut Self, other: &mut Data<'_, C, true>, swap: F) -> R {
        if !std::any::type_name::<F>().starts_with("core::mem::swap<") {
            return swap(this, other);
        }
        std::mem::swap(&mut this.mirror, &mut other.mirror);
        swap(this.peek_mut(), other.peek_mut())
    }

    /// The container, of which element `at` of the row-major order may be read and written. Other elements may be
    /// stale, and must not be written. Moves a bounded piece.
    #[inline]
    #[track_caller]
    pub fn around_mut(this: &mut Self, at: usize) -> &mut C {
        if !this.mirror.host_can_write_element(at) {
            // SAFETY: the guard borrows the container, and the mirror is no part of it.
            let buffer = Self::describe(unsafe { this.container.as_ref() });
            if at < buffer.len() {
                this.mirror.write_element(&buffer.host(), at).or_raise();
            }
        }
        this.peek_mut()
    }

    /// The container, ready for `container[*at]` to be written. Moves a bounded piece.
    #[inline]
    #[track_caller]
    pub fn at_mut<'g, I: Any>(this: &'g mut Self, at: &I) -> &'g mut C {
        match <dyn Any>::downcast_ref(at) {
            Some(&element) => Self::around_mut(this, element),
            None => this,
        }
    }
}

impl<C: Container + ?Sized, const EXCLUSIVE: bool> Data<'_, C, EXCLUSIVE> {
    /// The container, for its shape only: its elements may be stale. Moves nothing.
    #[inline]
    pub fn peek(this: &Self) -> &C {
        // SAFETY: the guard borrows the container.
        unsafe { this.container.as_ref() }
    }

    /// `member`, which lies at `path` in the holder, as one that stays on a card.
    pub(crate) fn guard_member<'g>(this: &'g Self, path: &[usize], member: Buffer<'g>) -> Buffer<'g> {
        guarded(member, this.members.at(path), false)
    }

    /// The number of elements. Moves nothing.
    #[inline]
    pub fn len(this: &Self) -> usize {
        Self::peek(this).buffer().len()
    }

    /// Whether there are no elements. Moves nothing.
    #[inline]
    pub fn is_empty(this: &Self) -> bool {
        Self::len(this) == 0
    }

    /// The container, of which element `at` of the row-major order is current. Moves a bounded piece.
    #[inline]
    #[track_caller]
    pub fn around(this: &Self, at: usize) -> &C {
        if !this.mirror.host_can_read_element(at, size_of::<C::Element>()) && at < Self::len(this) {
            this.mirror.read_element(&Self::describe(Self::peek(this)).host(), at).or_raise();
        }
        Self::peek(this)
    }

    /// The container, ready for `container[*at]` to be read. Moves a bounded piece. The caller indexes it, as `C` may
    /// be a reference to what can be indexed.
    #[inline]
    #[track_caller]
    pub fn at<'g, I: Any>(this: &'g Self, at: &I) -> &'g C {
        <dyn Any>::downcast_ref(at).map_or_else(|| &**this, |&element| Self::around(this, element))
    }

    /// The container's buffer, through which elements may be brought back. They are only ever stale after
    /// `buffer_mut`, which exposes a pointer that may write them.
    #[inline]
    fn describe(container: &C) -> Buffer<'_> {
        let mut buffer = container.buffer();
        buffer.layout.base = ptr::with_exposed_provenance_mut(buffer.layout.base.expose_provenance());
        buffer
    }
}

#[inline]
fn guarded<'a>(buffer: Buffer<'a>, mirror: &'a Mirror, exclusive: bool) -> Buffer<'a> {
    match buffer.place {
        Place::Host => Buffer::new(buffer.layout, Place::Guarded(mirror, exclusive)),
        _ => buffer,
    }
}

// SAFETY: as for `C`, with the mirror keeping the elements current.
unsafe impl<C: Container + ?Sized, const EXCLUSIVE: bool> Container for Data<'_, C, EXCLUSIVE> {
    type Element = C::Element;
    const RANK: usize = C::RANK;

    #[inline]
    fn buffer(&self) -> Buffer<'_> {
        guarded(Self::describe(Self::peek(self)), &self.mirror, false)
    }
}

// SAFETY: as for `C`.
unsafe impl<C: ContainerMut + ?Sized> ContainerMut for Data<'_, C, true> {
    #[inline]
    fn buffer_mut(&mut self) -> Buffer<'_> {
        // SAFETY: the guard holds the exclusive borrow.
        let buffer = unsafe { self.container.as_mut() }.buffer_mut();
        buffer.layout.base.expose_provenance();
        guarded(buffer, &self.mirror, true)
    }
}

// SAFETY: as for `C`. Stale elements move with the rest, and stay marked as stale.
unsafe impl<C: Growable + ?Sized> Growable for Data<'_, C, true> {
    fn cut_to(&mut self, len: usize) {
        self.mirror.resized(len.min(Self::len(self)));
        self.peek_mut().cut_to(len);
    }

    fn extend_from_host(&mut self, items: &[C::Element]) {
        self.mirror.resized(Self::len(self));
        self.peek_mut().extend_from_host(items);
    }

    unsafe fn extend_from_device(&mut self, gpu: &'static Gpu, items: DeviceBuffer, count: usize) -> Result<()> {
        self.mirror.resized(Self::len(self));
        // SAFETY: the caller's.
        unsafe { self.peek_mut().extend_from_device(gpu, items, count) }
    }
}

impl<C: Container + ?Sized, const EXCLUSIVE: bool> Deref for Data<'_, C, EXCLUSIVE> {
    type Target = C;

    #[inline]
    #[track_caller]
    fn deref(&self) -> &C {
        if !self.mirror.host_can_read() {
            let buffer = Self::describe(Self::peek(self));
            self.mirror.read(&buffer.host(), 0..buffer.len()).or_raise();
        }
        Self::peek(self)
    }
}

impl<C: Container + ?Sized> DerefMut for Data<'_, C, true> {
    #[inline]
    #[track_caller]
    fn deref_mut(&mut self) -> &mut C {
        if !self.mirror.host_can_write() {
            self.mirror.write_all(&Self::describe(Self::peek(self)).host()).or_raise();
        }
        self.mirror.resized(0);
        self.peek_mut()
    }
}

impl<C: Container + ?Sized, const EXCLUSIVE: bool> Drop for Data<'_, C, EXCLUSIVE> {
    fn drop(&mut self) {
        // A deferred panic comes afterwards, when the mirror is dropped, so that it loses nothing.
        if !self.mirror.host_can_read() {
            let buffer = Self::describe(Self::peek(self));
            match self.mirror.fetch(&buffer.host(), 0..buffer.len()) {
                Err(error) if std::thread::panicking() => eprintln!("offload: `data` could not write back: {error}"),
                result => result.or_raise(),
            }
        }
    }
}

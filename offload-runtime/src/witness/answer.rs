//! Turns probes into the compiler's slots.

use super::providers::is_provided;
use super::{Call, Capture, Foreseen, Inferred, Linked, Offload, Probe, Typed};
use crate::error::OrRaise;
use offload_compiler::syntax::Source;
use offload_compiler::ty::{Prim, RecordKind, Ty};
use offload_compiler::unit::{Slot, Unit};

/// What rustc has said so far about one piece of code.
#[derive(Default)]
pub struct Answers {
    pub(super) slots: Vec<Slot>,
    captures: Vec<Ty>,
}

/// Fills in [`Answers`]. Its address tells one instantiation of generic code from another.
pub type Describe = fn(&mut Answers);

/// The one value of a closure that captures only probes.
fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a name in upper case must be a constant or a static in offloaded code") };
    // SAFETY: `F` has no bytes, it is `Copy`, and the caller was given one.
    unsafe { std::mem::zeroed() }
}

/// `describe` as a function.
#[inline]
pub fn describer<F: Fn(&mut Answers) + Copy>(_describe: F) -> Describe {
    |answers| conjure::<F>()(answers)
}

/// The probes that a probe of a tuple of them stands for.
pub fn parts<T: Copy>(_: Probe<T>) -> T {
    conjure()
}

/// The unit whose IR is `encoded`.
pub fn unit(encoded: &[u8], file: &'static str, debug: bool, describe: Describe) -> Unit {
    let mut answers = Answers::default();
    describe(&mut answers);
    Unit { source: Source::decode(encoded), captures: answers.captures, slots: answers.slots, file, debug }
}

impl Answers {
    /// The next capture's type.
    pub fn capture<T: Capture + ?Sized>(&mut self, _: Probe<T>) {
        self.captures.push(T::ty());
    }

    /// An expression's type.
    pub fn ty<T: Typed + ?Sized>(&mut self, _: Probe<T>) {
        self.slots.push(Slot::Type(T::ty()));
    }

    /// The type of an expression that is laid out in memory.
    pub fn stored<T: Offload>(&mut self, probe: Probe<T>) {
        self.ty(probe);
    }

    /// The type of a vector's elements.
    pub fn element<T: Offload>(&mut self, _: Probe<Vec<T>>) {
        self.slots.push(Slot::Type(T::ty()));
    }

    /// A constant's value.
    pub fn constant<T: Capture + ?Sized>(&mut self, _: Probe<T>, value: &T) {
        self.slots.push(constant_of(value));
    }

    /// What a method or an associated function is.
    ///
    /// `Owner` is `T` once `R` is known, which it never is if rustc has found no such function.
    pub fn call<const NAME: u64, const MAY_WRITE: bool, Class, Via, T: ?Sized, Owner, Args, R>(
        &mut self,
        _: Probe<R>,
        _: Probe<Args>,
        _: Probe<Class>,
        _: Probe<T>,
    ) where
        R: Inferred<T, Then = Owner>,
        Owner: Call<Via, NAME, Class, Args, R, Receiver: Foreseen<MAY_WRITE>> + ?Sized,
    {
        self.slots.push(Owner::slot());
    }

    /// Panics unless the last slot names a routine, or `F` is the built-in function that it is taken for.
    pub fn provided<F>(&mut self, _: Probe<F>) {
        let function = std::any::type_name::<F>();
        assert!(
            matches!(self.slots.last(), Some(Slot::Routine(_))) || is_provided(function),
            "offloaded code calls `{function}`, but would run the built-in function of that name; \
             call num-traits' own, or write yours as a function with `#[offload(routine)]`"
        );
    }

    /// What a free function is. For std's, the type of its result is all that matters.
    pub fn function<L: Linked>(&mut self, _: Probe<L>) {
        self.slots.push(L::slot());
    }

    /// Replaces the last slot by a result's type, unless it names a routine.
    pub fn or_result<R: Typed>(&mut self, _: Probe<R>) {
        if let Some(slot @ Slot::Plain) = self.slots.last_mut() {
            *slot = Slot::Type(R::ty());
        }
    }

    /// Replaces the last slot by the value of a function that has no arguments, unless it names a routine.
    pub fn or_value<R: Capture>(&mut self, _: Probe<R>, function: impl FnOnce() -> R) {
        if let Some(slot) = self.slots.last_mut().filter(|slot| !matches!(slot, Slot::Routine(_))) {
            *slot = constant_of(&function());
        }
    }

    /// A format string.
    pub fn format<F: Fn(&[&[u8]]) -> String + Copy>(&mut self, _format: F) {
        self.slots.push(Slot::Format(|args| conjure::<F>()(args), Vec::new()));
    }

    /// The type of the last format string's next argument, which `value` takes on too.
    pub fn printed<T: Printable<Via, Value = V> + ?Sized, Via, V: Recorded>(&mut self, _: Probe<T>, _value: Probe<V>) {
        if let Some(Slot::Format(_, types)) = self.slots.last_mut() {
            types.push(V::ty());
        }
    }
}

fn constant_of<T: Capture + ?Sized>(value: &T) -> Slot {
    fn fixed(ty: Ty, len: usize) -> Ty {
        match ty {
            Ty::Ref(referent) => Ty::Ref(fixed(Ty::clone(&referent), len).into()),
            Ty::Buffer(element, _) => Ty::Array(element, len),
            ty => ty,
        }
    }
    let buffer = value.captured();
    let ty = fixed(T::ty(), buffer.len());
    assert!(
        !ty.contains(&|ty| matches!(ty, Ty::Atomic(_))),
        "offloaded code reaches a static atomic only by calling its methods in the loop itself"
    );
    let stored = match ty.peeled() {
        Ty::Text => Ty::Array(Ty::Prim(Prim::U8).into(), buffer.len()),
        ty => ty.clone(),
    };
    let mut bytes = vec![0; stored.size()];
    // SAFETY: it is only read, and the buffer holds a value of this type.
    unsafe { copy_value(&stored, buffer.value(false).or_raise(), &mut bytes) };
    Slot::Constant(ty, bytes)
}

/// Copies the initialised bytes of a value, and leaves the rest of `to` as it is.
///
/// # Safety
/// `from` points to a value of `ty`.
pub(crate) unsafe fn copy_value(ty: &Ty, from: *const u8, to: &mut [u8]) {
    // SAFETY: each part lies within the value, a primitive has no padding, and an option's value is read only if it has one.
    unsafe {
        match ty {
            Ty::Array(element, len) => {
                (0..*len).map(|at| at * element.size()).for_each(|at| copy_value(element, from.add(at), &mut to[at..]))
            }
            Ty::Record(_) if ty.is(RecordKind::Option) && *from == 0 => to[..ty.size()].fill(0),
            Ty::Record(record) => record
                .fields
                .iter()
                .for_each(|field| copy_value(&field.ty, from.add(field.offset), &mut to[field.offset..])),
            _ => to[..ty.size()].copy_from_slice(std::slice::from_raw_parts(from, ty.size())),
        }
    }
}

/// What offloaded code can print.
#[diagnostic::on_unimplemented(
    message = "offloaded code cannot print the type `{Self}`",
    label = "it cannot be recorded on the GPU",
    note = "it can print what can live on the GPU, and strings; print a slice element by element"
)]
pub trait Printable<Via> {
    /// What is recorded.
    type Value: Recorded;
}

#[diagnostic::do_not_recommend]
impl<T: Offload> Printable<()> for T {
    type Value = T;
}

#[diagnostic::do_not_recommend]
impl<T: Printable<Via> + ?Sized, Via> Printable<(Via,)> for &T {
    type Value = T::Value;
}

#[diagnostic::do_not_recommend]
impl<T: Printable<Via> + ?Sized, Via> Printable<(Via,)> for &mut T {
    type Value = T::Value;
}

/// What a formatter reads from bytes.
pub trait Recorded: Typed {
    /// # Safety
    /// `bytes` are those of such a value.
    unsafe fn read(bytes: &[u8]) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Offload> Recorded for T {
    unsafe fn read(bytes: &[u8]) -> Self {
        // SAFETY: the caller's.
        unsafe { bytes[..size_of::<T>()].as_ptr().cast::<T>().read_unaligned() }
    }
}

#[diagnostic::do_not_recommend]
impl Recorded for String {
    unsafe fn read(bytes: &[u8]) -> Self {
        Self::from_utf8_lossy(bytes).into()
    }
}

/// An argument of a format string.
///
/// # Safety
/// `bytes` are those of a `V`.
pub unsafe fn argument<V: Recorded>(bytes: &[u8], _: Probe<V>) -> V {
    // SAFETY: the caller's.
    unsafe { V::read(bytes) }
}

//! Types, as rustc inferred them and laid them out.

use crate::unit::Unit;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A primitive type. `usize` and `isize` are 64 bits wide, and appear as `U64` and `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Prim {
    Bool,
    Char,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F16,
    F32,
    F64,
}

impl Prim {
    /// The size in bytes, which is also the alignment.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::Char | Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::I128 | Self::U128 => 16,
        }
    }

    /// The width in bits.
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128)
    }

    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer, which `bool` and `char` are not.
    #[inline]
    pub const fn is_int(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool | Self::Char)
    }

    /// The unsigned integer of `size` bytes.
    pub const fn unsigned(size: usize) -> Self {
        match size {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            8 => Self::U64,
            _ => Self::U128,
        }
    }

    /// The name in generated code, where the prelude defines Rust's names. `char` is a `u32` there.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::I128 => "i128",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 | Self::Char => "u32",
            Self::U64 => "u64",
            Self::U128 => "u128",
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }
}

/// The type of a value or of a captured variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// Not known: every type is this while the macro expands.
    Unknown,
    /// A primitive.
    Prim(Prim),
    /// `num_complex::Complex` of a float.
    Complex(Prim),
    /// A fieldless enum, held as its discriminant.
    Enum(Arc<Enum>),
    /// A struct, a tuple, a range or an `Option`.
    Record(Arc<Record>),
    /// `[T; N]`.
    Array(Arc<Ty>, usize),
    /// A container whose extents are known at launch, with its element and rank: a slice, `Vec` or `Array`.
    Buffer(Arc<Ty>, usize),
    /// A shared or exclusive reference.
    Ref(Arc<Ty>),
    /// A `std::sync::atomic` value.
    Atomic(Prim),
    /// The address of a value on the device. Only the compiler makes these.
    Pointer(Arc<Ty>),
    /// A struct with `#[offload]`, which stays on the host. Each member that is used is a capture of its own.
    Holder(Arc<[Member]>),
    /// A string, which stays on the host and can only be printed.
    Text,
}

/// One field of a [`Ty::Holder`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The name, or the position in a tuple struct.
    pub name: &'static str,
    /// The type, unless it exists only on the host.
    pub ty: Option<Ty>,
    /// Whether an exclusive borrow of the struct can change its value or its elements.
    pub is_writable: bool,
}

/// A fieldless enum.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enum {
    /// The integer that holds the discriminant.
    pub repr: Prim,
    /// Whether `==` compares discriminants, as a derived `PartialEq` does.
    pub plain_equality: bool,
    /// Whether `<` compares discriminants, as a derived `PartialOrd` does.
    pub plain_order: bool,
}

/// A type with fields at known offsets.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// What the fields mean.
    pub kind: RecordKind,
    /// The size in bytes.
    pub size: usize,
    /// The fields, in the order of their declaration.
    pub fields: Vec<Field>,
    /// Its operators, for generic code, where rustc cannot name them.
    pub operators: Operators,
}

/// The operators between two values of one struct that are routines, by their methods' names.
#[derive(Debug, Default)]
pub struct Operators(pub Vec<(&'static str, Routine)>);

type Routine = fn() -> Unit;

impl Operators {
    pub(crate) fn find(&self, name: &str) -> Option<fn() -> Unit> {
        self.0.iter().find(|operator| operator.0 == name).map(|operator| operator.1)
    }
}

// They follow from the rest of the type, and functions have no identity to compare.
impl PartialEq for Operators {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Operators {}

impl Hash for Operators {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// What the fields of a [`Record`] mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecordKind {
    /// A user's struct, with its name.
    Struct(&'static str),
    /// A tuple, with the fields `0`, `1` and so on.
    Tuple,
    /// An `Option`, with the fields `some` and `value`.
    Option,
    /// A half-open range, with the fields `start` and `end`.
    Range,
}

/// One field of a [`Record`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The name, or the position in a tuple.
    pub name: &'static str,
    /// The offset in bytes.
    pub offset: usize,
    /// The type.
    pub ty: Ty,
}

impl Ty {
    /// The size in bytes of a value that can be stored.
    pub fn size(&self) -> usize {
        match self {
            Self::Prim(prim) | Self::Atomic(prim) => prim.size(),
            Self::Complex(part) => 2 * part.size(),
            Self::Enum(layout) => layout.repr.size(),
            Self::Record(record) => record.size,
            Self::Array(element, len) => element.size() * len,
            Self::Pointer(_) | Self::Ref(_) => 8,
            Self::Unknown | Self::Buffer(..) | Self::Holder(_) | Self::Text => 0,
        }
    }

    /// The primitive that holds this value, if one does.
    pub fn prim(&self) -> Option<Prim> {
        match self {
            Self::Prim(prim) | Self::Atomic(prim) => Some(*prim),
            Self::Enum(layout) => Some(layout.repr),
            _ => None,
        }
    }

    /// The type behind any references.
    pub fn peeled(&self) -> &Self {
        if let Self::Ref(inner) = self { inner.peeled() } else { self }
    }

    /// The fields of a record or of a complex number.
    pub fn fields(&self) -> Vec<Field> {
        match self {
            Self::Record(record) => record.fields.clone(),
            Self::Complex(part) => [("re", 0), ("im", part.size())]
                .map(|(name, offset)| Field { name, offset, ty: Self::Prim(*part) })
                .into(),
            _ => Vec::new(),
        }
    }

    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<Field> {
        self.fields().into_iter().find(|field| field.name == name)
    }

    /// The type of an element, or of what a pointer points to.
    pub fn element(&self) -> Self {
        match self {
            Self::Array(element, _) | Self::Buffer(element, _) | Self::Pointer(element) => Self::clone(element),
            _ => Self::Unknown,
        }
    }

    /// Whether this is a record of the given kind.
    pub fn is(&self, kind: RecordKind) -> bool {
        matches!(self, Self::Record(record) if record.kind == kind)
    }

    /// Whether `test` holds for this type or for one within it.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(inner, _) | Self::Buffer(inner, _) | Self::Ref(inner) => inner.contains(test),
                _ => self.fields().iter().any(|field| field.ty.contains(test)),
            }
    }

    /// Calls `visit` with the offset and type of each primitive within a value that lies at `offset`.
    pub fn for_each_leaf(&self, offset: usize, visit: &mut impl FnMut(usize, Prim)) {
        match self {
            Self::Array(element, len) => {
                (0..*len).for_each(|at| element.for_each_leaf(offset + at * element.size(), visit))
            }
            _ if let Some(prim) = self.prim() => visit(offset, prim),
            _ => self.fields().iter().for_each(|field| field.ty.for_each_leaf(offset + field.offset, visit)),
        }
    }
}

impl Prim {
    /// The least and greatest values of an integer, `bool` or `char` of at most 64 bits.
    pub fn bounds(self) -> Option<(i128, i128)> {
        match self {
            Self::Bool => Some((0, 1)),
            _ if self.is_float() || self.bits() > 64 => None,
            _ if self.is_signed() => Some((-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1)),
            _ => Some((0, (1 << self.bits()) - 1)),
        }
    }

    /// The integer that the low bits of `bits` stand for.
    pub fn value(self, bits: u128) -> i128 {
        let spare = 128 - self.bits();
        if self.is_signed() { (bits << spare) as i128 >> spare } else { ((bits << spare) >> spare) as i128 }
    }

    /// The integer whose little-endian bytes begin `bytes`.
    pub fn read(self, bytes: &[u8]) -> i128 {
        self.value(bytes[..self.size()].iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }
}

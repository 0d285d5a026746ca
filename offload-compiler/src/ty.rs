//! Types, as rustc inferred them and laid them out.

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
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer, which `bool` and `char` are not.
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

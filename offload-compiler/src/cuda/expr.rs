//! Operands, places and operations as C expressions.

use super::names::member;
use super::types::{Member, alignment};
use super::{Emitter, Param};
use crate::builtins;
use crate::ir::{ArrayId, BinOp, Op, Operand, Origin, Place, Root, Step, Storage, VarId};
use crate::ty::{Prim, Ty};

#[derive(Clone)]
pub(super) struct Code {
    pub text: String,
    /// Whether it needs parentheses to be an operand.
    pub compound: bool,
    /// Whether a store could change its value.
    pub volatile: bool,
}

fn literal(prim: Prim, bits: u128) -> String {
    let value = prim.value(bits);
    let text = match prim {
        Prim::Bool => (bits == 1).to_string(),
        Prim::F32 if f32::from_bits(bits as u32).is_finite() => format!("{:?}f", f32::from_bits(bits as u32)),
        Prim::F64 if f64::from_bits(bits as u64).is_finite() => format!("{:?}", f64::from_bits(bits as u64)),
        Prim::F16 => format!("f16{{{bits}}}"),
        Prim::F32 | Prim::F64 => {
            format!("rt::bit_cast<{}>({})", prim.name(), literal(Prim::unsigned(prim.size()), bits))
        }
        Prim::U32 | Prim::Char => format!("{value}u"),
        Prim::U64 => format!("{value}ull"),
        Prim::I32 if value != i32::MIN.into() => value.to_string(),
        Prim::I64 if value != i64::MIN.into() => format!("{value}ll"),
        Prim::I128 | Prim::U128 => format!("{}(u128({}ull) << 64 | {}ull)", prim.name(), bits >> 64, bits as u64),
        Prim::I32 | Prim::I64 => format!("{}({bits}ull)", prim.name()),
        _ => format!("{}({value})", prim.name()),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// `code` with `$0`, `$1` and so on replaced.
fn substitute(code: &str, args: &[String]) -> String {
    let mut pieces = code.split('$');
    let first = pieces.next().unwrap_or("").to_string();
    pieces.fold(first, |text, piece| text + &args[usize::from(piece.as_bytes()[0] - b'0')] + &piece[1..])
}

impl Emitter<'_> {
    pub fn is_narrow(&self, var: VarId) -> bool {
        self.schedule.is_narrow(var)
    }

    pub fn type_of(&mut self, var: VarId) -> String {
        if self.is_narrow(var) { "int".into() } else { self.types.name(&self.program[var].ty) }
    }

    /// Names a parameter, adding it if it is new.
    pub fn param(&mut self, what: Param, name: &str, ty: &Ty) -> String {
        let at = self.params.iter().position(|known| known.what == what).unwrap_or_else(|| {
            let (name, size, alignment) = (self.names.fresh(name), ty.size(), alignment(ty));
            self.params.push(Member { what, name, ty: self.types.name(ty), size, alignment });
            self.params.len() - 1
        });
        format!("params.{}", self.params[at].name)
    }

    pub fn tuning(&mut self, index: usize, name: &str) -> String {
        self.param(Param::Tuning(index), name, &Ty::Prim(Prim::U64))
    }

    pub fn variable(&mut self, var: VarId) -> String {
        let info = &self.program[var];
        let param = match &info.origin {
            _ if let Some(bound) = self.bound.get(&var) => return bound.clone(),
            Origin::Capture(capture) if !info.mutable => Param::Value(*capture),
            Origin::Extent(array, axis) if let Storage::Capture(capture) = self.program[*array].storage => {
                Param::Extent(capture, *axis)
            }
            Origin::Constant(bytes) => {
                let name = self.names.fresh(&info.name);
                let words: Vec<_> = bytes
                    .chunks(8)
                    .map(|word| format!("{:#x}", word.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
                    .collect();
                let words = if words.is_empty() { "0".into() } else { words.join(", ") };
                self.globals += &format!("alignas(16) __device__ const u64 {name}[] = {{{words}}};\n");
                let table = format!("(*(const {}*){name})", self.types.name(&info.ty));
                return self.bound.entry(var).or_insert(table).clone();
            }
            _ => return self.names.var(var, &info.name),
        };
        let name = self.param(param, &info.name, &info.ty);
        if self.is_narrow(var) { format!("int({name})") } else { name }
    }

    /// `operand` in the type that it is held in, fit to stand alone.
    pub fn loose(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Const(prim, bits) if prim.bits() == 64 && self.fits_int(operand) => {
                literal(Prim::I32, prim.value(bits) as u32 as u128)
            }
            Operand::Const(prim, bits) => literal(prim, bits),
            Operand::Var(var) => {
                self.inlined.get(&var).map(|code| code.text.clone()).unwrap_or_else(|| self.variable(var))
            }
        }
    }

    /// `operand` in the type that it is held in, fit to be an operand.
    pub fn held(&mut self, operand: Operand) -> String {
        let compound = operand.var().and_then(|var| self.inlined.get(&var)).is_some_and(|code| code.compound);
        if compound { format!("({})", self.loose(operand)) } else { self.loose(operand) }
    }

    /// `operand` in its own type, fit to be an operand.
    pub fn exact(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Const(prim, bits) => literal(prim, bits),
            // Known to be unsigned, a length compares with a 32-bit index in one instruction.
            Operand::Var(var) if self.is_narrow(var) && matches!(self.program[var].origin, Origin::Extent(..)) => {
                format!("u64(u32({}))", self.loose(operand))
            }
            Operand::Var(var) if self.is_narrow(var) => {
                format!("{}({})", self.types.name(&self.program[var].ty), self.loose(operand))
            }
            Operand::Var(_) => self.held(operand),
        }
    }

    fn fits_int(&self, operand: Operand) -> bool {
        match operand {
            Operand::Const(prim, _) => {
                prim.bits() == 64 && operand.as_int().is_some_and(|value| i32::try_from(value).is_ok())
            }
            Operand::Var(var) => self.is_narrow(var),
        }
    }

    pub fn array(&mut self, array: ArrayId) -> String {
        self.names.array(array, &self.program[array].name)
    }

    pub fn place(&mut self, place: &Place) -> String {
        let root = match place.root {
            Root::Element(array, index) if let Some((register, _)) = self.registers.get(&(array, index)) => {
                register.clone()
            }
            root => self.in_memory(root),
        };
        self.follow(root, &place.path)
    }

    pub fn in_memory(&mut self, root: Root) -> String {
        match root {
            Root::Var(var) => {
                self.inlined.get(&var).map(|code| format!("({})", code.text)).unwrap_or_else(|| self.variable(var))
            }
            Root::Element(array, index) => {
                let holder = self.stand_ins.get(&array).cloned().unwrap_or_else(|| self.array(array));
                format!("{holder}[{}]", self.loose(index))
            }
            Root::Pointee(pointer, index) => format!("{}[{}]", self.held(pointer), self.loose(index)),
        }
    }

    pub fn follow(&mut self, root: String, path: &[Step]) -> String {
        path.iter().fold(root, |text, step| match step {
            Step::Field(name) => format!("{text}.{}", member(name)),
            Step::Index(index) => format!("{text}.at[{}]", self.loose(*index)),
        })
    }

    fn template(&mut self, code: &str, args: &[Operand]) -> String {
        substitute(code, &args.iter().map(|&arg| self.exact(arg)).collect::<Vec<_>>())
    }

    /// The value of `var`, in the type that it is held in.
    pub fn operation(&mut self, var: VarId, op: &Op) -> Code {
        let (ty, narrow) = (self.program[var].ty.clone(), self.is_narrow(var));
        let operands = op.operands();
        let small = !operands.is_empty() && operands.iter().all(|&operand| self.fits_int(operand));
        let used = operands.iter().copied().chain(if let Op::Load(place) = op {
            place.operands().chain(place.root_var().map(Operand::Var)).collect()
        } else {
            Vec::new()
        });
        let mut volatile = used.filter_map(|operand| self.inlined.get(&operand.var()?)).any(|code| code.volatile);
        let code = |text: String, compound: bool| Code { text, compound, volatile };
        let infix = |this: &mut Self, a, symbol: &str, b| format!("{} {symbol} {}", this.held(a), this.held(b));
        let (text, compound) = match *op {
            Op::Binary(op, a, b) if small && op.is_comparison() => {
                return code(infix(self, a, op.spelling().0, b), true);
            }
            Op::Binary(op @ (BinOp::Div | BinOp::Rem), a, b) if small && narrow && ty == Ty::Prim(Prim::U64) => {
                return code(format!("int(u32({}) {} u32({}))", self.loose(a), op.spelling().0, self.loose(b)), false);
            }
            Op::Binary(op, a, b) if small && narrow && !matches!(op, BinOp::Shl | BinOp::Shr) => {
                return code(infix(self, a, op.spelling().0, b), true);
            }
            Op::Min(a, b) | Op::Max(a, b) if small && narrow => {
                return code(
                    format!(
                        "{}({}, {})",
                        if matches!(op, Op::Min(..)) { "min" } else { "max" },
                        self.loose(a),
                        self.loose(b)
                    ),
                    false,
                );
            }
            Op::Cast(a) if narrow && self.program.prim_of(a).is_some_and(|from| !from.is_float()) => {
                return code(format!("int({})", self.loose(a)), false);
            }
            Op::Load(ref place) => {
                volatile |= match place.root {
                    Root::Var(root) => self.program[root].mutable,
                    Root::Element(array, _) => self.written[array.0],
                    Root::Pointee(..) => true,
                };
                // A cursor is held as an `int` where it fits.
                let widens = !narrow && place.root_var().is_some_and(|root| self.is_narrow(root));
                (
                    if widens { format!("{}({})", self.types.name(&ty), self.place(place)) } else { self.place(place) },
                    false,
                )
            }
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Neg(a) => (format!("-{}", self.exact(a)), true),
            Op::Not(a) if ty == Ty::Prim(Prim::Bool) => (format!("!{}", self.exact(a)), false),
            Op::Not(a) => (format!("{}(~{})", self.types.name(&ty), self.exact(a)), false),
            Op::Cast(a) => match (self.program.prim_of(a), ty.prim()) {
                (Some(from), Some(to)) if from.is_float() || to == Prim::F16 || from.bits() > 64 => {
                    (self.template(&builtins::cast(from, to), &[a]), false)
                }
                _ => (format!("{}({})", self.conversion(&ty), self.loose(a)), false),
            },
            Op::Select(..) => (self.template("$0 ? $1 : $2", &operands), true),
            Op::Min(..) => (self.template("rt::least($0, $1)", &operands), false),
            Op::Max(..) => (self.template("rt::greatest($0, $1)", &operands), false),
            Op::Count { inclusive, .. } => {
                (self.template(&format!("rt::trip_count($0, $1, {inclusive})"), &operands), false)
            }
            Op::Overflows(BinOp::Shl | BinOp::Shr, a, b) => (
                self.template(&format!("$0 < 0 || $0 >= {}", self.program.prim_of(a).map_or(0, Prim::bits)), &[b]),
                true,
            ),
            Op::Overflows(op, ..) => {
                let test = ["rt::add_overflows", "rt::sub_overflows", "rt::mul_overflows", "rt::div_overflows"]
                    .into_iter()
                    .find(|name| name.contains(op.spelling().1));
                (self.template(&format!("{}($0, $1)", test.unwrap_or_default()), &operands), false)
            }
            Op::Within(a) | Op::Running(_, a) => (self.exact(a), false),
            Op::Builtin(ref code, _) => {
                (format!("{}({})", self.conversion(&ty), self.template(code, &operands)), false)
            }
            Op::AddressOf { ref place, .. } => (format!("{}(&{})", self.types.name(&ty), self.place(place)), false),
            Op::Atomic(ref code, ref place, _) => {
                let args: Vec<_> = std::iter::once(format!("&{}", self.place(place)))
                    .chain(operands.iter().map(|&arg| self.exact(arg)))
                    .collect();
                (substitute(code, &args), false)
            }
            Op::Stamp(counter) => (self.stamps.get(&counter).cloned().unwrap_or("1ull".into()), false),
        };
        if narrow {
            Code { text: format!("int({text})"), compound: false, volatile }
        } else {
            Code { text, compound, volatile }
        }
    }

    /// The function that converts a value to `ty`.
    fn conversion(&mut self, ty: &Ty) -> String {
        let name = self.types.name(ty);
        if matches!(ty, Ty::Prim(Prim::I16 | Prim::U16)) { format!("rt::low_bits<{name}>") } else { name }
    }

    fn binary(&mut self, op: BinOp, a: Operand, b: Operand) -> (String, bool) {
        let (prim, symbol) = (self.program.prim_of(a).unwrap_or(Prim::U8), op.spelling().0);
        let (left, right, name) = (self.exact(a), self.exact(b), prim.name());
        let natural = prim.is_float() || prim.size() >= 4;
        match op {
            BinOp::Shl => (format!("{name}(rt::Wrapping<{name}>({left}) << ({right} & {}))", prim.bits() - 1), false),
            BinOp::Div if matches!(prim, Prim::F32 | Prim::F64) && a.var().is_some() && self.reads_floats => {
                (format!("rt::divide({left}, {right})"), false)
            }
            BinOp::Shr => (format!("{name}({left} >> ({right} & {}))", prim.bits() - 1), false),
            BinOp::Add | BinOp::Sub | BinOp::Mul if prim.is_signed() || !natural => {
                (format!("rt::wrapping_{}({left}, {right})", op.spelling().1), false)
            }
            _ if natural || op.is_comparison() => (format!("{left} {symbol} {right}"), true),
            _ => (format!("{name}({left} {symbol} {right})"), false),
        }
    }
}

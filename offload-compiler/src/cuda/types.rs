//! C types with Rust's layouts.

use super::Field;
use super::names::{identifier, member};
use crate::ty::{RecordKind, Ty};

#[derive(Default)]
pub(super) struct Types {
    pub definitions: String,
    records: Vec<(Ty, String)>,
}

impl Types {
    pub fn name(&mut self, ty: &Ty) -> String {
        match ty {
            Ty::Complex(part) => format!("Complex<{}>", part.name()),
            Ty::Array(element, len) => format!("rt::Fixed<{}, {len}>", self.name(element)),
            Ty::Pointer(referent) | Ty::Ref(referent) => format!("rt::Pointer<{}>", self.name(referent)),
            Ty::Record(record) => {
                if let Some((_, name)) = self.records.iter().find(|known| known.0 == *ty) {
                    return name.clone();
                }
                let mut fields = ty.fields();
                fields.sort_by_key(|field| (field.offset, field.ty.size()));
                let (mut members, mut end) = (String::new(), 0);
                let gap = |from: usize, to: usize| {
                    if to > from { format!(" u8 Gap{from}[{}];", to - from) } else { String::new() }
                };
                for field in fields {
                    // C gives even an empty struct a byte.
                    let storage = if field.ty.size() == 0 { "static constexpr " } else { "" };
                    let initialiser = if field.ty.size() == 0 { "{}" } else { "" };
                    members += &format!(
                        "{} {storage}{} {}{initialiser};",
                        gap(end, field.offset),
                        self.name(&field.ty),
                        member(field.name)
                    );
                    end = end.max(field.offset + field.ty.size());
                }
                let kind = if let RecordKind::Struct(name) = record.kind {
                    identifier(name).replacen("v_", "", 1)
                } else {
                    format!("{:?}", record.kind)
                };
                let name = format!("T{}_{kind}", self.records.len());
                self.definitions += &format!("struct {name} {{{members}{} }};\n", gap(end, record.size));
                self.records.push((ty.clone(), name.clone()));
                name
            }
            // What is left has no type only where control cannot get.
            _ => ty.prim().map_or("u8", |prim| prim.name()).into(),
        }
    }
}

/// The alignment of `ty` in C.
pub(super) fn alignment(ty: &Ty) -> usize {
    match ty {
        Ty::Array(element, _) => alignment(element),
        Ty::Record(_) | Ty::Complex(_) => ty.fields().iter().map(|field| alignment(&field.ty)).max().unwrap_or(1),
        _ => ty.size().max(1),
    }
}

/// One member of a struct that is yet to be laid out.
pub(super) struct Member<T> {
    pub what: T,
    pub name: String,
    pub ty: String,
    pub size: usize,
    pub alignment: usize,
}

/// Orders `members` so that they need no padding. Returns their declarations, their places from `start`, and the end.
pub(super) fn lay_out<T>(mut members: Vec<Member<T>>, start: usize) -> (Vec<String>, Vec<Field<T>>, usize) {
    members.sort_by_key(|member| std::cmp::Reverse(member.alignment));
    let alignment = members.first().map_or(1, |member| member.alignment).max(if start > 0 { 8 } else { 1 });
    let (declarations, mut end) =
        (members.iter().map(|member| format!("{} {};", member.ty, member.name)).collect(), start);
    let place = |member: Member<T>| {
        end += member.size.max(1);
        Field { what: member.what, offset: end - member.size.max(1), size: member.size }
    };
    let fields = members.into_iter().map(place).collect();
    (declarations, fields, end.next_multiple_of(alignment))
}

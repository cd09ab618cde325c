//! As much of BTF, the types in a file's debug information, as libbpf's maps are declared with.

use core::cell::Cell;

use super::elf::{Elf, Text, word};

const MAGIC_AND_VERSION: &[u8] = b"\x9f\xeb\x01";
/// Types are found by walking from the first, so one map may look up only this many. That also
/// ends a cycle.
const MOST_LOOKUPS: u32 = 128;
const POINTER_BYTES: u32 = 8;

const INTEGER: u32 = 1;
const POINTER: u32 = 2;
const ARRAY: u32 = 3;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const ENUM: u32 = 6;
const TYPEDEF: u32 = 8;
const RESTRICT: u32 = 11;
const PROTOTYPE: u32 = 13;
const VARIABLE: u32 = 14;
const SECTION: u32 = 15;
const FLOAT: u32 = 16;
const DECLARATION_TAG: u32 = 17;
const TYPE_TAG: u32 = 18;
const WIDE_ENUM: u32 = 19;

/// Three words, and what its kind adds.
#[derive(Clone, Copy)]
struct Type<'a>(&'a [u8]);

impl Type<'_> {
    fn kind(self) -> u32 {
        word(self.0, 4) >> 24 & 31
    }

    /// The size, or for a kind that refers to another type, its id.
    fn size_or_id(self) -> TypeId {
        TypeId(word(self.0, 8))
    }

    fn bytes(self) -> usize {
        let count = usize::from(word(self.0, 4) as u16);
        12 + match self.kind() {
            INTEGER | VARIABLE | DECLARATION_TAG => 4,
            ARRAY => 12,
            STRUCT | UNION | SECTION | WIDE_ENUM => 12 * count,
            ENUM | PROTOTYPE => 8 * count,
            _ => 0,
        }
    }

    /// Of an array.
    fn elements(self) -> (TypeId, u32) {
        (TypeId(word(self.0, 12)), word(self.0, 20))
    }
}

/// Counted from one.
#[derive(Clone, Copy)]
pub(super) struct TypeId(u32);

pub(super) struct Btf<'a> {
    types: &'a [u8],
    strings: &'a [u8],
    lookups_left: Cell<u32>,
}

impl<'a> Btf<'a> {
    pub fn of(elf: &Elf<'a>) -> Option<Self> {
        let bytes = elf.contents(elf.sections().find(|&it| elf.section_name(it).is(".BTF"))?)?;
        let body = bytes.get(word(bytes, 4) as usize..)?;
        let part = |at| body.get(word(bytes, at) as usize..)?.get(..word(bytes, at + 4) as usize);
        let lookups_left = Cell::new(MOST_LOOKUPS);
        Some(Btf { types: part(8)?, strings: part(16)?, lookups_left })
            .filter(|_| bytes.starts_with(MAGIC_AND_VERSION))
    }

    fn types(&self) -> impl Iterator<Item = Type<'a>> {
        let mut rest = self.types;
        core::iter::from_fn(move || {
            let next;
            (next, rest) = rest.split_at_checked(Type(rest).bytes())?;
            Some(Type(next))
        })
    }

    /// The type behind any typedefs and qualifiers.
    #[inline(never)]
    fn plain(&self, mut id: TypeId) -> Option<Type<'a>> {
        loop {
            self.lookups_left.set(self.lookups_left.get().checked_sub(1)?);
            let found = self.types().nth(id.0.checked_sub(1)? as usize)?;
            if !matches!(found.kind(), TYPEDEF..=RESTRICT | TYPE_TAG) {
                return Some(found);
            }
            id = found.size_or_id();
        }
    }

    fn expect(&self, id: TypeId, kind: u32) -> Option<Type<'a>> {
        self.plain(id).filter(|found| found.kind() == kind)
    }

    /// The members of the struct that the variable `name` is.
    pub fn members(&self, name: &[u8]) -> Option<impl Iterator<Item = (Text<'a>, TypeId)>> {
        let text = |bytes| Text::at(self.strings, word(bytes, 0));
        let variable = self.types().find(|it| it.kind() == VARIABLE && text(it.0).is(name))?;
        let members = self.expect(variable.size_or_id(), STRUCT)?.0.get(12..)?.as_chunks::<12>().0;
        Some(members.iter().map(move |member| (text(member), TypeId(word(member, 4)))))
    }

    /// What `__uint` was given: the length of the array that `member` points to.
    pub fn number(&self, member: TypeId) -> Option<u32> {
        Some(self.expect(self.expect(member, POINTER)?.size_or_id(), ARRAY)?.elements().1)
    }

    /// The size of what `__type` was given, which `member` points to.
    pub fn size(&self, member: TypeId) -> Option<u32> {
        let (mut id, mut count) = (self.expect(member, POINTER)?.size_or_id(), 1u32);
        loop {
            let found = self.plain(id)?;
            match found.kind() {
                ARRAY => {
                    (id, count) = (found.elements().0, count.saturating_mul(found.elements().1))
                }
                POINTER => return Some(count.saturating_mul(POINTER_BYTES)),
                INTEGER | STRUCT | UNION | ENUM | FLOAT | WIDE_ENUM => {
                    return Some(count.saturating_mul(found.size_or_id().0));
                }
                _ => return None,
            }
        }
    }
}

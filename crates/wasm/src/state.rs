//! The instance state: what generated code keeps outside guest memory, and the index that
//! compiling needs.
//!
//! In order: the memory's size, fuel, a stack limit, globals, data segments,
//! the index of globals, types and functions, and last the table, whose size an import can change.
//! Before the last two are filled, their room serves to sort the types and the exports.
//! Numbers are little-endian and naturally aligned.

use crate::INLINES;
use crate::error::{Checked, Problem, require};
use crate::module::Counts;
use crate::region::Region;
use crate::sort::Word;
use crate::types::{GlobalType, TypeId};
use rvjit::Address;

/// The offset of the `i32` that counts fuel down.
pub(crate) const FUEL: u32 = 4;
/// The offset of the memory's current size in bytes. Its address is the state's own, which stored
/// code lists.
pub(crate) const MEMORY_SIZE: u32 = 0;
/// The offset of the stack limit under which an import is running, or zero.
pub(crate) const IMPORT_STACK_LIMIT: u32 = 8;
const GLOBALS: u32 = 16;

const WORD: u32 = 4;
/// Beside a function's type: it is exported, or is the start function.
const IS_ENTERED: u32 = 1 << 31;
/// The same: an export, a global or an element segment names it, so `ref.func` may.
const IS_DECLARED: u32 = 1 << 30;
/// In the place of its type, a leaf has the index of that, above the offset of its body.
const IS_LEAF: u32 = 1 << 29;
const LEAF_OFFSET_BITS: u32 = 21;
/// Holds a value of any type.
pub(crate) const SLOT: u32 = 8;

/// A table element is its function's [`TypeId`], zero if empty, and then its address.
pub(crate) const ELEMENT_ADDRESS: u32 = size_of::<Address>() as u32;
pub(crate) const ELEMENT: u32 = 2 * ELEMENT_ADDRESS;
pub(crate) const HAS_WIDE_ADDRESSES: bool = ELEMENT_ADDRESS > WORD;

/// A data segment is its offset in the module and then its length, zero once dropped.
pub(crate) const SEGMENT_LENGTH: u32 = WORD;
const SEGMENT: u32 = 2 * WORD;

/// The offsets of the parts. The limits in `limits` keep all of them from wrapping.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(crate) globals: Globals,
    segments: u32,
    types: u32,
    functions: u32,
    pub(crate) table: u32,
    sorted_end: u32,
}

/// The offsets of the globals' values and of their index.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Globals {
    values: u32,
    kinds: u32,
}

const fn nth(start: u32, index: u32, size: u32) -> u32 {
    start.wrapping_add(index.wrapping_mul(size))
}

impl Layout {
    pub(crate) fn of(counts: &Counts) -> Self {
        let globals = GLOBALS;
        let segments = nth(globals, counts.globals, SLOT);
        let global_kinds = nth(segments, counts.data_segments.unwrap_or(0), SEGMENT);
        let types = nth(global_kinds, counts.globals, WORD);
        let functions = nth(types, counts.types, WORD);
        let table = nth(functions, counts.functions.wrapping_add(1), WORD) & !(SLOT - 1);
        let globals = Globals { values: globals, kinds: global_kinds };
        Self {
            globals,
            segments,
            types,
            functions,
            table,
            sorted_end: nth(functions, counts.sorted, WORD),
        }
    }

    pub(crate) fn size(&self, table_elements: u32) -> u32 {
        self.element(table_elements).max(self.sorted_end)
    }

    pub(crate) fn function_type(&self, state: &[u8], index: u32) -> TypeId {
        let word = read(state, nth(self.functions, index, WORD)) & !(IS_ENTERED | IS_DECLARED);
        match word.checked_sub(IS_LEAF).filter(|_| INLINES) {
            Some(leaf) => TypeId(read(state, nth(self.types, leaf >> LEAF_OFFSET_BITS, WORD))),
            None => TypeId(word),
        }
    }

    pub(crate) fn element(&self, index: u32) -> u32 {
        nth(self.table, index, ELEMENT)
    }

    pub(crate) fn segment(&self, index: u32) -> u32 {
        nth(self.segments, index, SEGMENT)
    }
}

impl Globals {
    pub(crate) fn value(&self, index: u32) -> u32 {
        nth(self.values, index, SLOT)
    }

    pub(crate) fn read(&self, state: &[u8], index: u32) -> GlobalEntry {
        let [code, mutable, external, _] = read(state, nth(self.kinds, index, WORD)).to_le_bytes();
        let at = self.value(index);
        GlobalEntry {
            ty: GlobalType { code, mutable: mutable != 0 },
            external: external != 0,
            bits: u64::from(read(state, at.wrapping_add(WORD))) << 32 | u64::from(read(state, at)),
        }
    }
}

pub(crate) fn read(state: &[u8], offset: u32) -> u32 {
    let word = state.get(offset as usize..).and_then(<[u8]>::first_chunk);
    word.map_or(0, |&word| u32::from_le_bytes(word))
}

pub(crate) fn write(state: &mut [u8], offset: u32, value: u32) {
    if let Some(word) = state.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut) {
        *word = value.to_le_bytes();
    }
}

#[derive(Clone, Copy)]
pub(crate) struct GlobalEntry {
    pub(crate) ty: GlobalType,
    /// The firmware keeps the value, and `bits` is its address.
    pub(crate) external: bool,
    pub(crate) bits: u64,
}

/// The state while it is being set up.
pub(crate) struct State<'a> {
    pub(crate) region: Region<'a>,
    pub(crate) layout: Layout,
    pub(crate) counts: &'a Counts,
}

impl State<'_> {
    pub(crate) fn write(&mut self, offset: u32, value: u32) {
        write(self.region.bytes, offset, value);
    }

    pub(crate) fn type_id(&self, index: u32) -> Checked<TypeId> {
        require(index < self.counts.types, Problem::UnknownType)?;
        Ok(TypeId(read(self.region.bytes, nth(self.layout.types, index, WORD))))
    }

    /// The index of types, and `count` words to sort, which must be left zero.
    pub(crate) fn types_and_room(&mut self, count: u32) -> (&mut [Word], &mut [Word]) {
        let words = self.region.bytes.get_mut(self.layout.types as usize..).unwrap_or_default();
        let (types, rest) = words
            .as_chunks_mut()
            .0
            .split_at_mut_checked(self.counts.types as usize)
            .unwrap_or_default();
        (types, rest.get_mut(..count as usize).unwrap_or_default())
    }

    pub(crate) fn set_type_id(&mut self, index: u32, id: TypeId) {
        self.write(nth(self.layout.types, index, WORD), id.0);
    }

    pub(crate) fn function_type(&self, index: u32) -> Checked<TypeId> {
        require(index < self.counts.functions, Problem::UnknownFunction)?;
        Ok(self.layout.function_type(self.region.bytes, index))
    }

    pub(crate) fn set_function_type(&mut self, index: u32, id: TypeId) {
        self.write(nth(self.layout.functions, index, WORD), id.0);
    }

    /// Makes the function `index`, which has no marks yet, a leaf if its word has room for that.
    pub(crate) fn set_leaf(&mut self, index: u32, type_index: u32, offset: u32) {
        if type_index < IS_LEAF >> LEAF_OFFSET_BITS && offset >> LEAF_OFFSET_BITS == 0 {
            let word = IS_LEAF | type_index << LEAF_OFFSET_BITS | offset;
            self.write(nth(self.layout.functions, index, WORD), word);
        }
    }

    /// The offset of the body of the function `index`, if that is a leaf.
    pub(crate) fn leaf(&self, index: u32) -> Option<u32> {
        let word = read(self.region.bytes, nth(self.layout.functions, index, WORD));
        (word & IS_LEAF != 0).then_some(word % (1 << LEAF_OFFSET_BITS))
    }

    pub(crate) fn mark_entered(&mut self, index: u32) {
        self.mark(index, IS_ENTERED);
    }

    pub(crate) fn mark_exported(&mut self, index: u32) {
        self.mark(index, IS_ENTERED | IS_DECLARED);
    }

    pub(crate) fn mark_declared(&mut self, index: u32) {
        if index < self.counts.functions {
            self.mark(index, IS_DECLARED);
        }
    }

    fn mark(&mut self, index: u32, marks: u32) {
        let at = nth(self.layout.functions, index, WORD);
        self.write(at, read(self.region.bytes, at) | marks);
    }

    pub(crate) fn is_declared(&self, index: u32) -> bool {
        read(self.region.bytes, nth(self.layout.functions, index, WORD)) & IS_DECLARED != 0
    }

    pub(crate) fn is_entered(&self, index: u32) -> bool {
        read(self.region.bytes, nth(self.layout.functions, index, WORD)) & IS_ENTERED != 0
    }

    pub(crate) fn global(&self, index: u32) -> Checked<GlobalEntry> {
        require(index < self.counts.globals, Problem::UnknownGlobal)?;
        Ok(self.layout.globals.read(self.region.bytes, index))
    }

    pub(crate) fn set_global(&mut self, index: u32, entry: &GlobalEntry) {
        let kind = [entry.ty.code, entry.ty.mutable.into(), entry.external.into(), 0];
        self.write(nth(self.layout.globals.kinds, index, WORD), u32::from_le_bytes(kind));
        let at = self.layout.globals.value(index);
        self.write(at, entry.bits as u32);
        self.write(at.wrapping_add(WORD), (entry.bits >> 32) as u32);
    }

    /// Fills the element at the offset `at`. An `externref` goes where the type does.
    pub(crate) fn set_element(&mut self, at: u32, ty: TypeId, function: Address) {
        self.write(at, ty.0);
        let at = at.wrapping_add(ELEMENT_ADDRESS);
        self.write(at, function.get() as u32);
        if HAS_WIDE_ADDRESSES {
            self.write(at.wrapping_add(WORD), (function.get() >> 32) as u32);
        }
    }
}

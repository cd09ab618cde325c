//! An object file's constants, variables and maps.
//!
//! Invariant (sizes are checked on entry): a program that uses any of them starts only with globals
//! of its own file's sizes. So accesses are checked against constants, or not at all.

use rvjit::{Access, Condition, Place, Type, Value};

use super::{Translator, state_word};
use crate::facts::{Base, Part};
use crate::instruction::{Location, Register};
use crate::maps::Field;
use crate::object::Layout;
use crate::{Region, TrapKind, state};

impl Translator<'_, '_> {
    pub fn check_globals(&mut self, layout: &Layout) {
        for (word, upper, size) in [
            (Region::FILE.word() + 1, false, layout.file),
            (Region::STORAGE.word() + 1, false, layout.readable),
            (Region::STORAGE.word() + 1, true, layout.writable),
            (state::STORAGE, false, layout.total),
        ] {
            let (granted, size) = (self.read_state(word, upper), self.b.i32(size as i32));
            self.trap_if(Condition::Ne, granted, size, TrapKind::NoGlobals);
        }
    }

    fn start_of(&mut self, region: Region) -> Value {
        self.b.load(Type::Ptr, Access::Whole, state_word(self.state, region.word(), false))
    }

    /// The real address of the file or the storage, and how much of it can be read or written.
    pub fn global_region(&mut self, base: Base, write: bool) -> (Value, u32) {
        let size = self.unit.functions.globals.map_or(0, |layout| match (base, write) {
            (Base::File, false) => layout.file,
            (Base::File, true) => 0,
            (_, false) => layout.readable,
            (_, true) => layout.writable,
        });
        (self.start_of(if base == Base::File { Region::FILE } else { Region::STORAGE }), size)
    }

    /// What `bpf_map_lookup_elem` returns, without calling it, if `r1` is known to be an array.
    pub fn look_up_in_array(&mut self) -> Option<Value> {
        let (layout, map) = (self.unit.functions.globals?, self.facts.shape(Register(1)));
        let is_known = map.base == Base::Zero && map.part == Part::None;
        let descriptor = layout.array_descriptor(map.constant as u32).filter(|_| is_known)?;
        let key = self.load(Location { base: Register(2), offset: 0, size: 4 }, false);
        let storage = self.start_of(Region::STORAGE);
        let [capacity, stride, values] = [Field::Capacity, Field::Index, Field::Values].map(|it| {
            let place = Place::new(storage).offset(it.of(descriptor) as i32);
            self.b.load(Type::I32, Access::Whole, place.aligned())
        });
        let skipped = self.b.mul(key, stride);
        let offset = self.b.add(values, skipped);
        let (offset, region) = (self.resize(true, offset), Region::STORAGE.address());
        let (region, null) = (self.b.constant(Type::I64, region), self.b.i64(0));
        let (address, is_there) =
            (self.b.or(region, offset), self.b.compare(Condition::LtU, key, capacity));
        Some(self.b.select(is_there, address, null))
    }
}

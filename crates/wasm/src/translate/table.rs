//! References, and the instructions of tables.
//!
//! An `externref` is an `i32` that the firmware chose. A `funcref` is an `i64`: its function's
//! `TypeId`, under the low 32 bits of its address. Null is zero.

use super::stack::{Class, UNKNOWN, untagged};
use super::{Mode, Translator};
use crate::error::{Checked, Problem, require};
use crate::memory_routines::to_pointer_width;
use crate::opcode::prefixed;
use crate::state::{ELEMENT, ELEMENT_ADDRESS};
use crate::tables::{SIZE, Table};
use crate::trap::Trap;
use crate::types::{FUNCREF, check_reference_type, check_value_type, value_type};
use crate::{build, state};
use rvjit::Type::{I32, I64, Ptr};
use rvjit::{Binary, Condition, Unary, Value};

/// What a loop over elements stores.
#[derive(Clone, Copy)]
enum Source {
    Reference(Value),
    /// The elements from this pointer on.
    Elements(Value),
}

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    pub(super) fn ref_null(&mut self) -> Checked {
        let code = check_reference_type(self.code.byte()?)?;
        self.give_as(code, |this| this.b.constant(value_type(code), 0));
        Ok(())
    }

    pub(super) fn ref_is_null(&mut self) -> Checked {
        let word = self.pop_any()?;
        require(word == UNKNOWN || Class::of(word).is_reference(), Problem::TypeMismatch)?;
        self.give(I32, |this| {
            let reference =
                if word == UNKNOWN { this.b.i32(0) } else { Value::from_bits(untagged(word)) };
            let null = this.b.constant(reference.ty(), 0);
            this.b.compare(Condition::Eq, reference, null)
        });
        Ok(())
    }

    pub(super) fn ref_func(&mut self) -> Checked {
        let index = self.code.u32()?;
        let ty = self.context.state.function_type(index)?;
        self.context.require_declared(index)?;
        self.give_as(FUNCREF, |this| {
            let address = this.b.function_address(this.context.function_id(index));
            let mark = this.context.import_mark(index);
            let address = build::with_constant(this.b, Binary::Or, address, mark as i32);
            let ty = build::word(this.b, ty.0);
            this.pack_function(ty, address)
        });
        Ok(())
    }

    pub(super) fn typed_select(&mut self) -> Checked {
        require(self.code.u32()? == 1, Problem::TypeMismatch)?;
        let code = check_value_type(self.code.byte()?)?;
        let (condition, second, first) = (self.pop(I32)?, self.pop_as(code)?, self.pop_as(code)?);
        self.give_as(code, |this| this.b.select(condition, first, second));
        Ok(())
    }

    fn pack_function(&mut self, ty: Value, address: Value) -> Value {
        let [ty, address] = [ty, address].map(|half| match half.ty() {
            I32 => self.b.unary(Unary::ZextI64, half),
            _ => half,
        });
        let address = build::with_constant(self.b, Binary::Shl, address, 32);
        self.b.or(ty, address)
    }

    fn load_reference(&mut self, element: Value, code: u8) -> Value {
        let first = build::load(self.b, element, 0, I32);
        if code != FUNCREF {
            return first;
        }
        let address = build::load(self.b, element, ELEMENT_ADDRESS, I32);
        self.pack_function(first, address)
    }

    /// The words of an element that holds `reference`.
    fn unpack(&mut self, reference: Value) -> (Value, Option<Value>) {
        if reference.ty() == I32 {
            return (reference, None);
        }
        let high = build::with_constant(self.b, Binary::ShrU, reference, 32);
        let mut address = self.b.unary(Unary::ToI32, high);
        let is_wide = state::HAS_WIDE_ADDRESSES && self.b.constant(Ptr, 0).ty() == I64;
        // A module's code lies within 2 GiB, so any of its functions tells the rest of an address.
        // Null keeps its low bits, which are all that is read back.
        if is_wide {
            let near = self.b.function_address(self.context.function_id(0));
            let low = self.b.unary(Unary::ToI32, near);
            let distance = self.b.sub(address, low);
            let distance = self.b.unary(Unary::SextI64, distance);
            address = self.b.add(near, distance);
        }
        (self.b.unary(Unary::ToI32, reference), Some(address))
    }

    fn store_element(&mut self, element: Value, (first, address): (Value, Option<Value>)) {
        build::store(self.b, element, 0, first);
        address.inspect(|&address| build::store(self.b, element, ELEMENT_ADDRESS, address));
    }

    pub(super) fn read_table(&mut self) -> Checked<Table> {
        self.context.table(self.code.u32()?)
    }

    fn size_of(&mut self, table: &Table) -> Value {
        match table.entry {
            Some(entry) => self.load_state(entry.wrapping_add(SIZE)),
            None => build::word(self.b, table.capacity),
        }
    }

    fn element_pointer(&mut self, table: &Table, index: Value) -> Value {
        let offset = build::with_constant(self.b, Binary::Shl, index, ELEMENT.ilog2() as i32);
        let state = self.state_address();
        let start = build::with_constant(self.b, Binary::Add, state, table.start as i32);
        self.pointer(start, offset)
    }

    /// A pointer to the element `index`, or else `trap`.
    pub(super) fn checked_element(&mut self, table: &Table, index: Value, trap: Trap) -> Value {
        let size = self.size_of(table);
        self.trap_if(Condition::GeU, index, size, trap);
        self.element_pointer(table, index)
    }

    /// The same for `count` elements.
    fn checked_elements(&mut self, table: &Table, index: Value, count: Value) -> Value {
        let size = self.size_of(table);
        self.trap_if(Condition::GtU, count, size, Trap::TableOutOfBounds);
        let last = self.b.sub(size, count);
        self.trap_if(Condition::GtU, index, last, Trap::TableOutOfBounds);
        self.element_pointer(table, index)
    }

    pub(super) fn table_get_or_set(&mut self, sets: bool) -> Checked {
        self.mark_position();
        let table = self.read_table()?;
        let stored = if sets { Some(self.pop_as(table.code)?) } else { None };
        let index = self.pop(I32)?;
        let element = match M::BUILDS {
            true => self.checked_element(&table, index, Trap::TableOutOfBounds),
            false => index,
        };
        match stored {
            Some(reference) if M::BUILDS => {
                let words = self.unpack(reference);
                self.store_element(element, words);
            }
            Some(_) => {}
            None => self.give_as(table.code, |this| this.load_reference(element, table.code)),
        }
        Ok(())
    }

    /// One of the instructions from `table.init` to `table.fill`.
    pub(super) fn prefixed_table(&mut self, number: u32) -> Checked {
        let index = self.code.u32()?;
        let named = match number {
            prefixed::TABLE_INIT | prefixed::ELEM_DROP => self.context.element_segment(index),
            _ => self.context.table(index),
        }?;
        match number {
            prefixed::TABLE_INIT | prefixed::TABLE_COPY => {
                let other = self.read_table()?;
                let is_init = number == prefixed::TABLE_INIT;
                let (to, from) = if is_init { (&other, &named) } else { (&named, &other) };
                self.copy_elements(to, from)?;
            }
            prefixed::ELEM_DROP => {
                if let Some(entry) = named.entry.filter(|_| M::BUILDS) {
                    let zero = build::word(self.b, 0);
                    self.store_state(entry.wrapping_add(SIZE), zero);
                }
            }
            prefixed::TABLE_SIZE => self.give(I32, |this| this.size_of(&named)),
            prefixed::TABLE_GROW => {
                self.consider_table();
                let (count, reference) = (self.pop(I32)?, self.pop_as(named.code)?);
                self.give(I32, |this| this.grow_table(&named, reference, count));
            }
            _ => {
                self.consider_table();
                let (count, reference) = (self.pop(I32)?, self.pop_as(named.code)?);
                let index = self.pop(I32)?;
                if M::BUILDS {
                    let to = self.checked_elements(&named, index, count);
                    self.store_elements(to, Source::Reference(reference), count);
                }
            }
        }
        Ok(())
    }

    fn copy_elements(&mut self, to: &Table, from: &Table) -> Checked {
        require(to.code == from.code, Problem::TypeMismatch)?;
        self.consider_table();
        let (count, source, destination) = (self.pop(I32)?, self.pop(I32)?, self.pop(I32)?);
        if M::BUILDS {
            let to = self.checked_elements(to, destination, count);
            let from = self.checked_elements(from, source, count);
            self.store_elements(to, Source::Elements(from), count);
        }
        Ok(())
    }

    /// A request that fails grows the table by nothing.
    fn grow_table(&mut self, table: &Table, reference: Value, wanted: Value) -> Value {
        let size = self.size_of(table);
        let capacity = build::word(self.b, table.capacity);
        let room = self.b.sub(capacity, size);
        let fails = self.b.compare(Condition::GtU, wanted, room);
        let zero = build::word(self.b, 0);
        if let Some(entry) = table.entry {
            let added = self.b.select(fails, zero, wanted);
            let end = self.element_pointer(table, size);
            self.store_elements(end, Source::Reference(reference), added);
            let grown = self.b.add(size, added);
            self.store_state(entry.wrapping_add(SIZE), grown);
        }
        let all_ones_on_failure = self.b.sub(zero, fails);
        self.b.or(size, all_ones_on_failure)
    }

    /// Writes `count` elements at `to`. A copy to a higher place goes backward.
    fn store_elements(&mut self, to: Value, source: Source, count: Value) {
        if !self.is_live() {
            return;
        }
        // An element costs the same fuel whatever the size of an address.
        let cost = build::with_constant(self.b, Binary::Shl, count, 3);
        self.use_fuel_for(cost);
        let bytes = build::with_constant(self.b, Binary::Shl, count, ELEMENT.ilog2() as i32);
        let bytes = to_pointer_width(self.b, bytes);
        let (mut first, mut stop) = (to, self.b.add(to, bytes));
        let mut step = self.b.constant(Ptr, ELEMENT.into());
        let (words, distance) = match source {
            Source::Reference(reference) => (Some(self.unpack(reference)), step),
            Source::Elements(from) => {
                let backward = self.b.compare(Condition::GtU, to, from);
                let back = self.b.constant(Ptr, u64::from(ELEMENT).wrapping_neg());
                let (last, before) = (self.b.add(stop, back), self.b.add(to, back));
                first = self.b.select(backward, last, first);
                stop = self.b.select(backward, before, stop);
                step = self.b.select(backward, back, step);
                (None, self.b.sub(from, to))
            }
        };
        let (cursor, again, done) = (self.b.variable(Ptr), self.b.label(), self.b.label());
        self.b.set(cursor, first);
        self.b.branch_unless(count, done);
        self.b.bind(again);
        let element = self.b.get(cursor);
        let words = words.unwrap_or_else(|| {
            let from = self.b.add(element, distance);
            let first = build::load(self.b, from, 0, I32);
            (first, Some(build::load(self.b, from, ELEMENT_ADDRESS, Ptr)))
        });
        self.store_element(element, words);
        let next = self.b.add(element, step);
        self.b.set(cursor, next);
        self.b.branch_compare(Condition::Ne, next, stop, again);
        self.b.bind(done);
    }
}

//! Labels as addresses, and jumps to those.

use super::{Access, Builder, Label, Place, Value, Variable};
use crate::compiler::allocate::COMPUTED_JUMPS;
use crate::compiler::record::{Flags, Kind, Ref};
use crate::compiler::{Error, Limit, Operation};
use crate::{Address, Type};

/// The labels that some [computed jumps](Builder::jump_to) can go to.
#[derive(Debug)]
pub struct Targets<'l> {
    labels: &'l [Label],
    /// Where the table of their addresses is, in what the linker has reserved and for the core.
    offset: usize,
    table: Address,
    /// All the jumps put their address in this variable, and go by way of the first.
    address: Variable,
    first: Option<Label>,
}

impl Targets<'_> {
    /// Where the labels' addresses are, one pointer for each, once the function is finished.
    pub fn table(&self) -> Address {
        self.table
    }

    /// The bits of the handles that a [cut](Builder::cut) must keep for later jumps, besides the labels.
    pub fn handles(&self) -> impl Iterator<Item = u32> {
        self.first.map(Label::to_bits).into_iter().chain([self.address.to_bits()])
    }
}

impl Builder<'_> {
    /// Gives addresses to `labels`. They are good only for [`jump_to`](Self::jump_to) with these
    /// targets, and only if some such jump can be reached.
    ///
    /// That serves threaded code, and entering a function at a loop's head: pass it the address, and
    /// start it with the jump.
    pub fn targets<'l>(&mut self, labels: &'l [Label]) -> Targets<'l> {
        self.begin(Operation::Switch);
        if labels.len() >= Ref::SMALL as usize {
            self.fail(Error::Limit(Limit::Operations));
        }
        let word = self.config.word_bytes() as usize;
        let (offset, table) =
            self.linker.reserve(labels.len().wrapping_mul(word), word).unwrap_or_else(|| {
                self.fail(Error::CodeMemoryFull);
                Default::default()
            });
        Targets { labels, offset, table, address: self.variable(Type::Ptr), first: None }
    }

    /// The address of the label at `index` of `targets`, as a pointer.
    pub fn label_address(&mut self, targets: &Targets<'_>, index: usize) -> Value {
        self.doing = Operation::Switch;
        if index >= targets.labels.len() {
            self.refuse(Error::WrongCount);
        }
        let entry = targets.table.plus(index.wrapping_mul(self.config.word_bytes() as usize));
        let entry = self.constant(Type::Ptr, entry.get());
        self.load(Type::Ptr, Access::Whole, Place::new(entry).aligned())
    }

    /// Goes to `address`, which must be that of one of `targets`. Nothing checks that.
    pub fn jump_to(&mut self, targets: &mut Targets<'_>, address: Value) {
        self.set(targets.address, address);
        if let Some(first) = targets.first {
            return self.jump(first);
        } else if !self.flow.is_reachable {
            return;
        }
        let first = *targets.first.insert(self.label());
        self.bind(first);
        let address = self.get(targets.address);
        self.doing = Operation::Switch;
        let (address, table) =
            (self.operand(address, address.ty()), self.int(targets.offset as i32));
        let count = targets.labels.len() as u32;
        (self.function.traits.has_switches, self.function.traits.is_exotic) = (true, true);
        self.function.computed_jumps = Some(&COMPUTED_JUMPS);
        let at = self.append_effect(Kind::Switch, Flags::COMPUTED, |record| {
            record.dispatch().set_entry(address).set_table(table).set_count(count);
        });
        self.await_cases(at, count);
        targets.labels.iter().for_each(|&label| self.case(label));
    }
}

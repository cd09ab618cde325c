//! Where `gotox` can go.
//!
//! Its register holds a byte offset in the function's section. For a `switch`, clang has just
//! loaded that from a jump table, and then only the table's entries can follow. Any other `gotox`
//! goes by way of the function's *dispatcher*, a target after its last instruction, which leads to
//! every label whose address the program can hold.

use rvjit::{Binary, Builder};

use super::{Target, Targets};
use crate::facts::Facts;
use crate::instruction::{Instruction, Location, Operand, Register, SLOT_BYTES, Table};

/// How many slots before a `gotox` its table is looked for. clang needs four, and a few for copies.
const LOOKBEHIND: usize = 32;

impl<'a> Targets<'a> {
    /// The table of which the `gotox` at `jump` takes an entry. That is then the last 64-bit load
    /// before it, and no path joins between the two.
    #[inline(never)]
    pub fn table(&self, b: &Builder<'_>, jump: u32, register: Register) -> Option<Table<'a>> {
        let bit = |register: Register| 1u16 << (register.0 & 15);
        // The registers that the entry comes from, and then those that its address is the sum of.
        let (mut wanted, mut is_address) = (bit(register), false);
        for index in (self.body.start..jump).rev().take(LOOKBEHIND) {
            self.rows.at(b, index + 1).is_none().then_some(())?;
            // Only the second half of a 64-bit load is no instruction.
            let Ok(instruction) = self.code.decode(index) else { continue };
            let written = Facts::UNKNOWN.result(&instruction).map_or(0, |(to, _)| bit(to));
            let is_wanted = wanted & written != 0;
            wanted &= !written;
            match instruction {
                Instruction::Call(_) => return None,
                Instruction::Load { from: Location { base, size: 8, .. }, .. } if !is_address => {
                    is_wanted.then_some(())?;
                    (wanted, is_address) = (bit(base), true);
                }
                _ if !is_wanted => {}
                Instruction::Move { wide: true, from: Operand::Register(from), .. } => {
                    wanted |= bit(from);
                }
                _ if !is_address => return None,
                Instruction::Binary { wide: true, operation: Binary::Add, from, .. } => {
                    wanted |= written | if let Operand::Register(it) = from { bit(it) } else { 0 };
                }
                Instruction::Address { .. } => return self.code.1?.table(index),
                _ => {}
            }
        }
        None
    }

    /// The instruction of this function that is `offset` bytes into its section.
    pub(super) fn labelled(&self, offset: u64) -> Option<u32> {
        let slots = u32::try_from(offset / SLOT_BYTES as u64).ok()?;
        let index = self.section_start.checked_add(slots)?;
        let is_whole = offset.is_multiple_of(SLOT_BYTES as u64) && self.code.can_start(index);
        (is_whole && self.body.contains(&index)).then_some(index)
    }

    /// Where a table's `entry` leads.
    pub fn case(&self, b: &Builder<'_>, entry: [u8; 8]) -> Option<Target> {
        self.rows.at(b, self.labelled(u64::from_le_bytes(entry))?)
    }

    /// Only a function with a `gotox` has one.
    pub fn dispatcher(&self, b: &Builder<'_>) -> Option<Target> {
        self.rows.at(b, self.body.end)
    }
}

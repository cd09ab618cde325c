//! What the firmware of a dynamic language does to the generated code that called it.

use super::{RecordWord, TRAP_CODE, Testbed, word_at};
use crate::{Fault, Register};
use rvjit::{Address, SideExit, TrapCode};

/// More than any stack holds, so that a damaged list is a fault and not a hang.
const MOST_ROOT_FRAMES: usize = 1 << 20;

impl Testbed {
    /// In a [handler of side exits](rvjit::Builder::handle_side_exits), which is firmware that takes
    /// two pointers, gives the exit's number and words from its `arguments`.
    pub fn side_exit(&self, arguments: &[u64]) -> Result<(u16, Vec<u32>), Fault> {
        let &[table, registers] = arguments else {
            return Err(self.machine.fault("a handler of side exits takes two pointers"));
        };
        let fault = std::cell::Cell::new(None);
        let load = |address: Address| match self.machine.read(address.get(), 4) {
            Ok(bytes) => bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)),
            Err(error) => {
                fault.set(Some(error));
                0
            }
        };
        let (number, words) = SideExit::decode(Address::new(table), Address::new(registers), load);
        let words = words.collect();
        fault.take().map_or(Ok((number, words)), Err)
    }

    /// Does what [`RootList::update`](rvjit::RootList::update) does to the list at `list`.
    pub fn update_roots(
        &mut self,
        list: u64,
        mut visit: impl FnMut(u64) -> u64,
    ) -> Result<(), Fault> {
        let machine = &mut self.machine;
        let (size, mut frame) = (machine.isa().word_bytes(), list);
        for _ in 0..MOST_ROOT_FRAMES {
            frame = machine.read_word(frame)?;
            if frame == 0 {
                return Ok(());
            }
            for index in 0..machine.read_word(frame.wrapping_add(size))? {
                let root = frame.wrapping_add((2 + index) * size);
                machine.write_word(root, visit(machine.read_word(root)?))?;
            }
        }
        Err(machine.fault("the list of roots has no end"))
    }

    /// In a [firmware](Self::firmware) function, raises a trap with a
    /// [handle](rvjit::Builder::trap_handle) that it was passed. That happens once it has returned,
    /// and its results are then ignored.
    pub fn raise(&mut self, handle: u64, code: TrapCode) -> Result<(), Fault> {
        let machine = &mut self.machine;
        // A handle with a tag is a block: the record's address, and then the saved float registers.
        let (block, float_bytes) = (handle & !3, 4 * (handle & 3) as usize);
        let record = if float_bytes == 0 { block } else { machine.read_word(block)? };
        let landing = machine.read_word(word_at(machine, record, RecordWord::Landing))?;
        // Real firmware does not give back what it has saved.
        let fixed = Register::SP.bit() | Register::x(3).bit() | Register::x(4).bit();
        machine.clobber(!(fixed | machine.call_rules().pinned));
        machine.put(Register(self.config.get_abi().trap_frame().index()), record);
        let floats = Register::each_in(machine.call_rules().preserved()).filter(|it| it.is_float());
        for (index, register) in (1..).zip(floats) {
            let bytes = machine.read(block + 8 * index, float_bytes)?;
            let bits = bytes.iter().rfold(u64::MAX, |bits, &byte| bits << 8 | u64::from(byte));
            machine.put(register, bits);
        }
        machine.put(TRAP_CODE, if code.get() == 0 { 256 } else { code.get().into() });
        machine.put(Register::RA, machine.pc);
        machine.host.onward = Some(landing);
        Ok(())
    }
}

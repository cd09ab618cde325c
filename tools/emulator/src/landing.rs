//! Zicfilp's landing pads.
//!
//! A core faults at the instruction that is no pad. The machine looks ahead from the jump instead,
//! so that other instructions pay nothing for the check.

use crate::isa::ext;
use crate::{Cause, Machine, Register};

/// `lpad`, which is `auipc zero`, without its label.
const LPAD: u32 = 0x017;
const LABEL_SHIFT: u32 = 12;
const EXPECTED_LABEL: Register = Register::x(7);
/// A jump through `ra` or `t0` is a return, and one through `t2` is one that software has checked.
const TRUSTED: [Register; 3] = [Register::RA, Register::x(5), EXPECTED_LABEL];

impl Machine {
    /// Whether an indirect jump, or a call from the host, must land on an `lpad`. This is the
    /// switch that `mseccfg.MLPE` is on a core: it starts off, and does nothing without Zicfilp.
    /// Host functions count as having a pad.
    pub fn enforce_landing_pads(&mut self, enforced: bool) {
        self.enforces_landing_pads = enforced && self.isa.has(ext::ZICFILP);
    }

    /// Checks a jump through the register `base`.
    #[inline]
    pub(crate) fn check_indirect_jump(&self, base: u8, target: u64) -> Result<(), Cause> {
        if TRUSTED.contains(&Register(base)) { Ok(()) } else { self.expect_landing_pad(target) }
    }

    pub(crate) fn expect_landing_pad(&self, target: u64) -> Result<(), Cause> {
        // What is not code memory is a host function, or has a fault of its own.
        if !self.enforces_landing_pads || self.memory.code_at(target).is_none() {
            return Ok(());
        }
        let word = self.read_bits(target, 4).unwrap_or(0) as u32;
        let labels = [0, self.register(EXPECTED_LABEL) as u32 >> LABEL_SHIFT];
        let is_pad = labels.iter().any(|label| word == label << LABEL_SHIFT | LPAD);
        if is_pad && target.is_multiple_of(4) { Ok(()) } else { Err(Cause::NoLandingPad(target)) }
    }
}

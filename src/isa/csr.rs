//! Control and status registers.

use super::{Target, look_up};

/// The number of a control and status register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Csr(u16);

/// A name that a CSR has on some targets. Vendors reuse numbers, so one may have several rows.
struct Row {
    name: &'static str,
    csr: Csr,
    condition: u16,
}

include!(concat!(env!("OUT_DIR"), "/csrs.rs"));

impl Csr {
    /// The CSR at `number`. An instruction refuses one that needs more than 12 bits.
    pub const fn new(number: u16) -> Csr {
        Csr(number)
    }

    /// The CSR that has this lower-case name on `target`.
    pub fn by_name(name: &str, target: &Target) -> Option<Csr> {
        let row = ROWS.get(usize::from(look_up(&ROWS_BY_NAME, name)?))?;
        holds(row.condition, target).then_some(row.csr)
    }

    /// Its number.
    #[inline(always)]
    pub const fn number(self) -> u16 {
        self.0
    }

    /// Its name on `target`, if it has one.
    pub fn name(self, target: &Target) -> Option<&'static str> {
        ROWS.iter().rfind(|row| row.csr == self && holds(row.condition, target)).map(|row| row.name)
    }
}

//! Memory as terms: bytes that are not known, and the stores made over them.

use super::primitive::Primitive;
use super::term::{Term, Terms};

#[derive(Default)]
pub(crate) struct Memory<'m> {
    /// What each address holds at first, if that is given.
    pub given: Option<&'m dyn Fn(u64) -> u8>,
    /// Each address read so far, and the variable for its byte unless an earlier address equals it.
    first_reads: Vec<(Term, Term)>,
    pub stores: Vec<StoredByte>,
}

pub(crate) struct StoredByte {
    /// Whether the store happens.
    pub happens: Term,
    pub address: Term,
    pub byte: Term,
}

impl Memory<'_> {
    fn initial(&mut self, terms: &mut Terms, address: Term) -> Term {
        if let (Some(given), Some(address)) = (self.given, terms.as_constant(address)) {
            return terms.constant(given(address as u64).into(), 8);
        }
        let position =
            self.first_reads.iter().position(|read| read.0 == address).unwrap_or_else(|| {
                self.first_reads.push((address, terms.variable(8)));
                self.first_reads.len() - 1
            });
        let earlier = self.first_reads[..position].iter();
        earlier.rfold(self.first_reads[position].1, |otherwise, &(other, byte)| {
            let is_same = terms.binary(Primitive::Eq, address, other);
            terms.choose(is_same, byte, otherwise)
        })
    }

    pub(crate) fn byte(&mut self, terms: &mut Terms, address: Term) -> Term {
        let initial = self.initial(terms, address);
        self.stores.iter().fold(initial, |before, store| {
            let is_here = terms.binary(Primitive::Eq, address, store.address);
            let is_here = terms.all([is_here, store.happens]);
            terms.choose(is_here, store.byte, before)
        })
    }

    /// Little-endian, and at least one byte.
    pub(crate) fn load(&mut self, terms: &mut Terms, address: Term, bytes: u32) -> Term {
        let lowest = self.byte(terms, address);
        (1..bytes).fold(lowest, |lower, offset| {
            let address = terms.with_number(Primitive::Add, address, offset.into());
            let byte = self.byte(terms, address);
            terms.binary(Primitive::Concat, byte, lower)
        })
    }

    pub(crate) fn store(&mut self, terms: &mut Terms, happens: Term, address: Term, value: Term) {
        for offset in 0..terms.width(value) / 8 {
            let address = terms.with_number(Primitive::Add, address, offset.into());
            self.stores.push(StoredByte {
                happens,
                address,
                byte: terms.extract(value, 8 * offset, 8),
            });
        }
    }
}

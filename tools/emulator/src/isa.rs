//! ISA strings, such as `rv32imac_zba`.

use std::fmt;
use std::str::FromStr;

use crate::packed::Draft;

/// One bit for each extension that changes what the decoder accepts.
pub(crate) mod ext {
    pub const M: u64 = 1 << 0;
    pub const ZMMUL: u64 = 1 << 1;
    pub const ZAAMO: u64 = 1 << 2;
    pub const ZALRSC: u64 = 1 << 3;
    pub const F: u64 = 1 << 4;
    pub const D: u64 = 1 << 5;
    pub const C: u64 = 1 << 6;
    pub const ZCA: u64 = 1 << 7;
    pub const ZCF: u64 = 1 << 8;
    pub const ZCD: u64 = 1 << 9;
    pub const ZCB: u64 = 1 << 10;
    pub const ZCMP: u64 = 1 << 11;
    pub const ZICOND: u64 = 1 << 12;
    pub const ZICBOM: u64 = 1 << 13;
    pub const ZICBOZ: u64 = 1 << 14;
    pub const ZAWRS: u64 = 1 << 15;
    pub const ZBA: u64 = 1 << 16;
    pub const ZBB: u64 = 1 << 17;
    pub const ZBC: u64 = 1 << 18;
    pub const ZBS: u64 = 1 << 19;
    pub const ZBKB: u64 = 1 << 20;
    pub const ZBKC: u64 = 1 << 21;
    pub const ZBKX: u64 = 1 << 22;
    pub const ZKND: u64 = 1 << 23;
    pub const ZKNE: u64 = 1 << 24;
    pub const ZKNH: u64 = 1 << 25;
    pub const ZKSED: u64 = 1 << 26;
    pub const ZKSH: u64 = 1 << 27;
    pub const ZFH: u64 = 1 << 28;
    pub const ZFHMIN: u64 = 1 << 29;
    pub const ZACAS: u64 = 1 << 30;
    pub const ZABHA: u64 = 1 << 31;
    pub const ZFA: u64 = 1 << 32;
    pub const ZFINX: u64 = 1 << 33;
    pub const ZDINX: u64 = 1 << 34;
    pub const ZHINX: u64 = 1 << 35;
    pub const ZHINXMIN: u64 = 1 << 36;
    pub const ZILSD: u64 = 1 << 37;
    pub const ZCLSD: u64 = 1 << 38;
    pub const ZCE: u64 = 1 << 39;
    pub const ZCMT: u64 = 1 << 40;
    pub const ZIMOP: u64 = 1 << 41;
    pub const ZCMOP: u64 = 1 << 42;
    pub const ZALASR: u64 = 1 << 43;
    pub const ZICFILP: u64 = 1 << 44;
}

/// The extensions that `name` turns on, with those it implies.
fn extensions_named(name: &str) -> Option<u64> {
    use ext::*;
    Some(match name {
        "g" => M | ZMMUL | ZAAMO | ZALRSC | F | D,
        "m" => M | ZMMUL,
        "a" => ZAAMO | ZALRSC,
        "f" => F,
        "d" => F | D,
        "c" => C | ZCA,
        "b" => ZBA | ZBB | ZBS,
        "zmmul" => ZMMUL,
        "zaamo" => ZAAMO,
        "zalrsc" => ZALRSC,
        "zacas" => ZACAS | ZAAMO,
        "zabha" => ZABHA | ZAAMO,
        "zawrs" => ZAWRS,
        "zca" => ZCA,
        "zcf" => ZCF | ZCA | F,
        "zcd" => ZCD | ZCA | F | D,
        "zcb" => ZCB | ZCA,
        "zcmp" => ZCMP | ZCA,
        "zicond" => ZICOND,
        "zicbom" => ZICBOM,
        "zicboz" => ZICBOZ,
        "zba" => ZBA,
        "zbb" => ZBB,
        "zbc" => ZBC,
        "zbs" => ZBS,
        "zbkb" => ZBKB,
        "zbkc" => ZBKC,
        "zbkx" => ZBKX,
        "zknd" => ZKND,
        "zkne" => ZKNE,
        "zknh" => ZKNH,
        "zksed" => ZKSED,
        "zksh" => ZKSH,
        "zk" | "zkn" => ZBKB | ZBKC | ZBKX | ZKND | ZKNE | ZKNH,
        "zks" => ZBKB | ZBKC | ZBKX | ZKSED | ZKSH,
        "zfh" => ZFH | ZFHMIN | F,
        "zfhmin" => ZFHMIN | F,
        "zfa" => ZFA | F,
        "zfinx" => ZFINX,
        "zdinx" => ZDINX | ZFINX,
        "zhinx" => ZHINX | ZHINXMIN | ZFINX,
        "zhinxmin" => ZHINXMIN | ZFINX,
        "zilsd" => ZILSD,
        "zclsd" => ZCLSD | ZILSD | ZCA,
        "zcmt" => ZCMT | ZCA,
        "zce" => ZCE | ZCB | ZCMP | ZCMT | ZCA,
        "zimop" => ZIMOP,
        "zcmop" => ZCMOP | ZCA,
        "zalasr" => ZALASR,
        "zicfilp" => ZICFILP,
        // Part of the base when names like `rv32imac` were given, so always present.
        "zicsr" | "zifencei" | "zicntr" => 0,
        // Hints, which every core executes, and promises that add no instruction.
        "zihintpause" | "zihintntl" | "zicbop" | "zihpm" | "zkt" | "zkr" => 0,
        "zic64b" | "za64rs" | "za128rs" | "zama16b" | "ztso" => 0,
        _ if name.starts_with("zicc") => 0,
        // The privileged architecture, of which the machine has only a few registers.
        _ if name.len() > 1 && name.starts_with('s') => 0,
        // Apart from those in `packed`, their instructions come from `Machine::custom_instruction`.
        "p" | "zbpbo" => 0,
        _ if name.len() > 1 && name.starts_with('x') || name.starts_with("zp") => 0,
        _ => return None,
    })
}

/// The instructions and registers that a [`Machine`](crate::Machine) has. Parse it from a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    pub(crate) rv64: bool,
    pub(crate) embedded: bool,
    pub(crate) packed: Option<Draft>,
    pub(crate) zbpbo: bool,
    extensions: u64,
}

impl Isa {
    /// The width of an integer register or a pointer, in bits.
    pub fn xlen(self) -> u32 {
        if self.rv64 { 64 } else { 32 }
    }

    /// Whether `word` is an instruction of this ISA. A 16-bit one has zeros above it.
    pub fn accepts(self, word: u32) -> bool {
        (word & 3 == 3 || word >> 16 == 0) && crate::decode::decode(word, self).is_some()
    }

    /// Whether any of `extensions` is present.
    pub(crate) fn has(self, extensions: u64) -> bool {
        self.extensions & extensions != 0
    }

    pub(crate) fn word_bytes(self) -> u64 {
        u64::from(self.xlen() / 8)
    }

    /// The bits of a register or an address.
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.xlen())
    }
}

/// Drops a trailing version, `2` or `2p1`, from a multi-letter name.
fn without_version(name: &str) -> &str {
    let digit = |c: char| c.is_ascii_digit();
    let stem = name.trim_end_matches(digit);
    match stem.strip_suffix('p') {
        Some(major) if stem != name && major.ends_with(digit) => major.trim_end_matches(digit),
        _ => stem,
    }
}

/// Drops a leading version from a run of single letters.
fn after_version(text: &str) -> &str {
    let digit = |c: char| c.is_ascii_digit();
    let rest = text.trim_start_matches(digit);
    match rest.strip_prefix('p') {
        Some(minor) if rest != text && minor.starts_with(digit) => minor.trim_start_matches(digit),
        _ => rest,
    }
}

impl FromStr for Isa {
    type Err = IsaError;

    fn from_str(text: &str) -> Result<Self, IsaError> {
        let text = text.trim().to_ascii_lowercase();
        let (rv64, rest) = match text.split_at_checked(4) {
            Some(("rv32", rest)) => (false, rest),
            Some(("rv64", rest)) => (true, rest),
            _ => return Err(IsaError::Base),
        };
        let embedded = rest.starts_with('e');
        let rest = match rest.strip_prefix(['i', 'e']) {
            Some(rest) => after_version(rest),
            None if rest.starts_with('g') => rest,
            None => return Err(IsaError::Base),
        };
        let mut isa = Isa { rv64, embedded, packed: None, zbpbo: false, extensions: 0 };
        for mut part in rest.split('_') {
            while let Some(first) = part.chars().next() {
                let (name, tail) = match first {
                    'z' | 's' => (without_version(part), ""),
                    'x' => (part, ""),
                    _ => part.split_at(first.len_utf8()),
                };
                isa.extensions |=
                    extensions_named(name).ok_or_else(|| IsaError::Extension(name.into()))?;
                isa.packed = Draft::named(name).or(isa.packed);
                isa.zbpbo |= name == "zbpbo";
                part = after_version(tail);
            }
        }
        if isa.has(ext::C | ext::ZCE) && isa.has(ext::F) && !rv64 {
            isa.extensions |= ext::ZCF;
        }
        if isa.has(ext::C) && isa.has(ext::D) {
            isa.extensions |= ext::ZCD;
        }
        for (clash, one, other) in [
            (isa.has(ext::ZCMP) && isa.has(ext::ZCD), "zcmp", "zcd (c with d)"),
            (isa.has(ext::ZCMT) && isa.has(ext::ZCD), "zcmt", "zcd (c with d)"),
            (isa.has(ext::ZCLSD) && isa.has(ext::ZCF), "zclsd", "zcf (c with f)"),
            (isa.has(ext::ZFINX) && isa.has(ext::F), "zfinx", "f"),
            (isa.has(ext::ZCF) && rv64, "zcf", "rv64"),
            (isa.has(ext::ZILSD) && rv64, "zilsd", "rv64"),
        ] {
            if clash {
                return Err(IsaError::Conflict(one, other));
            }
        }
        Ok(isa)
    }
}

/// Why an ISA string was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IsaError {
    /// The string does not start with a base ISA.
    Base,
    /// The emulator does not have this extension.
    Extension(String),
    /// These two cannot be on together.
    Conflict(&'static str, &'static str),
}

impl fmt::Display for IsaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Base => write!(f, "an ISA string starts with rv32 or rv64, then i, e or g"),
            Self::Extension(name) => write!(
                f,
                "the emulator has no extension {name:?}; leave it out and supply its \
                 instructions with `Machine::custom_instruction`"
            ),
            Self::Conflict(a, b) => write!(f, "{a} cannot be combined with {b}; remove one"),
        }
    }
}

impl std::error::Error for IsaError {}

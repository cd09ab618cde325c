//! Assembly for people to read, with labels and the names of what is called.

use rvjit::isa::{Decoded, OperandKind, decode};
use rvjit::{Address, Feature, FunctionId, Jit, Listing, Routine, SideExit, Target};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

/// Everything in a `Jit`, with the names that its front end knows.
#[derive(Clone, Copy)]
pub struct Code<'a, 'j> {
    /// The compiler that holds the code.
    pub jit: &'a Jit<'j>,
    /// Names of functions. One that is left out is called `function_` and its number.
    pub functions: &'a [(String, FunctionId)],
    /// Names of addresses in the firmware.
    pub firmware: &'a [(String, u64)],
}

impl<'a> Code<'a, '_> {
    /// Every function that has code, in order of address.
    pub fn defined(&self) -> Vec<(String, Listing<'a>)> {
        let names: std::collections::HashMap<_, _> =
            self.functions.iter().rev().map(|(name, id)| (id.to_bits(), name)).collect();
        let named = |id: FunctionId| {
            // A name comes from the user's file, and must not reach a terminal as control codes.
            let name = names.get(&id.to_bits()).map(|name| name.escape_debug().to_string());
            Some((
                name.unwrap_or_else(|| format!("function_{}", id.to_bits())),
                self.jit.listing(id)?,
            ))
        };
        let mut functions: Vec<_> = self.jit.functions().filter_map(named).collect();
        functions.sort_by_key(|(_, listing)| listing.address());
        functions
    }

    /// The code memory from `address` on.
    fn bytes_from(&self, address: u64) -> &'a [u8] {
        let memory = self.jit.memory();
        let offset = Address::new(address).offset_from(memory.start());
        offset.and_then(|offset| memory.code().get(offset..)).unwrap_or_default()
    }
}

/// One instruction of a function.
pub struct Line {
    /// Where it runs.
    pub address: u64,
    /// `None` for two bytes that are no instruction.
    pub decoded: Option<Decoded>,
    /// The number of its label, if something branches to it.
    pub label: Option<usize>,
    /// Where it jumps, unless only the run can tell.
    pub destination: Option<Destination>,
    /// Its mnemonic and operands.
    pub text: String,
}

/// Where a branch, jump or call goes.
#[derive(Clone, Copy)]
pub enum Destination {
    /// This address, in the same function.
    Inside(u64),
    /// A function, generated or the firmware's.
    Named,
    /// Code that the compiler added for its own use.
    Unnamed,
}

/// Each function's instructions, with their addresses and encodings.
pub fn listing(code: &Code) -> String {
    print(&functions(code), |line| {
        let encoding =
            line.decoded.map(|decoded| format!("{:01$x}", decoded.word(), 2 * decoded.size()));
        format!("{:08x}  {:8}", line.address, encoding.unwrap_or_default())
    })
}

/// The listing without addresses and encodings, which would make every change a long diff.
pub fn assembly(code: &Code) -> String {
    print(&functions(code), |_| String::new())
}

/// Prints `functions`, with what `margin` says to the left of each instruction.
pub fn print(functions: &[(String, Vec<Line>)], mut margin: impl FnMut(&Line) -> String) -> String {
    let mut text = String::new();
    for (name, lines) in functions {
        let _ = writeln!(text, "{}{name}:", if text.is_empty() { "" } else { "\n" });
        for line in lines {
            let label = line.label.map(|number| format!(".L{number}:")).unwrap_or_default();
            let _ = writeln!(text, "{} {label:6} {}", margin(line), line.text);
        }
    }
    text
}

/// The name and the instructions of each function, in order of address.
pub fn functions(code: &Code) -> Vec<(String, Vec<Line>)> {
    let defined = code.defined();
    let routines = code.jit.config().get_routines();
    let routines = Routine::ALL
        .iter()
        .filter_map(|&routine| Some((routines.address(routine)?.get(), format!("{routine:?}"))));
    let names = (defined.iter().map(|(name, listing)| (listing.address().get(), name.clone())))
        .chain(
            code.firmware.iter().map(|(name, address)| (*address, name.escape_debug().to_string())),
        )
        .chain(routines)
        .collect();
    let reader = Reader { code, target: *code.jit.config().target(), names };
    defined.into_iter().map(|(name, listing)| (name, reader.lines(listing))).collect()
}

/// A side exit's table follows such a jump, or a halfword for the careful path.
fn links_to_data(line: &Line) -> bool {
    line.decoded.is_some_and(|decoded| decoded.to_string().starts_with("jal t1,"))
}

struct Reader<'a, 'j> {
    code: &'a Code<'a, 'j>,
    target: Target,
    names: BTreeMap<u64, String>,
}

impl Reader<'_, '_> {
    fn lines(&self, listing: Listing) -> Vec<Line> {
        let inside =
            listing.address().get()..listing.address().get() + listing.bytes().len() as u64;
        let mut lines = Vec::new();
        let (mut address, mut data_end) = (inside.start, 0);
        while inside.contains(&address) {
            let decoded = self.decode(address).filter(|_| address >= data_end);
            lines.push(Line {
                address,
                decoded,
                label: None,
                destination: None,
                text: String::new(),
            });
            address += decoded.map_or(2, |decoded| decoded.size() as u64);
            if let Some(jump) = lines.last().filter(|line| links_to_data(line)) {
                data_end = address + self.data_bytes(jump, address, &inside);
            }
        }
        let targets = lines.iter().filter_map(|line| self.near_target(line.address, line.decoded?));
        let targets: BTreeSet<_> =
            targets.filter(|target| *target > inside.start && inside.contains(target)).collect();
        let labels: BTreeMap<_, _> = targets.into_iter().zip(1..).collect();
        let describe = |address| {
            labels.get(&address).map(|number| format!(".L{number}")).or_else(|| self.name(address))
        };

        let mut far_target = None;
        for line in &mut lines {
            line.label = labels.get(&line.address).copied();
            let near = line.decoded.and_then(|decoded| self.near_target(line.address, decoded));
            line.destination = near.or(far_target).map(|target| match self.name(target) {
                _ if inside.contains(&target) => Destination::Inside(target),
                Some(_) => Destination::Named,
                None => Destination::Unnamed,
            });
            line.text = line.decoded.map_or("(data)".into(), |decoded| decoded.to_string());
            if let Some(target) = near {
                line.text.truncate(line.text.rfind(' ').map_or(0, |space| space + 1));
                line.text += &describe(target).unwrap_or_else(|| format!("{target:#x}"));
            } else if let Some(target) = far_target {
                line.text +=
                    &format!("  # {}", describe(target).unwrap_or_else(|| format!("{target:#x}")));
            }
            far_target = self.far_target(line.address);
        }
        lines
    }

    /// How much data there is at `start`, after `jump`.
    fn data_bytes(&self, jump: &Line, start: u64, function: &Range<u64>) -> u64 {
        let target = jump.decoded.and_then(|it| self.near_target(jump.address, it));
        // What side exits share is in the function, and starts by moving the stack pointer.
        let first = target.filter(|it| function.contains(it)).and_then(|it| self.decode(it));
        if !first.is_some_and(|it| it.to_string().contains(" sp, ")) {
            return 2;
        }
        let end = std::cell::Cell::new(start);
        let load = |address: Address| {
            // Each halfword of the table is one load. The values are far from it.
            let is_in_table = address.get() == end.get() & !3;
            end.set(end.get() + 2 * u64::from(is_in_table));
            let bytes = self.code.bytes_from(address.get()).iter().take(4);
            bytes.rfold(0, |word, &byte| word << 8 | u32::from(byte))
        };
        SideExit::decode(Address::new(start), Address::new(start ^ 1 << 30), load).1.for_each(drop);
        (end.get() - start).next_multiple_of(if self.target.has(Feature::Zca) { 2 } else { 4 })
    }

    fn decode(&self, address: u64) -> Option<Decoded> {
        decode(self.code.bytes_from(address), &self.target)
    }

    fn moved(&self, address: u64, distance: i64) -> u64 {
        address.wrapping_add_signed(distance) & (u64::MAX >> (64 - self.target.xlen()))
    }

    fn near_target(&self, address: u64, decoded: Decoded) -> Option<u64> {
        Some(self.moved(address, decoded.branch_offset()?.into()))
    }

    /// Where an `auipc` or `lui` at `address` and a `jalr` after it go.
    fn far_target(&self, address: u64) -> Option<u64> {
        let upper = self.decode(address)?;
        let base = match upper.instruction().mnemonic() {
            "auipc" => address,
            "lui" | "c.lui" => 0,
            _ => return None,
        };
        let jump = self.decode(address + upper.size() as u64)?;
        let written = upper.to_string().split([' ', ',']).nth(1)?.to_owned();
        jump.to_string()
            .split([' ', '(', ')'])
            .rfind(|it| !it.is_empty())
            .filter(|it| *it == written)?;
        let mut operands = jump.instruction().operands().zip(jump.values());
        let lower = match jump.instruction().mnemonic() {
            "jalr" => *operands.find(|(operand, _)| operand.kind() == OperandKind::Immediate)?.1,
            "c.jalr" | "c.jr" => 0,
            _ => return None,
        };
        Some(self.moved(base, i64::from(upper.values().last()? << 12) + i64::from(lower)))
    }

    /// A call of a function that was not yet defined goes through a stub, which is one jump.
    fn name(&self, address: u64) -> Option<String> {
        let onward = || {
            self.far_target(address).or_else(|| self.near_target(address, self.decode(address)?))
        };
        self.names.get(&address).or_else(|| self.names.get(&onward()?)).cloned()
    }
}

//! Checks a whole program and finds its functions.
//!
//! An object file says where its functions end. In raw bytecode, as in Linux, a function runs from
//! the target of a local call up to the next such target.

use core::ops::Range;

use crate::instruction::{Callee, Code, Instruction, Links};
use crate::object::Layout;
use crate::{Error, Problem};

/// The most 8-byte slots in a program.
pub const MAX_INSTRUCTIONS: usize = 65_535;
/// The most functions that a program's local calls may name.
pub const MAX_FUNCTIONS: usize = 128;

/// The functions that local calls name. The entry is among them only if it is called.
pub(crate) struct Functions<'a> {
    pub code: Code<'a>,
    /// The program's first instruction.
    pub entry: u32,
    /// In the order in which they are first called.
    starts: [u32; MAX_FUNCTIONS],
    count: usize,
    /// Whether the program uses fuel, and whether a helper could abort it.
    pub repeats: bool,
    pub calls_helpers: bool,
    /// That of its file, if the program uses any constant, variable or map.
    pub globals: Option<&'a Layout>,
}

impl<'a> Functions<'a> {
    pub const fn new() -> Self {
        let starts = [0; MAX_FUNCTIONS];
        Functions {
            code: Code(&[], None),
            entry: 0,
            starts,
            count: 0,
            repeats: false,
            calls_helpers: false,
            globals: None,
        }
    }

    /// Fills `self` in place, since a second copy would be much of the compiler's stack.
    pub fn read(&mut self, bytecode: &'a [u8]) -> Result<(), Error> {
        let (slots, rest) = bytecode.as_chunks();
        self.code = Code(slots, None);
        if bytecode.starts_with(b"\x7fELF") {
            return Err(Problem::Elf.at(0));
        }
        if slots.len() > MAX_INSTRUCTIONS {
            return Err(Problem::TooLong.at(MAX_INSTRUCTIONS as u32));
        }
        if slots.is_empty() || !rest.is_empty() {
            return Err(Problem::Truncated.at(self.code.len()));
        }
        self.scan(0..self.code.len())
    }

    /// Like `read`, for the function at `entry` of an object file and all that it leads to.
    pub fn read_object(
        &mut self,
        file: &'a [u8],
        links: &'a dyn Links,
        entry: u32,
    ) -> Result<(), Error> {
        (self.code, self.entry) = (Code(file.as_chunks().0, Some(links)), entry);
        let (mut next, mut scanned, mut slots) = (Some(entry), 0, 0);
        while let Some(start) = next {
            let body = links.function(start).ok_or(Problem::TargetOutOfRange.at(start))?;
            slots += body.len();
            if slots > MAX_INSTRUCTIONS {
                return Err(Problem::TooLong.at(start));
            }
            self.scan(body)?;
            (next, scanned) = (self.starts().nth(scanned), scanned + 1);
        }
        Ok(())
    }

    fn scan(&mut self, body: Range<u32>) -> Result<(), Error> {
        let mut index = body.start;
        while index < body.end {
            let instruction = self.code.decode(index)?;
            match instruction {
                Instruction::Call(Callee::Local(start)) => self.add(start, index)?,
                Instruction::Call(_) => self.calls_helpers = true,
                Instruction::Address { .. } => self.globals = self.code.1.map(|it| it.layout()),
                Instruction::JumpTo(_) => self.repeats = true,
                _ => self.repeats |= instruction.jump_target().is_some_and(|to| to <= index),
            }
            index += instruction.slots();
        }
        Ok(())
    }

    fn add(&mut self, start: u32, call: u32) -> Result<(), Error> {
        self.repeats = true;
        if self.number(start).is_none() {
            if self.code.1.is_some_and(|links| links.function(start).is_none()) {
                return Err(Problem::TargetOutOfRange.at(call));
            }
            *self.starts.get_mut(self.count).ok_or(Problem::TooManyFunctions.at(call))? = start;
            self.count += 1;
        }
        Ok(())
    }

    pub fn starts(&self) -> impl Iterator<Item = u32> {
        self.starts.iter().take(self.count).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The position in [`starts`](Self::starts) of the function at `start`.
    pub fn number(&self, start: u32) -> Option<u32> {
        self.starts().position(|other| other == start).map(|number| number as u32)
    }

    /// The instructions of the function at `start`.
    pub fn body(&self, start: u32) -> Range<u32> {
        if let Some(body) = self.code.1.and_then(|links| links.function(start)) {
            return body;
        }
        start..self.starts().filter(|&other| other > start).fold(self.code.len(), u32::min)
    }
}

//! Directives other than `.insn`.

use heapless::Vec;

use super::Parser;
use super::cursor::{Cursor, Lowercase};
use super::error::{Problem, Refusal, Span};
use super::section::Section;
use crate::Feature;
use crate::asm::Error;
use crate::asm::buffer::{Buffer, MAX_CODE_BYTES, Padding};

pub(super) const MAX_OPTION_DEPTH: usize = 8;
pub(super) const MAX_REPEAT_DEPTH: usize = 4;
/// Bounds the time that a short text can take.
pub(super) const MAX_REPEATED_BYTES: usize = 16 << 20;

/// Without an alignment, a `.comm` gets one that suits any scalar.
const COMMON_ALIGNMENT_LOG2: u32 = 3;

/// These tell a linker or a debugger things that raw code has no use for.
const IGNORED: [&str; 13] = [
    ".addrsig",
    ".addrsig_sym",
    ".extern",
    ".file",
    ".global",
    ".globl",
    ".hidden",
    ".ident",
    ".loc",
    ".local",
    ".size",
    ".type",
    ".weak",
];

#[derive(Clone, Copy)]
pub(super) struct Options {
    compress: bool,
    /// Whether `call` and `tail` may take a form shorter than two instructions.
    pub(super) relax: bool,
}

struct Repeat<'a> {
    directive: Span,
    body: Cursor<'a>,
    left: u32,
}

/// What directives have set so far in this walk.
pub(super) struct Mode<'a> {
    pub(super) section: Section,
    pub(super) options: Options,
    pub(super) ended: bool,
    pushed: Vec<Options, MAX_OPTION_DEPTH>,
    repeats: Vec<Repeat<'a>, MAX_REPEAT_DEPTH>,
    repeated_bytes: usize,
}

impl Mode<'_> {
    pub(super) const START: Self = Mode {
        section: None,
        options: Options { compress: true, relax: true },
        ended: false,
        pushed: Vec::new(),
        repeats: Vec::new(),
        repeated_bytes: 0,
    };

    pub(super) fn check_closed(&self) -> Result<(), Refusal> {
        self.repeats.last().map_or(Ok(()), |open| Err(open.directive.refuse(Problem::Unmatched)))
    }
}

impl Parser<'_, '_> {
    /// Carries out `keyword` if it is one that takes effect in every walk.
    pub(super) fn structural_directive(
        &mut self,
        keyword: &str,
        span: Span,
    ) -> Result<bool, Refusal> {
        match keyword {
            ".set" | ".equ" => {
                let name = self.name("the name of a symbol")?;
                self.cursor.expect(b',')?;
                self.assign(name)?;
            }
            ".text" => self.mode.section = self.text_section(),
            ".data" | ".rodata" | ".bss" => self.enter_section(span, None),
            ".section" => self.section_directive()?,
            ".attribute" => self.attribute()?,
            ".comm" | ".lcomm" => self.common()?,
            ".option" => self.option()?,
            ".rept" => self.begin_repeat(span)?,
            ".endr" => self.end_repeat(span)?,
            ".end" => self.mode.ended = true,
            _ if IGNORED.contains(&keyword) || keyword.starts_with(".cfi_") => {
                self.cursor.skip_statement()?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn emitting_directive(&mut self, keyword: &str, span: Span) -> Result<(), Refusal> {
        match keyword {
            ".byte" => self.list(|parser| parser.integer(1)),
            ".half" | ".short" | ".2byte" => self.list(|parser| parser.integer(2)),
            ".word" | ".long" | ".int" | ".4byte" => self.list(|parser| parser.integer(4)),
            ".dword" | ".quad" | ".8byte" => self.list(|parser| parser.integer(8)),
            ".ascii" => self.list(|parser| parser.string(&[])),
            ".asciz" | ".string" => self.list(|parser| parser.string(&[0])),
            ".zero" | ".space" | ".skip" => {
                let count = self.constant(0, MAX_CODE_BYTES as i64)?;
                let fill = self.optional_datum(1)?.unwrap_or(0);
                self.fill(count, 1, fill);
                Ok(())
            }
            ".fill" => {
                let count = self.constant(0, MAX_CODE_BYTES as i64)?;
                let size = if self.cursor.eat(b',') { self.constant(1, 8)? as usize } else { 1 };
                let fill = self.optional_datum(size)?.unwrap_or(0);
                // The pattern has four bytes, and zeros follow them.
                self.fill(count, size, (fill as u32).into());
                Ok(())
            }
            ".insn" => self.insn(),
            _ => {
                let log2 = self.alignment(keyword).ok_or(span.refuse(Problem::UnknownDirective))?;
                self.align(log2?)
            }
        }
    }

    pub(super) fn name(&mut self, what: &'static str) -> Result<Span, Refusal> {
        self.cursor.word().ok_or_else(|| self.cursor.refuse(Problem::Expected(what)))
    }

    /// `.attribute arch, "rv32..."` leaves only the extensions that it names.
    fn attribute(&mut self) -> Result<(), Refusal> {
        let tag = self.cursor.word().map_or("", |tag| self.cursor.text(tag));
        if matches!(tag, "arch" | "5" | "Tag_RISCV_arch")
            && self.cursor.eat(b',')
            && self.cursor.eat(b'"')
        {
            let span = self.name("an ISA string")?;
            let prefix = if self.full_target.is_rv64() { "rv64" } else { "rv32" };
            let names = self.cursor.text(span).strip_prefix(prefix);
            let names = names
                .ok_or(span.refuse(Problem::Expected("an ISA string of the target's width")))?;
            self.cursor.expect(b'"')?;
            self.buffer.set_target(self.full_target.limited_to(features_in(names.as_bytes())));
            self.buffer.set_compressing(self.mode.options.compress);
        }
        self.cursor.skip_statement()
    }

    /// In the first walk: notes the alignment that a statement of another section asks for. A
    /// mistake in it is found when it is emitted.
    pub(super) fn survey_alignment(&mut self, keyword: &str) {
        let before = self.cursor;
        if let Some(Ok(log2)) = self.alignment(keyword) {
            self.note_alignment(log2);
        }
        self.cursor = before;
    }

    /// Reads the exponent of the alignment, if `keyword` is a directive that has one.
    fn alignment(&mut self, keyword: &str) -> Option<Result<u32, Refusal>> {
        match keyword {
            ".align" | ".p2align" => {
                Some(self.constant(0, Buffer::MAX_ALIGNMENT_LOG2.into()).map(|log2| log2 as u32))
            }
            ".balign" => Some(self.byte_alignment()),
            _ => None,
        }
    }

    /// `.comm name, size[, alignment]`: zeroed data, whatever the section.
    fn common(&mut self) -> Result<(), Refusal> {
        self.statement.in_every_walk = true;
        let name = self.name("the name of a symbol")?;
        self.cursor.expect(b',')?;
        let size = self.constant(0, MAX_CODE_BYTES as i64)?;
        let log2 =
            if self.cursor.eat(b',') { self.byte_alignment()? } else { COMMON_ALIGNMENT_LOG2 };
        let common = self.common_section();
        let section = core::mem::replace(&mut self.mode.section, common);
        self.note_alignment(log2);
        let emits = self.is_emitted() && !self.walk.patching;
        if emits {
            self.buffer.align(log2, Padding::Byte(0));
        }
        self.define_label(name)?;
        self.fill(if emits { size } else { 0 }, 1, 0);
        self.mode.section = section;
        Ok(())
    }

    /// Reads an alignment in bytes, and returns its exponent.
    fn byte_alignment(&mut self) -> Result<u32, Refusal> {
        let start = self.cursor.offset();
        let bytes = self.constant(0, u32::MAX.into())? as u32;
        let refusal = self.cursor.span_from(start).refuse(Error::Alignment(bytes));
        Buffer::alignment_log2(bytes.max(1)).ok_or(refusal)
    }

    fn option(&mut self) -> Result<(), Refusal> {
        let span = self.name("an option, such as `rvc` or `norvc`")?;
        let Mode { options, pushed, .. } = &mut self.mode;
        match Lowercase::new(self.cursor.text(span)).as_str() {
            "rvc" => options.compress = true,
            "norvc" => options.compress = false,
            "relax" => options.relax = true,
            "norelax" => options.relax = false,
            // There is no global offset table, so `la` is relative either way.
            "pic" | "nopic" => {}
            "push" => pushed.push(*options).map_err(|_| span.refuse(Problem::TooDeep))?,
            "pop" => *options = pushed.pop().ok_or(span.refuse(Problem::Unmatched))?,
            _ => return Err(span.refuse(Problem::Unsupported)),
        }
        self.buffer.set_compressing(options.compress);
        Ok(())
    }

    fn begin_repeat(&mut self, directive: Span) -> Result<(), Refusal> {
        self.statement.in_every_walk = true;
        let count = self.constant(0, u32::MAX.into())? as u32;
        self.cursor.expect_statement_end()?;
        let Some(left) = count.checked_sub(1) else { return self.skip_repeat(directive) };
        let repeat = Repeat { directive, body: self.cursor, left };
        self.mode.repeats.push(repeat).map_err(|_| directive.refuse(Problem::TooDeep))
    }

    fn skip_repeat(&mut self, directive: Span) -> Result<(), Refusal> {
        let mut depth = 1usize;
        while depth != 0 {
            if !self.cursor.next_statement() {
                return Err(directive.refuse(Problem::Unmatched));
            }
            let name = self.cursor.word().map_or("", |name| self.cursor.text(name));
            if self.cursor.eat(b':') {
                continue;
            }
            depth = depth.wrapping_add(name.eq_ignore_ascii_case(".rept").into());
            depth = depth.wrapping_sub(name.eq_ignore_ascii_case(".endr").into());
            self.cursor.skip_statement()?;
        }
        Ok(())
    }

    fn end_repeat(&mut self, directive: Span) -> Result<(), Refusal> {
        self.cursor.expect_statement_end()?;
        let repeat = self.mode.repeats.last_mut().ok_or(directive.refuse(Problem::Unmatched))?;
        let Some(left) = repeat.left.checked_sub(1) else {
            self.mode.repeats.pop();
            return Ok(());
        };
        let body_bytes = self.cursor.offset().wrapping_sub(repeat.body.offset());
        self.mode.repeated_bytes = self.mode.repeated_bytes.saturating_add(body_bytes);
        let still_to_come = body_bytes.saturating_mul(left as usize);
        if self.mode.repeated_bytes.saturating_add(still_to_come) > MAX_REPEATED_BYTES {
            return Err(repeat.directive.refuse(Problem::TooRepetitive));
        }
        (repeat.left, self.cursor) = (left, repeat.body);
        Ok(())
    }

    fn list(&mut self, item: fn(&mut Self) -> Result<(), Refusal>) -> Result<(), Refusal> {
        let mut more = !self.cursor.at_statement_end();
        while more {
            item(self)?;
            more = self.cursor.eat(b',');
        }
        Ok(())
    }

    fn integer(&mut self, size: usize) -> Result<(), Refusal> {
        let (value, span) = self.expression()?;
        let (min, max) = datum_range(size);
        let value = span.in_range(self.now_or_later(value, span)?.unwrap_or(0), min, max)?;
        self.fill(1, size, value);
        Ok(())
    }

    fn string(&mut self, terminator: &[u8]) -> Result<(), Refusal> {
        self.cursor.string(|byte| self.buffer.emit_bytes(&[byte]))?;
        self.buffer.emit_bytes(terminator);
        Ok(())
    }

    fn optional_datum(&mut self, size: usize) -> Result<Option<i64>, Refusal> {
        let (min, max) = datum_range(size);
        self.cursor.eat(b',').then(|| self.constant(min, max)).transpose()
    }

    /// Emits the low `size` bytes of `value`, `count` times.
    pub(super) fn fill(&mut self, count: i64, size: usize, value: i64) {
        let bytes = value.to_le_bytes();
        let room = self.buffer.reserve((count as usize).saturating_mul(size));
        for (to, from) in room.iter_mut().zip(bytes.iter().take(size).cycle()) {
            *to = *from;
        }
    }

    fn align(&mut self, log2: u32) -> Result<(), Refusal> {
        let padding = match (self.optional_datum(1)?, self.is_in_code()) {
            (Some(fill), _) => Padding::Byte(fill as u8),
            (None, true) => Padding::NoOps,
            (None, false) => Padding::Byte(0),
        };
        self.buffer.align(log2, padding);
        Ok(())
    }
}

/// What fits in `size` bytes, signed or unsigned.
fn datum_range(size: usize) -> (i64, i64) {
    let spare_bits = 64u32.wrapping_sub((size as u32).wrapping_mul(8));
    let max = u64::MAX.wrapping_shr(spare_bits).min(i64::MAX as u64);
    (i64::MIN.wrapping_shr(spare_bits), max as i64)
}

/// The extensions that an ISA string names after its width. Those that rvjit lacks are passed over.
fn features_in(names: &[u8]) -> impl Iterator<Item = Feature> {
    names.split(|&byte| byte == b'_').flat_map(|part| {
        let is_one_name = matches!(part, [b'z' | b'x' | b's', ..]);
        let version = part.iter().rev().take_while(|&&byte| byte.is_ascii_digit()).count();
        let name = match part.split_at_checked(part.len().wrapping_sub(version)) {
            Some(([name @ .., _, b'p'], [_, ..])) => name,
            _ => part,
        };
        let letters = name.chunks(if is_one_name { name.len().max(1) } else { 1 });
        let general: &[u8] = if !is_one_name && name.contains(&b'g') { b"mafd" } else { b"" };
        letters.chain(general.chunks(1)).filter_map(Feature::by_bytes)
    })
}

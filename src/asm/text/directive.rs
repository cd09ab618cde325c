//! Which directive does what, and what directives have set so far.

use heapless::Vec;

use super::Parser;
use super::conditional::Conditions;
use super::error::{Problem, Refusal, Span};
use super::float::Format;
use super::options::{MAX_OPTION_DEPTH, Options};
use super::repeat::{MAX_REPEAT_DEPTH, Repeat};
use super::section::{MAX_SECTION_DEPTH, Section};
use crate::Target;

/// These tell a linker, a debugger or a terminal things that raw code has no use for.
const IGNORED: [&str; 21] = [
    ".addrsig",
    ".addrsig_sym",
    ".endfunc",
    ".extern",
    ".file",
    ".func",
    ".global",
    ".globl",
    ".hidden",
    ".ident",
    ".internal",
    ".loc",
    ".loc_mark_labels",
    ".local",
    ".print",
    ".protected",
    ".size",
    ".type",
    ".variant_cc",
    ".warning",
    ".weak",
];

/// What directives have set so far in this walk.
pub(super) struct Mode {
    pub(super) section: Section,
    /// The one that `.previous` goes to.
    pub(super) previous: Section,
    pub(super) pushed_sections: Vec<[Section; 2], MAX_SECTION_DEPTH>,
    pub(super) options: Options,
    pub(super) pushed_options: Vec<Options, MAX_OPTION_DEPTH>,
    pub(super) repeats: Vec<Repeat, MAX_REPEAT_DEPTH>,
    pub(super) conditions: Conditions,
    pub(super) expanded_macros: u32,
    pub(super) ended: bool,
}

impl Mode {
    pub(super) fn new(section: Section, target: &Target) -> Mode {
        Mode {
            section,
            previous: section,
            pushed_sections: Vec::new(),
            options: Options::new(target),
            pushed_options: Vec::new(),
            repeats: Vec::new(),
            conditions: Conditions::NONE,
            expanded_macros: 0,
            ended: false,
        }
    }
}

impl<'a: 'e, 'e> Parser<'a, 'e> {
    /// Carries out `keyword` if it is one that leaves the cursor in another text.
    pub(super) fn switching_directive(
        &mut self,
        keyword: &str,
        span: Span,
    ) -> Result<bool, Refusal> {
        match keyword {
            ".include" => self.include(span)?,
            ".irp" | ".irpc" => self.repeat_over(span, keyword == ".irpc")?,
            ".exitm" => self.exit_macro(span)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Carries out `keyword` if it is another that takes effect in every walk.
    pub(super) fn structural_directive(
        &mut self,
        keyword: &str,
        span: Span,
    ) -> Result<bool, Refusal> {
        match keyword {
            ".set" | ".equ" | ".equiv" => {
                let name = self.cursor.name("the name of a symbol")?;
                if keyword == ".equiv" && self.is_defined(self.cursor.text(name)) {
                    return Err(name.refuse(Problem::Redefined));
                }
                self.cursor.expect(b',')?;
                self.assign(name)?;
            }
            ".text" | ".data" | ".rodata" | ".bss" => self.enter_section(span, None),
            ".section" => self.section_directive()?,
            ".pushsection" => self.push_section(span)?,
            ".popsection" => self.pop_section(span)?,
            ".previous" => core::mem::swap(&mut self.mode.section, &mut self.mode.previous),
            ".attribute" => self.attribute()?,
            ".comm" | ".lcomm" => self.common()?,
            ".option" => self.option()?,
            ".rept" => self.begin_repeat(span)?,
            ".endr" => self.end_repeat(span)?,
            ".macro" => self.define_macro(span)?,
            ".endm" => return Err(span.refuse(Problem::Unmatched)),
            ".purgem" => self.purge_macro()?,
            ".error" | ".err" => {
                return Err(self.cursor.quoted("").unwrap_or(span).refuse(Problem::Stopped));
            }
            ".end" => self.mode.ended = true,
            _ if IGNORED.contains(&keyword) || keyword.starts_with(".cfi_") => {
                self.cursor.skip_statement()?;
            }
            _ => return self.conditional(keyword, span),
        }
        Ok(true)
    }

    pub(super) fn emitting_directive(&mut self, keyword: &str, span: Span) -> Result<(), Refusal> {
        match keyword {
            ".byte" => self.list(|parser| parser.integer(1)),
            ".half" | ".hword" | ".short" | ".2byte" => self.list(|parser| parser.integer(2)),
            ".word" | ".long" | ".int" | ".4byte" => self.list(|parser| parser.integer(4)),
            ".dword" | ".quad" | ".8byte" => self.list(|parser| parser.integer(8)),
            ".uleb128" => self.leb128(|parser| parser.leb128_number(false)),
            ".sleb128" => self.leb128(|parser| parser.leb128_number(true)),
            ".float" | ".single" => self.list(|parser| parser.float(Format::SINGLE)),
            ".double" => self.list(|parser| parser.float(Format::DOUBLE)),
            ".ascii" => self.list(Self::adjacent_strings),
            ".asciz" | ".string" => self.list(Self::terminated_string),
            ".base64" => self.list(Self::base64),
            ".zero" | ".space" | ".skip" => self.space(),
            ".fill" => self.pattern(),
            ".insn" => self.insn(),
            _ => {
                let log2 = self.alignment(keyword).ok_or(span.refuse(Problem::UnknownDirective))?;
                self.align(log2?)
            }
        }
    }

    /// At the end of a text: refuses a `.rept` or an `.if` that it left open.
    pub(super) fn check_closed(&mut self) -> Result<(), Refusal> {
        if let Some(open) = self.mode.repeats.get(self.outer_repeats()) {
            return Err(open.directive.refuse(Problem::Unmatched));
        } else if self.mode.conditions.any_open() {
            self.cursor.seek(self.mode.conditions.first as usize);
            return Err(self.cursor.refuse(Problem::Unmatched));
        }
        Ok(())
    }
}

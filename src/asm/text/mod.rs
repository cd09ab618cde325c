//! The assembler for text in GNU syntax.
//!
//! The text is not stored; it is walked more than once instead. A layout walk emits
//! the statements of one section, or of a few that follow each other. A statement whose operands
//! depend on the layout, other than a plain branch or call, takes a form of fixed size and is
//! *deferred*. Once the buffer has placed everything, a patch walk assembles just those again
//! over their old bytes.
//!
//! Invariant (same walk): labels, assignments, macros, conditionals, repeats, `.option` and section
//! changes take effect in every walk, so each statement has the same number and sees the same symbols.

mod alignment;
mod arguments;
mod conditional;
mod cursor;
mod data;
mod deferred;
mod directive;
mod error;
mod expansions;
mod expression;
mod float;
mod insn;
mod instruction;
mod macros;
mod names;
mod options;
mod plan;
mod pseudo;
mod repeat;
mod section;
mod symbols;
mod texts;

use core::fmt;

use self::cursor::{Cursor, Lowercase};
use self::deferred::DeferredList;
use self::directive::Mode;
pub use self::error::TextError;
use self::error::{Problem, Refusal, Span};
use self::expansions::Expansions;
use self::names::{Names, Record};
use self::plan::{Plan, Preview};
use self::section::{Section, Sections};
use self::texts::Texts;
use super::buffer::{Buffer, Fault, Label};
use super::{Assembled, Error};
use crate::isa::CompactTarget;
use crate::{Address, CodeMemory, Target};

/// How often the patch walks may be repeated for symbols that depend on later ones.
const MAX_PATCH_ROUNDS: u32 = 8;
/// How often the plan may change. Real text changes it a few times at most.
const MAX_ATTEMPTS: u32 = 16;
/// This leaves room among the offsets for every text that is included or expanded.
const MAX_SOURCE_BYTES: usize = i32::MAX as usize;

type Externals<'e> = &'e dyn Fn(&str) -> Option<Address>;

/// Assembles text in GNU syntax, without a heap.
///
/// ```
/// use rvjit::asm::TextAssembler;
/// use rvjit::{Address, CodeMemory, Target};
///
/// let (mut code, mut scratch) = ([0; 64], [0; 64]);
/// let mut memory = CodeMemory::staging(&mut code, Address::new(0x4080_0000));
/// let firmware = |name: &str| (name == "print").then_some(Address::new(0x4200_0000));
/// let program = TextAssembler::new(Target::RV32I)
///     .externals(&firmware)
///     .assemble("nop; hello: li a0, 'H'; tail print", &mut memory, &mut scratch)?;
/// assert_eq!(program.symbol("hello"), Some(Address::new(0x4080_0004)));
/// # Ok::<(), rvjit::asm::TextError>(())
/// ```
#[derive(Clone, Copy)]
pub struct TextAssembler<'e> {
    target: Target,
    externals: Externals<'e>,
}

impl<'e> TextAssembler<'e> {
    /// An assembler for `target`.
    pub fn new(target: Target) -> Self {
        TextAssembler { target, externals: &|_| None }
    }

    /// Lets the text name addresses of the firmware, which `lookup` gives by name.
    #[must_use]
    pub fn externals(self, lookup: &'e dyn Fn(&str) -> Option<Address>) -> Self {
        TextAssembler { externals: lookup, ..self }
    }

    /// Assembles `source` at the next free address of `memory`, and publishes it.
    ///
    /// `scratch` needs about ten words for each symbol and section, three for each branch, six for each
    /// other use of a label, and one for every 128 bytes of source. The text that a macro or an `.irp`
    /// expands to is there as well, while it is being read.
    ///
    /// # Errors
    ///
    /// The first mistake in the text, or that `memory` or `scratch` is full. `memory` is then
    /// as it was.
    pub fn assemble<'a>(
        &self,
        source: &'a str,
        memory: &'a mut CodeMemory<'_>,
        scratch: &'a mut [u32],
    ) -> Result<Program<'a>, TextError> {
        self.assemble_with_files(source, &|_| None, memory, scratch)
    }

    /// Like [`assemble`](Self::assemble), but `.include "name"` reads the text that `files` gives
    /// for that name. It is asked many times, and must always give the same answer.
    ///
    /// # Errors
    ///
    /// As for `assemble`.
    pub fn assemble_with_files<'a, 'f>(
        &self,
        source: &'a str,
        files: &dyn Fn(&str) -> Option<&'f str>,
        memory: &'a mut CodeMemory<'_>,
        scratch: &'a mut [u32],
    ) -> Result<Program<'a>, TextError> {
        let (code, start, uncommitted) = memory.open();
        let (expansions, scratch) = Expansions::new(scratch);
        let mut buffer = Buffer::new(code, start, self.target, scratch);
        let mut parser = Parser {
            cursor: Cursor::new(source, 0),
            names: Names::new(&mut buffer, source, Names::buckets_for(source)),
            buffer,
            texts: Texts::new(expansions),
            externals: self.externals,
            files: &|name| files(name),
            plan: Plan::default(),
            walk: Walk::default(),
            mode: Mode::new(None, &self.target),
            deferred: DeferredList::default(),
            statement: Statement::default(),
            sections: Sections::default(),
            aliases: None,
            given_target: self.target.compact(),
            widest_target: self.target.compact(),
            capitalised_registers: 0,
            unresolved: false,
        };
        match parser.assemble() {
            Ok(()) => Ok(Program {
                expansion_words: parser.texts.expansions.words(),
                names: parser.names,
                code: Assembled::commit(parser.buffer, uncommitted),
            }),
            Err(refusal) => Err(parser.locate(refusal)),
        }
    }
}

/// Finished, published code with its symbols. Dropping this leaves the code in its memory.
pub struct Program<'a> {
    code: Assembled<'a>,
    names: Names<'a>,
    expansion_words: usize,
}

impl Program<'_> {
    /// The run address of the first byte.
    pub fn address(&self) -> Address {
        self.code.address()
    }

    /// The machine code, followed by the data sections.
    pub fn bytes(&self) -> &[u8] {
        self.code.bytes()
    }

    /// The run address of the label `name`.
    pub fn symbol(&self, name: &str) -> Option<Address> {
        self.code.label_address(symbols::label_named(&self.names, &self.code.buffer, name)?)
    }

    /// How many of the scratch words were needed.
    pub fn scratch_words(&self) -> usize {
        self.code.scratch_words().wrapping_add(self.expansion_words)
    }
}

/// One trip through the text.
#[derive(Clone, Copy, Default)]
struct Walk {
    /// Counts from 1.
    number: u32,
    /// The section whose statements are emitted.
    section: Section,
    /// Whether it may go on to emit the next section.
    may_go_on: bool,
    patching: bool,
    /// Whether a value that is still unknown is an error.
    last_round: bool,
    /// An offset. The walk stops once it is in the text that has it.
    sought: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct Statement {
    /// Counts from 1 in each walk.
    number: u32,
    /// The length of the buffer before it.
    offset: usize,
    /// Whether it is evaluated in every walk, not just in those of its section.
    in_every_walk: bool,
    /// Whether it takes its fixed form, in the layout walk and in the patch walk alike.
    deferred: bool,
    /// The label that was made for its `.`.
    location: Option<Label>,
    /// The label that it mentioned last.
    last_label: Option<Label>,
    /// Whether it has used a symbol that is set only after it.
    looks_ahead: bool,
}

struct Parser<'a, 'e> {
    cursor: Cursor<'e>,
    buffer: Buffer<'a>,
    names: Names<'a>,
    texts: Texts<'a>,
    externals: Externals<'e>,
    files: &'e dyn Fn(&str) -> Option<&'e str>,
    plan: Plan,
    walk: Walk,
    mode: Mode,
    deferred: DeferredList,
    statement: Statement,
    sections: Sections,
    /// The places of names that were taken for labels, and then assigned.
    aliases: Option<Record>,
    /// The target that the text starts with.
    given_target: CompactTarget,
    /// The same with all that `.option arch` adds anywhere.
    widest_target: CompactTarget,
    /// One bit for each register that was named with a capital, as a symbol could be.
    capitalised_registers: u64,
    /// Whether this round of patching met a value that it did not know.
    unresolved: bool,
}

impl<'a: 'e, 'e> Parser<'a, 'e> {
    fn assemble(&mut self) -> Result<(), Refusal> {
        let len = self.names.source().len();
        if len > MAX_SOURCE_BYTES {
            return Err(Span::default().refuse(Error::TooLarge));
        }
        for _ in 0..MAX_ATTEMPTS {
            self.check_room(Span::default())?;
            self.preview();
            self.walk_sections()?;
            if !self.plan.is_outdated {
                self.lay_out()?;
            }
            if !self.plan.is_outdated {
                self.patch()?;
                if !self.plan.has_grown && !self.plan.is_outdated {
                    return Ok(());
                }
            }
            self.restart();
            self.rewind_to_source();
        }
        Err(Span::new(len, 0).refuse(Problem::Unsettled))
    }

    /// Walks the text without emitting it. Each walk settles the symbols that depend on one more later one.
    fn preview(&mut self) {
        if self.plan.preview == Preview::Needed
            && (0..MAX_PATCH_ROUNDS).any(|_| self.walk_text().is_err())
        {
            (self.plan.preview, self.plan.is_outdated) = (Preview::Impossible, true);
        }
    }

    fn lay_out(&mut self) -> Result<(), Refusal> {
        self.bind_aliases();
        self.buffer.set_target(self.widest_target.expand());
        let Err(fault) = self.buffer.finish() else { return Ok(()) };
        let label = self.buffer.faulty_label();
        let is_about_label = matches!(fault, Fault::UnboundLabel | Fault::OutOfReach);
        let Some(offset) = self.mention(label).filter(|_| is_about_label) else {
            let end = Span::new(self.names.source().len(), 0);
            return Err(end.refuse(Error::from_fault(fault, label)));
        };
        // The name may be in an expansion, which has to be made again.
        self.buffer.forget_fault();
        self.walk = Walk { number: self.walk.number, sought: Some(offset), ..Walk::default() };
        self.walk_text()?;
        self.cursor.seek(offset as usize);
        let name = self.cursor.name("a label")?;
        if self.plan.preview == Preview::Needless && self.has_value(self.cursor.text(name)) {
            (self.plan.preview, self.plan.is_outdated) = (Preview::Needed, true);
            return Ok(());
        }
        Err(match fault {
            Fault::UnboundLabel => self.refuse_unbound(name),
            _ => name.refuse(Error::OddDestination),
        })
    }

    fn patch(&mut self) -> Result<(), Refusal> {
        let len = self.buffer.len();
        self.walk.patching = true;
        self.unresolved = !self.deferred.is_empty();
        for round in 1..=MAX_PATCH_ROUNDS {
            if !core::mem::take(&mut self.unresolved) {
                break;
            }
            self.walk.last_round = round == MAX_PATCH_ROUNDS;
            self.deferred.rewind();
            self.walk_sections()?;
        }
        self.buffer.seek(len);
        Ok(())
    }

    fn walk_text(&mut self) -> Result<(), Refusal> {
        self.walk.number = self.walk.number.wrapping_add(1);
        (self.statement.number, self.capitalised_registers) = (0, 0);
        self.rewind_to_source();
        self.mode = Mode::new(self.text_section(), &self.given_target.expand());
        self.apply_options();
        loop {
            let has_arrived = self.walk.sought.is_some_and(|it| self.cursor.whole().reaches(it));
            if has_arrived || self.plan.is_outdated {
                return Ok(());
            } else if self.mode.ended || !self.cursor.next_statement() {
                if !self.mode.ended || !self.mode.repeats.is_empty() {
                    self.check_closed()?;
                }
                match self.leave_text() {
                    Some(_) => continue,
                    None => return Ok(()),
                }
            }
            let number = self.statement.number.wrapping_add(1);
            let offset = self.buffer.len();
            self.statement = Statement { number, offset, ..Statement::default() };
            let Some(name) = self.cursor.word() else {
                return Err(self.cursor.refuse(if self.cursor.at_comment() {
                    Problem::UnclosedComment
                } else {
                    Problem::Expected("an instruction, a directive or a label")
                }));
            };
            let result = self.statement(name);
            self.check_room(name)?;
            result?;
        }
    }

    fn statement(&mut self, name: Span) -> Result<(), Refusal> {
        if self.cursor.eat(b':') {
            return self.define_label(name);
        }
        let lowercase = Lowercase::new(self.cursor.text(name));
        let keyword = lowercase.as_str();
        if self.cursor.eat(b'=') {
            self.assign(name)?;
        } else if let Some(record) = self.find_macro(name) {
            return self.expand_macro(record, name);
        } else if self.switching_directive(keyword, name)? {
            return Ok(());
        } else if !self.structural_directive(keyword, name)? {
            if !self.is_emitted() || (self.walk.patching && !self.resume_deferred()) {
                if self.walk.number == 1 {
                    self.survey_alignment(keyword);
                }
                return self.cursor.skip_statement();
            }
            if keyword.starts_with('.') {
                self.emitting_directive(keyword, name)?;
            } else if !self.pseudo_instruction(keyword)? {
                self.instruction(keyword, name)?;
            }
        }
        self.cursor.expect_statement_end()
    }
}

impl Parser<'_, '_> {
    fn check_room(&self, span: Span) -> Result<(), Refusal> {
        Error::of(&self.buffer).map_or(Ok(()), |error| Err(span.refuse(error)))
    }

    fn target(&self) -> &Target {
        self.buffer.target()
    }
}

impl fmt::Debug for TextAssembler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextAssembler").field("target", &self.target).finish_non_exhaustive()
    }
}

impl fmt::Debug for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.code).finish()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for TextAssembler<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "text assembler for {}", self.target);
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Program<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.code.format(f);
    }
}

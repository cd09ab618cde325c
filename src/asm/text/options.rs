//! `.option` and `.attribute`, which choose the instructions and their forms.

use super::Parser;
use super::cursor::Lowercase;
use super::error::{Problem, Refusal};
use crate::isa::CompactTarget;
use crate::{Feature, Target};

pub(super) const MAX_OPTION_DEPTH: usize = 8;

const SAME_WIDTH: Problem = Problem::Expected("an ISA string of the target's width");

#[derive(Clone, Copy)]
pub(super) struct Options {
    target: CompactTarget,
    compress: bool,
    /// Whether `call` and `tail` may take a form shorter than two instructions.
    pub(super) relax: bool,
}

impl Options {
    pub(super) fn new(target: &Target) -> Options {
        Options { target: target.compact(), compress: true, relax: true }
    }
}

impl Parser<'_, '_> {
    /// `.attribute arch, "rv32..."` leaves only the extensions that it names.
    pub(super) fn attribute(&mut self) -> Result<(), Refusal> {
        let tag = self.cursor.word().map_or("", |tag| self.cursor.text(tag));
        if matches!(tag, "arch" | "5" | "Tag_RISCV_arch")
            && self.cursor.eat(b',')
            && self.cursor.eat(b'"')
        {
            let span = self.cursor.name("an ISA string")?;
            let given = self.given_target.expand();
            let prefix = if given.is_rv64() { "rv64" } else { "rv32" };
            let names =
                self.cursor.text(span).strip_prefix(prefix).ok_or(span.refuse(SAME_WIDTH))?;
            self.cursor.expect(b'"')?;
            self.mode.options.target = given.limited_to(features_in(names.as_bytes())).compact();
            self.apply_options();
        }
        self.cursor.skip_statement()
    }

    pub(super) fn option(&mut self) -> Result<(), Refusal> {
        let span = self.cursor.name("an option, such as `rvc` or `norvc`")?;
        let (options, pushed) = (&mut self.mode.options, &mut self.mode.pushed_options);
        match Lowercase::new(self.cursor.text(span)).as_str() {
            "rvc" => options.compress = true,
            "norvc" => options.compress = false,
            "relax" => options.relax = true,
            "norelax" => options.relax = false,
            // There is no global offset table, so `la` is relative either way.
            "pic" | "nopic" => {}
            "push" => {
                let too_deep = Problem::too_deep("`.option push`", MAX_OPTION_DEPTH as u32);
                pushed.push(*options).map_err(|_| span.refuse(too_deep))?;
            }
            "pop" => *options = pushed.pop().ok_or(span.refuse(Problem::Unmatched))?,
            "arch" => {
                self.cursor.expect(b',')?;
                self.list(Self::change_extensions)?;
            }
            _ => return Err(span.refuse(Problem::Unsupported)),
        }
        self.apply_options();
        Ok(())
    }

    /// Reads `+name`, `-name` or a whole ISA string.
    fn change_extensions(&mut self) -> Result<(), Refusal> {
        let is_added = self.cursor.eat(b'+');
        let is_change = is_added || self.cursor.eat(b'-');
        let span = self.cursor.name("`+name`, `-name` or an ISA string")?;
        let (text, old) = (self.cursor.text(span), self.mode.options.target.expand());
        let new = if is_change { old.changed(text, is_added) } else { Target::parse(text) };
        let new = new.map_err(|error| span.refuse(Problem::Target(error)))?;
        if new.is_rv64() != old.is_rv64() {
            return Err(span.refuse(SAME_WIDTH));
        }
        // To other assemblers `.option norvc` takes C away, so naming it brings it back.
        let names_c = || Target::RV32I.changed(text, true).is_ok_and(|it| it.has(Feature::Zca));
        self.mode.options.compress |= !is_change || is_added && names_c();
        self.mode.options.target = new.compact();
        self.widest_target = self.widest_target.expand().joined(&new).compact();
        Ok(())
    }

    pub(super) fn apply_options(&mut self) {
        self.buffer.set_target(self.mode.options.target.expand());
        self.buffer.set_compressing(self.mode.options.compress);
    }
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

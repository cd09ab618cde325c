//! Proves that on every path, each operand of compiled code holds the value that was meant.
//!
//! The compiler's trace gives each step of the function as it was before allocation, and then the
//! instructions written for it. Nothing that the allocator believes is in there. The checker runs
//! those instructions on names instead of numbers, keeps at each label the names that every path
//! agrees on, and repeats until nothing changes. Names are only ever lost, so an operand that lacks
//! its name once lacks it for good.
//!
//! Which operands are pairs of registers is read from the instruction. The trace lists such a field
//! twice, with the low half and then the high one.

mod program;
mod state;
#[cfg(test)]
mod tests;
mod word;

use program::{Item, Program, receivers};
use rvjit::trace::{Event, Intent, Site, Source, Step, Template};
use state::{Name, State};
use std::collections::{BTreeMap, BTreeSet};
pub(crate) use word::Core;
use word::{RD, RETURN_ADDRESS, STACK_POINTER, Word};

/// Checks every function in `events`, which must all have compiled.
pub fn check_allocation(events: &[Event], core: Core) -> Result<(), String> {
    let functions = events.chunk_by(|_, next| !matches!(next, Event::Function { .. }));
    let mut programs = functions.filter_map(|events| Program::new(events, core)).enumerate();
    programs.try_for_each(|(number, program)| {
        let start = State::at_entry(core);
        let checker = Checker {
            program: &program,
            known: BTreeMap::from([(0, start)]),
            pending: BTreeSet::from([0]),
        };
        checker.run().map_err(|problem| format!("in function {number}, {problem}"))
    })
}

struct Checker<'a> {
    program: &'a Program<'a>,
    /// What holds on every path so far to each item that can be branched to.
    known: BTreeMap<usize, State>,
    pending: BTreeSet<usize>,
}

impl Checker<'_> {
    fn run(mut self) -> Result<(), String> {
        while let Some(start) = self.pending.pop_first() {
            let mut state = self.known[&start].clone();
            for (at, &(step, ref item)) in self.program.items.iter().enumerate().skip(start) {
                if at != start && matches!(item, Item::Label) {
                    self.flow_to(at, &state);
                    break;
                }
                if !self
                    .item(item, step, &mut state)
                    .map_err(|problem| format!("{problem}, at {item:x?} for {step:?}"))?
                {
                    break;
                }
            }
        }
        Ok(())
    }

    fn flow_to(&mut self, at: usize, state: &State) {
        let changed = match self.known.get_mut(&at) {
            Some(known) => known.keep_common(state),
            None => self.known.insert(at, state.clone()).is_none(),
        };
        if changed {
            self.pending.insert(at);
        }
    }

    /// Says whether control goes on to the next item.
    fn item(&mut self, item: &Item<'_>, step: &Step, state: &mut State) -> Result<bool, String> {
        match item {
            Item::Label => {}
            Item::Begin => begin(step, self.program, state)?,
            Item::End => end(step, state)?,
            Item::Pattern(words, templates, tied) => pattern(words, templates, *tied, step, state)?,
            Item::Computed(words) => computed(words, step, state)?,
            Item::Word(word) => state.execute(*word),
            &Item::Reads(register, source) => state.require(register, source)?,
            &Item::Branch { word, label, is_steps_first, test: template } => {
                let mut taken = state.clone();
                if is_steps_first {
                    test(word, template, step, &mut taken, state)?;
                }
                self.go_to(label, step, &taken)?;
            }
            Item::Jump(label) => return self.go_to(*label, step, state).map(|()| false),
            Item::Sends(sends) => {
                (0..64).for_each(|register| state.forget(Name::Sent(register)));
                for &(site, source) in sends {
                    match site {
                        Site::Register(register) => {
                            state.require(register, source)?;
                            state.add(register, Name::Sent(register));
                        }
                        Site::Stack(offset) => state.require_on_stack(offset, source)?,
                    }
                }
            }
            Item::Transfer { word, cases } => {
                let Intent::Call(pointer, survivors) = step.intent else {
                    // What is no switch raises a trap or takes a side exit, and does not come back.
                    return cases
                        .iter()
                        .try_for_each(|&it| self.go_to(it, step, state))
                        .map(|()| false);
                };
                pointer.map_or(Ok(()), |pointer| state.require(word.rs1(), pointer))?;
                let lost = (1..64).filter(|&it| survivors >> it & 1 == 0 && it != STACK_POINTER);
                lost.chain([RETURN_ADDRESS]).for_each(|register| state.clobber(register));
                state.forget_below_stack_pointer();
            }
        }
        Ok(true)
    }

    fn go_to(&mut self, label: u32, step: &Step, state: &State) -> Result<(), String> {
        match self.program.exits.get(&label) {
            Some(epilogue) => self.leave(epilogue, step, state.clone()),
            None => {
                self.flow_to(self.program.position(label), state);
                Ok(())
            }
        }
    }

    fn leave(&self, epilogue: &[Word], step: &Step, mut state: State) -> Result<(), String> {
        // An edge to a return can be one itself, and then has no sends.
        let is_sent = |register: &u8| match step.intent {
            Intent::Return | Intent::TailCall(_) => {
                state.require_name(*register, Name::Sent(*register)).is_ok()
            }
            _ => self.program.results >> register & 1 != 0,
        };
        let sent: Vec<u8> = (0..64).filter(is_sent).collect();
        sent.iter().for_each(|&register| state.add(register, Name::Sent(register)));
        let last = epilogue
            .iter()
            .position(|word| word.transfers_control())
            .ok_or("an epilogue has no end")?;
        epilogue[..last].iter().for_each(|&word| state.execute(word));
        if let Intent::TailCall(Some(pointer)) = step.intent {
            state.require(epilogue[last].rs1(), pointer)?;
        }
        for register in 0..64 {
            if sent.contains(&register) {
                state.require_name(register, Name::Sent(register))?;
            } else if self.program.saved >> register & 1 != 0 || register == RETURN_ADDRESS {
                state.require_name(register, Name::Callers(register))?;
            }
        }
        state.require_name(STACK_POINTER, Name::Stack(0))
    }
}

fn begin(step: &Step, program: &Program, state: &mut State) -> Result<(), String> {
    let value = Name::Value(step.value);
    match step.intent {
        Intent::Entry => program
            .variables
            .iter()
            .for_each(|&variable| state.alias(Name::Variable(variable), Name::Constant(0))),
        Intent::Get(variable) => state.alias(value, Name::Variable(variable)),
        Intent::Based(variable, base) => state.alias(value, Name::Based(variable, base)),
        Intent::Receive(register) => {
            if program.halves.contains(&step.value) {
                state.require_name(register, Name::Half(step.value))?;
                state.forget(Name::Half(step.value));
            }
            state.add(register, value);
        }
        _ => {}
    }
    Ok(())
}

fn end(step: &Step, state: &mut State) -> Result<(), String> {
    if let Intent::WriteRegister(register, source) = step.intent {
        state.require(register, source)?;
        state.add(register, Name::Written);
    }
    for &(variable, source) in &step.assigns {
        state.forget_variable(variable);
        if let Some(name) = Name::of(source) {
            state.alias(Name::Variable(variable), name);
        }
    }
    Ok(())
}

fn require_reads(word: Word, template: &Template, state: &State) -> Result<(), String> {
    template.reads.chunk_by(|low, high| low.0 == high.0).try_for_each(|halves| {
        let (field, _, is_float) = halves[0];
        let first = word.register(field, is_float);
        if halves.len() != registers_in(word, field, state)? {
            return Err(format!("register {first} is to hold {halves:?}"));
        }
        (first..).zip(halves).try_for_each(|(register, half)| state.require(register, half.1))
    })
}

/// How many registers a field of `word` names.
fn registers_in(word: Word, field: u8, state: &State) -> Result<usize, String> {
    match word.register(field, false) {
        _ if !state.is_pair(word, field) => Ok(1),
        // The pair at `x0` leaves `x1` out, and older cores lack it.
        first if first == 0 || first & 1 != 0 => Err(format!("no pair starts at register {first}")),
        _ => Ok(2),
    }
}

/// A constant or an address, in the register that the first word writes. Stores may follow.
fn computed(words: &[Word], step: &Step, state: &mut State) -> Result<(), String> {
    let written =
        words.first().and_then(|word| word.destination(state.core)).ok_or("nothing is computed")?;
    state.clobber(written);
    state.add(written, Name::Value(step.value));
    let core = state.core;
    let rest = words.iter().skip_while(|word| word.destination(core) == Some(written));
    rest.for_each(|&word| state.execute(word));
    Ok(())
}

fn pattern(
    words: &[Word],
    templates: &[Template],
    tied: Option<Source>,
    step: &Step,
    state: &mut State,
) -> Result<(), String> {
    let steps = || words.iter().copied().zip(templates);
    let result = steps().find_map(|(word, template)| {
        let (field, is_float) = template.result?;
        Some((word.register(field, is_float), state.is_pair(word, field), template))
    });
    match (result, tied) {
        (Some((register, false, _)), Some(tied)) => state.require(register, tied)?,
        // A pair that is read before it is written is among the template's reads.
        (Some((.., template)), Some(tied)) if template.reads.iter().all(|read| read.0 != RD) => {
            return Err(format!("the halves of {tied:?} are not in the trace"));
        }
        _ => {}
    }
    for (word, template) in steps() {
        require_reads(word, template, state)?;
        let count = registers_in(word, RD, state)?;
        match word.destination(state.core) {
            Some(STACK_POINTER) if count == 1 => state.execute(word),
            Some(first) => (first..).take(count).for_each(|register| state.clobber(register)),
            None => {}
        }
    }
    match result {
        Some((first, true, _)) => (first..)
            .zip(receivers(step))
            .for_each(|(register, receiver)| state.add(register, Name::Half(receiver))),
        Some((register, ..)) => state.add(register, Name::Value(step.value)),
        None => {}
    }
    Ok(())
}

/// The branch on which a step decides, with the states after it.
fn test(
    word: Word,
    template: Option<&Template>,
    step: &Step,
    taken: &mut State,
    not_taken: &mut State,
) -> Result<(), String> {
    template.map_or(Ok(()), |template| require_reads(word, template, taken))?;
    match step.intent {
        Intent::Select(if_true, if_false) => {
            let template = template.ok_or("a select has no test")?;
            let is_inverted = word.funct3() != Word(template.word).funct3();
            let sources = if is_inverted { [if_false, if_true] } else { [if_true, if_false] };
            for (state, source) in [taken, not_taken].into_iter().zip(sources) {
                Name::of(source).inspect(|&name| state.alias(Name::Value(step.value), name));
            }
            Ok(())
        }
        Intent::CheckRange(index, addend, limit) => {
            taken.require(word.rs2(), limit)?;
            match index {
                Source::Value(value) if addend != 0 => {
                    taken.require_name(word.rs1(), Name::Sum(value, addend.into()))
                }
                Source::Register(STACK_POINTER) if taken.stack_offset(word.rs1()).is_some() => {
                    Ok(())
                }
                _ => taken.require(word.rs1(), index),
            }
        }
        _ => Ok(()),
    }
}

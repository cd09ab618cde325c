//! Runs the programs of expansions, whose format is in `tables::actions`.
//!
//! Expansions may use operations that expand in turn. They run on a small stack of their own,
//! whose size the generator works out, so nothing here recurses.

use super::{Builder, Node, Outcome};
use crate::Type;
use crate::compiler::Error;
use crate::compiler::record::{Field, Op, Ref};
use crate::compiler::tables::actions::{
    FIRST_CONSTANT, HALVED_PLACES, HIGH_HALVES, Head, LOW_HALVES, Selector,
};
use crate::compiler::tables::{
    CONSTANTS, Code, EXPANSION_DEPTH, EXPANSION_VALUES, FIRST_CALL, HAS_CALLS_IN_PROGRAMS,
};

// So an operand is a place on the stack exactly if the stack has that place.
const _: () = assert!(EXPANSION_VALUES <= LOW_HALVES);

/// A program that waits for another.
struct Caller {
    rest: &'static [Code],
    /// Where its values start.
    base: u8,
    own_type: Type,
}

impl Builder<'_> {
    /// The value of `program` on the operands of `node`, which it overwrites.
    #[inline(always)]
    pub(super) fn expand(&mut self, node: &mut Node, program: &'static [Code]) -> Ref {
        self.run_program(node, program).unwrap_or_else(|| {
            self.refuse(Error::Unsupported);
            Ref::ZERO
        })
    }

    #[inline(never)]
    fn run_program(&mut self, node: &mut Node, mut program: &'static [Code]) -> Option<Ref> {
        let values: &[Field; EXPANSION_VALUES] = self.buckets.last_chunk()?;
        let mut callers = heapless::Vec::<Caller, EXPANSION_DEPTH>::new();
        let mut stack = values.as_slice();
        loop {
            let [a, b, c, ..] = stack else { return None };
            a.set(node.a);
            b.set(node.b);
            c.set(node.c);
            let (mut top, mut own_type) = (3usize, node.ty);
            let inner = 'program: loop {
                let &[head, a, b, ref rest @ ..] = program else { return None };
                let (head, a, b) = (Head(head), self.fetch(stack, a), self.fetch(stack, b));
                (program, top) = (rest, top.wrapping_sub(head.drops()));
                let value = 'value: {
                    let (op, ty) = match head.selector() {
                        Selector::Short(op) => (op, Type::I32),
                        Selector::Pair => {
                            trace!(Used(crate::compiler::rows::only_row_of(Op::PAIR)));
                            break 'value self.pair(a, b);
                        }
                        Selector::Long(ty) => {
                            let number = usize::from(*program.split_off_first()?);
                            if HAS_CALLS_IN_PROGRAMS && number >= FIRST_CALL {
                                break 'value self.call_routine(number - FIRST_CALL, a, b);
                            }
                            (Op::numbered(number as u32), ty)
                        }
                    };
                    let ty = if head.has_own_type() { own_type } else { ty };
                    if ty == Type::I32 && self.is_plain(op, a, b) {
                        break 'value self.share_plain(op, a, b);
                    }
                    *node = Node::new(op, ty, a, b);
                    if op.info().arity > 2 {
                        node.c = self.fetch(stack, *program.split_off_first()?);
                    }
                    match self.legalize(node) {
                        Outcome::Done(value) => value,
                        Outcome::Expand(inner) => break 'program inner,
                    }
                };
                if program.is_empty() {
                    let Some(caller) = callers.pop() else { return Some(value) };
                    let outer = values.get(caller.base.into()..)?;
                    top = outer.len().wrapping_sub(stack.len());
                    (program, stack, own_type) = (caller.rest, outer, caller.own_type);
                }
                stack.get(top)?.set(value);
                top = top.wrapping_add(1);
            };
            // A program that has nothing left to do hands its place on the stack to the next.
            if !program.is_empty() {
                let base = EXPANSION_VALUES.wrapping_sub(stack.len()) as u8;
                callers.push(Caller { rest: program, base, own_type }).ok()?;
                stack = stack.get(top..)?;
            }
            program = inner;
        }
    }

    #[inline(always)]
    fn fetch(&mut self, stack: &[Field], operand: Code) -> Ref {
        match stack.get(usize::from(operand)) {
            Some(value) => value.get(),
            None => self.half_or_constant(stack, operand.into()),
        }
    }

    #[inline(never)]
    fn half_or_constant(&mut self, stack: &[Field], operand: usize) -> Ref {
        if let Some(&constant) = CONSTANTS.get(operand.wrapping_sub(FIRST_CONSTANT)) {
            return self.int(constant);
        }
        let Some(whole) = stack.get(operand % HALVED_PLACES) else { return Ref::ZERO };
        if operand < HIGH_HALVES {
            trace!(Used(crate::compiler::rows::only_row_of(Op::LOW_HALF)));
            self.low_half(whole.get())
        } else {
            trace!(Used(crate::compiler::rows::only_row_of(Op::HIGH_HALF)));
            self.high_half(whole.get())
        }
    }
}

//! Runs the programs of expansions, whose format is in `tables::actions`.
//!
//! Expansions may use operations that expand in turn. They run on a small stack of their own,
//! whose size the generator works out, so nothing here recurses.

use super::{Builder, Node, Outcome};
use crate::Type;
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
    /// The value of `node` by the table, or nothing if the target has no way to do it.
    pub(in crate::compiler::builder) fn expand(&mut self, node: &mut Node) -> Option<Ref> {
        let values: &[Field; EXPANSION_VALUES] = self.buckets.last_chunk()?;
        let mut callers = heapless::Vec::<Caller, EXPANSION_DEPTH>::new();
        // The program that wants the value of `node`, and its values. At first there is none.
        let (mut program, mut own_type): (&[Code], _) = (&[], node.ty);
        let (mut stack, mut top) = (values.as_slice(), 0usize);
        loop {
            let mut value = match self.look_up(node)? {
                Outcome::Done(value) => value,
                Outcome::Expand(inner) => {
                    // A program that has nothing left to do hands its places to the next.
                    if !program.is_empty() {
                        let base = EXPANSION_VALUES.wrapping_sub(stack.len()) as u8;
                        callers.push(Caller { rest: program, base, own_type }).ok()?;
                        stack = stack.get(top..)?;
                    }
                    let [a, b, ..] = stack else { return None };
                    a.set(node.a);
                    b.set(node.b);
                    (program, own_type, top) = (inner, node.ty, 2);
                    node.c
                }
            };
            // Pushes `value`, and runs instructions until one needs the table.
            loop {
                let &[head, a, b, ref rest @ ..] = program else {
                    let Some(caller) = callers.pop() else { return Some(value) };
                    let outer = values.get(caller.base.into()..)?;
                    top = outer.len().wrapping_sub(stack.len());
                    (program, stack, own_type) = (caller.rest, outer, caller.own_type);
                    continue;
                };
                stack.get(top)?.set(value);
                let (head, a, b) = (Head(head), self.fetch(stack, a), self.fetch(stack, b));
                (program, top) = (rest, top.wrapping_add(1).wrapping_sub(head.drops()));
                let resolve = |ty| if head.has_own_type() { own_type } else { ty };
                value = match head.selector() {
                    Selector::Short(op) => {
                        *node = Node::new(op, resolve(Type::I32), a, b);
                        let Some(value) = self.settle(node) else { break };
                        value
                    }
                    Selector::Pair => {
                        trace!(Used(crate::compiler::rows::only_row_of(Op::PAIR)));
                        self.pair(a, b)
                    }
                    Selector::Long { ty, has_third } => {
                        let number = usize::from(*program.split_off_first()?);
                        if !HAS_CALLS_IN_PROGRAMS || number < FIRST_CALL {
                            *node = Node::new(Op::numbered(number as u32), resolve(ty), a, b);
                            if has_third {
                                node.c = self.fetch(stack, *program.split_off_first()?);
                            }
                            let Some(value) = self.settle(node) else { break };
                            value
                        } else {
                            self.call_routine(number.wrapping_sub(FIRST_CALL), a, b)
                        }
                    }
                };
            }
        }
    }

    fn fetch(&mut self, stack: &[Field], operand: Code) -> Ref {
        match stack.get(usize::from(operand)) {
            Some(value) => value.get(),
            None => self.half_or_constant(stack, operand.into()),
        }
    }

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

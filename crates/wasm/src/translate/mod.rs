//! Validates a function body and builds it, in one pass.
//!
//! Validation needs the type of each operand and building needs its value. A `Value` has both, so
//! one stack serves. Unreachable code is built too, and the builder drops it.
//!
//! Each instruction makes its checks, and then builds if the [`Mode`] says so.

mod bulk;
mod call;
mod control;
mod cuts;
mod inline;
mod memory;
mod mode;
mod numeric;
mod stack;
mod table;
mod variable;

use crate::calls::Calls;
use crate::constants::read_constant;
use crate::error::{Checked, Located, Problem, require};
use crate::instantiate::Context;
use crate::opcode::{self, prefixed};
use crate::reader::Reader;
use crate::trap::Trap;
use crate::types::{FunctionType, TypeId};
use crate::{NEWER_PROPOSALS, build, state};
use control::Kind;
pub(crate) use mode::{Building, Mode, Validating};
pub(crate) use numeric::numeric_operands;
use rvjit::{Binary, Builder, Condition, Place, Type, Value};

/// How many bytes one unit of fuel fills, copies or grows.
const BYTES_PER_FUEL: u32 = 32;

struct Translator<'t, 'a, 'h, 'b, M> {
    mode: M,
    context: &'t mut Context<'a, 'h>,
    b: &'t mut Builder<'b>,
    code: Reader<'a>,
    ty: FunctionType<'a>,
    calls: Calls,
    /// How many locals there are, parameters included.
    locals: usize,
    /// The same, or zero in a leaf.
    named_locals: usize,
    inlined: Option<inline::Inlined<'a>>,
    /// Where the parts of the builder's stack begin.
    operand_base: usize,
    floor: usize,
    /// How many blocks are open, the function's own included.
    depth: usize,
    /// Whether control can get here. It never can when the innermost block is polymorphic, but
    /// it also cannot after a block whose end nothing reaches, where validation is as usual.
    reachable: bool,
    /// A copy of `Options::positions`, which many instructions test.
    marks_positions: bool,
    /// The offset in the module from which the function's branch hints count.
    start: u32,
    cuts: cuts::Cuts,
}

/// Walks the function of type `ty` whose locals and instructions are `body`.
#[inline(always)]
pub(crate) fn function<'a, M: Mode>(
    mode: M,
    context: &mut Context<'a, '_>,
    b: &mut Builder<'_>,
    ty: TypeId,
    body: Reader<'a>,
) -> Result<(), Located> {
    let module = context.module.bytes;
    let own = context.function_type(ty);
    if M::BUILDS {
        context.sandbox().inspect(|sandbox| b.use_sandbox(sandbox));
    }
    let mut translator = Translator {
        mode,
        marks_positions: context.options.positions,
        context,
        b,
        code: body,
        ty: own,
        calls: Calls::default(),
        locals: 0,
        named_locals: 0,
        inlined: None,
        operand_base: 0,
        floor: 0,
        depth: 0,
        reachable: true,
        start: body.offset_in(module),
        cuts: cuts::Cuts::default(),
    };
    let mut instruction = body;
    let outcome = translator.body(ty, own.params, &mut instruction);
    outcome.map_err(|refusal| Located { refusal, offset: instruction.offset_in(module) })
}

impl<'a, M: Mode> Translator<'_, 'a, '_, '_, M> {
    /// Keeps `instruction` at the start of the one being translated.
    fn body(&mut self, ty: TypeId, params: &[u8], instruction: &mut Reader<'a>) -> Checked {
        self.mark_position();
        self.declare_locals(params)?;
        self.named_locals = self.locals;
        self.context.allowance.pass_values(self.ty.results)?;
        self.open_function(ty);
        if M::BUILDS && self.context.options.checked {
            self.b.check_stack();
        }
        self.use_fuel();
        let mut done = self.context.instruction_count;
        while self.depth != 0 {
            self.mind_room();
            (*instruction, done) = (self.code, done.wrapping_add(self.inlined().is_none().into()));
            self.instruction()?;
        }
        self.context.instruction_count = done;
        *instruction = self.code;
        require(self.code.is_empty(), Problem::TrailingBytes)
    }

    fn instruction(&mut self) -> Checked {
        let before = self.code.rest();
        let opcode = self.code.byte_in_line()?;
        // The ranges are tried in this order, so the commonest come first.
        match opcode {
            opcode::LOCAL_GET..=opcode::LOCAL_TEE => self.local(opcode),
            opcode::I32_CONST => {
                let constant = self.code.i32()?;
                self.give(Type::I32, |this| this.b.i32(constant));
                Ok(())
            }
            opcode::FIRST_NUMERIC..=opcode::LAST_NUMERIC => self.numeric(opcode),
            opcode::FIRST_LOAD..=opcode::LAST_STORE => self.load_or_store(opcode),
            opcode::I64_CONST if !M::BUILDS => {
                self.code.i64_bytes()?;
                self.push(self.mode.stand_in(Type::I64));
                Ok(())
            }
            opcode::I64_CONST..=opcode::F64_CONST => self.constant(opcode),
            opcode::GLOBAL_GET..=opcode::GLOBAL_SET => self.global(opcode == opcode::GLOBAL_SET),
            opcode::SELECT => self.select(),
            opcode::UNREACHABLE => {
                self.mark_position();
                if M::BUILDS {
                    self.b.trap(Trap::Unreachable.code());
                }
                self.end_path();
                Ok(())
            }
            opcode::NOP => Ok(()),
            opcode::BLOCK => self.open(Kind::Block),
            opcode::LOOP => {
                if M::BUILDS {
                    self.consider_loop(before);
                }
                self.open(Kind::Loop)
            }
            opcode::IF => self.open(Kind::If),
            opcode::ELSE => self.begin_else(),
            opcode::END => self.end(),
            opcode::BR => self.br(),
            opcode::BR_IF => self.br_if(),
            opcode::BR_TABLE => self.br_table(),
            opcode::RETURN => self.ret(),
            opcode::CALL => self.call(false),
            opcode::CALL_INDIRECT => self.call_indirect(false),
            opcode::DROP => self.pop_any().map(drop),
            opcode::MEMORY_SIZE => self.memory_size(),
            opcode::MEMORY_GROW => self.memory_grow(),
            opcode::PREFIX => self.prefixed(),
            _ if NEWER_PROPOSALS => self.newer_instruction(opcode),
            _ => Err(opcode::refusal(opcode)),
        }
    }

    #[inline(never)]
    fn newer_instruction(&mut self, opcode: u8) -> Checked {
        match opcode {
            opcode::RETURN_CALL => self.call(true),
            opcode::RETURN_CALL_INDIRECT => self.call_indirect(true),
            opcode::TYPED_SELECT => self.typed_select(),
            opcode::TABLE_GET | opcode::TABLE_SET => {
                self.table_get_or_set(opcode == opcode::TABLE_SET)
            }
            opcode::REF_NULL => self.ref_null(),
            opcode::REF_IS_NULL => self.ref_is_null(),
            opcode::REF_FUNC => self.ref_func(),
            _ => Err(opcode::refusal(opcode)),
        }
    }

    #[inline(never)]
    fn prefixed(&mut self) -> Checked {
        self.mark_position();
        match self.code.u32()? {
            number @ 0..=prefixed::LAST_SATURATING => self.saturating_conversion(number),
            prefixed::MEMORY_INIT => self.memory_init(),
            prefixed::DATA_DROP => self.data_drop(),
            prefixed::MEMORY_COPY => self.memory_copy(),
            prefixed::MEMORY_FILL => self.memory_fill(),
            number @ prefixed::TABLE_INIT..=prefixed::TABLE_FILL if NEWER_PROPOSALS => {
                self.prefixed_table(number)
            }
            number => Err(prefixed::refusal(number)),
        }
    }

    fn constant(&mut self, opcode: u8) -> Checked {
        let (ty, bits) = read_constant(&mut self.code, opcode)?;
        self.give(ty, |this| this.b.constant(ty, bits));
        Ok(())
    }

    /// Pushes a result of type `ty`, which `build` makes unless this only validates.
    #[inline(always)]
    fn give(&mut self, ty: Type, build: impl FnOnce(&mut Self) -> Value) {
        if M::BUILDS {
            let value = build(self);
            self.push(value);
        } else {
            self.b.push(self.mode.stand_in(ty).to_bits());
        }
    }

    /// Whether there is control flow to build here.
    #[inline(always)]
    fn is_live(&self) -> bool {
        M::BUILDS && self.reachable
    }

    /// Call it after reading an opcode and before its operands.
    fn mark_position(&mut self) {
        if M::BUILDS && self.marks_positions {
            self.record_position();
        }
    }

    fn record_position(&mut self) {
        self.b.position(self.code.offset_in(self.context.module.bytes).wrapping_sub(1));
    }

    fn use_fuel(&mut self) {
        if M::BUILDS && self.context.options.fuel.is_some() {
            if M::REFUELS {
                let cost = build::word(self.b, 1);
                return self.use_refilled_fuel(cost);
            }
            let counter = Place::new(self.state_address()).offset(state::FUEL as i32).aligned();
            self.b.consume_fuel(counter, 1);
        }
    }

    /// Pays for moving `bytes`, before any has moved.
    fn use_fuel_for(&mut self, bytes: Value) {
        if self.context.options.fuel.is_some() {
            let cost =
                build::with_constant(self.b, Binary::ShrU, bytes, BYTES_PER_FUEL.ilog2() as i32);
            if M::REFUELS {
                return self.use_refilled_fuel(cost);
            }
            let fuel = self.load_state(state::FUEL);
            self.trap_if(Condition::LtS, fuel, cost, Trap::OutOfFuel);
            let left = self.b.sub(fuel, cost);
            self.store_state(state::FUEL, left);
        }
    }

    fn use_refilled_fuel(&mut self, cost: Value) {
        let state = self.state_address();
        self.mode.use_fuel(self.b, state, cost);
    }

    fn state_address(&mut self) -> Value {
        build::address(self.b, self.context.state.region.address)
    }

    fn load_state(&mut self, offset: u32) -> Value {
        let state = self.state_address();
        build::load(self.b, state, offset, Type::I32)
    }

    fn store_state(&mut self, offset: u32, value: Value) {
        let state = self.state_address();
        build::store(self.b, state, offset, value);
    }

    fn trap_if(&mut self, condition: Condition, left: Value, right: Value, trap: Trap) {
        self.b.trap_compare(condition, left, right, trap.code());
    }

    /// [`Self::trap_if`] with a constant of the type of `left`.
    fn trap_if_constant(&mut self, condition: Condition, left: Value, right: u64, trap: Trap) {
        let right = self.b.constant(left.ty(), right);
        self.trap_if(condition, left, right, trap);
    }
}

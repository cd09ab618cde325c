//! Seeded random lives of a `Jit`, against a model. `RVJIT_SEEDS` sets how many.

use std::cell::RefCell;
use std::rc::Rc;

use crate::*;
use fastrand::Rng;
use rvjit::{Entry, LinkError, Mark, TrapCode};

/// What a call gives: a number, or `None` for the trap of an undefined function.
type Outcome = Option<u64>;

#[derive(Clone, Copy)]
struct Definition {
    addend: u32,
    callee: Option<FunctionId>,
    made_at: usize,
}

#[derive(Clone, Copy)]
struct Function {
    id: FunctionId,
    is_replaceable: bool,
    /// A function calls only those of lower rank, so that every call ends.
    rank: u32,
    declared_at: usize,
    definition: Option<Definition>,
}

struct Life {
    jit: Jit<'static>,
    random: Rng,
    clock: usize,
    functions: Vec<Function>,
    released: Vec<FunctionId>,
    marks: Vec<(Mark, usize)>,
}

impl Life {
    fn expected(&self, id: FunctionId, x: u64) -> Outcome {
        let definition = self.functions.iter().find(|it| it.id == id).unwrap().definition?;
        let inner = definition.callee.map_or(Some(x), |callee| self.expected(callee, x))?;
        Some(inner + u64::from(definition.addend))
    }

    fn any(&mut self, suits: impl Fn(&Function) -> bool) -> Option<Function> {
        let suitable: Vec<_> = self.functions.iter().copied().filter(suits).collect();
        self.random.choice(suitable)
    }

    fn declare(&mut self) {
        let is_replaceable = self.random.bool();
        let id =
            if is_replaceable { self.jit.declare_replaceable(&UNARY) } else { self.jit.declare() };
        let (id, rank) = (id.unwrap(), self.random.u32(..));
        assert!(self.functions.iter().all(|it| it.id != id) && !self.released.contains(&id));
        self.functions.push(Function {
            id,
            is_replaceable,
            rank,
            declared_at: self.clock,
            definition: None,
        });
    }

    /// Builds a definition of `function`, and then finishes, drops or forgets it.
    #[allow(clippy::forget_non_drop, clippy::drop_non_drop, reason = "both must stay harmless")]
    fn define(&mut self, function: Function) {
        let callee =
            self.any(|it| it.rank < function.rank).map(|it| it.id).filter(|_| self.random.bool());
        let definition =
            Definition { addend: self.random.u32(..1 << 20), callee, made_at: self.clock };
        let mut b = self.jit.define(function.id, &UNARY);
        let x = b.param(0);
        let inner = callee.map_or(x, |callee| call(&mut b, Callee::Function(callee), x));
        let sum = plus(definition.addend as i32)(&mut b, inner);
        b.ret(&[sum]);
        match self.random.u8(..6) {
            0 => drop(b),
            1 => std::mem::forget(b),
            _ if function.definition.is_some() && !function.is_replaceable => {
                assert_eq!(b.finish().err(), Some(LinkError::AlreadyDefined(function.id).into()));
            }
            _ => {
                assert_eq!(Some(b.finish().unwrap().address()), self.jit.address(function.id));
                let own = self.functions.iter_mut().find(|it| it.id == function.id).unwrap();
                own.definition = Some(definition);
            }
        }
    }

    fn release(&mut self) {
        let Some((mark, time)) = self.marks.pop() else { return };
        self.jit.release(mark).unwrap();
        self.released
            .extend(self.functions.extract_if(.., |it| it.declared_at > time).map(|it| it.id));
        for function in &mut self.functions {
            function.definition.take_if(|it| it.made_at > time);
        }
    }

    fn use_stale_id(&mut self) {
        let Some(&id) = self.random.choice(&self.released) else { return };
        let refusal = Some(LinkError::Unknown(id).into());
        assert_eq!(self.jit.address(id), None);
        assert_eq!(define(&mut self.jit, id, plus(1)).err(), refusal);
        assert_eq!(self.jit.entry_for(id, &UNARY).err(), refusal);
    }

    fn step(&mut self) {
        self.clock += 1;
        match self.random.u8(..12) {
            0..3 => self.declare(),
            3 => self.marks.push((self.jit.mark(), self.clock)),
            4 => self.release(),
            5 => self.use_stale_id(),
            _ => self.any(|_| true).into_iter().for_each(|function| self.define(function)),
        }
        for function in &self.functions {
            assert_eq!(self.jit.is_defined(function.id), function.definition.is_some());
        }
    }

    fn callable(&mut self) -> Option<(FunctionId, Address)> {
        let id = self.any(|it| it.is_replaceable || it.definition.is_some())?.id;
        Some((id, self.jit.address(id).unwrap()))
    }
}

fn enter(bed: &mut Testbed, entry: Entry, x: u64) -> Outcome {
    let mut values = [x];
    match bed.call_entry(&entry, &mut values) {
        Ok(()) => Some(values[0]),
        Err(stop) if stop.trap_code() == Some(TrapCode::UNDEFINED_FUNCTION) => None,
        Err(stop) => panic!("{stop}"),
    }
}

/// An interrupt handler that calls a function, and then replaces one.
fn handler(bed: &mut Testbed, life: &Rc<RefCell<Life>>, entry: Entry) -> Address {
    let (nothing, shared) = (Signature::new(&[], &[]), life.clone());
    let service = bed.firmware(&nothing, move |bed, _| {
        let life = &mut *shared.borrow_mut();
        if let Some((id, address)) = life.callable() {
            assert_eq!(enter(bed, entry.to(address), 3), life.expected(id, 3));
        }
        life.clock += 1;
        life.any(|it| it.is_replaceable).into_iter().for_each(|function| life.define(function));
        Ok(Vec::new())
    });
    let jit = &mut life.borrow_mut().jit;
    let convention = jit.config().get_abi().interrupt();
    let mut b = jit.function(&nothing.with_convention(convention));
    b.call(Callee::Firmware(service), &nothing, &[]);
    b.ret(&[]);
    b.finish().unwrap().address()
}

/// Gives how many of its calls returned, and how many trapped.
fn live(seed: u64) -> [u32; 2] {
    let march = ["rv32imac", "rv32ec", "rv64gc"][seed as usize % 3];
    // Stubs are longer in over 1 MiB.
    let code_bytes = if seed.is_multiple_of(4) { 2 << 20 } else { 64 << 10 };
    let (mut bed, mut jit) = board_with(Config::new(march.parse().unwrap()), code_bytes);
    let entry = jit.entry(&UNARY).unwrap();
    let (random, functions, released, marks) = (Rng::with_seed(seed), vec![], vec![], vec![]);
    let life = Rc::new(RefCell::new(Life { jit, random, clock: 0, functions, released, marks }));
    let handler = handler(&mut bed, &life, entry);
    let mut tally = [0; 2];
    for _ in 0..150 {
        life.borrow_mut().step();
        let Some((id, address)) = life.borrow_mut().callable() else { continue };
        let (before, start) = (life.borrow().expected(id, 7), bed.machine.instructions());
        assert_eq!(enter(&mut bed, entry.to(address), 7), before, "seed {seed}");
        tally[usize::from(before.is_none())] += 1;

        let delay = life.borrow_mut().random.u64(..bed.machine.instructions() - start);
        bed.machine.interrupt_after(delay, handler.get());
        let outcome = enter(&mut bed, entry.to(address), 7);
        assert!([before, life.borrow().expected(id, 7)].contains(&outcome), "seed {seed}");
    }
    tally
}

#[test]
fn a_jit_agrees_with_the_model_all_its_life() {
    let seeds = std::env::var("RVJIT_SEEDS").map_or(48, |count| count.parse().unwrap());
    let [returned, trapped] = (0..seeds).map(live).fold([0; 2], |[a, b], [c, d]| [a + c, b + d]);
    assert!(returned > 1000 && trapped > 200, "{returned} returned and {trapped} trapped");
}

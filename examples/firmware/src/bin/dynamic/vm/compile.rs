//! Compiles a whole program for the usual case, and leaves all else to the interpreter.

use core::mem::offset_of;
use rvjit::{
    Address, Binary, Builder, Callee, Condition, Error, ExternFn, Jit, Label, Live, Patchable,
    Roots, SideExit, Signature, TrapHandle, Type, Typed, Value, Variable,
};
use rvjit_firmware::or_refuse;

use super::heap::{self, Object};
use super::{OUT_OF_MEMORY, Op, REGISTERS, Tagged, Vm, tagged};

const MOST_OPS: usize = 16;

/// It takes the address of a loop's head, and gives the place where the interpreter must go on.
type Function = extern "C" fn(*mut Vm, u32) -> u32;

pub struct Code {
    pub function: Typed<Function>,
    /// The table of the loops' addresses, and the index there of each `Loop`.
    table: Address,
    heads: [Option<usize>; MOST_OPS],
    /// For each `Get`, the header that it last saw and the offset of the field.
    caches: [Option<[Patchable; 2]>; MOST_OPS],
}

impl Code {
    pub fn head(&self, jit: &Jit, pc: usize) -> Option<u32> {
        let entry = jit.memory().code_at(self.table.plus(4 * self.heads[pc]?), 4)?;
        entry.try_into().ok().map(u32::from_le_bytes)
    }

    pub fn fill_cache(&self, jit: &mut Jit, pc: usize, (header, index): (Tagged, usize)) {
        let offset = offset_of!(Object, fields) + index * size_of::<Tagged>();
        for (word, bits) in self.caches[pc].into_iter().flatten().zip([header, offset]) {
            or_refuse(jit.patch(word, bits as u64).then_some(()).ok_or("the code is gone"));
        }
    }
}

/// Each exit hands over the VM's address and then its registers, and has its place as its number.
extern "C" fn leave(exit: SideExit) -> u32 {
    let mut words = exit.words().map(|word| word as usize);
    let vm = core::ptr::with_exposed_provenance_mut::<Vm>(words.next().unwrap_or(0));
    // SAFETY: this is the pointer that the compiled code was given.
    let registers = unsafe { &mut (*vm).registers };
    registers.iter_mut().zip(words).for_each(|(register, word)| *register = word);
    exit.number().into()
}

extern "C" fn collect(vm: *mut Vm, handle: TrapHandle) {
    // SAFETY: this is the pointer that the compiled code was given, and that code is waiting.
    unsafe {
        if !(*vm).heap.collect(|visit| (*vm).roots.update(visit)) {
            handle.raise(OUT_OF_MEMORY);
        }
    }
}

struct Compiler<'c, 'b> {
    b: &'c mut Builder<'b>,
    vm: Value,
    registers: [Variable; REGISTERS],
    live: [Live; 1 + REGISTERS],
    roots: Roots,
    pc: u16,
}

pub fn compile(jit: &mut Jit, program: &[Op]) -> Result<Code, Error> {
    let (mut table, mut heads, mut caches) =
        (Address::default(), [None; MOST_OPS], [None; MOST_OPS]);
    let compiled = jit.compile(None, &Function::SIGNATURE, |b| {
        b.handle_side_exits(Address::of(leave as *const ()));
        let (vm, start) = (b.param(0), b.param(1));
        let registers = core::array::from_fn(|index| {
            let register = b.variable(Type::Ptr);
            let value =
                b.load_aligned(Type::Ptr, vm, (offset_of!(Vm, registers) + 4 * index) as i32);
            b.set(register, value);
            register
        });
        let (mut labels, mut count) = ([Label::from_bits(0); MOST_OPS], 0);
        for (head, _) in heads.iter_mut().zip(program).filter(|(_, op)| matches!(op, Op::Loop)) {
            (*head, labels[count]) = (Some(count), b.label());
            count += 1;
        }
        let mut targets = b.targets(&labels[..count]);
        b.jump_to(&mut targets, start);
        table = targets.table();

        let mut live = [Live::Value(vm); 1 + REGISTERS];
        live[1..].copy_from_slice(&registers.map(Live::Variable));
        let roots = b.roots(REGISTERS as u16);
        let mut c = Compiler { b, vm, registers, live, roots, pc: 0 };
        let label_at = |pc: usize| labels[or_refuse(heads[pc].ok_or("a jump must go to a `Loop`"))];
        for (pc, &op) in program.iter().enumerate() {
            c.pc = pc as u16;
            match op {
                Op::Int(to, number) => c.b.set(registers[to], tagged(number) as u32),
                Op::Add(to, x, y) => c.add(to, x, y),
                Op::New(to, shape, x, y) => c.allocate(to, heap::header(shape), [x, y]),
                Op::Get(to, object, _) => caches[pc] = Some(c.get(to, object)),
                Op::Loop => c.b.bind(label_at(pc)),
                Op::JumpIfLess(x, y, to) => {
                    let (x, y) = c.integers(x, y);
                    c.b.branch_compare(Condition::LtS, x, y, label_at(to));
                }
                Op::Return(_) => c.b.side_exit(c.pc, &live),
            }
        }
        Ok::<_, Error>(())
    })?;
    Ok(Code { function: jit.typed(compiled.id())?, table, heads, caches })
}

impl Compiler<'_, '_> {
    fn leave_if(&mut self, condition: Value) {
        self.b.side_exit_if(condition, self.pc, &self.live);
    }

    /// Two registers, still tagged, after one guard for both.
    fn integers(&mut self, x: usize, y: usize) -> (Value, Value) {
        let (x, y) = (self.b.get(self.registers[x]), self.b.get(self.registers[y]));
        let both = self.b.and(x, y);
        let tag = self.b.and(both, 1);
        self.b.side_exit_unless(tag, self.pc, &self.live);
        (x, y)
    }

    fn add(&mut self, to: usize, x: usize, y: usize) {
        let (x, y) = self.integers(x, y);
        let untagged = self.b.sub(y, 1);
        let overflows = self.b.binary(Binary::AddOverflowsS, x, untagged);
        self.leave_if(overflows);
        let sum = self.b.add(x, untagged);
        self.b.set(self.registers[to], sum);
    }

    /// An inline cache. No header is zero, so it starts with a miss.
    fn get(&mut self, to: usize, object: usize) -> [Patchable; 2] {
        let object = self.b.get(self.registers[object]);
        let is_integer = self.b.and(object, 1);
        self.leave_if(is_integer);
        let cache = [self.b.patchable(0), self.b.patchable(0)];
        let header = self.b.load_aligned(Type::Ptr, object, offset_of!(Object, header) as i32);
        let expected = self.b.patched(cache[0]);
        let misses = self.b.compare(Condition::Ne, header, expected);
        self.leave_if(misses);
        let offset = self.b.patched(cache[1]);
        let address = self.b.add(object, offset);
        let field = self.b.load_aligned(Type::Ptr, address, 0);
        self.b.set(self.registers[to], field);
        cache
    }

    fn allocate(&mut self, to: usize, header: Tagged, fields: [usize; 2]) {
        let (b, vm, next_at) = (&mut *self.b, self.vm, offset_of!(Vm, heap.next) as i32);
        let (full, has_room) = (b.label(), b.label());
        let next = b.load_aligned(Type::Ptr, vm, next_at);
        let end = b.load_aligned(Type::Ptr, vm, offset_of!(Vm, heap.end) as i32);
        b.branch_compare(Condition::Ne, next, end, has_room);

        b.bind_cold(full);
        let (list, handle) = (b.add(vm, offset_of!(Vm, roots) as i32), b.trap_handle());
        b.link_roots(self.roots, list, &self.registers);
        let signature = Signature::new(&[Type::Ptr; 2], &[]);
        b.call(Callee::Firmware(Address::of(collect as *const ())), &signature, &[vm, handle]);
        b.unlink_roots(self.roots, list, &self.registers);

        b.bind(has_room);
        let (object, header) = (b.load_aligned(Type::Ptr, vm, next_at), b.i32(header as i32));
        let after = b.add(object, size_of::<Object>() as i32);
        b.store_aligned(vm, next_at, after);
        b.store_aligned(object, offset_of!(Object, header) as i32, header);
        for (index, from) in fields.into_iter().enumerate() {
            let field = b.get(self.registers[from]);
            b.store_aligned(object, (offset_of!(Object, fields) + 4 * index) as i32, field);
        }
        b.set(self.registers[to], object);
    }
}

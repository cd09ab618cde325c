//! Shorter ways to write 32-bit code: an operand may be a value, a variable or a number.

use rvjit::{
    Access, Binary, Builder, Callee, Condition, FunctionId, Label, Place, Signature, Type, Value,
    Variable,
};

pub trait Operand: Copy {
    fn value(self, b: &mut Builder) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Builder) -> Value {
        self
    }
}

impl Operand for Variable {
    fn value(self, b: &mut Builder) -> Value {
        b.get(self)
    }
}

impl Operand for i32 {
    fn value(self, b: &mut Builder) -> Value {
        b.i32(self)
    }
}

/// The signature of a function of `params` words.
pub fn words(params: usize, returns: bool) -> Signature<'static> {
    const WORDS: &[Type] = &[Type::I32; 4];
    Signature::new(&WORDS[..params], &WORDS[..returns.into()])
}

pub trait Shorthand {
    fn var(&mut self, initial: impl Operand) -> Variable;
    fn assign(&mut self, variable: Variable, value: impl Operand);
    fn op(&mut self, op: Binary, x: impl Operand, y: impl Operand) -> Value;
    /// `variable = variable op y`.
    fn update(&mut self, variable: Variable, op: Binary, y: impl Operand);
    fn when(&mut self, x: impl Operand, condition: Condition, y: impl Operand, to: Label);
    /// A new label, bound here.
    fn here(&mut self) -> Label;
    fn read(&mut self, access: Access, pointer: impl Operand, offset: i32) -> Value;
    fn write(&mut self, access: Access, pointer: impl Operand, offset: i32, value: impl Operand);
    /// The address of word `index` of an array.
    fn element(&mut self, array: impl Operand, index: impl Operand) -> Value;
    fn call_words(&mut self, function: FunctionId, arguments: &[Value]) -> Value;
    fn give(&mut self, result: impl Operand);
    /// The kernels' random number generator.
    fn next_random(&mut self, state: Variable) -> Value;
    /// `sum = sum * 31 + value`.
    fn mix(&mut self, sum: Variable, value: Value);
}

impl Shorthand for Builder<'_> {
    fn var(&mut self, initial: impl Operand) -> Variable {
        let variable = self.variable(Type::I32);
        self.assign(variable, initial);
        variable
    }

    fn assign(&mut self, variable: Variable, value: impl Operand) {
        let value = value.value(self);
        self.set(variable, value);
    }

    fn op(&mut self, op: Binary, x: impl Operand, y: impl Operand) -> Value {
        let (x, y) = (x.value(self), y.value(self));
        self.binary(op, x, y)
    }

    fn update(&mut self, variable: Variable, op: Binary, y: impl Operand) {
        let value = self.op(op, variable, y);
        self.set(variable, value);
    }

    fn when(&mut self, x: impl Operand, condition: Condition, y: impl Operand, to: Label) {
        let (x, y) = (x.value(self), y.value(self));
        let holds = self.compare(condition, x, y);
        self.branch_if(holds, to);
    }

    fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    fn read(&mut self, access: Access, pointer: impl Operand, offset: i32) -> Value {
        let place = Place::new(pointer.value(self)).offset(offset).aligned();
        self.load(Type::I32, access, place)
    }

    fn write(&mut self, access: Access, pointer: impl Operand, offset: i32, value: impl Operand) {
        let (pointer, value) = (pointer.value(self), value.value(self));
        self.store(access, Place::new(pointer).offset(offset).aligned(), value);
    }

    fn element(&mut self, array: impl Operand, index: impl Operand) -> Value {
        let offset = self.op(Binary::Shl, index, 2);
        self.op(Binary::Add, array, offset)
    }

    fn call_words(&mut self, function: FunctionId, arguments: &[Value]) -> Value {
        self.call(Callee::Function(function), &words(arguments.len(), true), arguments)[0]
    }

    fn give(&mut self, result: impl Operand) {
        let result = result.value(self);
        self.ret(&[result]);
    }

    fn next_random(&mut self, state: Variable) -> Value {
        self.update(state, Binary::Mul, 1664525);
        self.update(state, Binary::Add, 1013904223);
        self.op(Binary::ShrU, state, 8)
    }

    fn mix(&mut self, sum: Variable, value: Value) {
        self.update(sum, Binary::Mul, 31);
        self.update(sum, Binary::Add, value);
    }
}

//! Adds functions that are short enough to inline, and calls of them, to a finished module.
//!
//! `wasm-smith` makes none, since its count of fuel puts a branch in each function. A call here
//! leaves the stack as it was, so it can stand before any instruction: over waiting operands, in a
//! loop or in dead code. Its results go into a checksum, which is a new last global.

use fastrand::Rng;
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{
    ConstExpr, Encode, Function, GlobalType, MemArg, MemArgTarget, RawSection, ValType,
};
use wasmparser::{BinaryReader, FunctionBody, Parser, Payload, Validator, WasmFeatures};

const LEAVES: u32 = 4;
/// One instruction in so many gets a call before it.
const SPACING: u32 = 30;
/// Mostly one type, since operands that are mixed up go unnoticed only if they have the same.
const TYPES: [ValType; 7] = {
    use ValType::{F32, F64, I32, I64};
    [I32, I32, I32, I64, I64, F32, F64]
};
/// Most addresses are masked with this, since a trap hides all that would have come after.
const ADDRESS_MASK: i32 = 0xff;
const FUNCTION_TYPE: u8 = 0x60;

/// `module`, which is valid and has globals but no imports, with leaves; and the checksum's index.
pub fn add_leaves(module: &[u8], rng: &mut Rng) -> (Vec<u8>, u32) {
    let types = Validator::new_with_features(WasmFeatures::all()).validate_all(module);
    let types = types.expect("wasm-smith's modules are valid");
    let types = types.as_ref();
    let has_memory = types.memory_count() > 0 && {
        let memory = types.memory_at(0);
        memory.initial << memory.page_size_log2.unwrap_or(16) > 2 * ADDRESS_MASK as u64
    };
    let (first_leaf, checksum) = (types.function_count(), types.global_count());
    let leaves: Vec<Leaf> = (0..LEAVES).map(|_| Leaf::new(rng, has_memory)).collect();

    let mut rewritten = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(module).flatten() {
        let Some((id, range)) = payload.as_section() else { continue };
        let mut data = module[range.start as usize..range.end as usize].to_vec();
        match payload {
            Payload::TypeSection(_) => {
                add_to_count(&mut data, LEAVES);
                for leaf in &leaves {
                    data.push(FUNCTION_TYPE);
                    leaf.params.encode(&mut data);
                    leaf.results.encode(&mut data);
                }
            }
            Payload::FunctionSection(_) => {
                add_to_count(&mut data, LEAVES);
                let first = types.core_type_count_in_module();
                (first..first + LEAVES).for_each(|ty| ty.encode(&mut data));
            }
            Payload::GlobalSection(_) => {
                add_to_count(&mut data, 1);
                GlobalType { val_type: ValType::I64, mutable: true, shared: false }
                    .encode(&mut data);
                ConstExpr::i64_const(0).encode(&mut data);
            }
            Payload::CodeSectionStart { .. } => {
                let earlier = std::mem::take(&mut data);
                let bodies = wasmparser::CodeSectionReader::new(BinaryReader::new(&earlier, 0));
                (first_leaf + LEAVES).encode(&mut data);
                for (index, body) in (0..).zip(bodies.expect("it is valid").into_iter().flatten()) {
                    let params = types[types.core_function_at(index)].unwrap_func().params();
                    let locals = locals_of(params, &body);
                    let mut writer = Writer { rng, locals, has_memory, code: Vec::new() };
                    writer.copy_with_calls(&body, &leaves, first_leaf, checksum);
                    writer.code.encode(&mut data);
                }
                leaves.iter().for_each(|leaf| leaf.body.encode(&mut data));
            }
            _ => {}
        }
        rewritten.section(&RawSection { id, data: &data });
    }
    (rewritten.finish(), checksum)
}

fn add_to_count(section: &mut Vec<u8>, more: u32) {
    let mut reader = BinaryReader::new(section, 0);
    let mut count = Vec::new();
    (reader.read_var_u32().expect("it is valid") + more).encode(&mut count);
    section.splice(..reader.current_position(), count);
}

/// A reference is `None`.
fn locals_of(params: &[wasmparser::ValType], body: &FunctionBody<'_>) -> Vec<Option<ValType>> {
    let groups = body.get_locals_reader().expect("it is valid").into_iter().flatten();
    let declared = groups.flat_map(|(count, ty)| std::iter::repeat_n(ty, count as usize));
    let number = |ty| match ty {
        wasmparser::ValType::I32 => Some(ValType::I32),
        wasmparser::ValType::I64 => Some(ValType::I64),
        wasmparser::ValType::F32 => Some(ValType::F32),
        wasmparser::ValType::F64 => Some(ValType::F64),
        _ => None,
    };
    params.iter().copied().chain(declared).map(number).collect()
}

/// Some come out too long to inline, which tries that limit from both sides.
struct Leaf {
    params: Vec<ValType>,
    results: Vec<ValType>,
    body: Function,
}

impl Leaf {
    fn new(rng: &mut Rng, has_memory: bool) -> Leaf {
        let [params, own, results] = [4, 3, 3].map(|most| {
            (0..rng.u8(..=most)).map(|_| TYPES[rng.usize(..TYPES.len())]).collect::<Vec<_>>()
        });
        let locals = params.iter().chain(&own).copied().map(Some).collect();
        let mut writer = Writer { rng, locals, has_memory, code: Vec::new() };
        (0..writer.rng.u8(..3)).for_each(|_| writer.statement());
        results.iter().for_each(|&ty| writer.value(ty, 2));
        writer.put(&[End]);
        let mut body = Function::new_with_locals_types(own);
        body.raw(writer.code);
        Leaf { params, results, body }
    }
}

/// Writes code with no branch. It does no float arithmetic, whose NaNs may differ between engines.
struct Writer<'a> {
    rng: &'a mut Rng,
    locals: Vec<Option<ValType>>,
    has_memory: bool,
    code: Vec<u8>,
}

impl Writer<'_> {
    fn put(&mut self, instructions: &[Instruction<'_>]) {
        instructions.iter().for_each(|it| it.encode(&mut self.code));
    }

    fn put_one_of(&mut self, choices: &[Instruction<'_>]) {
        choices[self.rng.usize(..choices.len())].encode(&mut self.code);
    }

    fn local(&mut self, ty: ValType) -> Option<u32> {
        let all = (0..).zip(&self.locals).filter(|(_, it)| **it == Some(ty));
        self.rng.choice(all.map(|(index, _)| index).collect::<Vec<_>>())
    }

    fn address(&mut self) -> MemArg {
        self.value(ValType::I32, 0);
        if self.rng.u8(..32) != 0 {
            self.put(&[I32Const(ADDRESS_MASK), I32And]);
        }
        MemArg {
            offset: self.rng.u64(..16),
            align: 0,
            target: MemArgTarget::Memory(0),
            ordering: None,
        }
    }

    fn statement(&mut self) {
        let ty = TYPES[self.rng.usize(..TYPES.len())];
        if self.has_memory && self.rng.u8(..4) == 0 {
            let at = self.address();
            self.value(ValType::I32, 1);
            return self.put_one_of(&[I32Store(at), I32Store8(at)]);
        }
        self.value(ty, 1);
        let sink = self.local(ty).map_or(Drop, LocalSet);
        self.put(&[sink]);
    }

    fn value(&mut self, ty: ValType, depth: u8) {
        let choice = if depth == 0 { self.rng.u8(..4) } else { self.rng.u8(..10) };
        match (choice, self.local(ty)) {
            (0..3, Some(local)) => self.put(&[LocalGet(local)]),
            (0..4, _) => {
                let number = self.rng.i16(..);
                self.put(&[match ty {
                    ValType::I32 => I32Const(number.into()),
                    ValType::I64 => I64Const(i64::from(number) << 24),
                    ValType::F32 => F32Const(f32::from(number).into()),
                    _ => F64Const(f64::from(number).into()),
                }]);
            }
            (4, Some(local)) => {
                self.value(ty, depth - 1);
                self.put(&[LocalTee(local)]);
            }
            (5, _) => {
                [ty, ty, ValType::I32].into_iter().for_each(|ty| self.value(ty, depth - 1));
                self.put(&[Select]);
            }
            (6, _) if self.has_memory => {
                let at = self.address();
                self.put(&[match ty {
                    ValType::I32 => I32Load(at),
                    ValType::I64 => I64Load(at),
                    ValType::F32 => F32Load(at),
                    _ => F64Load(at),
                }]);
            }
            _ => {
                (0..2).for_each(|_| self.value(ty, depth - 1));
                self.put_one_of(match ty {
                    ValType::I32 => &[I32Add, I32Sub, I32Mul, I32Xor, I32Rotl, I32LtS],
                    ValType::I64 => &[I64Add, I64Sub, I64Mul, I64Xor, I64ShrU],
                    ValType::F32 => &[F32Copysign],
                    _ => &[F64Copysign],
                });
            }
        }
    }

    fn copy_with_calls(
        &mut self,
        body: &FunctionBody<'_>,
        leaves: &[Leaf],
        first_leaf: u32,
        checksum: u32,
    ) {
        let operators = body.get_operators_reader().expect("it is valid").into_iter_with_offsets();
        let (bytes, mut copied) = (body.as_bytes(), 0);
        // `wasm-smith` makes a NaN canonical in the instructions after the one that gave it. Until
        // then a local may hold one that is not, so callers pass only their integers.
        for local in &mut self.locals {
            local.take_if(|ty| matches!(ty, ValType::F32 | ValType::F64));
        }
        for (_, offset) in operators.flatten() {
            if self.rng.u32(..SPACING) == 0 {
                let end = (offset - body.range().start) as usize;
                self.code.extend(&bytes[copied..end]);
                copied = end;
                let index = self.rng.u32(..LEAVES);
                self.call(&leaves[index as usize], first_leaf + index, checksum);
            }
        }
        self.code.extend(&bytes[copied..]);
    }

    fn call(&mut self, leaf: &Leaf, index: u32, checksum: u32) {
        leaf.params.iter().for_each(|&ty| self.value(ty, 0));
        self.put(&[Call(index)]);
        for ty in leaf.results.iter().rev() {
            self.put(match ty {
                ValType::I32 => &[I64ExtendI32U],
                ValType::F32 => &[I32ReinterpretF32, I64ExtendI32U],
                ValType::F64 => &[I64ReinterpretF64],
                _ => &[],
            });
            // The rotation makes the order count.
            self.put(&[GlobalGet(checksum), I64Const(7), I64Rotl, I64Add, GlobalSet(checksum)]);
        }
    }
}

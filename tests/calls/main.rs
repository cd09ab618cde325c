//! Calls, parameters and returns in compiled code, on the strict emulator.

use std::cell::RefCell;
use std::rc::Rc;

use rvjit::abi::{CSignature, CType};
use rvjit::{
    Abi, Access, Address, Binary, Builder, Callee, Config, Csr, Error, Jit, Limit, Operation,
};
use rvjit::{Condition, LinkError, Place, Reg, Signature, Target, TrapCode, Type, Value};
use rvjit_emulator::{Machine, Register, Testbed};

use Type::{F32, F64, I32, I64, Ptr};

mod conventions;
mod dynamic;
mod stack_margin;
mod values;

const TARGETS: [&str; 7] =
    ["rv32imac", "rv32imafc", "rv32gc", "rv32emc", "rv64imac", "rv64imafc", "rv64gc"];
const VOID: Signature = Signature::new(&[], &[]);

fn config(march: &str) -> Config {
    Config::new(Target::parse(march).unwrap())
}

/// An emulated board and a compiler for it.
struct Board {
    bed: Testbed,
    jit: Jit<'static>,
    abi: Abi,
}

impl Board {
    fn new(march: &str) -> Board {
        Board::with(config(march))
    }

    fn with(config: Config) -> Board {
        let mut bed = Testbed::with_config(config).unwrap();
        let jit = Box::leak(Box::new(bed.buffers(32 << 10, 64 << 10).unwrap())).jit();
        Board { bed, jit, abi: config.get_abi() }
    }

    fn try_compile(
        &mut self,
        signature: &Signature,
        body: impl FnOnce(&mut Builder),
    ) -> Result<Address, Error> {
        let mut b = self.jit.function(signature);
        body(&mut b);
        let address = b.finish()?.address();
        self.bed.set_convention(address, signature.convention().unwrap_or(self.abi.convention()));
        Ok(address)
    }

    #[track_caller]
    fn compile(&mut self, signature: &Signature, body: impl FnOnce(&mut Builder)) -> Address {
        self.try_compile(signature, body).unwrap()
    }

    /// Compiles a function and runs it.
    #[track_caller]
    fn run(
        &mut self,
        signature: &Signature,
        arguments: &[u64],
        body: impl FnOnce(&mut Builder),
    ) -> Vec<u64> {
        let function = self.compile(signature, body);
        self.bed.call(function, signature, arguments).unwrap()
    }

    /// What `look` sees on entry to firmware that is called with these constants.
    fn seen_by_callee<T: 'static>(
        &mut self,
        signature: &Signature,
        arguments: &[(Type, u64)],
        look: impl Fn(&Machine) -> T + 'static,
    ) -> T {
        let seen = Rc::new(RefCell::new(None));
        let note = seen.clone();
        let callee = self.bed.firmware(&VOID, move |bed, _| {
            note.replace(Some(look(&bed.machine)));
            Ok(vec![])
        });
        self.run(&VOID, &[], |b| {
            let arguments: Vec<_> =
                arguments.iter().map(|&(ty, bits)| b.constant(ty, bits)).collect();
            b.call(Callee::Firmware(callee), signature, &arguments);
            b.ret(&[]);
        });
        seen.take().unwrap()
    }
}

fn c(text: &str) -> Signature<'static> {
    let signature = CSignature::parse(text, vec![CType::I32; 16].leak()).unwrap();
    Signature::c(Box::leak(Box::new(signature)))
}

fn params(b: &mut Builder, count: usize) -> Vec<Value> {
    (0..count).map(|index| b.param(index)).collect()
}

fn a<const N: usize>(machine: &Machine) -> [u64; N] {
    std::array::from_fn(|index| machine.register(Register::x(10 + index as u32)))
}

fn on_stack(machine: &Machine, bytes: usize) -> Vec<u8> {
    machine.read(machine.register(Register::SP), bytes).unwrap().to_vec()
}

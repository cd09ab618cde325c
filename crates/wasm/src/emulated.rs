//! Runs a module on the emulator, to test it on a PC. Needs the Cargo feature `emulator`.
//!
//! ```
//! use rvjit::Target;
//! use rvjit_emulator::Testbed;
//! use rvjit_wasm::{Module, Options, emulated::Guest};
//!
//! let bytes = wat::parse_str(
//!     r#"(func (export "square") (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))"#,
//! )?;
//! let module = Module::parse(&bytes)?;
//! let mut bed = Testbed::new(Target::parse("rv32imac")?)?;
//! let mut buffers = bed.buffers(4096, 8192)?;
//! let mut guest = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new())?;
//! assert_eq!(guest.call("square", &[7])?, [49]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::lazy::Deferred;
use crate::state::Layout;
use crate::{Error, Function, FunctionType, Instance, Module, Options, Region, Trap, limits};
use rvjit::{Address, Entry, FunctionId, Hook, Jit, Signature, Type};
use rvjit_emulator::{Fault, Register, Testbed};
use std::borrow::BorrowMut;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::string::String;
use std::vec::Vec;
use std::{fmt, vec};

/// Why a call gave no results.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The guest trapped, at an address for [`Jit::trap_origin`]. It can be called again.
    Trap(Trap, Address),
    /// The code did something that would crash or corrupt a device.
    Fault(Fault),
    /// No function is exported under this name.
    UnknownExport(String),
    /// The function takes this many arguments.
    ArgumentCount(usize),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trap(trap, _) => trap.fmt(f),
            Self::Fault(fault) => fault.fmt(f),
            Self::UnknownExport(name) => write!(f, "no function is exported as {name:?}"),
            Self::ArgumentCount(count) => write!(f, "wrong number of arguments: expected {count}"),
        }
    }
}

impl std::error::Error for Stop {}

/// An instance with the board that it runs on, which it owns or borrows. Values are passed as
/// their bits, zero-extended.
#[derive(Debug)]
pub struct Guest<'m, Bed = Testbed> {
    /// The board, for limits and instruction counts.
    pub bed: Bed,
    instance: Instance<'m>,
    memory: Address,
    state_bytes: usize,
    layout: Layout,
    start: Option<(FunctionType<'m>, Entry)>,
    exports: HashMap<&'m str, (FunctionType<'m>, Entry)>,
}

impl<'m, Bed: BorrowMut<Testbed>> Guest<'m, Bed> {
    /// Compiles `module` and an entry for each export into `jit`, which must be on buffers from
    /// `bed`. The guest's memory can grow to `memory_bytes`.
    pub fn new(
        bed: Bed,
        jit: &mut Jit<'_>,
        module: &Module<'m>,
        memory_bytes: usize,
        options: Options<'_>,
    ) -> Result<Self, Error> {
        let mut guest = Self::without_entries(bed, jit, module, memory_bytes, options)?;
        guest.add_exports(jit)?;
        Ok(guest)
    }

    /// Like [`new`](Self::new), but only what you [add](Self::add_entry) can be called.
    pub fn without_entries(
        bed: Bed,
        jit: &mut Jit<'_>,
        module: &Module<'m>,
        memory_bytes: usize,
        options: Options<'_>,
    ) -> Result<Self, Error> {
        let mut guest =
            Self::load(bed, module, memory_bytes, options, |memory, state, options| {
                module.instantiate(jit, memory, state, options)
            })?;
        guest.add_start(jit)?;
        Ok(guest)
    }

    /// Finds the regions a place on the board, and copies there what `instantiate` leaves in them.
    fn load(
        mut bed: Bed,
        module: &Module<'m>,
        memory_bytes: usize,
        options: Options<'_>,
        mut instantiate: impl FnMut(Region<'_>, Region<'_>, &Options<'_>) -> Result<Instance<'m>, Error>,
    ) -> Result<Self, Error> {
        let machine = &mut bed.borrow_mut().machine;
        let no_room = Error::MemoryTooLarge;
        let mut memory = zeros(memory_bytes.min(limits::BYTES as usize)).ok_or(no_room)?;
        let mut allocate =
            |bytes: usize| machine.allocate(bytes.max(1) as u64).map(Address::new).or(Err(no_room));
        let (memory_address, module_address) =
            (allocate(memory.len())?, allocate(module.bytes.len())?);
        let options = options.module_address(module_address);
        let mut state = vec![0; module.state_bytes().saturating_add(room_for_tables(module))];
        let instance = loop {
            let address = allocate(state.len())?;
            let memory = Region::new(&mut memory, memory_address);
            match instantiate(memory, Region::new(&mut state, address), &options) {
                // An imported table is larger than the module asked for.
                Err(Error::StateTooSmall { needed }) => state.resize(needed as usize, 0),
                other => break other?,
            }
        };
        memory.truncate(instance.memory_bytes(&state));
        for (address, bytes) in [
            (memory_address, &memory[..]),
            (instance.state, &state),
            (module_address, module.bytes),
        ] {
            machine.write(address.get(), bytes).or(Err(no_room))?;
        }
        Ok(Self {
            bed,
            instance,
            memory: memory_address,
            state_bytes: module.state_bytes(),
            layout: Layout::of(&module.counts),
            start: None,
            exports: HashMap::new(),
        })
    }

    fn add_start(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        let start = self.instance.start();
        self.start = start.map(|start| Ok((start.ty(), start.entry(jit)?))).transpose()?;
        Ok(())
    }

    fn add_exports(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        let instance = self.instance.clone();
        instance.functions().try_for_each(|(name, function)| self.add_entry(jit, name, function))
    }

    /// [Unloads](Instance::unload) the instance from `jit`, with its entries.
    pub fn unload(self, jit: &mut Jit<'_>) -> Result<(), rvjit::Error> {
        let mut entries = self.exports.into_values().chain(self.start);
        entries.try_for_each(|(_, entry)| jit.free_entry(entry))?;
        self.instance.unload(jit)
    }

    /// Compiles an entry to `function`, so that it can be [called](Self::call) as `name`.
    pub fn add_entry(
        &mut self,
        jit: &mut Jit<'_>,
        name: &'m str,
        function: Function<'m>,
    ) -> Result<(), Error> {
        let id = self.layout.function_type(self.state(), function.index);
        let ty = FunctionType::of(self.instance.declarations.bytes, id);
        self.exports.insert(name, (ty, function.entry_of_type(jit, &ty)?));
        Ok(())
    }

    /// The instance.
    pub fn instance(&self) -> &Instance<'m> {
        &self.instance
    }

    /// Runs the start function, if there is one.
    pub fn start(&mut self) -> Result<(), Stop> {
        self.start.map_or(Ok(()), |start| self.enter(start, &[]).map(drop))
    }

    /// Calls the function exported as `name`.
    pub fn call(&mut self, name: &str, arguments: &[u64]) -> Result<Vec<u64>, Stop> {
        let &export = self.exports.get(name).ok_or_else(|| Stop::UnknownExport(name.into()))?;
        self.enter(export, arguments)
    }

    fn enter(
        &mut self,
        (ty, entry): (FunctionType<'_>, Entry),
        arguments: &[u64],
    ) -> Result<Vec<u64>, Stop> {
        if arguments.len() != ty.params.len() {
            return Err(Stop::ArgumentCount(ty.params.len()));
        }
        let mut values = arguments.to_vec();
        values.resize(entry.value_count(), 0);
        self.bed.borrow_mut().call_entry(&entry, &mut values).map_err(|stop| match stop {
            rvjit_emulator::Stop::Fault(fault) => Stop::Fault(fault),
            rvjit_emulator::Stop::Trap { code, address } => match Trap::from_code(code) {
                Some(trap) => Stop::Trap(trap, address),
                None => Stop::Fault(self.bed.borrow().machine.fault(std::format!("{stop}"))),
            },
        })?;
        values.truncate(ty.results.len());
        Ok(values)
    }

    fn read(&self, address: Address, bytes: usize) -> &[u8] {
        self.bed.borrow().machine.read(address.get(), bytes).unwrap_or_default()
    }

    fn state(&self) -> &[u8] {
        self.read(self.instance.state, self.state_bytes)
    }

    /// Guest memory, at its current size.
    pub fn memory(&self) -> &[u8] {
        self.read(self.memory, self.instance.memory_bytes(self.state()))
    }

    /// Where guest memory is on the board.
    pub fn memory_address(&self) -> Address {
        self.memory
    }

    /// The value of the global exported as `name`.
    pub fn global(&self, name: &str) -> Option<u64> {
        let global = self.instance.global(name, self.state())?;
        let is_wide = matches!(global.ty.value_type(), Type::I64 | Type::F64);
        let bytes = self.read(global.address, if is_wide { 8 } else { 4 });
        Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The fuel that is left.
    pub fn fuel(&self) -> u32 {
        self.instance.fuel(self.state())
    }

    /// Refills the fuel, as [`Instance::set_fuel`] does.
    pub fn set_fuel(&mut self, units: u32) -> Result<(), Error> {
        let mut state = self.state().to_vec();
        self.instance.set_fuel(&mut state, units)?;
        // The state was just read from this very place.
        let _ = self.bed.borrow_mut().machine.write(self.instance.state.get(), &state);
        Ok(())
    }
}

impl<Bed: BorrowMut<Testbed>> Guest<'static, Bed> {
    /// Like [`new`](Self::new), but each function is compiled on its first call, as under
    /// [`Lazy`](crate::Lazy). One that cannot be is a [`Stop::Fault`] that says why.
    pub fn lazy(
        mut bed: Bed,
        jit: &Rc<RefCell<Jit<'static>>>,
        module: &Module<'static>,
        memory_bytes: usize,
        options: Options<'_>,
    ) -> Result<Self, Error> {
        const HOOK: Signature<'_> = Signature::new(&[Type::Ptr, Type::I32], &[Type::I32]);
        let deferred = Rc::new(RefCell::new(None));
        let shared = (jit.clone(), deferred.clone());
        let hook = bed.borrow_mut().firmware(&HOOK, move |bed, arguments| {
            let id = FunctionId::from_bits(arguments.last().map_or(0, |&bits| bits as u32));
            let (mut jit, deferred) = (RefCell::borrow_mut(&shared.0), RefCell::borrow(&shared.1));
            let compiled = deferred.as_ref().map(|it| compile_for(bed, &mut jit, it, id));
            compiled.transpose().map(|compiled| vec![compiled.is_some().into()])
        });
        let hook = Hook::new(hook, Address::default()).stack_bytes(crate::Lazy::STACK_BYTES);
        let jit = &mut *RefCell::borrow_mut(jit);
        let mut guest =
            Self::load(bed, module, memory_bytes, options, |memory, state, options| {
                let mut deferred = RefCell::borrow_mut(&deferred);
                Deferred::instantiate(&mut deferred, module, jit, memory, state, options, &hook)
            })?;
        guest.add_start(jit)?;
        guest.add_exports(jit)?;
        Ok(guest)
    }
}

/// Compiles `id` for the guest that is waiting on `bed`.
fn compile_for(
    bed: &Testbed,
    jit: &mut Jit<'_>,
    deferred: &Deferred<'_>,
    id: FunctionId,
) -> Result<(), Fault> {
    let machine = &bed.machine;
    let (address, bytes) = deferred.state;
    let mut state = machine.read(address.get(), bytes)?.to_vec();
    let word_bytes = if jit.config().target().is_rv64() { 8 } else { 4 };
    let stack = (machine.register(Register::SP)..machine.stack().end).step_by(word_bytes);
    let words = stack.filter_map(|at| machine.read_word(at).ok().map(Address::new));
    let compiled = deferred.compile(jit, &mut state, id, Some(words));
    compiled.map_err(|error| machine.fault(std::format!("{error}")))
}

/// What the state gets beyond its least size, so that tables can grow far.
pub(crate) fn room_for_tables(module: &Module<'_>) -> usize {
    if module.tables.grows() { 1 << 20 } else { 0 }
}

/// `None` if this process may not have so many.
pub(crate) fn zeros(bytes: usize) -> Option<Vec<u8>> {
    bytemuck::allocation::try_zeroed_vec(bytes).ok()
}

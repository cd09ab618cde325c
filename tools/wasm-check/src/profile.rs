//! The boards that modules run on.

use rvjit::{Config, Jit, Target};
use rvjit_emulator::{Buffers, Testbed};
use rvjit_wasm::emulated::Guest;
use rvjit_wasm::{Error, Module, Options};
use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

const CODE_BYTES: usize = 512 << 10;
const WORKSPACE_BYTES: usize = 1 << 20;
/// So little that long functions are cut into segments.
const CRAMPED_WORKSPACE_BYTES: usize = 5 << 10;
const STACK_BYTES: u32 = 1 << 20;
/// Stops code that loops by mistake.
const INSTRUCTION_LIMIT: u64 = 500_000_000;

/// Those that random modules are spread over.
pub const PROFILES: [Profile; 9] = [
    Profile::lenient("rv32imac"),
    Profile::strict("rv32imac"),
    Profile::strict("rv32ec"),
    Profile::lenient("rv32i"),
    Profile::lenient("rv32imafc"),
    Profile::strict("rv32imafdc"),
    Profile::strict("rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp"),
    Profile::lenient("rv64gc"),
    Profile::strict("rv64imac_zba_zbb_zbs"),
];

#[derive(Clone, Copy)]
pub struct Profile {
    isa: &'static str,
    misaligned_access: bool,
    is_lazy: bool,
    is_cramped: bool,
}

impl Profile {
    /// A core that traps on misaligned access.
    pub const fn strict(isa: &'static str) -> Self {
        Self { isa, misaligned_access: false, is_lazy: false, is_cramped: false }
    }

    pub const fn lenient(isa: &'static str) -> Self {
        Self { isa, misaligned_access: true, is_lazy: false, is_cramped: false }
    }

    /// The same core, which compiles each function on its first call.
    pub const fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }

    /// The same core, with a small workspace for any module that can do with one.
    pub const fn cramped(self) -> Self {
        Self { is_cramped: true, ..self }
    }

    pub fn is_cramped(self) -> bool {
        self.is_cramped
    }

    pub fn testbed(self) -> Testbed {
        let target = Target::parse(self.isa).expect("the ISA string is valid");
        let config = Config::new(target).misaligned_access(self.misaligned_access);
        let config = config.zcmp(true).zcmp_popret(true);
        let mut bed = Testbed::with_stack(config, STACK_BYTES).expect("the emulator has the ISA");
        bed.machine.set_instruction_limit(INSTRUCTION_LIMIT);
        bed
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.isa, if self.misaligned_access { "" } else { "-strict" })?;
        f.write_str(if self.is_cramped { "-cramped" } else { "" })?;
        f.write_str(if self.is_lazy { "-lazy" } else { "" })
    }
}

/// Loads as `profile` says.
pub fn load_for(
    profile: Profile,
    mut bed: Testbed,
    module: &Module<'static>,
    memory_bytes: usize,
    options: Options<'_>,
) -> Result<Guest<'static>, Error> {
    if !profile.is_lazy {
        let workspace_bytes = match profile.is_cramped {
            true => cramped_workspace(profile, module, memory_bytes, options),
            false => WORKSPACE_BYTES,
        };
        let mut buffers = bed.buffers(CODE_BYTES, workspace_bytes).expect("the board is empty");
        return Guest::new(bed, &mut buffers.jit(), module, memory_bytes, options);
    }
    let buffers = bed.buffers(CODE_BYTES, WORKSPACE_BYTES).expect("the board is empty");
    Guest::lazy(bed, &shared_jit(buffers), module, memory_bytes, options)
}

/// The least workspace that holds the module's functions, locals and operands, within a factor of two.
fn cramped_workspace(
    profile: Profile,
    module: &Module<'_>,
    memory_bytes: usize,
    options: Options<'_>,
) -> usize {
    let sizes = std::iter::successors(Some(CRAMPED_WORKSPACE_BYTES), |bytes| Some(bytes * 2));
    let mut sizes = sizes.take_while(|&bytes| bytes < WORKSPACE_BYTES);
    let suffices = |&bytes: &usize| {
        let mut bed = profile.testbed();
        let mut buffers = bed.buffers(CODE_BYTES, bytes).expect("the board is empty");
        let loaded = Guest::new(bed, &mut buffers.jit(), module, memory_bytes, options);
        !matches!(loaded, Err(Error::Compile { error: rvjit::Error::WorkspaceFull, .. }))
    };
    sizes.find(suffices).unwrap_or(WORKSPACE_BYTES)
}

type SharedJit = Rc<RefCell<Jit<'static>>>;

/// A lazy guest's hook needs a `Jit<'static>`. Its buffers are freed by a later call of this, once
/// the guest is gone, since a long run makes very many.
fn shared_jit(buffers: Buffers) -> SharedJit {
    thread_local! {
        static LENT: RefCell<Vec<(SharedJit, *mut Buffers)>> = RefCell::default();
    }
    let buffers = Box::into_raw(Box::new(buffers));
    // SAFETY: nothing else reaches the buffers until this `Jit` is gone.
    let jit = Rc::new(RefCell::new(unsafe { &mut *buffers }.jit()));
    LENT.with_borrow_mut(|lent| {
        for (unused, buffers) in lent.extract_if(.., |(jit, _)| Rc::strong_count(jit) == 1) {
            drop(unused);
            // SAFETY: they came from a box, and the only `Jit` that borrowed them has just gone.
            drop(unsafe { Box::from_raw(buffers) });
        }
        lent.push((jit.clone(), buffers));
    });
    jit
}

pub fn load<'m>(
    mut bed: Testbed,
    module: &Module<'m>,
    memory_bytes: usize,
    options: Options<'_>,
) -> Result<Guest<'m>, Error> {
    let mut buffers = bed.buffers(CODE_BYTES, WORKSPACE_BYTES).expect("the board is empty");
    Guest::new(bed, &mut buffers.jit(), module, memory_bytes, options)
}

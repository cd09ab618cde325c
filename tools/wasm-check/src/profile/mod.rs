//! The boards that modules run on.

#[cfg(feature = "peers")]
mod loading;

#[cfg(feature = "peers")]
pub use loading::{CRAMPED_WORKSPACE_BYTES, load_for, load_in};
use rvjit::{Config, Target};
use rvjit_emulator::{Buffers, Testbed};
use rvjit_wasm::emulated::Guest;
use rvjit_wasm::{Error, Module, Options};
use std::fmt;

const CODE_BYTES: usize = 512 << 10;
const WORKSPACE_BYTES: usize = 1 << 20;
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

pub fn buffers(bed: &mut Testbed, workspace_bytes: usize) -> Buffers {
    bed.buffers(CODE_BYTES, workspace_bytes).expect("the board is empty")
}

pub fn load<'m>(
    mut bed: Testbed,
    module: &Module<'m>,
    memory_bytes: usize,
    options: Options<'_>,
) -> Result<Guest<'m>, Error> {
    let mut buffers = buffers(&mut bed, WORKSPACE_BYTES);
    Guest::new(bed, &mut buffers.jit(), module, memory_bytes, options)
}

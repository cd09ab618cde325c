//! Variables that live in a register of the user's choice.

use super::handles::Handle;
use super::{Builder, Variable};
use crate::abi::Placer;
use crate::compiler::record::{Destination, Flags, Kind, Ref};
use crate::compiler::roles::has_special_use;
use crate::compiler::sets::RegSet;
use crate::compiler::{Error, Operation, Unpinnable};
use crate::{Reg, Type};

impl Builder<'_> {
    /// A variable that lives in `reg`, across calls and returns, and starts with what is there.
    /// Instructions use it in place. On RV64, an `i32` that other code leaves there must be sign-extended.
    ///
    /// [`Config::reserve`](crate::Config::reserve) must have set `reg` aside. Firmware that is
    /// called keeps its value only if it is a register that C functions save, which under `ilp32f` and
    /// `lp64f` is not so for an `f64`. Any other register is put back by an
    /// interrupt handler, and by a function whose convention saves it and that does not pin it.
    pub fn pinned(&mut self, reg: Reg, ty: Type) -> Variable {
        self.doing = Operation::Pinned;
        let ty = ty.resolve(self.is_rv64());
        match self.reason_against(reg, ty) {
            Some(reason) => self.fail(Error::Unpinnable(reg, reason)),
            None => self.function.pinned |= RegSet::of(reg),
        }
        let at = self.append_pinned(reg, self.held_as(ty));
        Variable(self.handle(Handle::Variable, ty, at))
    }

    fn reason_against(&self, reg: Reg, ty: Type) -> Option<Unpinnable> {
        let (config, convention) = (self.config, self.config.abi.convention());
        let results = Placer::results(convention, &config.target).registers(Type::I64);
        let has_results = [results.first, results.second]
            .into_iter()
            .any(|it| Destination(it).registers().contains(reg));
        Some(match () {
            _ if !config.target.has_register(reg) => Unpinnable::Missing,
            _ if reg == config.abi.trap_frame() => Unpinnable::TrapFrame,
            _ if has_special_use(reg, config) => Unpinnable::Special,
            _ if has_results => Unpinnable::PassesValues,
            _ if self.is_pair(ty) || self.held_as(ty).is_float() != reg.is_float() => {
                Unpinnable::WrongType
            }
            _ if config.reserved & 1 << (reg.index() & 63) == 0 => Unpinnable::NotReserved,
            _ => return None,
        })
    }

    pub(super) fn append_pinned(&mut self, reg: Reg, held_as: Type) -> Ref {
        let flags = Flags::of(held_as) | Flags::PINNED;
        self.append(Kind::Variable, flags, |record| _ = record.fixed().set_register(reg))
    }

    /// Refuses to pass or return a value in a pinned register, which would overwrite it.
    pub(super) fn check_pinned(&mut self) {
        let pinned = self.function.pinned;
        for record in self.function.body().iter().take_while(|_| !pinned.is_empty()) {
            let used = match record.kind() {
                Kind::Send => record.sending().to().registers(),
                Kind::Receive => RegSet::of(record.receiving().register()),
                _ => continue,
            };
            if let Some(reg) = (used & pinned).lowest() {
                self.fail(Error::Unpinnable(reg, Unpinnable::PassesValues));
            }
        }
    }
}

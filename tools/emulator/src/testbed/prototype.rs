//! Both ends of a call of one signature.

use super::values;
use crate::{Fault, Machine};
use rvjit::abi::Placer;
use rvjit::{Convention, Signature, Target, Type};

pub(super) struct Prototype {
    /// Starts with the hidden pointer, if there is one.
    params: Vec<Type>,
    results: Vec<Type>,
    argument_placer: Placer,
    /// `None` if the results go through a hidden pointer, laid out as a C struct.
    result_placer: Option<Placer>,
    is_c: bool,
}

impl Prototype {
    pub fn new(signature: &Signature<'_>, convention: Convention, target: &Target) -> Self {
        let placer = Placer::results(convention, target);
        let mut trial = placer.clone();
        let results = signature.results().to_vec();
        let hidden =
            results.iter().any(|&ty| trial.place(ty).is_some_and(|at| at.first().is_none()));
        Prototype {
            params: hidden
                .then_some(Type::Ptr)
                .into_iter()
                .chain(signature.params().iter().copied())
                .collect(),
            results,
            argument_placer: Placer::arguments(convention, target),
            result_placer: (!hidden).then_some(placer),
            is_c: signature.c_signature().is_some(),
        }
    }

    fn check_supported(&self, machine: &Machine) -> Result<(), Fault> {
        if self.is_c {
            let advice = "use `Testbed::call_entry` or `Machine::host_function`";
            return Err(machine.fault(format!("a C signature cannot be used here; {advice}")));
        }
        Ok(())
    }

    fn argument_bytes(&self) -> u64 {
        values::stack_bytes(self.argument_placer.clone(), &self.params).next_multiple_of(16)
    }

    /// What a caller needs at `sp`: the arguments, then room for results.
    pub fn stack_bytes(&self) -> u64 {
        self.argument_bytes() + 8 * self.results.len() as u64
    }

    /// The address and size of each result in the struct at `pointer`.
    fn fields(&self, machine: &Machine, pointer: u64) -> Vec<(u64, usize)> {
        let mut end = 0u64;
        let field = |ty: &Type| {
            let size = u64::from(ty.size(machine.isa().rv64));
            end = end.next_multiple_of(size) + size;
            (pointer.wrapping_add(end - size), size as usize)
        };
        self.results.iter().map(field).collect()
    }

    /// As the caller, with [`stack_bytes`](Self::stack_bytes) free at `sp`.
    pub fn send_arguments(
        &self,
        machine: &mut Machine,
        sp: u64,
        arguments: &[u64],
    ) -> Result<(), Fault> {
        self.check_supported(machine)?;
        let hidden = self.result_placer.is_none().then(|| sp + self.argument_bytes());
        check_count(machine, "arguments", self.params.len() - hidden.iter().len(), arguments)?;
        let all: Vec<u64> = hidden.into_iter().chain(arguments.iter().copied()).collect();
        values::write(machine, self.argument_placer.clone(), &self.params, &all)
    }

    pub fn receive_results(&self, machine: &Machine, sp: u64) -> Result<Vec<u64>, Fault> {
        if let Some(placer) = &self.result_placer {
            return values::read(machine, placer.clone(), &self.results);
        }
        let fields = self.fields(machine, sp + self.argument_bytes());
        fields.into_iter().map(|(address, size)| machine.read_bits(address, size)).collect()
    }

    /// As the callee: reads the arguments, runs `body` on them, and returns what it gives.
    pub fn serve(
        &self,
        machine: &mut Machine,
        body: impl FnOnce(&mut Machine, &[u64]) -> Result<Vec<u64>, Fault>,
    ) -> Result<(), Fault> {
        self.check_supported(machine)?;
        let all = values::read(machine, self.argument_placer.clone(), &self.params)?;
        let results = body(machine, &all[usize::from(self.result_placer.is_none())..])?;
        check_count(machine, "results", self.results.len(), &results)?;
        if let Some(placer) = &self.result_placer {
            return values::write(machine, placer.clone(), &self.results, &results);
        }
        let mut fields = self.fields(machine, all[0]).into_iter().zip(results);
        fields.try_for_each(|((address, size), bits)| {
            machine.write(address, &bits.to_le_bytes()[..size])
        })
    }
}

fn check_count(machine: &Machine, what: &str, needed: usize, given: &[u64]) -> Result<(), Fault> {
    match given.len() {
        given if given == needed => Ok(()),
        given => Err(machine.fault(format!("the signature has {needed} {what}, not {given}"))),
    }
}

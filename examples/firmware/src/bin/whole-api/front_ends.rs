//! WebAssembly and eBPF.

use rvjit_ebpf as ebpf;
use rvjit_wasm as wasm;

use crate::reach::reach;
use crate::{keep, link_use};

pub fn link() {
    reach! {
        wasm::Module: parse memory memory_bytes state_bytes fingerprint instantiate;
        wasm::Options: new checked fuel positions imports module_address;
        wasm::Region: new native;
        wasm::Instance: start function global memory_bytes fuel set_fuel instruction_count;
        wasm::Function: ty id entry;
        wasm::GlobalType: value_type is_mutable;
        wasm::MemoryType: pages page_bytes;
        wasm::Trap: from_code code;

        ebpf::Program: compile from_object stack_bytes workspace_bytes id entry run run_read_only;
        ebpf::Options: new helpers objects bounds_checks fuel call_depth;
        ebpf::Helper: new at by_btf_id named;
        ebpf::ObjectFile: parse;
        ebpf::Context: new grant grant_read_only grant_shared set_fuel;
        ebpf::Caller: bytes bytes_mut abort;
        ebpf::State: new grant grant_exclusive set_fuel values result;
        ebpf::Region: address;
        ebpf::TrapKind: of;
    }
    link_use(|file: &ebpf::ObjectFile, ()| file.programs().for_each(keep));
    link_use(|instance: &wasm::Instance, ty: wasm::FunctionType| {
        instance.functions().for_each(keep);
        instance.function_ids().for_each(keep);
        ty.params().chain(ty.results()).for_each(keep);
    });
}

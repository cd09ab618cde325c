//! The WebAssembly front end.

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
    }
    link_use(|instance: &wasm::Instance, ty: wasm::FunctionType| {
        instance.functions().for_each(keep);
        instance.function_ids().for_each(keep);
        ty.params().chain(ty.results()).for_each(keep);
    });
}

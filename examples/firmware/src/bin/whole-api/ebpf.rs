//! The eBPF front end.

use core::hint::black_box;

use rvjit::Address;
use rvjit_ebpf as ebpf;

use crate::reach::reach;
use crate::{keep, link_use};

pub fn link() {
    reach! {
        ebpf::Program: compile from_object stack_bytes workspace_bytes id entry run run_read_only;
        ebpf::Options: new helpers objects bounds_checks fuel call_depth;
        ebpf::Helper: new at by_btf_id named;
        ebpf::ObjectFile: parse storage_bytes;
        ebpf::Globals: new variable map storage;
        ebpf::Map: get insert remove;
        ebpf::StandardHelper: at;
        ebpf::Context: new grant grant_read_only grant_shared set_globals globals set_log set_fuel;
        ebpf::Caller: bytes bytes_mut abort;
        ebpf::State: new grant grant_exclusive grant_globals set_fuel values result;
        ebpf::Region: address;
        ebpf::TrapKind: of;
    }
    link_use(|file: &ebpf::ObjectFile, ()| file.programs().for_each(keep));
    link_use(|map: &ebpf::Map, ()| map.for_each(|key, value| keep((key, value))));
    link_use(|helper: ebpf::StandardHelper, arguments: &[u64]| {
        keep(helper.serve(&mut Unknown, arguments));
    });
}

/// Memory of which the optimiser knows nothing.
struct Unknown;

impl ebpf::CoreMemory for Unknown {
    fn read(&self, _: Address, _: usize) -> Option<&[u8]> {
        black_box(None)
    }

    fn write(&mut self, _: Address, bytes: &[u8]) -> Option<()> {
        keep(bytes);
        black_box(None)
    }

    fn log(&mut self, line: &[u8]) {
        keep(line);
    }
}

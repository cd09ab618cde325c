//! The eBPF front end.

use rvjit_ebpf as ebpf;

use crate::reach::reach;
use crate::{keep, link_use};

pub fn link() {
    reach! {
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
}

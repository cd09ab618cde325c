//! The tables, the calling conventions and the assembler.

use rvjit::abi::{CLayout, CSignature, CType, Members, Placement, Placer, ValueType};
use rvjit::asm::{Assembled, Destination, Label, Program, TextAssembler, TextError};
use rvjit::isa::{
    Bounds, Decoded, Disassembly, EncodeError, Flags, Instruction, Operand, RegisterList,
};
use rvjit::{
    Abi, Address, Assembler, CodeMemory, Convention, Csr, Feature, Reg, RegisterClass, Routine,
    Routines, Signature, Target, TargetError, Type,
};

use crate::reach::reach;
use crate::{keep, link_use};

pub fn link() {
    instructions();
    conventions();
    assembler();
}

fn instructions() {
    reach! {
        Target: parse has is_rv64 xlen has_register with;
        TargetError: feature;
        Feature: by_name name is_built;
        Reg: by_name from_index index number is_float name dwarf_number;
        RegisterClass: by_name name mask contains allocation_order value_types spill_alignment span;
        RegisterList: from_mask;
        Csr: new by_name number name;
        Instruction: mnemonic size is_alias unaliased is_available requirement flags;
        Instruction: scheduling_class latency encode;
        Flags: may_load may_store has_side_effects is_branch is_call is_return;
        Operand: name kind punctuation is_output is_input default keyword range;
        Bounds: contains min max step;
        EncodeError: instruction operand;
        Decoded: instruction values size word branch_offset;
        Disassembly: new;
    }
    link_use(|bytes, target| keep(rvjit::isa::decode(bytes, target)));
    link_use(|target: Target, name| {
        keep((target.features().count(), Instruction::by_mnemonic(name).last()))
    });
    link_use(|(), ()| Instruction::all().flat_map(Instruction::operands).for_each(keep));
    link_use(|operand: Operand, ()| operand.keywords().for_each(keep));
}

fn conventions() {
    reach! {
        Type: name is_float resolve size;
        ValueType: name size;
        Abi: from_name name supports for_target convention fast interrupt trap_frame;
        Convention: from_name name supports saved reserved stack_alignment saved_float_size;
        Convention: pointer_size is_interrupt table_bytes;
        Signature: new c c_signature with_convention in_sandbox params results convention;
        Placer: arguments results place stack_size;
        Placement: first second fit location_type;
        Members: push finish;
        CType: structure packed union array aligned with_flag has_flag value_type is_signed size;
        CType: alignment;
        CSignature: new parse variadic with_chooser params result named layout locations;
        CLayout: result stack_size state next;
    }
}

fn assembler() {
    reach! {
        Address: new get as_ptr plus offset_from;
        CodeMemory: staging staging_with executable executable_at is_executable start next_address;
        CodeMemory: capacity used free code code_at mark release patch;
        Assembler: new target set_compression label bind here li la data align error finish;
        // The typed methods come from one template. These have each kind of operand.
        Assembler: add addi slli lui lw sw beq jal jalr fence csrrw amoadd_w fadd_s cm_push mv ret;
        Assembled: address bytes label_address scratch_words;
        Label: index;
        TextAssembler: new externals assemble assemble_with_files;
        Program: address bytes symbol scratch_words;
        TextError: line column span assembler_error;
        Routines: native none with_base from_fn address with_careful_path careful_path;
        Routine: parameter_bytes result_bytes evaluate evaluate_on is_for_integers;
    }
    link_use(|a: &mut Assembler, to: Destination| keep((a.call(to), a.tail(to))));
    link_use(|pointer: *const u8, code| keep((Address::of(pointer), rvjit::fence_i(code))));
}

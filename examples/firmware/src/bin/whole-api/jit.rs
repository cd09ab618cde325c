//! Configuration, and living with generated code.

use rvjit::{
    Address, Binary, Builder, Builtin, Compiled, Condition, Config, Entry, FunctionId, Hook,
    ImageWriter, Intrinsic, Jit, Label, Listing, Param, Pointer, Prototype, Slot, StoredCode,
    TrapCode, Typed, Unary, Unit, Value, Variable,
};

use crate::reach::reach;
use crate::{keep, link_use};

type Function = extern "C" fn(i32, u64, f32, f64, *mut u8) -> i64;
type Build = fn(&mut Builder) -> Result<(), rvjit::Error>;

pub fn link() {
    reach! {
        Config: new target abi misaligned_access routines reserve track_positions zcmp zcmp_popret;
        Config: optimize get_abi get_routines allows_misaligned_access reserved_registers;
        Jit: new config memory declare_replaceable declare_lazy address is_defined check_complete;
        Jit: set_workspace continue_in mark release entry entry_for entry_from entry_without_thunk;
        Jit: listing origin trap_origin storable firmware seal;
        Jit: defer free free_entry free_bytes begin_unit end_unit unload abandon;
        Hook: new stack_bytes;
        Unit: first;
        ImageWriter: new jit;
        Compiled: id address code_bytes workspace_bytes frame_bytes may_trap;
        Entry: id address function value_count to call;
        Listing: bytes address;
        StoredCode: open address entry;
        Typed<Function>: with_stack_limit;
        Pointer<Function>: call;
        FunctionId: to_bits from_bits plus;
        Value: to_bits from_bits ty;
        Variable: to_bits from_bits ty;
        Label: to_bits from_bits;
        Slot: to_bits from_bits;
        Builtin: by_name is_native is_portable is_const prototype name spellings prototype_text features;
        Intrinsic: by_name name;
        Prototype: params result;
        Param: ty range;
        Builder: builtin_named;
        Config: portable_builtins;
        TrapCode: new get;
        Unary: name;
        Binary: name is_for_floats;
        Condition: name is_for_floats;
    }
    link_use(|jit: &mut Jit, id| keep((jit.typed::<Function>(id), jit.pointer::<Function>(id))));
    keep(Jit::c_function::<Function> as *const ());
    link_use(|name, target| {
        keep((rvjit::has_builtin(name, target), Builtin::available(target).last()))
    });
    link_use(|b: &mut Builder, (intrinsic, arguments): (Intrinsic, _)| {
        keep(b.builtin(intrinsic, arguments))
    });
    link_use(|stored: &StoredCode, id| keep(stored.pointer::<Function>(id)));
    link_use(|b: &mut Builder, (callee, arguments)| keep(b.call_c::<Function>(callee, arguments)));
    link_use(|jit: &mut Jit, (id, signature, build): (_, _, Build)| {
        keep(jit.compile(id, signature, build));
    });
    link_use(|b: &mut Builder, (callee, arguments)| {
        keep(b.call_firmware::<Function>(callee, arguments))
    });
    keep(ImageWriter::flush::<rvjit::Error> as *const ());
    keep(ImageWriter::finish::<rvjit::Error> as *const ());
    link_use(|jit: &mut Jit, (bytes, other): (_, &[Address])| {
        // SAFETY: the words are read at once.
        let own = unsafe { jit.stack_words() };
        keep(own.map(|own| jit.make_room(bytes, own.chain(other.iter().copied()))));
        keep(jit.make_room_sparing(bytes, other.len(), other.iter().copied()));
    });
    keep(Jit::call::<Function> as *const ());
}

// The whole machine description. Order matters: a record is defined before it is used.

// The guard lets a user's spec include this file, although a build has read it already.
#ifndef RVJIT_RISCV_TD
#define RVJIT_RISCV_TD

include "classes.td"
include "select/classes.td"
include "select/operations.td"
include "features.td"
include "presets.td"
include "registers.td"
include "csrs.td"
include "operands.td"
include "formats.td"

include "instructions/base.td"
include "instructions/multiply.td"
include "instructions/atomic.td"
include "instructions/float.td"
include "instructions/bits.td"
include "instructions/crypto.td"
include "instructions/system.td"
include "instructions/compressed.td"
include "instructions/packed_formats.td"
include "instructions/packed.td"
include "instructions/zbpbo.td"
include "compression.td"
include "insn.td"

include "conventions/classes.td"
include "conventions/standard.td"

include "select/constants.td"
include "select/identities.td"
include "select/facts.td"
include "select/integer.td"
include "select/bits.td"
include "select/float.td"
include "select/pairs.td"
include "select/expansions.td"
include "select/runtime.td"

include "builtins/all.td"

include "semantics/classes.td"
#ifdef WITH_SEMANTICS
include "semantics/all.td"
#endif

// Whatever is defined after this is a user's.
def end_of_rvjit_spec;

#endif

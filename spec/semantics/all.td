// Only the prover reads these, and a build whose user states semantics too.

include "semantics/operations.td"
include "semantics/float.td"
include "semantics/instructions.td"
include "semantics/compressed.td"
include "semantics/builtins.td"
include "semantics/ciphers.td"
include "semantics/division.td"
include "semantics/guards.td"

#ifdef WITH_PORTABLE_BUILTINS
include "semantics/packed.td"
#else
#ifdef WITH_PACKED_SIMD
include "semantics/packed.td"
#endif
#endif

// Builtins and intrinsics. The build defines `WITH_NAME` for each Cargo feature that is on, so a
// firmware spends neither build time nor flash on the families that it leaves out.

include "builtins/classes.td"
include "builtins/generic.td"
include "builtins/standard.td"

#ifdef WITH_EXTRA_BUILTINS
include "builtins/extra.td"
#endif

#ifdef WITH_PORTABLE_BUILTINS
include "builtins/packed.td"
include "builtins/portable.td"
include "builtins/portable_packed.td"
#else
#ifdef WITH_PACKED_SIMD
include "builtins/packed.td"
#endif
#endif

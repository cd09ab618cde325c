def ByName : Predicate<(all_of "zba")>; // error: unknown feature
def MY_CHIP : Preset<"rv32imac_xabsent", "My chip">; // error: unknown feature

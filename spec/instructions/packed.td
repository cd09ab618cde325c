// The packed-SIMD instructions of the P drafts up to 0.9.5.
// Those with side effects may set the sticky overflow flag.

// Two sources.

defm ADD16    : PackedBinary<"add16",    0b0100000, 0b000>;
defm ADD8     : PackedBinary<"add8",     0b0100100, 0b000>;
defm AVE      : PackedBinary<"ave",      0b1110000, 0b000>;
defm BITREV   : PackedBinary<"bitrev",   0b1110011, 0b000>;
defm CMPEQ16  : PackedBinary<"cmpeq16",  0b0100110, 0b000>;
defm CMPEQ8   : PackedBinary<"cmpeq8",   0b0100111, 0b000>;
defm CRAS16   : PackedBinary<"cras16",   0b0100010, 0b000>;
defm CRSA16   : PackedBinary<"crsa16",   0b0100011, 0b000>;
defm MAXW     : PackedBinary<"maxw",     0b1111001, 0b000>;
defm MINW     : PackedBinary<"minw",     0b1111000, 0b000>;
defm PBSAD    : PackedBinary<"pbsad",    0b1111110, 0b000>;
defm PKBB16   : PackedBinary<"pkbb16",   0b0000111, 0b001>;
defm PKBT16   : PackedBinary<"pkbt16",   0b0001111, 0b001>;
defm PKTB16   : PackedBinary<"pktb16",   0b0011111, 0b001>;
defm PKTT16   : PackedBinary<"pktt16",   0b0010111, 0b001>;
defm RADD16   : PackedBinary<"radd16",   0b0000000, 0b000>;
defm RADD8    : PackedBinary<"radd8",    0b0000100, 0b000>;
defm RADDW    : PackedBinary<"raddw",    0b0010000, 0b001>;
defm RCRAS16  : PackedBinary<"rcras16",  0b0000010, 0b000>;
defm RCRSA16  : PackedBinary<"rcrsa16",  0b0000011, 0b000>;
defm RSUB16   : PackedBinary<"rsub16",   0b0000001, 0b000>;
defm RSUB8    : PackedBinary<"rsub8",    0b0000101, 0b000>;
defm RSUBW    : PackedBinary<"rsubw",    0b0010001, 0b001>;
defm SCMPLE16 : PackedBinary<"scmple16", 0b0001110, 0b000>;
defm SCMPLE8  : PackedBinary<"scmple8",  0b0001111, 0b000>;
defm SCMPLT16 : PackedBinary<"scmplt16", 0b0000110, 0b000>;
defm SCMPLT8  : PackedBinary<"scmplt8",  0b0000111, 0b000>;
defm SLL16    : PackedBinary<"sll16",    0b0101010, 0b000>;
defm SLL8     : PackedBinary<"sll8",     0b0101110, 0b000>;
defm SMAX16   : PackedBinary<"smax16",   0b1000001, 0b000>;
defm SMAX8    : PackedBinary<"smax8",    0b1000101, 0b000>;
defm SMIN16   : PackedBinary<"smin16",   0b1000000, 0b000>;
defm SMIN8    : PackedBinary<"smin8",    0b1000100, 0b000>;
defm SRA_U    : PackedBinary<"sra.u",    0b0010010, 0b001>;
defm SRA16    : PackedBinary<"sra16",    0b0101000, 0b000>;
defm SRA16_U  : PackedBinary<"sra16.u",  0b0110000, 0b000>;
defm SRA8     : PackedBinary<"sra8",     0b0101100, 0b000>;
defm SRA8_U   : PackedBinary<"sra8.u",   0b0110100, 0b000>;
defm SRL16    : PackedBinary<"srl16",    0b0101001, 0b000>;
defm SRL16_U  : PackedBinary<"srl16.u",  0b0110001, 0b000>;
defm SRL8     : PackedBinary<"srl8",     0b0101101, 0b000>;
defm SRL8_U   : PackedBinary<"srl8.u",   0b0110101, 0b000>;
defm SUB16    : PackedBinary<"sub16",    0b0100001, 0b000>;
defm SUB8     : PackedBinary<"sub8",     0b0100101, 0b000>;
defm UCMPLE16 : PackedBinary<"ucmple16", 0b0011110, 0b000>;
defm UCMPLE8  : PackedBinary<"ucmple8",  0b0011111, 0b000>;
defm UCMPLT16 : PackedBinary<"ucmplt16", 0b0010110, 0b000>;
defm UCMPLT8  : PackedBinary<"ucmplt8",  0b0010111, 0b000>;
defm UMAX16   : PackedBinary<"umax16",   0b1001001, 0b000>;
defm UMAX8    : PackedBinary<"umax8",    0b1001101, 0b000>;
defm UMIN16   : PackedBinary<"umin16",   0b1001000, 0b000>;
defm UMIN8    : PackedBinary<"umin8",    0b1001100, 0b000>;
defm URADD16  : PackedBinary<"uradd16",  0b0010000, 0b000>;
defm URADD8   : PackedBinary<"uradd8",   0b0010100, 0b000>;
defm URADDW   : PackedBinary<"uraddw",   0b0011000, 0b001>;
defm URCRAS16 : PackedBinary<"urcras16", 0b0010010, 0b000>;
defm URCRSA16 : PackedBinary<"urcrsa16", 0b0010011, 0b000>;
defm URSUB16  : PackedBinary<"ursub16",  0b0010001, 0b000>;
defm URSUB8   : PackedBinary<"ursub8",   0b0010101, 0b000>;
defm URSUBW   : PackedBinary<"ursubw",   0b0011001, 0b001>;

let hasSideEffects = true in {
  defm KADD16    : PackedBinary<"kadd16",    0b0001000, 0b000>;
  defm KADD8     : PackedBinary<"kadd8",     0b0001100, 0b000>;
  defm KADDH     : PackedBinary<"kaddh",     0b0000010, 0b001>;
  defm KADDW     : PackedBinary<"kaddw",     0b0000000, 0b001>;
  defm KCRAS16   : PackedBinary<"kcras16",   0b0001010, 0b000>;
  defm KCRSA16   : PackedBinary<"kcrsa16",   0b0001011, 0b000>;
  defm KSLL16    : PackedBinary<"ksll16",    0b0110010, 0b000>;
  defm KSLL8     : PackedBinary<"ksll8",     0b0110110, 0b000>;
  defm KSLLW     : PackedBinary<"ksllw",     0b0010011, 0b001>;
  defm KSLRA16   : PackedBinary<"kslra16",   0b0101011, 0b000>;
  defm KSLRA16_U : PackedBinary<"kslra16.u", 0b0110011, 0b000>;
  defm KSLRA8    : PackedBinary<"kslra8",    0b0101111, 0b000>;
  defm KSLRA8_U  : PackedBinary<"kslra8.u",  0b0110111, 0b000>;
  defm KSLRAW    : PackedBinary<"kslraw",    0b0110111, 0b001>;
  defm KSLRAW_U  : PackedBinary<"kslraw.u",  0b0111111, 0b001>;
  defm KSUB16    : PackedBinary<"ksub16",    0b0001001, 0b000>;
  defm KSUB8     : PackedBinary<"ksub8",     0b0001101, 0b000>;
  defm KSUBH     : PackedBinary<"ksubh",     0b0000011, 0b001>;
  defm KSUBW     : PackedBinary<"ksubw",     0b0000001, 0b001>;
  defm UKADD16   : PackedBinary<"ukadd16",   0b0011000, 0b000>;
  defm UKADD8    : PackedBinary<"ukadd8",    0b0011100, 0b000>;
  defm UKADDH    : PackedBinary<"ukaddh",    0b0001010, 0b001>;
  defm UKADDW    : PackedBinary<"ukaddw",    0b0001000, 0b001>;
  defm UKCRAS16  : PackedBinary<"ukcras16",  0b0011010, 0b000>;
  defm UKCRSA16  : PackedBinary<"ukcrsa16",  0b0011011, 0b000>;
  defm UKSUB16   : PackedBinary<"uksub16",   0b0011001, 0b000>;
  defm UKSUB8    : PackedBinary<"uksub8",    0b0011101, 0b000>;
  defm UKSUBH    : PackedBinary<"uksubh",    0b0001011, 0b001>;
  defm UKSUBW    : PackedBinary<"uksubw",    0b0001001, 0b001>;
}

let OnlyOn = [IsRV64] in {
  defm ADD32    : PackedBinary<"add32",    0b0100000, 0b010>;
  defm CRAS32   : PackedBinary<"cras32",   0b0100010, 0b010>;
  defm CRSA32   : PackedBinary<"crsa32",   0b0100011, 0b010>;
  defm PKBB32   : PackedBinary<"pkbb32",   0b0000111, 0b010>;
  defm PKBT32   : PackedBinary<"pkbt32",   0b0001111, 0b010>;
  defm PKTB32   : PackedBinary<"pktb32",   0b0011111, 0b010>;
  defm PKTT32   : PackedBinary<"pktt32",   0b0010111, 0b010>;
  defm RADD32   : PackedBinary<"radd32",   0b0000000, 0b010>;
  defm RCRAS32  : PackedBinary<"rcras32",  0b0000010, 0b010>;
  defm RCRSA32  : PackedBinary<"rcrsa32",  0b0000011, 0b010>;
  defm RSUB32   : PackedBinary<"rsub32",   0b0000001, 0b010>;
  defm SLL32    : PackedBinary<"sll32",    0b0101010, 0b010>;
  defm SMAX32   : PackedBinary<"smax32",   0b1001001, 0b010>;
  defm SMIN32   : PackedBinary<"smin32",   0b1001000, 0b010>;
  defm SRA32    : PackedBinary<"sra32",    0b0101000, 0b010>;
  defm SRA32_U  : PackedBinary<"sra32.u",  0b0110000, 0b010>;
  defm SRL32    : PackedBinary<"srl32",    0b0101001, 0b010>;
  defm SRL32_U  : PackedBinary<"srl32.u",  0b0110001, 0b010>;
  defm SUB32    : PackedBinary<"sub32",    0b0100001, 0b010>;
  defm UMAX32   : PackedBinary<"umax32",   0b1010001, 0b010>;
  defm UMIN32   : PackedBinary<"umin32",   0b1010000, 0b010>;
  defm URADD32  : PackedBinary<"uradd32",  0b0010000, 0b010>;
  defm URCRAS32 : PackedBinary<"urcras32", 0b0010010, 0b010>;
  defm URCRSA32 : PackedBinary<"urcrsa32", 0b0010011, 0b010>;
  defm URSUB32  : PackedBinary<"ursub32",  0b0010001, 0b010>;
}

let OnlyOn = [IsRV64], hasSideEffects = true in {
  defm KADD32    : PackedBinary<"kadd32",    0b0001000, 0b010>;
  defm KCRAS32   : PackedBinary<"kcras32",   0b0001010, 0b010>;
  defm KCRSA32   : PackedBinary<"kcrsa32",   0b0001011, 0b010>;
  defm KSLL32    : PackedBinary<"ksll32",    0b0110010, 0b010>;
  defm KSLRA32   : PackedBinary<"kslra32",   0b0101011, 0b010>;
  defm KSLRA32_U : PackedBinary<"kslra32.u", 0b0110011, 0b010>;
  defm KSUB32    : PackedBinary<"ksub32",    0b0001001, 0b010>;
  defm UKADD32   : PackedBinary<"ukadd32",   0b0011000, 0b010>;
  defm UKCRAS32  : PackedBinary<"ukcras32",  0b0011010, 0b010>;
  defm UKCRSA32  : PackedBinary<"ukcrsa32",  0b0011011, 0b010>;
  defm UKSUB32   : PackedBinary<"uksub32",   0b0011001, 0b010>;
}

let Sched = SchedMultiply in {
  defm SMBB16  : PackedBinary<"smbb16",  0b0000100, 0b001>;
  defm SMBT16  : PackedBinary<"smbt16",  0b0001100, 0b001>;
  defm SMDRS   : PackedBinary<"smdrs",   0b0110100, 0b001>;
  defm SMDS    : PackedBinary<"smds",    0b0101100, 0b001>;
  defm SMMUL   : PackedBinary<"smmul",   0b0100000, 0b001>;
  defm SMMUL_U : PackedBinary<"smmul.u", 0b0101000, 0b001>;
  defm SMMWB   : PackedBinary<"smmwb",   0b0100010, 0b001>;
  defm SMMWB_U : PackedBinary<"smmwb.u", 0b0101010, 0b001>;
  defm SMMWT   : PackedBinary<"smmwt",   0b0110010, 0b001>;
  defm SMMWT_U : PackedBinary<"smmwt.u", 0b0111010, 0b001>;
  defm SMTT16  : PackedBinary<"smtt16",  0b0010100, 0b001>;
  defm SMXDS   : PackedBinary<"smxds",   0b0111100, 0b001>;
}

let Sched = SchedMultiply, hasSideEffects = true in {
  defm KDMBB    : PackedBinary<"kdmbb",    0b0000101, 0b001>;
  defm KDMBT    : PackedBinary<"kdmbt",    0b0001101, 0b001>;
  defm KDMTT    : PackedBinary<"kdmtt",    0b0010101, 0b001>;
  defm KHM16    : PackedBinary<"khm16",    0b1000011, 0b000>;
  defm KHM8     : PackedBinary<"khm8",     0b1000111, 0b000>;
  defm KHMBB    : PackedBinary<"khmbb",    0b0000110, 0b001>;
  defm KHMBT    : PackedBinary<"khmbt",    0b0001110, 0b001>;
  defm KHMTT    : PackedBinary<"khmtt",    0b0010110, 0b001>;
  defm KHMX16   : PackedBinary<"khmx16",   0b1001011, 0b000>;
  defm KHMX8    : PackedBinary<"khmx8",    0b1001111, 0b000>;
  defm KMDA     : PackedBinary<"kmda",     0b0011100, 0b001>;
  defm KMMWB2   : PackedBinary<"kmmwb2",   0b1000111, 0b001>;
  defm KMMWB2_U : PackedBinary<"kmmwb2.u", 0b1001111, 0b001>;
  defm KMMWT2   : PackedBinary<"kmmwt2",   0b1010111, 0b001>;
  defm KMMWT2_U : PackedBinary<"kmmwt2.u", 0b1011111, 0b001>;
  defm KMXDA    : PackedBinary<"kmxda",    0b0011101, 0b001>;
  defm KWMMUL   : PackedBinary<"kwmmul",   0b0110001, 0b001>;
  defm KWMMUL_U : PackedBinary<"kwmmul.u", 0b0111001, 0b001>;
}

let Sched = SchedMultiply, OnlyOn = [IsRV64] in {
  defm SMBT32  : PackedBinary<"smbt32",  0b0001100, 0b010>;
  defm SMDRS32 : PackedBinary<"smdrs32", 0b0110100, 0b010>;
  defm SMDS32  : PackedBinary<"smds32",  0b0101100, 0b010>;
  defm SMTT32  : PackedBinary<"smtt32",  0b0010100, 0b010>;
  defm SMXDS32 : PackedBinary<"smxds32", 0b0111100, 0b010>;
}

let Sched = SchedMultiply, OnlyOn = [IsRV64], hasSideEffects = true in {
  defm KDMBB16 : PackedBinary<"kdmbb16", 0b1101101, 0b001>;
  defm KDMBT16 : PackedBinary<"kdmbt16", 0b1110101, 0b001>;
  defm KDMTT16 : PackedBinary<"kdmtt16", 0b1111101, 0b001>;
  defm KHMBB16 : PackedBinary<"khmbb16", 0b1101110, 0b001>;
  defm KHMBT16 : PackedBinary<"khmbt16", 0b1110110, 0b001>;
  defm KHMTT16 : PackedBinary<"khmtt16", 0b1111110, 0b001>;
  defm KMDA32  : PackedBinary<"kmda32",  0b0011100, 0b010>;
  defm KMXDA32 : PackedBinary<"kmxda32", 0b0011101, 0b010>;
}

// Straight add and subtract.

defm RSTAS16  : PackedMoved<"rstas16",  0b1011010, 0b010, 0b0000010, 0b011>;
defm RSTSA16  : PackedMoved<"rstsa16",  0b1011011, 0b010, 0b0000011, 0b011>;
defm STAS16   : PackedMoved<"stas16",   0b1111010, 0b010, 0b0100010, 0b011>;
defm STSA16   : PackedMoved<"stsa16",   0b1111011, 0b010, 0b0100011, 0b011>;
defm URSTAS16 : PackedMoved<"urstas16", 0b1101010, 0b010, 0b0010010, 0b011>;
defm URSTSA16 : PackedMoved<"urstsa16", 0b1101011, 0b010, 0b0010011, 0b011>;

let hasSideEffects = true in {
  defm KSTAS16  : PackedMoved<"kstas16",  0b1100010, 0b010, 0b0001010, 0b011>;
  defm KSTSA16  : PackedMoved<"kstsa16",  0b1100011, 0b010, 0b0001011, 0b011>;
  defm UKSTAS16 : PackedMoved<"ukstas16", 0b1110010, 0b010, 0b0011010, 0b011>;
  defm UKSTSA16 : PackedMoved<"ukstsa16", 0b1110011, 0b010, 0b0011011, 0b011>;
}

let OnlyOn = [IsRV64] in {
  defm RSTAS32  : PackedMoved<"rstas32",  0b1011000, 0b010, 0b0000000, 0b011>;
  defm RSTSA32  : PackedMoved<"rstsa32",  0b1011001, 0b010, 0b0000001, 0b011>;
  defm STAS32   : PackedMoved<"stas32",   0b1111000, 0b010, 0b0100000, 0b011>;
  defm STSA32   : PackedMoved<"stsa32",   0b1111001, 0b010, 0b0100001, 0b011>;
  defm URSTAS32 : PackedMoved<"urstas32", 0b1101000, 0b010, 0b0010000, 0b011>;
  defm URSTSA32 : PackedMoved<"urstsa32", 0b1101001, 0b010, 0b0010001, 0b011>;
}

let OnlyOn = [IsRV64], hasSideEffects = true in {
  defm KSTAS32  : PackedMoved<"kstas32",  0b1100000, 0b010, 0b0001000, 0b011>;
  defm KSTSA32  : PackedMoved<"kstsa32",  0b1100001, 0b010, 0b0001001, 0b011>;
  defm UKSTAS32 : PackedMoved<"ukstas32", 0b1110000, 0b010, 0b0011000, 0b011>;
  defm UKSTSA32 : PackedMoved<"ukstsa32", 0b1110001, 0b010, 0b0011001, 0b011>;
}

// The destination is also read.

defm PBSADA : PackedAccumulate<"pbsada", 0b1111111, 0b000>;

let Sched = SchedMultiply in {
  defm MADDR32  : PackedAccumulate<"maddr32",  0b1100010, 0b001>;
  defm MSUBR32  : PackedAccumulate<"msubr32",  0b1100011, 0b001>;
  defm SMAQA    : PackedAccumulate<"smaqa",    0b1100100, 0b000>;
  defm SMAQA_SU : PackedAccumulate<"smaqa.su", 0b1100101, 0b000>;
  defm UMAQA    : PackedAccumulate<"umaqa",    0b1100110, 0b000>;
}

let Sched = SchedMultiply, hasSideEffects = true in {
  defm KDMABB    : PackedAccumulate<"kdmabb",    0b1101001, 0b001>;
  defm KDMABT    : PackedAccumulate<"kdmabt",    0b1110001, 0b001>;
  defm KDMATT    : PackedAccumulate<"kdmatt",    0b1111001, 0b001>;
  defm KMABB     : PackedAccumulate<"kmabb",     0b0101101, 0b001>;
  defm KMABT     : PackedAccumulate<"kmabt",     0b0110101, 0b001>;
  defm KMADA     : PackedAccumulate<"kmada",     0b0100100, 0b001>;
  defm KMADRS    : PackedAccumulate<"kmadrs",    0b0110110, 0b001>;
  defm KMADS     : PackedAccumulate<"kmads",     0b0101110, 0b001>;
  defm KMATT     : PackedAccumulate<"kmatt",     0b0111101, 0b001>;
  defm KMAXDA    : PackedAccumulate<"kmaxda",    0b0100101, 0b001>;
  defm KMAXDS    : PackedAccumulate<"kmaxds",    0b0111110, 0b001>;
  defm KMMAC     : PackedAccumulate<"kmmac",     0b0110000, 0b001>;
  defm KMMAC_U   : PackedAccumulate<"kmmac.u",   0b0111000, 0b001>;
  defm KMMAWB    : PackedAccumulate<"kmmawb",    0b0100011, 0b001>;
  defm KMMAWB_U  : PackedAccumulate<"kmmawb.u",  0b0101011, 0b001>;
  defm KMMAWB2   : PackedAccumulate<"kmmawb2",   0b1100111, 0b001>;
  defm KMMAWB2_U : PackedAccumulate<"kmmawb2.u", 0b1101111, 0b001>;
  defm KMMAWT    : PackedAccumulate<"kmmawt",    0b0110011, 0b001>;
  defm KMMAWT_U  : PackedAccumulate<"kmmawt.u",  0b0111011, 0b001>;
  defm KMMAWT2   : PackedAccumulate<"kmmawt2",   0b1110111, 0b001>;
  defm KMMAWT2_U : PackedAccumulate<"kmmawt2.u", 0b1111111, 0b001>;
  defm KMMSB     : PackedAccumulate<"kmmsb",     0b0100001, 0b001>;
  defm KMMSB_U   : PackedAccumulate<"kmmsb.u",   0b0101001, 0b001>;
  defm KMSDA     : PackedAccumulate<"kmsda",     0b0100110, 0b001>;
  defm KMSXDA    : PackedAccumulate<"kmsxda",    0b0100111, 0b001>;
}

let Sched = SchedMultiply, OnlyOn = [IsRV64], hasSideEffects = true in {
  defm KDMABB16 : PackedAccumulate<"kdmabb16", 0b1101100, 0b001>;
  defm KDMABT16 : PackedAccumulate<"kdmabt16", 0b1110100, 0b001>;
  defm KDMATT16 : PackedAccumulate<"kdmatt16", 0b1111100, 0b001>;
  defm KMABB32  : PackedAccumulate<"kmabb32",  0b0101101, 0b010>;
  defm KMABT32  : PackedAccumulate<"kmabt32",  0b0110101, 0b010>;
  defm KMADRS32 : PackedAccumulate<"kmadrs32", 0b0110110, 0b010>;
  defm KMADS32  : PackedAccumulate<"kmads32",  0b0101110, 0b010>;
  defm KMATT32  : PackedAccumulate<"kmatt32",  0b0111101, 0b010>;
  defm KMAXDA32 : PackedAccumulate<"kmaxda32", 0b0100101, 0b010>;
  defm KMAXDS32 : PackedAccumulate<"kmaxds32", 0b0111110, 0b010>;
  defm KMSDA32  : PackedAccumulate<"kmsda32",  0b0100110, 0b010>;
  defm KMSXDA32 : PackedAccumulate<"kmsxda32", 0b0100111, 0b010>;
}

// One source.

defm CLO16     : PackedUnary<"clo16",     0xaeb, 0b000>;
defm CLO32     : PackedUnary<"clo32",     0xafb, 0b000>;
defm CLO8      : PackedUnary<"clo8",      0xae3, 0b000>;
defm CLRS16    : PackedUnary<"clrs16",    0xae8, 0b000>;
defm CLRS32    : PackedUnary<"clrs32",    0xaf8, 0b000>;
defm CLRS8     : PackedUnary<"clrs8",     0xae0, 0b000>;
defm CLZ16     : PackedUnary<"clz16",     0xae9, 0b000>;
defm CLZ32     : PackedUnary<"clz32",     0xaf9, 0b000>;
defm CLZ8      : PackedUnary<"clz8",      0xae1, 0b000>;
defm SUNPKD810 : PackedUnary<"sunpkd810", 0xac8, 0b000>;
defm SUNPKD820 : PackedUnary<"sunpkd820", 0xac9, 0b000>;
defm SUNPKD830 : PackedUnary<"sunpkd830", 0xaca, 0b000>;
defm SUNPKD831 : PackedUnary<"sunpkd831", 0xacb, 0b000>;
defm SUNPKD832 : PackedUnary<"sunpkd832", 0xad3, 0b000>;
defm SWAP16    : PackedUnary<"swap16",    0xad9, 0b000>;
defm SWAP8     : PackedUnary<"swap8",     0xad8, 0b000>;
defm ZUNPKD810 : PackedUnary<"zunpkd810", 0xacc, 0b000>;
defm ZUNPKD820 : PackedUnary<"zunpkd820", 0xacd, 0b000>;
defm ZUNPKD830 : PackedUnary<"zunpkd830", 0xace, 0b000>;
defm ZUNPKD831 : PackedUnary<"zunpkd831", 0xacf, 0b000>;
defm ZUNPKD832 : PackedUnary<"zunpkd832", 0xad7, 0b000>;

let hasSideEffects = true in {
  defm KABS16 : PackedUnary<"kabs16", 0xad1, 0b000>;
  defm KABS8  : PackedUnary<"kabs8",  0xad0, 0b000>;
  defm KABSW  : PackedUnary<"kabsw",  0xad4, 0b000>;
}

let OnlyOn = [IsRV64], hasSideEffects = true in {
  defm KABS32 : PackedUnary<"kabs32", 0xad2, 0b000>;
}

// A source and an immediate.

defm BITREVI  : PackedImm<"bitrevi",  0xe80, 0b000, uimmlog2xlen>;
defm SLLI16   : PackedImm<"slli16",   0x740, 0b000, uimm4>;
defm SLLI8    : PackedImm<"slli8",    0x7c0, 0b000, uimm3>;
defm SRAI_U   : PackedImm<"srai.u",   0xd40, 0b001, uimmlog2xlen>;
defm SRAI16   : PackedImm<"srai16",   0x700, 0b000, uimm4>;
defm SRAI16_U : PackedImm<"srai16.u", 0x710, 0b000, uimm4>;
defm SRAI8    : PackedImm<"srai8",    0x780, 0b000, uimm3>;
defm SRAI8_U  : PackedImm<"srai8.u",  0x788, 0b000, uimm3>;
defm SRLI16   : PackedImm<"srli16",   0x720, 0b000, uimm4>;
defm SRLI16_U : PackedImm<"srli16.u", 0x730, 0b000, uimm4>;
defm SRLI8    : PackedImm<"srli8",    0x7a0, 0b000, uimm3>;
defm SRLI8_U  : PackedImm<"srli8.u",  0x7a8, 0b000, uimm3>;

let hasSideEffects = true in {
  defm KSLLI16 : PackedImm<"kslli16", 0x750, 0b000, uimm4>;
  defm KSLLI8  : PackedImm<"kslli8",  0x7c8, 0b000, uimm3>;
  defm KSLLIW  : PackedImm<"kslliw",  0x360, 0b001, uimm5>;
  defm SCLIP16 : PackedImm<"sclip16", 0x840, 0b000, uimm4>;
  defm SCLIP32 : PackedImm<"sclip32", 0xe40, 0b000, uimm5>;
  defm SCLIP8  : PackedImm<"sclip8",  0x8c0, 0b000, uimm3>;
  defm UCLIP16 : PackedImm<"uclip16", 0x850, 0b000, uimm4>;
  defm UCLIP32 : PackedImm<"uclip32", 0xf40, 0b000, uimm5>;
  defm UCLIP8  : PackedImm<"uclip8",  0x8d0, 0b000, uimm3>;
}

let OnlyOn = [IsRV64] in {
  defm SLLI32   : PackedImm<"slli32",   0x740, 0b010, uimm5>;
  defm SRAI32   : PackedImm<"srai32",   0x700, 0b010, uimm5>;
  defm SRAI32_U : PackedImm<"srai32.u", 0x800, 0b010, uimm5>;
  defm SRAIW_U  : PackedImm<"sraiw.u",  0x340, 0b001, uimm5>;
  defm SRLI32   : PackedImm<"srli32",   0x720, 0b010, uimm5>;
  defm SRLI32_U : PackedImm<"srli32.u", 0x820, 0b010, uimm5>;
}

let OnlyOn = [IsRV64], hasSideEffects = true in {
  defm KSLLI32 : PackedImm<"kslli32", 0x840, 0b010, uimm5>;
}

// 64-bit operands.

defm ADD64   : PackedWide<"add64",   0b1100000, 0b001, GPRPair, GPRPair, GPRPair>;
defm RADD64  : PackedWide<"radd64",  0b1000000, 0b001, GPRPair, GPRPair, GPRPair>;
defm RSUB64  : PackedWide<"rsub64",  0b1000001, 0b001, GPRPair, GPRPair, GPRPair>;
defm SUB64   : PackedWide<"sub64",   0b1100001, 0b001, GPRPair, GPRPair, GPRPair>;
defm URADD64 : PackedWide<"uradd64", 0b1010000, 0b001, GPRPair, GPRPair, GPRPair>;
defm URSUB64 : PackedWide<"ursub64", 0b1010001, 0b001, GPRPair, GPRPair, GPRPair>;
defm WEXT    : PackedWide<"wext",    0b1100111, 0b000, GPR, GPRPair, GPR>;

let hasSideEffects = true in {
  defm KADD64  : PackedWide<"kadd64",  0b1001000, 0b001, GPRPair, GPRPair, GPRPair>;
  defm KSUB64  : PackedWide<"ksub64",  0b1001001, 0b001, GPRPair, GPRPair, GPRPair>;
  defm UKADD64 : PackedWide<"ukadd64", 0b1011000, 0b001, GPRPair, GPRPair, GPRPair>;
  defm UKSUB64 : PackedWide<"uksub64", 0b1011001, 0b001, GPRPair, GPRPair, GPRPair>;
}

let Sched = SchedMultiply in {
  defm MULR64  : PackedWide<"mulr64",  0b1111000, 0b001, GPRPair, GPR, GPR>;
  defm MULSR64 : PackedWide<"mulsr64", 0b1110000, 0b001, GPRPair, GPR, GPR>;
  defm SMAL    : PackedWide<"smal",    0b0101111, 0b001, GPRPair, GPRPair, GPR>;
  defm SMUL16  : PackedWide<"smul16",  0b1010000, 0b000, GPRPair, GPR, GPR>;
  defm SMUL8   : PackedWide<"smul8",   0b1010100, 0b000, GPRPair, GPR, GPR>;
  defm SMULX16 : PackedWide<"smulx16", 0b1010001, 0b000, GPRPair, GPR, GPR>;
  defm SMULX8  : PackedWide<"smulx8",  0b1010101, 0b000, GPRPair, GPR, GPR>;
  defm UMUL16  : PackedWide<"umul16",  0b1011000, 0b000, GPRPair, GPR, GPR>;
  defm UMUL8   : PackedWide<"umul8",   0b1011100, 0b000, GPRPair, GPR, GPR>;
  defm UMULX16 : PackedWide<"umulx16", 0b1011001, 0b000, GPRPair, GPR, GPR>;
  defm UMULX8  : PackedWide<"umulx8",  0b1011101, 0b000, GPRPair, GPR, GPR>;
}

// 64-bit accumulators.

let Sched = SchedMultiply in {
  defm SMALBB  : PackedWideAccumulate<"smalbb",  0b1000100, 0b001>;
  defm SMALBT  : PackedWideAccumulate<"smalbt",  0b1001100, 0b001>;
  defm SMALDA  : PackedWideAccumulate<"smalda",  0b1000110, 0b001>;
  defm SMALDRS : PackedWideAccumulate<"smaldrs", 0b1001101, 0b001>;
  defm SMALDS  : PackedWideAccumulate<"smalds",  0b1000101, 0b001>;
  defm SMALTT  : PackedWideAccumulate<"smaltt",  0b1010100, 0b001>;
  defm SMALXDA : PackedWideAccumulate<"smalxda", 0b1001110, 0b001>;
  defm SMALXDS : PackedWideAccumulate<"smalxds", 0b1010101, 0b001>;
  defm SMAR64  : PackedWideAccumulate<"smar64",  0b1000010, 0b001>;
  defm SMSLDA  : PackedWideAccumulate<"smslda",  0b1010110, 0b001>;
  defm SMSLXDA : PackedWideAccumulate<"smslxda", 0b1011110, 0b001>;
  defm SMSR64  : PackedWideAccumulate<"smsr64",  0b1000011, 0b001>;
  defm UMAR64  : PackedWideAccumulate<"umar64",  0b1010010, 0b001>;
  defm UMSR64  : PackedWideAccumulate<"umsr64",  0b1010011, 0b001>;
}

let Sched = SchedMultiply, hasSideEffects = true in {
  defm KMAR64  : PackedWideAccumulate<"kmar64",  0b1001010, 0b001>;
  defm KMSR64  : PackedWideAccumulate<"kmsr64",  0b1001011, 0b001>;
  defm UKMAR64 : PackedWideAccumulate<"ukmar64", 0b1011010, 0b001>;
  defm UKMSR64 : PackedWideAccumulate<"ukmsr64", 0b1011011, 0b001>;
}

// Shapes of their own.

defm INSB : PackedImm<"insb", 0xac0, 0b000, byte_index, (ins GPR:$rd, GPR:$rs1)>;

let OnlyOn = [IsRV32] in
defm WEXTI_RV32 : PackedImm<"wexti", 0xde0, 0b000, uimm5, (ins GPRPair:$rs1)>;
let OnlyOn = [IsRV64] in
defm WEXTI_RV64 : PackedImm<"wexti", 0xde0, 0b000, uimm5>;

class BitPick<PackedDraft draft>
    : PackedInst<"bpick", draft, (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs2, GPR:$rs3)> {
  bits<5> rs2;
  bits<5> rs3;
}
def BPICK_P052 : BitPick<Draft052> {
  let Encoding = { 0b11, rs3, rs2, rs1, 0b010, rd, Draft052.Opcode{6...0} };
}
foreach draft = LaterDrafts in
def BPICK # draft.Suffix : BitPick<draft> {
  let Encoding = { rs3, 0b00, rs2, rs1, 0b011, rd, draft.Opcode{6...0} };
}

// On RV64 these are other instructions under new names, except that Andes' tools give `smbb32` a
// word of its own.
class PackedAlias<string mnemonic, Instruction inst>
    : InstAlias<mnemonic # " $rd, $rs1, $rs2", (inst GPR:$rd, GPR:$rs1, GPR:$rs2), false>;
def : PackedAlias<"kmada32", KMAR64_RV64_P05>;
def : PackedAlias<"kmada32", KMAR64_RV64_P095>;
let Sched = SchedMultiply, OnlyOn = [IsRV64] in
defm SMBB32 : PackedBinary<"smbb32", 0b0000100, 0b010, [Draft052]>;
let Predicates = [HasZp054Encoding] in
def : PackedAlias<"smbb32", MULSR64_RV64_P05>;
def : PackedAlias<"smbb32", MULSR64_RV64_P095>;

multiclass OverflowFlag<Csr flag> {
  def : CsrRead<"rdov", flag>;
  def : InstAlias<"clrov", (CSRRCI X0, flag, 1)>;
}
let Predicates = [HasZp05] in   defm : OverflowFlag<CsrUcode>;
let Predicates = [HasZp095b] in defm : OverflowFlag<CsrVxsat>;

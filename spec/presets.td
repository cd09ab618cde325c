// Named targets. A chip's string is the one that its SDK gives the C compiler, less what is not
// safe to use.

// Marks a chip whose FPU some SDKs leave off. Its preset has the FPU in firmware that passes floats
// in float registers, and so must have turned it on.
class OptionalFpu;

def RV32I    : Preset<"rv32i", "The base instructions alone">;
def RV32EC   : Preset<"rv32ec", "Sixteen registers and compressed instructions">;
def RV32IMC  : Preset<"rv32imc", "Rust's riscv32imc targets">;
def RV32IMAC : Preset<"rv32imac", "Rust's riscv32imac targets">;
def RV32IMAFC : Preset<"rv32imafc", "Rust's riscv32imafc targets">;
def RV64IMAC : Preset<"rv64imac", "Rust's riscv64imac targets">;
def RV64GC   : Preset<"rv64gc", "Rust's riscv64gc targets">;

def ESP32_C2 : Preset<"rv32imc_zicsr_zifencei", "Espressif ESP32-C2">;
def ESP32_C3 : Preset<"rv32imc_zicsr_zifencei", "Espressif ESP32-C3">;
foreach chip = ["C5", "C6", "C61", "H2", "H21"] in
  def ESP32_#chip : Preset<"rv32imac_zicsr_zifencei", "Espressif ESP32-" # chip>;
foreach chip = ["H4", "S31"] in
  def ESP32_#chip : Preset<"rv32imafcb_zicsr_zifencei", "Espressif ESP32-" # chip>;
def ESP32_P4 : Preset<"rv32imafc_zicsr_zifencei", "Espressif ESP32-P4, any revision">;
def ESP32_P4_REV3 : Preset<"rv32imafcb_zicsr_zifencei", "Espressif ESP32-P4 from revision 3">;
def RP2350 : Preset<"rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb_zcb_zcmp",
                    "Raspberry Pi RP2350, on its Hazard3 cores">;
def CH32V003 : Preset<"rv32ec", "WCH CH32V003">;
def CH32V00X : Preset<"rv32ec_zmmul", "WCH CH32V00x other than the CH32V003">;
// The Rust support for these cores refuses to be built with their atomic instructions.
foreach chip = ["CH32V103", "CH32V203", "CH32V208", "CH32X035", "CH32L103"] in
  def "" # chip : Preset<"rv32imc", "WCH " # chip>;
foreach chip = ["CH57X", "CH58X", "CH59X"] in
  def "" # chip : Preset<"rv32imc", "WCH " # !subst("X", "x", chip) # " with a RISC-V core">;
foreach chip = ["CH32V305", "CH32V307"] in
  def "" # chip : Preset<"rv32imfc", "WCH " # chip>;
def CH32H41X  : Preset<"rv32imfc", "WCH CH32H41x">;
def GD32VF103 : Preset<"rv32imac", "GigaDevice GD32VF103">;
// `lr` and `sc` fault on its RAM.
def FE310     : Preset<"rv32imc_zaamo", "SiFive FE310">;
foreach chip = ["HPM5300", "HPM5361", "HPM6200", "HPM6300", "HPM6750", "HPM6E00"] in
  def "" # chip : Preset<"rv32imac", "HPMicro " # chip # ", with its FPU in hard-float firmware">,
                  OptionalFpu;
def BL616     : Preset<"rv32imafc", "Bouffalo BL616">;
def K210      : Preset<"rv64gc", "Kendryte K210">;

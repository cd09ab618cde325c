// Extensions, in the order that ISA strings are printed in.

class Extension<string name, string version, string summary, list<Predicate> implies = []>
    : Feature<name, summary, implies> {
  let Versions = [version];
  let CargoFeature = name;
}

let ChangesAbi = true in {
  let CargoFeature = "rv64" in
  def IsRV64 : Feature<"64bit", "64-bit integer registers">;
  def IsRVE : Extension<"e", "2p0", "Only 16 integer registers">;
}
def IsRV32 : Predicate<(not IsRV64)>;
def NotRVE : Predicate<(not IsRVE)>;

def HasZicsr       : Extension<"zicsr", "2p0", "Control and status register instructions">;
def HasZifencei    : Extension<"zifencei", "2p0", "Instruction-fetch fence">;
def HasZicntr      : Extension<"zicntr", "2p0", "Cycle, time and instruction counters", [HasZicsr]>;
let CargoFeature = "zicntr" in
def HasZihpm       : Extension<"zihpm", "2p0", "Performance counters", [HasZicsr]>;
def HasZicond      : Extension<"zicond", "1p0", "Conditional zeroing">;
def HasZihintpause : Extension<"zihintpause", "2p0", "Pause hint">;
def HasZihintntl   : Extension<"zihintntl", "1p0", "Non-temporal locality hints">;
def HasZicbom      : Extension<"zicbom", "1p0", "Cache-block management">;
def HasZicbop      : Extension<"zicbop", "1p0", "Cache-block prefetch">;
def HasZicboz      : Extension<"zicboz", "1p0", "Cache-block zeroing">;
def HasZicfilp     : Extension<"zicfilp", "1p0", "Landing pads", [HasZicsr]>;
def HasZimop       : Extension<"zimop", "1p0", "May-be-operations">;
let Requires = [IsRV32] in
def HasZilsd       : Extension<"zilsd", "1p0", "Loads and stores of register pairs">;

def HasZmmul : Extension<"zmmul", "1p0", "Multiplication">;
def HasM     : Extension<"m", "2p0", "Multiplication and division", [HasZmmul]>;

let CargoFeature = "a" in {
  def HasZaamo  : Extension<"zaamo", "1p0", "Atomic memory operations">;
  def HasZalrsc : Extension<"zalrsc", "1p0", "Load-reserved and store-conditional">;
}
def HasAllOfA : Predicate<(all_of HasZaamo, HasZalrsc)>;
let ImpliedBy = [HasAllOfA], Versions = ["2p0", "2p1"] in
def HasA     : Extension<"a", "2p1", "Atomic instructions", [HasZaamo, HasZalrsc]>;
def HasZabha : Extension<"zabha", "1p0", "Byte and halfword atomics", [HasZaamo]>;
def HasZacas : Extension<"zacas", "1p0", "Atomic compare-and-swap", [HasZaamo]>;
def HasZawrs : Extension<"zawrs", "1p0", "Waiting on a reservation set">;
def HasZalasr : Extension<"zalasr", "1p0", "Load-acquire and store-release">;

let ChangesAbi = true, Versions = ["2p0", "2p2"] in {
  def HasF : Extension<"f", "2p2", "Single-precision floats", [HasZicsr]>;
  def HasD : Extension<"d", "2p2", "Double-precision floats", [HasF]>;
}
def HasZfhmin : Extension<"zfhmin", "1p0", "Half-precision loads, stores and conversions", [HasF]>;
def HasZfh    : Extension<"zfh", "1p0", "Half-precision floats", [HasZfhmin]>;
def HasZfa    : Extension<"zfa", "1p0", "More float instructions", [HasF]>;

// These have the encodings of F, D and Zfh, but work on the integer registers.
def NotF : Predicate<(not HasF)>;
let Requires = [NotF] in
def HasZfinx : Extension<"zfinx", "1p0", "Single-precision floats in integer registers", [HasZicsr]>;
def HasZdinx : Extension<"zdinx", "1p0", "Double-precision floats in integer registers", [HasZfinx]>;
let CargoFeature = "zhinx" in
def HasZhinxmin : Extension<"zhinxmin", "1p0", "Half-precision conversions in integer registers",
                            [HasZfinx]>;
def HasZhinx : Extension<"zhinx", "1p0", "Half-precision floats in integer registers", [HasZhinxmin]>;
def HasFloatStatus : Predicate<(any_of HasF, HasZfinx)>;

let CargoFeature = "c" in
def HasZca : Extension<"zca", "1p0", "Compressed integer instructions">;
def HasC   : Extension<"c", "2p0", "Compressed instructions", [HasZca]>;
def HasCAndD : Predicate<(all_of HasC, HasD)>;
let ImpliedBy = [HasCAndD] in
def HasZcd : Extension<"zcd", "1p0", "Compressed double-precision loads and stores", [HasZca, HasD]>;
def HasZcb : Extension<"zcb", "1p0", "More compressed integer instructions", [HasZca]>;
// These reuse the encodings of `c.fsdsp`.
def NotZcd : Predicate<(not HasZcd)>;
let Requires = [NotZcd] in {
  def HasZcmp : Extension<"zcmp", "1p0", "Compressed push, pop and double moves", [HasZca]>;
  def HasZcmt : Extension<"zcmt", "1p0", "Compressed jumps through a table", [HasZca, HasZicsr]>;
}
def HasZce : Extension<"zce", "1p0", "The compressed instructions for microcontrollers",
                       [HasZcb, HasZcmp, HasZcmt]>;
def HasCAndFOnRV32 : Predicate<(all_of (any_of HasC, HasZce), HasF, IsRV32)>;
let ImpliedBy = [HasCAndFOnRV32], Requires = [IsRV32] in
def HasZcf : Extension<"zcf", "1p0", "Compressed single-precision loads and stores", [HasZca, HasF]>;
// Zclsd reuses the encodings of Zcf.
def NotZcf : Predicate<(not HasZcf)>;
let Requires = [NotZcf] in
def HasZclsd : Extension<"zclsd", "1p0", "Compressed loads and stores of register pairs",
                         [HasZca, HasZilsd]>;
def HasZcmop : Extension<"zcmop", "1p0", "Compressed may-be-operations", [HasZca]>;

def HasZba : Extension<"zba", "1p0", "Address generation">;
def HasZbb : Extension<"zbb", "1p0", "Basic bit manipulation">;
def HasZbc : Extension<"zbc", "1p0", "Carry-less multiplication">;
def HasZbs : Extension<"zbs", "1p0", "Single-bit instructions">;
def HasAllOfB : Predicate<(all_of HasZba, HasZbb, HasZbs)>;
let ImpliedBy = [HasAllOfB] in
def HasB   : Extension<"b", "1p0", "Zba, Zbb and Zbs", [HasZba, HasZbb, HasZbs]>;

def HasZbkb  : Extension<"zbkb", "1p0", "Bit manipulation for cryptography">;
def HasZbkc  : Extension<"zbkc", "1p0", "Carry-less multiplication for cryptography">;
def HasZbkx  : Extension<"zbkx", "1p0", "Crossbar permutations">;
def HasZknd  : Extension<"zknd", "1p0", "AES decryption">;
def HasZkne  : Extension<"zkne", "1p0", "AES encryption">;
def HasZknh  : Extension<"zknh", "1p0", "SHA-2 hashing">;
def HasZksed : Extension<"zksed", "1p0", "The SM4 block cipher">;
def HasZksh  : Extension<"zksh", "1p0", "SM3 hashing">;
def HasAllOfZkn : Predicate<(all_of HasZbkb, HasZbkc, HasZbkx, HasZknd, HasZkne, HasZknh)>;
def HasAllOfZks : Predicate<(all_of HasZbkb, HasZbkc, HasZbkx, HasZksed, HasZksh)>;
let ImpliedBy = [HasAllOfZkn] in
def HasZkn   : Extension<"zkn", "1p0", "The NIST algorithm suite",
                         [HasZbkb, HasZbkc, HasZbkx, HasZknd, HasZkne, HasZknh]>;
let ImpliedBy = [HasAllOfZks] in
def HasZks   : Extension<"zks", "1p0", "The ShangMi algorithm suite",
                         [HasZbkb, HasZbkc, HasZbkx, HasZksed, HasZksh]>;
let CargoFeature = "zkn" in
def HasZk    : Extension<"zk", "1p0", "Zkn, an entropy source and constant timing", [HasZkn]>;

// The core-local interrupt controller is still a draft, so any version is taken.
let CargoFeature = "clic" in {
  def HasSmclic : Feature<"smclic", "The CLIC's registers for machine mode">;
  def HasSsclic : Feature<"ssclic", "The CLIC's registers for supervisor mode", [HasSmclic]>;
}

// The drafts of packed SIMD. Each of the three encodings excludes the others.
class PackedFeature<string name, string summary> : Feature<name, summary> {
  let CargoFeature = "packed-simd";
}
def HasZp052b : PackedFeature<"zp052b", "Packed SIMD, drafts 0.5.0 to 0.5.2, as Andes cores have it">;
def NotZp052b : Predicate<(not HasZp052b)>;
let Requires = [NotZp052b] in {
  def HasZp053b : PackedFeature<"zp053b", "Packed SIMD, draft 0.5.3">;
  def HasZp054b : PackedFeature<"zp054b", "Packed SIMD, draft 0.5.4, as Nuclei cores have it">;
}
def HasZp054Encoding : Predicate<(any_of HasZp053b, HasZp054b)>;
def HasZp05          : Predicate<(any_of HasZp052b, HasZp054Encoding)>;
def NotZp05          : Predicate<(not HasZp05)>;
let Requires = [NotZp05] in
def HasZp095b : PackedFeature<"zp095b", "Packed SIMD, draft 0.9.5, as T-Head cores have it">;
def HasZbpbo  : PackedFeature<"zbpbo", "The bit manipulation that later packed-SIMD drafts borrow">;
def HasPackedSimd : Predicate<(any_of HasZp05, HasZp095b)>;

// What the base `g` of an ISA string stands for.
def BaseG {
  list<Predicate> Implies = [HasM, HasA, HasF, HasD, HasZicsr, HasZifencei];
}

// The other standard names, which tell them from misspellings.
def OtherExtensions {
  // These change nothing for generated code, so an ISA string may name them.
  list<string> Unused = [
    // SDKs write these for any draft of packed SIMD, so they do not tell which encoding it has.
    "p", "zpn", "zpsfoperand",
    // Promises about memory and timing, and the entropy source.
    "zic64b", "ziccamoa", "ziccamoc", "ziccif", "zicclsm", "ziccrse", "za64rs", "za128rs", "zama16b",
    "zkr", "zkt", "ztso",
    // The privileged architecture.
    "sdext", "sdtrig", "sha", "shcounterenw", "shgatpa", "shlcofideleg", "shtvala", "shvsatpa",
    "shvstvala", "shvstvecd", "smaia", "smcdeleg", "smclicconfig", "smclicshv", "smcntrpmf",
    "smcsrind", "smctr", "smdbltrp", "smepmp", "smmpm", "smnpm", "smrnmi", "smstateen", "ssaia",
    "ssccfg", "ssccptr", "sscofpmf", "sscounterenw", "sscsrind", "ssctr", "ssdbltrp", "ssnpm", "sspm",
    "ssqosid", "ssstateen", "ssstrict", "sstc", "sstvala", "sstvecd", "ssu64xl", "supm", "sv32",
    "sv39", "sv48", "sv57", "svade", "svadu", "svbare", "svinval", "svnapot", "svpbmt", "svvptc"];
  // A name that starts with one of these adds instructions that rvjit has no tables for.
  list<string> Lacking = ["h", "q", "v", "zfbfmin", "zicfiss", "zv"];
}

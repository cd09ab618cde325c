// The standard control and status registers.

// A register that holds the upper half of another on RV32.
class HighCsr<string name, int number> : Csr<name, number> {
  let Predicates = [IsRV32];
}

// Unprivileged.
def CsrFflags        : Csr<"fflags", 0x001>;
def CsrFrm           : Csr<"frm", 0x002>;
def CsrFcsr          : Csr<"fcsr", 0x003>;
def CsrSeed          : Csr<"seed", 0x015>;
def CsrJvt           : Csr<"jvt", 0x017>;
def CsrCycle         : Csr<"cycle", 0xc00>;
def CsrTime          : Csr<"time", 0xc01>;
def CsrInstret       : Csr<"instret", 0xc02>;
def CsrCycleh        : HighCsr<"cycleh", 0xc80>;
def CsrTimeh         : HighCsr<"timeh", 0xc81>;
def CsrInstreth      : HighCsr<"instreth", 0xc82>;

// Supervisor.
def CsrSstatus       : Csr<"sstatus", 0x100>;
def CsrSie           : Csr<"sie", 0x104>;
def CsrStvec         : Csr<"stvec", 0x105>;
def CsrScounteren    : Csr<"scounteren", 0x106>;
def CsrSenvcfg       : Csr<"senvcfg", 0x10a>;
def CsrScountinhibit : Csr<"scountinhibit", 0x120>;
def CsrSscratch      : Csr<"sscratch", 0x140>;
def CsrSepc          : Csr<"sepc", 0x141>;
def CsrScause        : Csr<"scause", 0x142>;
def CsrStval         : Csr<"stval", 0x143> { let AltNames = ["sbadaddr"]; }
def CsrSip           : Csr<"sip", 0x144>;
def CsrStimecmp      : Csr<"stimecmp", 0x14d>;
def CsrStimecmph     : HighCsr<"stimecmph", 0x15d>;
def CsrSiselect      : Csr<"siselect", 0x150>;
def CsrSireg         : Csr<"sireg", 0x151>;
def CsrStopei        : Csr<"stopei", 0x15c>;
def CsrSatp          : Csr<"satp", 0x180> { let AltNames = ["sptbr"]; }
def CsrScontext      : Csr<"scontext", 0x5a8>;
def CsrScountovf     : Csr<"scountovf", 0xda0>;
def CsrStopi         : Csr<"stopi", 0xdb0>;

// Hypervisor.
def CsrVsstatus      : Csr<"vsstatus", 0x200>;
def CsrVsie          : Csr<"vsie", 0x204>;
def CsrVstvec        : Csr<"vstvec", 0x205>;
def CsrVsscratch     : Csr<"vsscratch", 0x240>;
def CsrVsepc         : Csr<"vsepc", 0x241>;
def CsrVscause       : Csr<"vscause", 0x242>;
def CsrVstval        : Csr<"vstval", 0x243>;
def CsrVsip          : Csr<"vsip", 0x244>;
def CsrVstimecmp     : Csr<"vstimecmp", 0x24d>;
def CsrVstimecmph    : HighCsr<"vstimecmph", 0x25d>;
def CsrVsatp         : Csr<"vsatp", 0x280>;
def CsrHstatus       : Csr<"hstatus", 0x600>;
def CsrHedeleg       : Csr<"hedeleg", 0x602>;
def CsrHideleg       : Csr<"hideleg", 0x603>;
def CsrHie           : Csr<"hie", 0x604>;
def CsrHtimedelta    : Csr<"htimedelta", 0x605>;
def CsrHcounteren    : Csr<"hcounteren", 0x606>;
def CsrHgeie         : Csr<"hgeie", 0x607>;
def CsrHenvcfg       : Csr<"henvcfg", 0x60a>;
def CsrHtimedeltah   : HighCsr<"htimedeltah", 0x615>;
def CsrHenvcfgh      : HighCsr<"henvcfgh", 0x61a>;
def CsrHtval         : Csr<"htval", 0x643>;
def CsrHip           : Csr<"hip", 0x644>;
def CsrHvip          : Csr<"hvip", 0x645>;
def CsrHtinst        : Csr<"htinst", 0x64a>;
def CsrHgatp         : Csr<"hgatp", 0x680>;
def CsrHcontext      : Csr<"hcontext", 0x6a8>;
def CsrHgeip         : Csr<"hgeip", 0xe12>;

// Machine.
def CsrMstatus       : Csr<"mstatus", 0x300>;
def CsrMisa          : Csr<"misa", 0x301>;
def CsrMedeleg       : Csr<"medeleg", 0x302>;
def CsrMideleg       : Csr<"mideleg", 0x303>;
def CsrMie           : Csr<"mie", 0x304>;
def CsrMtvec         : Csr<"mtvec", 0x305>;
def CsrMcounteren    : Csr<"mcounteren", 0x306>;
def CsrMvien         : Csr<"mvien", 0x308>;
def CsrMvip          : Csr<"mvip", 0x309>;
def CsrMenvcfg       : Csr<"menvcfg", 0x30a>;
def CsrMstatush      : HighCsr<"mstatush", 0x310>;
def CsrMedelegh      : HighCsr<"medelegh", 0x312>;
def CsrMenvcfgh      : HighCsr<"menvcfgh", 0x31a>;
def CsrMcountinhibit : Csr<"mcountinhibit", 0x320> { let AltNames = ["mucounteren"]; }
def CsrMcyclecfg     : Csr<"mcyclecfg", 0x321>;
def CsrMinstretcfg   : Csr<"minstretcfg", 0x322>;
def CsrMscratch      : Csr<"mscratch", 0x340>;
def CsrMepc          : Csr<"mepc", 0x341>;
def CsrMcause        : Csr<"mcause", 0x342>;
def CsrMtval         : Csr<"mtval", 0x343> { let AltNames = ["mbadaddr"]; }
def CsrMip           : Csr<"mip", 0x344>;
def CsrMtinst        : Csr<"mtinst", 0x34a>;
def CsrMtval2        : Csr<"mtval2", 0x34b>;
def CsrMiselect      : Csr<"miselect", 0x350>;
def CsrMireg         : Csr<"mireg", 0x351>;
def CsrMtopei        : Csr<"mtopei", 0x35c>;
def CsrMnscratch     : Csr<"mnscratch", 0x740>;
def CsrMnepc         : Csr<"mnepc", 0x741>;
def CsrMncause       : Csr<"mncause", 0x742>;
def CsrMnstatus      : Csr<"mnstatus", 0x744>;
def CsrMseccfg       : Csr<"mseccfg", 0x747>;
def CsrMseccfgh      : HighCsr<"mseccfgh", 0x757>;
def CsrMcycle        : Csr<"mcycle", 0xb00>;
def CsrMinstret      : Csr<"minstret", 0xb02>;
def CsrMcycleh       : HighCsr<"mcycleh", 0xb80>;
def CsrMinstreth     : HighCsr<"minstreth", 0xb82>;
def CsrMvendorid     : Csr<"mvendorid", 0xf11>;
def CsrMarchid       : Csr<"marchid", 0xf12>;
def CsrMimpid        : Csr<"mimpid", 0xf13>;
def CsrMhartid       : Csr<"mhartid", 0xf14>;
def CsrMconfigptr    : Csr<"mconfigptr", 0xf15>;
def CsrMtopi         : Csr<"mtopi", 0xfb0>;

// The core-local interrupt controller. Older drafts, which some chips follow, have the status
// registers at 0x346 and 0x146.
multiclass ClicCsrs<string mode, int base, int status> {
  def tvt         : Csr<mode # "tvt", !add(base, 0x07)>;
  def nxti        : Csr<mode # "nxti", !add(base, 0x45)>;
  def intthresh   : Csr<mode # "intthresh", !add(base, 0x47)>;
  def scratchcsw  : Csr<mode # "scratchcsw", !add(base, 0x48)>;
  def scratchcswl : Csr<mode # "scratchcswl", !add(base, 0x49)>;
  def intstatus   : Csr<mode # "intstatus", status>;
}
let Predicates = [HasSmclic] in defm CsrM : ClicCsrs<"m", 0x300, 0xfb1>;
let Predicates = [HasSsclic] in defm CsrS : ClicCsrs<"s", 0x100, 0xdb1>;

// Debug.
def CsrTselect       : Csr<"tselect", 0x7a0>;
def CsrTdata1        : Csr<"tdata1", 0x7a1>;
def CsrTdata2        : Csr<"tdata2", 0x7a2>;
def CsrTdata3        : Csr<"tdata3", 0x7a3>;
def CsrTinfo         : Csr<"tinfo", 0x7a4>;
def CsrTcontrol      : Csr<"tcontrol", 0x7a5>;
def CsrMcontext      : Csr<"mcontext", 0x7a8>;
def CsrMscontext     : Csr<"mscontext", 0x7aa>;
def CsrDcsr          : Csr<"dcsr", 0x7b0>;
def CsrDpc           : Csr<"dpc", 0x7b1>;
def CsrDscratch0     : Csr<"dscratch0", 0x7b2> { let AltNames = ["dscratch"]; }
def CsrDscratch1     : Csr<"dscratch1", 0x7b3>;

// Vectors and the shadow stack.
def CsrVstart        : Csr<"vstart", 0x008>;
def CsrVxsat         : Csr<"vxsat", 0x009>;
def CsrVxrm          : Csr<"vxrm", 0x00a>;
def CsrVcsr          : Csr<"vcsr", 0x00f>;
def CsrSsp           : Csr<"ssp", 0x011>;
def CsrVl            : Csr<"vl", 0xc20>;
def CsrVtype         : Csr<"vtype", 0xc21>;
def CsrVlenb         : Csr<"vlenb", 0xc22>;

// Control transfer records and quality of service.
def CsrSctrctl       : Csr<"sctrctl", 0x14e>;
def CsrSctrstatus    : Csr<"sctrstatus", 0x14f>;
def CsrSctrdepth     : Csr<"sctrdepth", 0x15f>;
def CsrSrmcfg        : Csr<"srmcfg", 0x181>;
def CsrVsctrctl      : Csr<"vsctrctl", 0x24e>;
def CsrMctrctl       : Csr<"mctrctl", 0x34e>;

// Advanced interrupts, and the remaining upper halves.
def CsrSieh          : HighCsr<"sieh", 0x114>;
def CsrSiph          : HighCsr<"siph", 0x154>;
def CsrVsieh         : HighCsr<"vsieh", 0x214>;
def CsrVsiselect     : Csr<"vsiselect", 0x250>;
def CsrVsireg        : Csr<"vsireg", 0x251>;
def CsrVsiph         : HighCsr<"vsiph", 0x254>;
def CsrVstopei       : Csr<"vstopei", 0x25c>;
def CsrMidelegh      : HighCsr<"midelegh", 0x313>;
def CsrMieh          : HighCsr<"mieh", 0x314>;
def CsrMvienh        : HighCsr<"mvienh", 0x318>;
def CsrMviph         : HighCsr<"mviph", 0x319>;
def CsrMiph          : HighCsr<"miph", 0x354>;
def CsrHvien         : Csr<"hvien", 0x608>;
def CsrHvictl        : Csr<"hvictl", 0x609>;
def CsrHedelegh      : HighCsr<"hedelegh", 0x612>;
def CsrHidelegh      : HighCsr<"hidelegh", 0x613>;
def CsrHvienh        : HighCsr<"hvienh", 0x618>;
def CsrHviprio1      : Csr<"hviprio1", 0x646>;
def CsrHviprio2      : Csr<"hviprio2", 0x647>;
def CsrHviph         : HighCsr<"hviph", 0x655>;
def CsrHviprio1h     : HighCsr<"hviprio1h", 0x656>;
def CsrHviprio2h     : HighCsr<"hviprio2h", 0x657>;
def CsrMcyclecfgh    : HighCsr<"mcyclecfgh", 0x721>;
def CsrMinstretcfgh  : HighCsr<"minstretcfgh", 0x722>;
def CsrVstopi        : Csr<"vstopi", 0xeb0>;

// The indirect registers after the first. Their numbers step over an upper half.
foreach n = 2...6 in {
  defvar step = !if(!lt(n, 4), n, !add(n, 1));
  def CsrSireg#n  : Csr<"sireg" # n, !add(0x150, step)>;
  def CsrVsireg#n : Csr<"vsireg" # n, !add(0x250, step)>;
  def CsrMireg#n  : Csr<"mireg" # n, !add(0x350, step)>;
}

foreach n = 3...31 in {
  def CsrHpmcounter#n    : Csr<"hpmcounter" # n, !add(0xc00, n)>;
  def CsrHpmcounter#n#h  : HighCsr<"hpmcounter" # n # "h", !add(0xc80, n)>;
  def CsrMhpmcounter#n   : Csr<"mhpmcounter" # n, !add(0xb00, n)>;
  def CsrMhpmcounter#n#h : HighCsr<"mhpmcounter" # n # "h", !add(0xb80, n)>;
  def CsrMhpmevent#n     : Csr<"mhpmevent" # n, !add(0x320, n)>;
  def CsrMhpmevent#n#h   : HighCsr<"mhpmevent" # n # "h", !add(0x720, n)>;
}

foreach n = 0...3 in {
  def CsrSstateen#n   : Csr<"sstateen" # n, !add(0x10c, n)>;
  def CsrMstateen#n   : Csr<"mstateen" # n, !add(0x30c, n)>;
  def CsrMstateen#n#h : HighCsr<"mstateen" # n # "h", !add(0x31c, n)>;
  def CsrHstateen#n   : Csr<"hstateen" # n, !add(0x60c, n)>;
  def CsrHstateen#n#h : HighCsr<"hstateen" # n # "h", !add(0x61c, n)>;
}

foreach n = [0, 2, 4, 6, 8, 10, 12, 14] in def CsrPmpcfg#n : Csr<"pmpcfg" # n, !add(0x3a0, n)>;
foreach n = [1, 3, 5, 7, 9, 11, 13, 15] in def CsrPmpcfg#n : HighCsr<"pmpcfg" # n, !add(0x3a0, n)>;
foreach n = 0...63 in def CsrPmpaddr#n : Csr<"pmpaddr" # n, !add(0x3b0, n)>;

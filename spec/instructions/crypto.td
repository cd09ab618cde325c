// Scalar cryptography: Zknd, Zkne, Zknh, Zksed and Zksh.

def HasZkndOrZkne : Predicate<(any_of HasZknd, HasZkne)>;

// `bs` selects a byte of `rs2`.
class ByteRound<string mnemonic, bits<5> funct5>
    : Inst<mnemonic, (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs2, uimm2:$bs)> {
  bits<5> rd;
  bits<5> rs1;
  bits<5> rs2;
  bits<2> bs;
  let Encoding = { bs, funct5, rs2, rs1, 0b000, rd, OpReg };
}

let Sched = SchedCrypto in {
  let Predicates = [HasZknd, IsRV32] in {
    def AES32DSI  : ByteRound<"aes32dsi",  0b10101>;
    def AES32DSMI : ByteRound<"aes32dsmi", 0b10111>;
  }
  let Predicates = [HasZkne, IsRV32] in {
    def AES32ESI  : ByteRound<"aes32esi",  0b10001>;
    def AES32ESMI : ByteRound<"aes32esmi", 0b10011>;
  }
  let Predicates = [HasZknd, IsRV64] in {
    def AES64DS  : AluReg<"aes64ds",  0b0011101, 0b000>;
    def AES64DSM : AluReg<"aes64dsm", 0b0011111, 0b000>;
    def AES64IM  : AluUnary<"aes64im", 0x300, 0b001>;
  }
  let Predicates = [HasZkne, IsRV64] in {
    def AES64ES  : AluReg<"aes64es",  0b0011001, 0b000>;
    def AES64ESM : AluReg<"aes64esm", 0b0011011, 0b000>;
  }
  let Predicates = [HasZkndOrZkne, IsRV64] in {
    def AES64KS2  : AluReg<"aes64ks2", 0b0111111, 0b000>;
    def AES64KS1I : Inst<"aes64ks1i", (outs GPR:$rd), (ins GPR:$rs1, aes_round:$rnum)> {
      bits<5> rd;
      bits<5> rs1;
      bits<4> rnum;
      let Encoding = { 0b00110001, rnum, rs1, 0b001, rd, OpImm };
    }
  }

  let Predicates = [HasZknh] in {
    def SHA256SUM0 : AluUnary<"sha256sum0", 0x100, 0b001>;
    def SHA256SUM1 : AluUnary<"sha256sum1", 0x101, 0b001>;
    def SHA256SIG0 : AluUnary<"sha256sig0", 0x102, 0b001>;
    def SHA256SIG1 : AluUnary<"sha256sig1", 0x103, 0b001>;
  }
  let Predicates = [HasZknh, IsRV32] in {
    def SHA512SUM0R : AluReg<"sha512sum0r", 0b0101000, 0b000>;
    def SHA512SUM1R : AluReg<"sha512sum1r", 0b0101001, 0b000>;
    def SHA512SIG0L : AluReg<"sha512sig0l", 0b0101010, 0b000>;
    def SHA512SIG1L : AluReg<"sha512sig1l", 0b0101011, 0b000>;
    def SHA512SIG0H : AluReg<"sha512sig0h", 0b0101110, 0b000>;
    def SHA512SIG1H : AluReg<"sha512sig1h", 0b0101111, 0b000>;
  }
  let Predicates = [HasZknh, IsRV64] in {
    def SHA512SUM0 : AluUnary<"sha512sum0", 0x104, 0b001>;
    def SHA512SUM1 : AluUnary<"sha512sum1", 0x105, 0b001>;
    def SHA512SIG0 : AluUnary<"sha512sig0", 0x106, 0b001>;
    def SHA512SIG1 : AluUnary<"sha512sig1", 0x107, 0b001>;
  }

  let Predicates = [HasZksed] in {
    def SM4ED : ByteRound<"sm4ed", 0b11000>;
    def SM4KS : ByteRound<"sm4ks", 0b11010>;
  }
  let Predicates = [HasZksh] in {
    def SM3P0 : AluUnary<"sm3p0", 0x108, 0b001>;
    def SM3P1 : AluUnary<"sm3p1", 0x109, 0b001>;
  }
}

// Memory for VexRiscv's two Wishbone ports, which answers each word a cycle after it is asked for.
// Usage: vexriscv ENTRY [ADDRESS FILE]..., in hex. The firmware's side is src/test_bench.rs.
#include "VVexRiscv.h"
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr uint32_t MEMORY_BYTES = 0x20000000, MSIP = 0x02000000, LOG = 0xf0000000, EXIT = 0xf0000004;
constexpr int FAULTED = 4, COULD_NOT_START = 5;
static uint8_t *const memory = static_cast<uint8_t *>(calloc(MEMORY_BYTES, 1));

static uint32_t read_word(uint32_t address)
{
    uint32_t word = 0;
    if (address < MEMORY_BYTES)
        memcpy(&word, memory + address, 4);
    return word;
}

static void write_word(uint32_t address, uint32_t word, unsigned lanes)
{
    if (address == EXIT)
        exit(word);
    if (address == LOG) {
        putchar(word);
        return;
    }
    if (address >= MEMORY_BYTES) {
        fprintf(stderr, "a store to %#x, where there is no memory\n", address);
        exit(FAULTED);
    }
    for (unsigned lane = 0; lane < 4; lane++)
        if (lanes >> lane & 1)
            memory[address + lane] = word >> 8 * lane;
}

int main(int count, char **words)
{
    if (count % 2 || !memory)
        return COULD_NOT_START;
    for (int i = 2; i < count; i += 2) {
        unsigned long address = strtoul(words[i], nullptr, 16);
        FILE *file = fopen(words[i + 1], "rb");
        if (!file || address >= MEMORY_BYTES || !fread(memory + address, 1, MEMORY_BYTES - address, file)) {
            fprintf(stderr, "cannot load %s at %#lx\n", words[i + 1], address);
            return COULD_NOT_START;
        }
        fclose(file);
    }
    VVexRiscv core;
    core.externalResetVector = strtoul(words[1], nullptr, 16);
    for (uint64_t cycle = 0;; cycle++) {
        core.reset = cycle < 4;
        core.softwareInterrupt = memory[MSIP] & 1;
        core.clk = 0;
        core.eval();
        bool fetches = core.iBusWishbone_CYC && core.iBusWishbone_STB && !core.iBusWishbone_ACK;
        bool accesses = core.dBusWishbone_CYC && core.dBusWishbone_STB && !core.dBusWishbone_ACK;
        uint32_t instruction = read_word(core.iBusWishbone_ADR << 2), data = read_word(core.dBusWishbone_ADR << 2);
        if (accesses && core.dBusWishbone_WE && !core.reset)
            write_word(core.dBusWishbone_ADR << 2, core.dBusWishbone_DAT_MOSI, core.dBusWishbone_SEL);
        core.clk = 1;
        core.eval();
        core.iBusWishbone_ACK = fetches;
        core.iBusWishbone_DAT_MISO = instruction;
        core.dBusWishbone_ACK = accesses;
        core.dBusWishbone_DAT_MISO = data;
    }
}

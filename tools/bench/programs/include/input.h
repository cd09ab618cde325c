/* The drivers' input. */
#pragma once
#include <stdint.h>

static volatile uint32_t seed = 2463534242u; /* volatile: the input is unknown at compile time */

static inline uint32_t next_random(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    return *state ^= *state << 5;
}

/* Log lines, which compress about as text does. */
static inline void fill_with_text(unsigned char *text, int size)
{
    static const char words[8][12] = {
        "sensor ", "reading=", "ok\n", "battery ", "retry ", "timeout\n", "node-", "voltage ",
    };
    uint32_t state = seed;
    for (int i = 0; i < size;) {
        uint32_t choice = next_random(&state);
        for (const char *c = words[choice & 7]; *c && i < size; c++)
            text[i++] = (unsigned char)*c;
        if (choice & 8 && i < size)
            text[i++] = (unsigned char)('0' + (choice >> 8) % 10);
    }
}

static inline uint32_t digest(uint32_t sum, const unsigned char *bytes, int size)
{
    for (int i = 0; i < size; i += 7)
        sum = sum * 31 + bytes[i];
    return sum;
}

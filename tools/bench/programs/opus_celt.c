/* Opus's CELT codec in fixed point: encodes and decodes a noisy tone, at 48 kHz and 64 kbit/s. */
#include <celt.h>
#include <input.h>

enum { RATE = 48000, FRAME = 480, FRAMES = 3, PACKET = 80 };
static _Alignas(8) unsigned char encoder_state[8 << 10], decoder_state[12 << 10];

int run(void)
{
    static opus_res samples[FRAME];
    unsigned char packet[PACKET];
    CELTEncoder *encoder = (CELTEncoder *)encoder_state;
    CELTDecoder *decoder = (CELTDecoder *)decoder_state;
    uint32_t state = seed, sum = 0;
    if (celt_encoder_get_size(1) > sizeof encoder_state || celt_decoder_get_size(1) > sizeof decoder_state ||
        celt_encoder_init(encoder, RATE, 1, 0) != OPUS_OK || celt_decoder_init(decoder, RATE, 1) != OPUS_OK)
        __builtin_trap();
    for (int frame = 0, phase = 0; frame < FRAMES; frame++) {
        for (int i = 0; i < FRAME; i++, phase = (phase + 150) % 16384)
            samples[i] = phase - 8192 + next_random(&state) % 1024;
        int bytes = celt_encode_with_ec(encoder, samples, FRAME, packet, PACKET, NULL);
        if (bytes < 0 || celt_decode_with_ec(decoder, packet, bytes, samples, FRAME, NULL, 0) != FRAME)
            __builtin_trap();
        for (int i = 0; i < FRAME; i++)
            sum = sum * 31 + samples[i];
    }
    return (int)sum;
}

/* KISS FFT in Q15: the spectra of blocks of noise. The size takes butterflies of 4, 3 and 5. */
#include <input.h>
#include <kiss_fft.h>

enum { POINTS = 60, BLOCKS = 200 };

int run(void)
{
    static _Alignas(8) unsigned char plan_memory[1024];
    kiss_fft_cpx samples[POINTS], spectrum[POINTS];
    size_t room = sizeof plan_memory;
    uint32_t state = seed, sum = 0;
    kiss_fft_cfg plan = kiss_fft_alloc(POINTS, 0, plan_memory, &room);
    for (int block = 0; block < BLOCKS; block++) {
        for (int i = 0; i < POINTS; i++) {
            uint32_t noise = next_random(&state);
            samples[i] = (kiss_fft_cpx){ (int16_t)noise / 2, (int16_t)(noise >> 16) / 2 };
        }
        kiss_fft(plan, samples, spectrum);
        for (int i = 0; i < POINTS; i++)
            sum = sum * 31 + spectrum[i].r * spectrum[i].r + spectrum[i].i * spectrum[i].i;
    }
    return (int)sum;
}

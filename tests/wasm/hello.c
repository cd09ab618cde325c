// Prints the same under WASI as on a PC.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments) {
    printf("hello, world: %d %.3f\n", count, 2.0 / 3);
    for (int index = 1; index < count; index++) puts(arguments[index]);

    char *large = malloc(1 << 20);
    memset(large, 'x', 1 << 20);
    large[5000] = 0;
    puts(large);

    struct timespec first, second;
    int failed = clock_gettime(CLOCK_MONOTONIC, &first) || clock_gettime(CLOCK_MONOTONIC, &second);
    printf("clocks: %d %d %d\n", failed, second.tv_sec >= first.tv_sec, time(NULL) > 1000000000);

    char one[19] = {0}, other[19] = {0};
    failed = getentropy(one, sizeof one) || getentropy(other, sizeof other);
    printf("random: %d %d\n", failed, memcmp(one, other, sizeof one) != 0);
    printf("absent: %d %d\n", !fopen("no such file", "r"), !getenv("no such variable"));
    fputs("goodbye\n", stderr);
    return count + 4;
}

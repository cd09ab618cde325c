/* QuickJS's regular expressions: compiles four patterns, and finds every match in a log. */
#include <heap.h>
#include <input.h>
#include <libregexp.h>

enum { SIZE = 2048 };

bool lre_check_stack_overflow(void *user, size_t bytes) { return false; }
int lre_check_timeout(void *user) { return 0; }
void *lre_realloc(void *user, void *old, size_t bytes) { return reallocate(old, bytes); }

const uint64_t *lre_hash_key(void *user)
{
    static const uint64_t key[4] = { 1, 3, 5, 7 };
    return key;
}

int run(void)
{
    static const char *const patterns[] = {
        "node-(\\d)?(sensor|battery|voltage) ",
        "^\\w+=.*?(ok|timeout)$",
        "(?:retry \\d?){2,}",
        "\\b[a-s]+(?= \\d)",
    };
    static unsigned char text[SIZE];
    uint32_t sum = 0;
    fill_with_text(text, SIZE);
    for (int i = 0; i < 4; i++) {
        char error[64];
        int bytes;
        uint8_t *found[32];
        uint8_t *code =
            lre_compile(&bytes, error, sizeof error, patterns[i], strlen(patterns[i]), LRE_FLAG_MULTILINE, NULL);
        if (!code || lre_get_alloc_count(code) > 32)
            __builtin_trap();
        for (int at = 0; lre_exec(found, code, text, at, SIZE, 0, NULL) == 1; at = found[1] - text)
            sum = sum * 31 + (found[0] - text) + SIZE * (found[1] - found[0]);
    }
    return (int)sum;
}

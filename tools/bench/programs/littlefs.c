/* littlefs on a flash in RAM: formats, appends to logs, renames, and reads them back. */
#include <input.h>
#include <lfs.h>

enum { BLOCK = 512, BLOCKS = 64, CACHE = 64, FILES = 4 };
static unsigned char flash[BLOCKS][BLOCK], text[1024], copy[1024];
static uint32_t caches[4][CACHE / 4];

typedef const struct lfs_config *device;

static int read_flash(device d, lfs_block_t block, lfs_off_t at, void *to, lfs_size_t bytes)
{
    memcpy(to, &flash[block][at], bytes);
    return 0;
}

static int program(device d, lfs_block_t block, lfs_off_t at, const void *from, lfs_size_t bytes)
{
    memcpy(&flash[block][at], from, bytes);
    return 0;
}

static int erase(device d, lfs_block_t block)
{
    memset(flash[block], 0xff, BLOCK);
    return 0;
}

static int flush(device d) { return 0; }

static const struct lfs_config config = {
    .read = read_flash, .prog = program, .erase = erase, .sync = flush,
    .read_size = 16, .prog_size = 16, .block_size = BLOCK, .block_count = BLOCKS,
    .block_cycles = 500, .cache_size = CACHE, .lookahead_size = 8,
    .read_buffer = caches[0], .prog_buffer = caches[1], .lookahead_buffer = caches[2],
};
static const struct lfs_file_config file_config = { .buffer = caches[3] };

static int must(int status)
{
    if (status < 0)
        __builtin_trap();
    return status;
}

int run(void)
{
    static lfs_t fs;
    lfs_file_t file;
    char name[] = "logs/0";
    uint32_t state = seed, sum = 0;
    fill_with_text(text, sizeof text);
    must(lfs_format(&fs, &config));
    must(lfs_mount(&fs, &config));
    must(lfs_mkdir(&fs, "logs"));
    for (int i = 0; i < 4 * FILES; i++) {
        name[5] = '0' + i % FILES;
        must(lfs_file_opencfg(&fs, &file, name, LFS_O_WRONLY | LFS_O_CREAT | LFS_O_APPEND, &file_config));
        must(lfs_file_write(&fs, &file, text + 16 * i, 20 + next_random(&state) % 200));
        must(lfs_file_close(&fs, &file));
    }
    for (int i = 0; i < FILES; i++) {
        name[5] = '0' + i;
        must(lfs_rename(&fs, name, "old"));
        must(lfs_file_opencfg(&fs, &file, "old", LFS_O_RDONLY, &file_config));
        sum = digest(sum, copy, must(lfs_file_read(&fs, &file, copy, sizeof copy)));
        must(lfs_file_close(&fs, &file));
    }
    return (int)sum + must(lfs_fs_size(&fs));
}

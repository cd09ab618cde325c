/* What wasm2c's output asks of its host, for one module with no imports. */
#include <stdarg.h>

#include "guest.h"

enum { PAGE_BYTES = 65536, MOST_PAGES = 96, MOST_TYPES = 256, MOST_ELEMENTS = 1024 };

uint32_t wasm_rt_call_stack_depth;

static Z_guest_instance_t instance;

bool wasm_rt_is_initialized(void) { return true; }
void wasm_rt_trap(wasm_rt_trap_t trap) { __builtin_trap(); }

/* Equal types get equal numbers. A type is kept as its digits in base 8. */
uint32_t wasm_rt_register_func_type(uint32_t params, uint32_t results, ...)
{
    static unsigned _BitInt(128) known[MOST_TYPES];
    unsigned _BitInt(128) digits = results + 1;
    va_list types;
    va_start(types, results);
    for (uint32_t left = params + results; left > 0; left--)
        digits = digits * 8 + va_arg(types, int);
    va_end(types);
    for (uint32_t at = 0; at < MOST_TYPES; at++)
        if (known[at] == 0 || known[at] == digits)
            return known[at] = digits, at + 1;
    __builtin_trap();
}

uint32_t wasm_rt_grow_memory(wasm_rt_memory_t *memory, uint32_t pages)
{
    uint32_t before = memory->pages;
    if (pages > memory->max_pages - before)
        return UINT32_MAX;
    memset(memory->data + memory->size, 0, pages * PAGE_BYTES);
    memory->pages += pages;
    memory->size = memory->pages * PAGE_BYTES;
    return before;
}

void wasm_rt_allocate_memory(wasm_rt_memory_t *memory, uint32_t pages, uint32_t most)
{
    extern uint8_t __heap_start[];
    *memory = (wasm_rt_memory_t){ .data = __heap_start, .max_pages = most < MOST_PAGES ? most : MOST_PAGES };
    if (wasm_rt_grow_memory(memory, pages) != 0)
        __builtin_trap();
}

void wasm_rt_allocate_funcref_table(wasm_rt_funcref_table_t *table, uint32_t elements, uint32_t most)
{
    static wasm_rt_funcref_t room[MOST_ELEMENTS];
    if (elements > MOST_ELEMENTS)
        __builtin_trap();
    *table = (wasm_rt_funcref_table_t){ .data = room, .max_size = elements, .size = elements };
}

void wasm_rt_free_memory(wasm_rt_memory_t *memory) {}
void wasm_rt_free_funcref_table(wasm_rt_funcref_table_t *table) {}

void prepare(void)
{
    Z_guest_init_module();
    Z_guest_instantiate(&instance);
}

int run(void) { return Z_guestZ_run(&instance); }

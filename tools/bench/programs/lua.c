/* Lua 5.4: compiles and runs a script of loops, calls, tables and strings. */
#include <heap.h>
#include <input.h>
#include <lauxlib.h>
#include <lualib.h>

static const char script[] =
    "local state = ...\n"
    "local function random(n)\n"
    "  state = (state * 1103515245 + 12345) & 0x7fffffff\n"
    "  return (state >> 8) % n + 1\n"
    "end\n"
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end\n"
    "local names, readings, totals = { 'door', 'fan', 'pump', 'valve' }, {}, {}\n"
    "for i = 1, 120 do readings[i] = { name = names[random(4)], value = random(1000) } end\n"
    "table.sort(readings, function(a, b) return a.value < b.value end)\n"
    "for pass = 1, 4 do\n"
    "  for i = 1, #readings do\n"
    "    local r = readings[i]\n"
    "    totals[r.name] = (totals[r.name] or 0) + r.value * pass\n"
    "  end\n"
    "end\n"
    "local words = {}\n"
    "for i = 1, 40 do words[i] = readings[i].name:upper() .. '=' .. names[random(4)] end\n"
    "local text = table.concat(words, ';'):gsub('(%u+)=(%l+)', '%2:%1')\n"
    "local sum = fib(13) + totals.fan\n"
    "for i = 1, #text do sum = (sum * 31 + text:byte(i)) & 0xffffffff end\n"
    "return sum\n";

static void *allocate(void *user, void *old, size_t old_bytes, size_t bytes)
{
    return reallocate(old, bytes);
}

int run(void)
{
    lua_State *lua = lua_newstate(allocate, NULL);
    luaL_requiref(lua, "string", luaopen_string, 1);
    luaL_requiref(lua, "table", luaopen_table, 1);
    if (luaL_loadstring(lua, script) != LUA_OK)
        __builtin_trap();
    lua_pushinteger(lua, seed);
    lua_call(lua, 1, 1);
    return (int)lua_tointeger(lua, -1);
}

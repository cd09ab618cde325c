"""Seeded Lua programs that change types under compiled code, raise errors, yield and collect."""

import random

PRELUDE = """
collectgarbage(table.unpack(%s))
local function show(v)
  if math.type(v) == "float" then return v ~= v and "nan" or string.format("%%a", v) end
  return (type(v) == "table" or type(v) == "function") and type(v) or tostring(v)
end
local function pause(v) if coroutine.isyieldable() then coroutine.yield(v) end return v end
local meta = { __index = function(_, k) return pause(3) end, __newindex = function(t, k, v) rawset(t, k, v) end,
  __lt = function() return pause(true) end, __le = function() return false end, __eq = function() return true end,
  __call = function(_, v) return v end, __close = function() G = 1 end }
for n, name in ipairs { "add", "sub", "mul", "div", "mod", "idiv", "pow", "unm", "band", "bor", "bxor", "shl", "shr",
  "bnot", "len", "concat" } do meta["__" .. name] = function() return pause(n) end end
local magic, class = setmetatable({}, meta), { z = 5, get = function(self, v) return v, self.x end }
class.__index = class
local odd = { 0, -1, 2.5, -0.0, 33, math.mininteger, 1e30, "7", "x", magic, true, false, magic, 3.0 }
local u, hooks = 1, 0
G = 2
local function hook() hooks = hooks + 1 end
local function f0(a, ...) return a, ... end
"""
DRIVER = """
local t = { 1, 2, 3, 4, 5, 6, x = 1, y = 2 }
for round = 1, 30 do
  local a, b = round, round > 8 and odd[(round * %d) %% 15 + 1] or 3 - round
  if round %% 7 == 0 then t = setmetatable({ 1.5, 2, 3, 4, y = round, x = 2, w = 0 }, class) end
  if round %% 5 == 0 then u, G = round, 4 end
  if round %% 11 == 0 then a = a / 4 end
  for _, f in ipairs { f1, f2, f3 } do
    local results
    if round %% 4 == 0 then
      local thread = coroutine.create(f)
      repeat results = table.pack(coroutine.resume(thread, a, b, t)) until coroutine.status(thread) == "dead"
    else
      results = table.pack(pcall(f, a, b, t))
    end
    debug.sethook()
    for n = 1, results.n do results[n] = show(results[n]) end
    print(round, table.concat(results, " "), show(u), show(G), show(t[2]), show(t.x), hooks)
  end
end
print("end")
"""
COLLECTORS = ['{"incremental", 1, 1000, 1}', '{"generational", 1, 1}']
ARITHMETIC = ["+", "+", "-", "-", "*", "//", "%", "&", "|", "~", "<<", ">>"]


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.functions = 1
        self.operators = ["+", "-", "*", "/", "//", "%", "^"] if seed % 3 == 0 else ARITHMETIC

    def fill(self, templates: list[str], depth: int) -> str:
        """Picks a template, and expands its capitals."""
        pick = self.random.choice
        parts = {
            "E": lambda: self.expression(depth - 1),
            "C": lambda: self.fill(["E R E", "V R K", "V == nil", "V ~= 'x'", "not V", "V R V and V R K"], depth - 1),
            "B": lambda: self.block(depth - 1),
            "V": lambda: pick("aabccdd"),
            "K": lambda: pick(["0", "1", "2", "3", "7", "(-3)", "31", "32", "1000", "2.0", "0x7fffffff"]),
            "O": lambda: pick(self.operators),
            "R": lambda: pick(["<", "<=", ">", ">=", "==", "~="]),
            "F": lambda: f"f{self.random.randrange(self.functions)}",
        }
        return "".join(parts[letter]() if letter in parts else letter for letter in pick(templates))

    def expression(self, depth: int) -> str:
        simple = ["V", "V", "V", "K", "u", "G", "t.x", "t[2]", "#t"]
        nested = ["(E O E)", "(V O E)", "(E O K)", "(- E)", "(C and E or E)", "(t[E] or 1)", "(V or E)", "(t.z or 0)"]
        return self.fill(simple + nested * 2 if depth > 0 else simple, depth)

    def block(self, depth: int) -> str:
        simple = ["V = E"] * 8 + ["u = E", "G = E", "t.x = E", "t[c == 1 and 1 or 3] = E", "V, V = V, V"]
        simple += ["t.y = { E }; V = t.y[1]", "t[5] = 's' .. #t; V = #t[5]", "V = pause(E)"]
        simple += ["V = select('#', f0(V, V))"]
        simple += ["do local e = V; (function() e = 2.0 end)(); V = e O V end", "do local _ <close> = magic end"]
        simple += ["V = class.get(t, E)", "V = ('abc'):len()", "if V == 7 then debug.sethook(hook, 'lcr') end"]
        nested = ["if C then B end", "if C then B else B end", "for i = 1, 4 do c = i B end", "V = F(V, V, t)"]
        nested += ["for i = 5, 1, -2 do B if C then break end end", "for i = 0.5, 2 do d = i B end"]
        nested += ["do local n = 0 repeat n = n + 1 B until n > 2 end", "for _, v in ipairs(t) do d = v; V = E end"]
        nested += ["do local n = 3 while n > 0 do n = n - 1 B end end", "for _, v in pairs { 1, 2.0 } do c = v B end"]
        nested += ["if C then return f0(E, V) end"]
        choices = simple + nested * 3 if depth > 0 else simple
        return "".join(f"\n{self.fill(choices, depth)};" for _ in range(self.random.randint(1, 3))) + "\n"


def program(seed: int) -> str:
    writer = Writer(seed)
    text = PRELUDE % COLLECTORS[seed % 2]
    for number in (1, 2, 3):
        ending = writer.random.choice(["a, b, c, d", "c", "f0(d, a)"])
        text += f"local function f{number}(a, b, t)\nlocal c, d = 1, 2{writer.block(3)}return {ending}\nend\n"
        writer.functions += 1
    return text + DRIVER % (seed % 13 + 1)

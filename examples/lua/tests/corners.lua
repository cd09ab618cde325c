-- What the random programs do not reach. The output must be the same with and without the JIT.
local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end
print(depth(3000))
local function spin(n) if n == 0 then return "tail" end return spin(n - 1) end
print(spin(3000))

-- A function is compiled again while its older code is on the C stack.
local function nested(n, x)
  for _ = 1, 30 do x = x + 1 end
  if n == 0 then return x end
  return select(2, pcall(nested, n - 1, n % 7 == 0 and x + 0.5 or x // 1 | 0))
end
print(nested(40, 0))

-- More hot functions than there is room for, each collected in turn.
local total = 0
for n = 1, 70 do
  local f = load("local t, s = { 1, 2, 3 }, 0 for i = 1, 460 do s = s + t[i % 3 + 1] * " .. n .. " end return s")
  total = total + f()
end
print(total)

-- One that is longer than the workspace.
local long = load("local a, t = ... " .. ("if a & 1 == 0 then a = a // 2 + t[1] else a = a * 3 + 1 end "):rep(40) .. "return a")
for n = 1, 460 do total = total + long(n, { n }) end
print(total)

-- Locals that change behind a running function's back.
local function poke() debug.setlocal(2, 1, 0.25) end
local function poked(x) for i = 1, 900 do x = x + 1 if i == 800 then poke() end end return x end
print(poked(0))

local function divide(n) local s = 0 for i = n, -3, -1 do s = s + -1000 // i + i % 7 + -i % 8 end return s end
print(xpcall(divide, debug.traceback, 900))
for i = math.maxinteger - 900, math.maxinteger do total = total ~ i end
print(total)

-- New objects that only an old table holds must survive.
collectgarbage("generational")
local old, weak = { 0, 0, 0, 0 }, setmetatable({}, { __mode = "v" })
local function refill(round) for n = 1, 4 do local new = { round } old[n] = new weak[n] = new end end
for round = 1, 500 do refill(round) end
collectgarbage()
for round = 1, 3 do
  for _ = 1, 50 do refill(round) end
  collectgarbage("step")
  print(weak[1] == old[1], weak[2] == old[2])
  collectgarbage()
end

local function counter(step)
  local count = 0
  return function() count = count + step return count end
end
local function fold(list, total, combine)
  for i = 1, #list do total = combine(total, list[i]) end
  return total
end
local total = 0
for round = 1, 200 do
  local next_value, list = counter(round), {}
  for i = 1, 100 do list[i] = next_value() end
  total = total + fold(list, 0, function(sum, x) return sum + (x ~ round) end)
end
print(total)

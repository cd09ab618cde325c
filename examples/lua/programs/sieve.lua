local function primes(limit)
  local is_prime, count = {}, 0
  for i = 1, limit do is_prime[i] = true end
  for i = 2, limit do
    if is_prime[i] then
      count = count + 1
      for multiple = i + i, limit, i do is_prime[multiple] = false end
    end
  end
  return count
end
local total = 0
for _ = 1, 8 do total = total + primes(5000) end
print(total)

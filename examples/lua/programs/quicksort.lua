local function sort(a, low, high)
  if low >= high then return end
  local pivot, i, j = a[(low + high) // 2], low, high
  while i <= j do
    while a[i] < pivot do i = i + 1 end
    while a[j] > pivot do j = j - 1 end
    if i <= j then
      a[i], a[j] = a[j], a[i]
      i, j = i + 1, j - 1
    end
  end
  sort(a, low, j)
  sort(a, i, high)
end
local a, seed = {}, 1
for i = 1, 6000 do
  seed = (seed * 1103515245 + 12345) & 0x7fffffff
  a[i] = seed >> 8
end
sort(a, 1, #a)
print(a[1], a[3000], a[6000])

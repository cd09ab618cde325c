local function matrix(size, seed)
  local rows = {}
  for i = 1, size do
    rows[i] = {}
    for j = 1, size do rows[i][j] = (i * seed + j) % 17 end
  end
  return rows
end
local function multiply(a, b, size)
  local product = {}
  for i = 1, size do
    local row, from = {}, a[i]
    for j = 1, size do
      local sum = 0
      for k = 1, size do sum = sum + from[k] * b[k][j] end
      row[j] = sum
    end
    product[i] = row
  end
  return product
end
print(multiply(matrix(44, 3), matrix(44, 5), 44)[20][30])

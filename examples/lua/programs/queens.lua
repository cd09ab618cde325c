local size, found = 8, 0
local function is_safe(columns, row, column)
  for earlier = 1, row - 1 do
    local other = columns[earlier]
    if other == column or other - earlier == column - row or other + earlier == column + row then return false end
  end
  return true
end
local function place(columns, row)
  if row > size then found = found + 1 return end
  for column = 1, size do
    if is_safe(columns, row, column) then
      columns[row] = column
      place(columns, row + 1)
    end
  end
end
place({}, 1)
print(found)

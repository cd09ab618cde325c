local inside = 0
for row = 0, 31 do
  for column = 0, 39 do
    local cx, cy, x, y, steps = column / 16 - 2, row / 16 - 1, 0.0, 0.0, 0
    while steps < 40 and x * x + y * y <= 4.0 do
      x, y, steps = x * x - y * y + cx, 2.0 * x * y + cy, steps + 1
    end
    if steps == 40 then inside = inside + 1 end
  end
end
print(inside)

local sum = 0
for i = 1, 250 do
  for j = 1, 250 do
    if (i + j) % 3 == 0 then sum = sum + i * j else sum = sum - j end
  end
end
print(sum)

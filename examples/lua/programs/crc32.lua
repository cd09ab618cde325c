local function crc32(bytes)
  local crc = -1
  for i = 1, #bytes do
    crc = crc ~ bytes[i]
    for _ = 1, 8 do crc = (crc >> 1) ~ (0xedb88320 & -(crc & 1)) end
  end
  return ~crc
end
local bytes, total = {}, 0
for i = 1, 500 do bytes[i] = i * i & 255 end
for _ = 1, 20 do total = total + crc32(bytes) end
print(total)

local words, counts, hash = {}, {}, 0
for i = 1, 2000 do words[#words + 1] = string.char(97 + i % 26, 97 + i * 7 % 13) .. ("x"):rep(i % 4) end
local text = table.concat(words, " ")
for word in text:gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
for _ = 1, 3 do
  for i = 1, #text do hash = (hash * 31 + text:byte(i)) & 0xffffff end
end
print(#text, counts.bhx, hash)

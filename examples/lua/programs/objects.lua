local Ball = {}
Ball.__index = Ball
function Ball.new(n) return setmetatable({ x = n, y = 2 * n, dx = n % 5 + 1, dy = n % 3 + 1 }, Ball) end
function Ball:move()
  self.x, self.y = self.x + self.dx, self.y + self.dy
  if self.x < 0 or self.x > 320 then self.dx = -self.dx end
  if self.y < 0 or self.y > 240 then self.dy = -self.dy end
end
function Ball:distance() return self.x + self.y end
local balls, total = {}, 0
for n = 1, 50 do balls[n] = Ball.new(n) end
for _ = 1, 300 do
  for _, ball in ipairs(balls) do
    ball:move()
    total = total + ball:distance()
  end
end
print(total)

-- A little of everything that Lua does, in few instructions: each branch that runs is a trap in the guest.
local out = {}
local function note(...) out[#out + 1] = table.concat({...}, " ") end

local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
note(fib(6), 7 // 2, 7 % -3, 2 ^ 10, 7.5 // 2, -7.5 % 2, 1 << 4, 0xff >> 2, 5 & 3, 5 | 3, 5 ~ 1, ~0, 1e3, 0x1p4)

local list = {5, 3, 8, 1, 9, 2, name = "list", [2.5] = true}
table.sort(list, function(a, b) return a > b end)
table.insert(list, 2, 7)
table.remove(list, 1)
table.move(list, 1, 3, 4)
note(#list, select("#", table.unpack(list)), table.pack(1, 2).n)
for index, value in ipairs(list) do if value == 3 then goto found elseif index > 9 then break end end
::found::
for _ in pairs({a = 1, b = 2, 3}) do end
for i = 10, 1, -3 do list[i] = i / 2 end
for x = 0.5, 1.5, 0.5 do list[1] = x <= 1 and x or -x end
local n = 0
repeat n = n + 1 until n >= 3
while n > 0 do n = n - 1 end

local text = "The quick brown fox\tjumps\x21 \u{20ac}\065\z
  " .. [[long
string]] --[==[ a long comment ]==]
note(text:upper():lower():reverse():len(), text:sub(-5, -2), text:byte(1), ("ab"):rep(3, ","), string.char(72))
note(text:find("quick", 1, true), text:match("(%a+) (%a+)()"), (text:gsub("%f[%w]%w+", "<%0>", 2)))
note((("a(b(c)d)e"):gsub("%b()", {})), (("x = 1"):gsub("(%w)%s*=%s*([^%s]?)$", function(a, b) return b .. a end)))
for word in ("one,two"):gmatch("[^,]+") do note(word) end
note(("%5d %-5s %.2f %q %x %c %%"):format(42, "hi", 3.14159, "a\n", 255, 65), tostring(1.5), tonumber("0x10"), tonumber("z", 36))
note(string.unpack("<i2z", string.pack("<i2zs1d", -2, "z", "s", 0.5)), utf8.char(228, 8364), utf8.len("h\u{e4}"), utf8.codepoint("\u{e4}"))
note(math.floor(2.5), math.ceil(2.5), math.max(1, 2), math.abs(-3), math.fmod(7, 3), math.sqrt(4), math.tointeger(3.0), math.type(1))

local Vector = {}
Vector.__index = Vector
function Vector.new(x) return setmetatable({x = x}, Vector) end
function Vector:twice() return self + self end
Vector.__add = function(a, b) return Vector.new(a.x + b.x) end
Vector.__eq = function(a, b) return a.x == b.x end
Vector.__lt = function(a, b) return a.x < b.x end
Vector.__len = function(a) return a.x end
Vector.__call = function(self, y) return self.x * y end
Vector.__concat = function() return "joined" end
Vector.__tostring = function(a) return "v" .. a.x end
Vector.__close = function() note("closed") end
do
  local v <close>, limit <const> = Vector.new(2):twice(), 3
  note(tostring(v), #v, v(limit), v .. "s", tostring(v == Vector.new(4)), tostring(v < v), tostring("a" < "b"), rawlen(list))
end

local counter = coroutine.wrap(function(...)
  local sum = select(2, ...)
  while true do sum = sum + select(2, pcall(coroutine.yield, sum)) end
end)
note(counter(1, 2), counter(3))
local failing = coroutine.create(function() error({}) end)
note(tostring(coroutine.resume(failing)), coroutine.status(failing))

for _, wrong in ipairs({
  function() return nil + 1 end, function() return list.a.b end, function() return #n end, function() return {} < 1 end,
  function() undefined() end, function() return ("x"):rep({}) end, function() return 1 // 0 end,
}) do note(select(2, pcall(wrong))) end
note(select(2, xpcall(error, debug.traceback, "boom")), select(2, load("x = = 1")), select(2, load("goto nowhere")))
note(load(string.dump(function(a) return a .. 1.5 end), "dumped", "b")("n"), debug.getinfo(1, "Sl").currentline)

setmetatable({}, {__gc = function() note("collected") end})
local weak = setmetatable({{}}, {__mode = "v"})
collectgarbage()
io.write(#out, " ", tostring(weak[1]), "\n")

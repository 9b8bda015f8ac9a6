-- Runs inside Redis: stores one proxy's report, drops the dead, and answers with the totals.
--
-- All of it is one expiring key, so no part can be lost without the rest, and only Redis's clock
-- is read. The totals are kept up to date, so a call never reads the other proxies' loads.
--
-- ARGV: the proxy's id; its load; and, once a second, what it says of itself and its shares.
return [[
local key, id, load, about, shares = KEYS[1], unpack(ARGV)
local LOAD_MS, PRESENCE_MS, TURN_MS = 2000, 2800, 10000

local function read(field)
  return cjson.decode(redis.call("HGET", key, field) or "{}")
end

local function add(totals, counts, sign)
  for name, count in pairs(counts) do
    local total = (totals[name] or 0) + sign * count
    totals[name] = total > 0 and total or nil
  end
end

-- Each proxy's slice of a backend is as wide as its share of the traffic, in the order of ids.
-- Ties leave some endpoints one attempt ahead, so the slices go round, slowly enough to agree on.
local function slices_among(alive, turn)
  local own, before, all, slices = cjson.decode(shares), {}, {}, {}
  for other in pairs(next(own) and alive or {}) do
    local theirs = read("shares:" .. other)
    add(all, theirs, 1)
    if other < id then add(before, theirs, 1) end
  end
  for name, share in pairs(own) do
    local start = turn % 1 + (before[name] or 0) / all[name]
    slices[name] = share < all[name] and {start, start + share / all[name]} or nil
  end
  return cjson.encode(slices)
end

local function exchange()
  local time = redis.call("TIME")
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local alive, totals, others = read("alive"), read("totals"), -1
  local fields = next(alive) and {} or {"since", now}
  for _, ends in pairs(alive) do
    -- The clock was set back: "since" would lie ahead, and the others are dropped below.
    if ends > now + PRESENCE_MS then fields = {"since", now} end
  end
  alive[id] = now + PRESENCE_MS
  for other, ends in pairs(alive) do
    local left = ends <= now + PRESENCE_MS and ends - now or 0
    if other == id or left <= PRESENCE_MS - LOAD_MS then
      add(totals, read("load:" .. other), -1)
      if other ~= id then redis.call("HDEL", key, "load:" .. other, "shares:" .. other) end
    end
    if left <= 0 then
      alive[other] = nil
      redis.call("HDEL", key, "about:" .. other, "demand:" .. other)
    else
      others = others + 1
    end
  end
  local theirs = cjson.encode(totals)
  add(totals, cjson.decode(load), 1)
  if about then redis.call("HSET", key, "about:" .. id, about, "shares:" .. id, shares) end
  redis.call("HSET", key, "load:" .. id, load, "alive", cjson.encode(alive),
    "totals", cjson.encode(totals), unpack(fields))
  redis.call("PEXPIRE", key, PRESENCE_MS)
  return {others, theirs, about and slices_among(alive, now / (TURN_MS * (others + 1))) or nil}
end

local ok, reply = pcall(exchange)
if ok then return reply end
-- Whatever is damaged would stay so while proxies report; all of it is rewritten within a second.
redis.pcall("DEL", key)
return redis.error_reply(type(reply) == "table" and reply.err or tostring(reply))
]]

-- Sends the requests of a file in random order, each with a new idempotency key.
-- A line of the file is a bearer key, a tab, and a JSON body with %s where the key goes.
local templates = {}
local tag
local count = 0

function init(args)
  tag = args[2]
  math.randomseed(tonumber(tag:sub(1, 7), 16))
  for line in io.lines(args[1]) do
    local key, body = line:match("([^\t]*)\t(.*)")
    local headers = { ["Content-Type"] = "application/json", ["Authorization"] = "Bearer " .. key }
    -- Keys have a fixed width, so the request is formatted once and only filled in later.
    local whole = wrk.format("POST", nil, headers, body:format(string.rep("#", 32)))
    templates[#templates + 1] = { whole:match("^([^#]*)#+(.*)$") }
  end
end

function request()
  local parts = templates[math.random(#templates)]
  count = count + 1
  -- A random start, as a UUID has, and then what no other key has.
  local key = string.format("%08x%s%08x", math.random(0x7fffffff), tag, count)
  return parts[1] .. key .. parts[2]
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format("\n%d %d %d %d %d %d\n", summary.requests, summary.duration,
    latency:percentile(50), latency:percentile(99), errors.status,
    errors.connect + errors.read + errors.write + errors.timeout))
end

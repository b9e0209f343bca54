-- A monitor has one watch for each label set, listed in `watches:MONITOR`. Samples wait in the
-- string `inbox:WATCH` at a fixed width: `spent` that have been scored, then `pending` that have
-- not. `latest` is the time of the newest one taken in. A watch that needs attention is in
-- `due:watch`. `claim` only ever rises, and fences off a scorer whose lease ran out.

local SAMPLE_WIDTH = 32
local EVENTS_KEPT = 10000

local function remove_watch(monitor, id)
  redis.call('DEL', key('watch', id), key('inbox', id))
  redis.call('ZREM', key('due', 'watch'), id)
  redis.call('ZREM', key('silent', monitor), id)
  redis.call('SREM', key('watches', monitor), id)
end

-- At the limit, a new label set takes the place of the one that has been silent longest.
local function open_watch(id, monitor, labels, most)
  local owner = redis.call('HGET', key('monitor', monitor), 'owner')
  if not owner then return false end
  if redis.call('SCARD', key('watches', monitor)) >= most then
    local silent = redis.call('ZRANGE', key('silent', monitor), 0, 0)[1]
    if not silent then
      write('monitor', monitor, {overflowed = now})
      return false
    end
    remove_watch(monitor, silent)
  end
  redis.call('SADD', key('watches', monitor), id)
  begin('watch', id, owner, {monitor = monitor, labels = labels, spent = 0, pending = 0, seen = 0, wanted = 1})
  return true
end

-- Returns how many samples were new, or nil if they would pass the backlog.
local function take_in(args, id, monitor, labels, samples, times, newest_value)
  local fields = {'seen', 'pending', 'wanted', 'latest', 'leased', 'heard'}
  local watch = redis.call('HMGET', key('watch', id), unpack(fields))
  if not watch[1] then
    if not open_watch(id, monitor, labels, args.most_watches) then return 0 end
    watch = redis.call('HMGET', key('watch', id), unpack(fields))
  end
  local latest, late = tonumber(watch[4]) or -1e300, 0
  while times[late + 1] and times[late + 1] <= latest do late = late + 1 end
  local count = #samples / SAMPLE_WIDTH - late
  local pending = watch[2] + count
  if count == 0 then return 0 end
  if pending > args.most_pending then return nil end
  redis.call('APPEND', key('inbox', id), samples:sub(late * SAMPLE_WIDTH + 1))
  redis.call('HSET', key('watch', id), 'seen', watch[1] + count, 'pending', pending,
             'latest', times[#times] or latest, 'heard', newest_value >= late and now or watch[6] or now)
  local wanted = tonumber(watch[3])
  -- A silent watch wants one sample. Once that has come, it may no longer be replaced.
  if wanted == 1 then redis.call('ZREM', key('silent', monitor), id) end
  if pending >= wanted and pending - count < wanted and not watch[5] then
    redis.call('ZADD', key('due', 'watch'), now, id)
  end
  return count
end

function operations.push(args)
  local earlier = read('idempotency', args.idempotency.key)
  if earlier then
    return {mismatch = earlier.fingerprint ~= args.idempotency.fingerprint, accepted = tonumber(earlier.made)}
  end
  local accepted = 0
  for _, arrival in ipairs(args.arrivals) do
    local count = take_in(args, unpack(arrival))
    if not count then return {full = true} end
    accepted = accepted + count
  end
  remember(args.idempotency, accepted)
  return {accepted = accepted}
end

function operations.claim_watches(args)
  local claimed, room = {}, args.most_samples
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', key('due', 'watch'), 0, now, 'LIMIT', 0, 50)) do
    redis.call('ZADD', key('due', 'watch'), now + args.lease, id)
    redis.call('HINCRBY', key('watch', id), 'claim', 1)
    write('watch', id, {leased = 1})
    local watch = read('watch', id)
    local count = math.min(watch.reset_after or watch.pending, room)
    local from, to = watch.spent * SAMPLE_WIDTH, (watch.spent + count) * SAMPLE_WIDTH - 1
    watch.samples = count > 0 and redis.call('GETRANGE', key('inbox', id), from, to) or ''
    watch.now = tostring(now)
    claimed[#claimed + 1] = watch
    room = room - count
    if room == 0 then break end
  end
  return claimed
end

local function add_event(monitor, event)
  local number = redis.call('HINCRBY', key('monitor', monitor), 'events', 1)
  redis.call('ZADD', key('events', monitor), number, number .. ' ' .. event.data)
  notify('monitor', monitor, monitor .. '-' .. number, event.kind, event.data)
  if number > EVENTS_KEPT then
    redis.call('ZREMRANGEBYRANK', key('events', monitor), 0, 0)
    forget_delivery(monitor .. '-' .. (number - EVENTS_KEPT))
  end
end

-- The samples leave the inbox in the same write that stores the state, events and webhooks.
local function commit_watch(step)
  local id = step.id
  local watch = redis.call('HMGET', key('watch', id), 'claim', 'pending', 'reset_after', 'monitor', 'leased', 'spent')
  if watch[1] ~= step.claim or not watch[5] then return end
  local pending, reset_after = watch[2] - step.taken, watch[3] and watch[3] - step.taken
  local spent = watch[6] + step.taken
  -- Cutting at every turn would write a long backlog to disk again and again.
  if spent >= pending then
    redis.call('SET', key('inbox', id), redis.call('GETRANGE', key('inbox', id), spent * SAMPLE_WIDTH, -1))
    spent = 0
  end
  redis.call('HDEL', key('watch', id), 'leased', 'reset_after')
  step.fields.spent, step.fields.pending = spent, pending
  if reset_after and reset_after > 0 then step.fields.reset_after = reset_after end
  write('watch', id, step.fields)
  for _, event in ipairs(step.events) do add_event(watch[4], event) end
  if step.silent then redis.call('ZADD', key('silent', watch[4]), 'NX', now, id)
  else redis.call('ZREM', key('silent', watch[4]), id) end
  local due = (pending >= step.fields.wanted or step.fields.reset_after) and now or step.silent_at
  if due then redis.call('ZADD', key('due', 'watch'), due, id)
  else redis.call('ZREM', key('due', 'watch'), id) end
end

function operations.commit_watches(args)
  for _, step in ipairs(args.steps) do commit_watch(step) end
end

-- What had arrived by now is still scored against the old baseline.
function operations.reset_monitor(args)
  for _, id in ipairs(redis.call('SMEMBERS', key('watches', args.id))) do
    write('watch', id, {reset_after = redis.call('HGET', key('watch', id), 'pending')})
    redis.call('HDEL', key('watch', id), 'leased')
    -- One sample dated far ahead would otherwise make all others late for ever.
    if tonumber(redis.call('HGET', key('watch', id), 'latest') or 0) > now then
      redis.call('HDEL', key('watch', id), 'latest')
    end
    redis.call('ZADD', key('due', 'watch'), now, id)
  end
  redis.call('HDEL', key('monitor', args.id), 'seed')
end

function before_delete.monitor(monitor)
  for _, id in ipairs(redis.call('SMEMBERS', key('watches', monitor.id))) do remove_watch(monitor.id, id) end
  local events = tonumber(monitor.events or 0)
  for number = math.max(events - EVENTS_KEPT, 0) + 1, events do forget_delivery(monitor.id .. '-' .. number) end
  redis.call('DEL', key('events', monitor.id))
end

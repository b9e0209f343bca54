-- What the sweeper and the metrics ask.

local IN_FLIGHT_SECONDS = 3

-- The ids that need a new message: those that never had one and, when the queue is shorter than
-- the list of waiting records, the oldest of them. A message too many finds nothing to claim.
function operations.lost_messages(args)
  local waiting = key('waiting', args.kind)
  local missing = redis.call('ZCARD', waiting) - redis.call('LLEN', args.queue)
  local count = math.min(math.max(missing, redis.call('ZCOUNT', waiting, 0, 0)), 1000)
  local ids = redis.call('ZRANGEBYSCORE', waiting, 0, now - IN_FLIGHT_SECONDS, 'LIMIT', 0, count)
  for _, id in ipairs(ids) do redis.call('ZADD', waiting, now, id) end
  return ids
end

function operations.queue_depths()
  local in_batches = 0
  for _, id in ipairs(redis.call('ZRANGE', key('waiting', 'batch'), 0, -1)) do
    in_batches = in_batches + redis.call('HGET', key('batch', id), 'queued')
  end
  return {
    jobs = redis.call('ZCARD', key('waiting', 'job')),
    batches = in_batches,
    monitors = redis.call('ZCOUNT', key('due', 'watch'), 0, now),
    webhooks = redis.call('ZCARD', key('due', 'delivery')),
    running = redis.call('ZCARD', key('leases')),
  }
end

function operations.due_garbage()
  return redis.call('ZRANGEBYSCORE', key('garbage'), 0, now, 'LIMIT', 0, 200)
end

-- Deletes the oldest records whose time `since` is more than `seconds` ago, and counts them.
function operations.expire_records(args)
  local removed = 0
  for _, owner in ipairs(redis.call('SMEMBERS', key('owners'))) do
    for _, id in ipairs(redis.call('ZRANGE', key('index', args.kind, owner), 0, 199)) do
      local since = redis.call('HGET', key(args.kind, id), args.since)
      if since and now - since > args.seconds then
        remove(args.kind, read(args.kind, id))
        removed = removed + 1
      end
    end
  end
  return removed
end

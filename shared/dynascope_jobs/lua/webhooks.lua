-- A delivery is made in the same write as the thing that it tells of. Until it has ended it is in
-- `due:delivery`, under the time of its next attempt.

local function notify(kind, subject, id, topic, data)
  local target = redis.call('HMGET', key(kind, subject), 'webhook', 'owner', 'webhook_gone')
  if not target[1] then return end
  begin('delivery', id, target[2], {
    subject = key(kind, subject), webhook = target[1], type = kind .. '.' .. topic, data = data,
    status = target[3] and 'disabled' or 'pending', attempts = 0,
  })
  if not target[3] then redis.call('ZADD', key('due', 'delivery'), now, id) end
end

local function notify_of_end(kind, id, status)
  notify(kind, id, id, status, cjson.encode({id = id, status = status}))
end

local function forget_delivery(id)
  redis.call('DEL', key('delivery', id))
  redis.call('ZREM', key('due', 'delivery'), id)
end

function operations.claim_delivery(args)
  local id = redis.call('ZRANGEBYSCORE', key('due', 'delivery'), 0, now, 'LIMIT', 0, 1)[1]
  if not id then return nil end
  redis.call('ZADD', key('due', 'delivery'), now + args.lease, id)
  redis.call('HINCRBY', key('delivery', id), 'attempts', 1)
  return read('delivery', id)
end

function operations.settle_delivery(args)
  local delivery = read('delivery', args.id)
  if not delivery or delivery.status ~= 'pending' then return end
  write('delivery', args.id, {status = args.status, answer = args.answer})
  if args.status == 'pending' then
    redis.call('ZADD', key('due', 'delivery'), now + args.pause, args.id)
  else
    redis.call('ZREM', key('due', 'delivery'), args.id)
  end
  if args.status == 'disabled' then redis.call('HSET', delivery.subject, 'webhook_gone', 1) end
end

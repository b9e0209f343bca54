-- Every stored thing is a hash at dynascope:KIND:ID, listed by id in dynascope:index:KIND:OWNER.
-- Its field `objects` names, space-separated, what it holds in the object store. An object that
-- no record holds is in the sorted set `garbage`, under the time from which it may be deleted.

local FORMAT = 1
local STAGING_SECONDS = 3600

local operations, before_delete = {}, {}
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function key(...)
  return 'dynascope:' .. table.concat({...}, ':')
end

local function read(kind, id)
  local flat = redis.call('HGETALL', key(kind, id))
  if #flat == 0 then return nil end
  local record = {id = id}
  for i = 1, #flat, 2 do record[flat[i]] = flat[i + 1] end
  return record
end

local function write(kind, id, fields)
  local flat = {}
  for name, value in pairs(fields) do
    flat[#flat + 1] = name
    flat[#flat + 1] = value
  end
  redis.call('HSET', key(kind, id), unpack(flat))
end

local function announce(id)
  redis.call('PUBLISH', key('changes'), id)
end

local function discard(objects, delay)
  for name in string.gmatch(objects or '', '%S+') do
    redis.call('ZADD', key('garbage'), now + (delay or 0), name)
  end
end

local function begin(kind, id, owner, fields)
  fields.format, fields.owner, fields.created = FORMAT, owner, now
  write(kind, id, fields)
end

local function still_staged(new)
  for name in string.gmatch(new.fields.objects or '', '%S+') do
    if tonumber(redis.call('ZSCORE', key('garbage'), name) or 0) <= now then return false end
  end
  return true
end

local function insert(new)
  begin(new.kind, new.id, new.owner, new.fields)
  redis.call('ZADD', key('index', new.kind, new.owner), 0, new.id)
  redis.call('SADD', key('owners'), new.owner)
  for name in string.gmatch(new.fields.objects or '', '%S+') do
    redis.call('ZREM', key('garbage'), name)
  end
end

local function remove(kind, record)
  -- First, because a full Redis refuses a script whose first write could take memory.
  redis.call('ZREM', key('index', kind, record.owner), record.id)
  if before_delete[kind] then before_delete[kind](record) end
  discard(redis.call('HGET', key(kind, record.id), 'objects') or '')
  redis.call('DEL', key(kind, record.id))
end

-- Called before an object is written, so that a writer that dies leaves nothing for ever.
function operations.stage(args)
  discard(args.object, STAGING_SECONDS)
end

function operations.discard(args)
  discard(args.object)
end

local function remember(idempotency, made)
  if not idempotency then return end
  write('idempotency', idempotency.key, {fingerprint = idempotency.fingerprint, made = made})
  redis.call('EXPIRE', key('idempotency', idempotency.key), idempotency.seconds)
end

function operations.replay(args)
  local earlier = read('idempotency', args.idempotency.key)
  if not earlier then return nil end
  if earlier.fingerprint ~= args.idempotency.fingerprint then return {outcome = 'mismatch'} end
  return {outcome = 'replayed', record = read(args.kind, earlier.made)}
end

local function refusal(new)
  local replayed = new.idempotency and operations.replay(new)
  if replayed then return replayed end
  if new.capacity and redis.call('ZCARD', key('waiting', new.kind)) >= new.capacity then
    return {outcome = 'full'}
  end
  if not still_staged(new) then return {outcome = 'expired'} end
end

function operations.create(new)
  if redis.call('EXISTS', key(new.kind, new.id)) == 0 then
    local refused = refusal(new)
    if refused then
      discard(new.fields.objects)
      return refused
    end
    insert(new)
    if new.capacity then redis.call('ZADD', key('waiting', new.kind), now, new.id) end
    remember(new.idempotency, new.id)
  end
  return {outcome = 'created', record = read(new.kind, new.id)}
end

function operations.delete(args)
  local record = read(args.kind, args.id)
  if record then remove(args.kind, record) end
end

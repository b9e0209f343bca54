-- The life of a job. `attempt` only ever rises, and fences off a worker that lost its lease;
-- `losses` counts the attempts that died. Running jobs are in the sorted set `leases`, and queued
-- ones in `waiting:job`, under the time of their message (0 while none has been sent).

local MOST_LOSSES = 3
-- A worker that lost its lease may write for a little longer, until it notices.
local ABANDONED_SECONDS = 30

local count_in_batch, requeue_in_batch

local function result_objects(id, attempt)
  local stem = 'results/' .. id .. '-' .. attempt
  return stem .. '.json ' .. stem .. '.npz'
end

local function move(job, status, fields)
  fields.status = status
  write('job', job.id, fields)
  if job.batch then count_in_batch(job, status) else announce(job.id) end
  job.status = status
end

local function start(job, lease)
  job.attempt = tostring((job.attempt or 0) + 1)
  move(job, 'running', {attempt = job.attempt, started = now, progress = 0})
  redis.call('ZREM', key('waiting', 'job'), job.id)
  redis.call('ZADD', key('leases'), now + lease, job.id)
  return job
end

local function abandon(job)
  redis.call('ZREM', key('leases'), job.id)
  discard(result_objects(job.id, job.attempt), ABANDONED_SECONDS)
end

local function finish(job, status, fields)
  redis.call('ZREM', key('leases'), job.id)
  redis.call('ZREM', key('waiting', 'job'), job.id)
  -- Until now, all that the job held was its inline series.
  discard(job.objects)
  redis.call('HDEL', key('job', job.id), 'inline', 'objects')
  observe(job.owner, 'job|' .. status, job.status == 'running' and now - job.started or 0)
  fields.ended = now
  move(job, status, fields)
  notify_of_end('job', job.id, status)
end

local function cancel(job)
  if job.status == 'running' then abandon(job) end
  if job.status == 'running' or job.status == 'queued' then finish(job, 'cancelled', {}) end
end

local function requeue(job, fields)
  abandon(job)
  fields.progress = 0
  move(job, 'queued', fields)
  if job.batch then requeue_in_batch(job) else redis.call('ZADD', key('waiting', 'job'), 0, job.id) end
end

local function held(args)
  local job = read('job', args.id)
  return job and job.status == 'running' and job.attempt == args.attempt and job
end

function before_delete.job(job)
  cancel(job)
  forget_delivery(job.id)
end

function operations.claim(args)
  local job = read('job', args.id)
  if job and job.status == 'queued' then return start(job, args.lease) end
end

function operations.renew(args)
  local job = held(args)
  if not job then return false end
  redis.call('ZADD', key('leases'), now + args.lease, job.id)
  write('job', job.id, {progress = args.progress})
  announce(job.id)
  return true
end

function operations.hand_back(args)
  local job = held(args)
  if job then requeue(job, {}) end
end

function operations.cancel_job(args)
  local job = read('job', args.id)
  if job then cancel(job) end
end

-- The result, and the series and models that it made, appear together or not at all.
function operations.commit(args)
  local job = held(args)
  if job then
    for _, product in ipairs(args.products) do
      if not still_staged(product) then return requeue(job, {}) end
    end
    for _, product in ipairs(args.products) do insert(product) end
    if args.status == 'succeeded' then
      args.fields.committed = args.attempt
    else
      abandon(job)
    end
    finish(job, args.status, args.fields)
  elseif redis.call('HGET', key('job', args.id), 'committed') ~= args.attempt then
    discard(result_objects(args.id, args.attempt))
    for _, product in ipairs(args.products) do
      -- If this is a repeat, and the job was deleted in between, its products live on.
      if not read(product.kind, product.id) then discard(product.fields.objects) end
    end
  end
  if args.then_claim then return operations.claim_in_batch(args.then_claim) end
end

function operations.expire_leases(args)
  local expired = redis.call('ZRANGEBYSCORE', key('leases'), 0, now, 'LIMIT', 0, 500)
  for _, id in ipairs(expired) do
    local job = read('job', id)
    local losses = (job.losses or 0) + 1
    if losses < MOST_LOSSES then
      requeue(job, {losses = losses})
    else
      abandon(job)
      finish(job, 'failed', {losses = losses, outcome = args.outcome})
    end
  end
  return expired
end

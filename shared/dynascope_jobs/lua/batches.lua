-- A batch holds a count for each job status. Job number N gets its record, under the id BATCH-N,
-- only when it is first claimed; `next` is the first number not yet reached, and the list
-- `retries:BATCH` has the jobs that came back. A batch with queued jobs is in `waiting:batch`.

local function recount(id, from, to, count)
  local batch = key('batch', id)
  redis.call('HINCRBY', batch, from, -count)
  redis.call('HINCRBY', batch, to, count)
  local left = redis.call('HMGET', batch, 'queued', 'running')
  if left[1] == '0' then redis.call('ZREM', key('waiting', 'batch'), id) end
  if left[1] == '0' and left[2] == '0' then
    write('batch', id, {status = 'finished', ended = now})
    announce(id)
    notify_of_end('batch', id, 'finished')
  end
end

function count_in_batch(job, status)
  recount(job.batch, job.status, status, 1)
end

function requeue_in_batch(job)
  redis.call('RPUSH', key('retries', job.batch), job.id)
  redis.call('ZADD', key('waiting', 'batch'), 'NX', 0, job.batch)
end

local function next_job(id)
  local batch = redis.call('HMGET', key('batch', id), 'status', 'owner', 'next', 'total')
  if batch[1] ~= 'running' then return nil end
  for retried in function() return redis.call('LPOP', key('retries', id)) or nil end do
    local job = read('job', retried)
    if job.status == 'queued' then return job end
  end
  if batch[3] == batch[4] then return nil end
  local job = id .. '-' .. batch[3]
  redis.call('HINCRBY', key('batch', id), 'next', 1)
  begin('job', job, batch[2], {batch = id, index = batch[3], status = 'queued'})
  return read('job', job)
end

-- `more` on the job says that the batch has further work, for which the caller sends a message.
function operations.claim_in_batch(args)
  local job = next_job(args.batch)
  if not job then return nil end
  start(job, args.lease)
  job.more = redis.call('ZSCORE', key('waiting', 'batch'), args.batch) and 'yes' or nil
  if job.more and args.first then redis.call('ZADD', key('waiting', 'batch'), now, args.batch) end
  return job
end

local function cancel_batch(batch)
  if batch.status ~= 'running' then return end
  for _, list in ipairs({redis.call('ZRANGE', key('leases'), 0, -1),
                         redis.call('LRANGE', key('retries', batch.id), 0, -1)}) do
    for _, id in ipairs(list) do
      if id:sub(1, #batch.id) == batch.id then cancel(read('job', id)) end
    end
  end
  if batch.total ~= batch.next then
    recount(batch.id, 'queued', 'cancelled', batch.total - batch.next)
  end
end

function operations.cancel_batch(args)
  local batch = read('batch', args.id)
  if batch then cancel_batch(batch) end
end

-- The first answer for a point of the grid stands, so that all its rows share one.
function operations.share_resolved(args)
  if redis.call('EXISTS', key('batch', args.batch)) == 0 then return args.params end
  redis.call('HSETNX', key('resolved', args.batch), args.point, args.params)
  return redis.call('HGET', key('resolved', args.batch), args.point)
end

-- Its jobs are left to `remove_orphans`, which takes a few at a time so as not to stall Redis.
function before_delete.batch(batch)
  cancel_batch(batch)
  forget_delivery(batch.id)
  redis.call('DEL', key('resolved', batch.id), key('retries', batch.id))
  redis.call('ZADD', key('orphans'), batch.next, batch.id)
end

function operations.remove_orphans()
  local found = redis.call('ZRANGE', key('orphans'), 0, 0, 'WITHSCORES')
  if #found == 0 then return false end
  local batch, count = found[1], tonumber(found[2])
  local left = math.max(count - 500, 0)
  for index = left, count - 1 do
    local job = read('job', batch .. '-' .. index)
    if job then remove('job', job) end
  end
  if left > 0 then redis.call('ZADD', key('orphans'), left, batch)
  else redis.call('ZREM', key('orphans'), batch) end
  return true
end

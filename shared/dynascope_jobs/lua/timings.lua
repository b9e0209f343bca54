-- Histograms that all processes add to: for each owner, a hash of counts under LABELS|BUCKET and
-- of seconds under LABELS|sum. Bucket N holds the durations of up to 4^N milliseconds.

local function observe(owner, labels, seconds)
  local bucket = math.ceil(math.log(math.max(seconds * 1000, 1)) / math.log(4))
  redis.call('HINCRBY', key('timings', owner), labels .. '|' .. bucket, 1)
  redis.call('HINCRBYFLOAT', key('timings', owner), labels .. '|sum', seconds)
end

function operations.observe(args)
  for _, timing in ipairs(args.timings) do observe(unpack(timing)) end
end

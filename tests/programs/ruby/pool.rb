# pool.rb THREADS DEPTH [SECONDS]: threads asleep DEPTH frames down, that wake every SECONDS.
THREADS, DEPTH = ARGV.first(2).map { |word| Integer(word) }
NAP = ARGV.drop(2).map { |word| Float(word) }

def descend(levels)
  return descend(levels - 1) if levels > 1

  sleep(*NAP) while true
end

# The block and `sleep` are frames too.
threads = Array.new(THREADS) { Thread.new { descend(DEPTH - 2) } }
threads.each { |thread| Thread.pass until thread.stop? }
puts "ready"
$stdout.flush
$stdin.read

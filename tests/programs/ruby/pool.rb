# THREADS threads, each asleep DEPTH frames down.
def descend(depth) = depth.zero? ? sleep : descend(depth - 1)

threads = Array.new(Integer(ARGV.fetch(0))) { Thread.new { descend(Integer(ARGV.fetch(1))) } }
Thread.pass until threads.all?(&:stop?)
puts "ready"
$stdout.flush
$stdin.read

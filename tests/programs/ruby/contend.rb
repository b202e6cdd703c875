# Three threads compete for the GVL, and one has no need of it.
def spin; loop { 1 + 1 }; end

threads = %w[red green blue].map { |name| Thread.new { spin }.tap { |thread| thread.name = name } }
threads << Thread.new { sleep }.tap { |thread| thread.name = "sleeper" }
sleep 0.01 until threads.last.stop?
puts "ready"
$stdout.flush
$stdin.read

# Spends 70% of its time under `heavy` and 30% under `light`, in calls that last some nanoseconds.
# No method is called from both, so a stack that mixes them never happened. The argument is how
# many frames lie beneath.

def heavy_leaf(value) = value + 1
def heavy_step(value) = heavy_leaf(value).abs
def light_leaf(value) = value - 1
def light_step(value) = light_leaf(value).pred

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def heavy(deadline)
  50.times { |i| heavy_step(i) } while now < deadline
end

def light(deadline)
  50.times { |i| light_step(i) } while now < deadline
end

def work(depth)
  return work(depth - 1) if depth.positive?

  puts "ready"
  $stdout.flush
  loop do
    period = rand(0.0002..0.0006)
    heavy(now + 0.7 * period)
    light(now + 0.3 * period)
  end
end

work(Integer(ARGV.fetch(0, 0)))

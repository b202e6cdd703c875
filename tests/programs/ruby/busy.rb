# Spends 70% of its time under `heavy` and 30% under `light`, in calls that last some nanoseconds.
# They do the same work through methods of their own, so a stack that mixes them never happened.
# Equal work is not equal time: in some processes one side is a fifth slower, so the clock decides
# whose turn it is. The arguments are how many frames lie beneath, and the rounds in one turn.
DEPTH, ROUNDS = ARGV.map { |word| Integer(word) }

def heavy_leaf(value); value + 1; end
def heavy_step(value); heavy_leaf(value).abs; end
def heavy(rounds); rounds.times { |i| heavy_step(i) }; end

def light_leaf(value); value + 1; end
def light_step(value); light_leaf(value).magnitude; end
def light(rounds); rounds.times { |i| light_step(i) }; end

def work(depth)
  return work(depth - 1) if depth.positive?

  puts "ready"
  $stdout.flush
  lead = 0 # of heavy over its share
  began = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  loop do
    lead > 0 ? light(ROUNDS) : heavy(ROUNDS)
    ended = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    lead += (ended - began) * (lead > 0 ? -7 : 3)
    began = ended
  end
end

work(DEPTH)

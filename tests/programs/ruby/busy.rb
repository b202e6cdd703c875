# Spends 70% of its time under `heavy` and 30% under `light`, in calls that last some nanoseconds.
# They do the same work through methods of their own, so a stack that mixes them never happened.
# The arguments are how many frames lie beneath, and the rounds in one tenth of the work.
DEPTH, TENTH = ARGV.map { |word| Integer(word) }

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
  loop do
    heavy(7 * TENTH)
    light(3 * TENTH)
  end
end

work(DEPTH)

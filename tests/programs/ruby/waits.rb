# Leaves threads in each kind of wait, and prints for each its kind, object and holder.
require "json"
require "monitor"
require "timeout"

EXPECTED = {}

def spawn_named(name, *wait, &work)
  EXPECTED[name] = wait unless wait.empty?
  Thread.new(&work).tap do |thread|
    thread.name = name
    Thread.pass until thread.stop?
  end
end

# Two threads that take two locks in opposite orders, each inside `around`.
def cycle(locks, waits, &around)
  go = Queue.new
  locks.keys.permutation do |name, other|
    spawn_named(name, *waits[name], other) do
      locks[name].synchronize { go.pop && around.call(-> { locks[other].synchronize {} }) }
    end
  end
  2.times { go << true }
end

MUTEX = %w[lock Mutex].freeze
books = { "debit" => Mutex.new, "credit" => Monitor.new }
cycle(books, { "debit" => %w[monitor Monitor], "credit" => MUTEX }, &:call)
spawn_named("audit", *MUTEX, "debit") { books["debit"].lock }
cycle({ "patient" => Mutex.new, "polite" => Mutex.new }, Hash.new(MUTEX)) do |take|
  Timeout.timeout(1000) { take.call }
end

# The lock that is waited for is not the last that its holder took.
inner, outer = Array.new(2) { Mutex.new }
joined = spawn_named("sleep", "sleep", nil, nil) { outer.synchronize { inner.synchronize { sleep } } }
spawn_named("behind", *MUTEX, "sleep") { outer.synchronize {} }
spawn_named("join", "join", "Thread", "sleep") { joined.join }
spawn_named("value", "join", "Thread", "sleep") { joined.value }
spawn_named("nap", "sleep", nil, nil) { sleep 1000 }
spawn_named("pop", "channel", "Queue#pop", nil) { Queue.new.pop }
spawn_named("push", "channel", "SizedQueue#push", nil) { SizedQueue.new(1) << 1 << 2 }
spawn_named("condition", "condition", "ConditionVariable", nil) do
  Mutex.new.tap { |mutex| mutex.synchronize { ConditionVariable.new.wait(mutex) } }
end
spawn_named("child", "child", nil, nil) { Process.wait(Process.spawn("sleep", "1000")) }

puts JSON.generate(EXPECTED)
$stdout.flush
$stdin.read

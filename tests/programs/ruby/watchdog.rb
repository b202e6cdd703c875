# Guards each operation with a thread of its own, as Timeout once did. For each line of input it
# runs a burst of operations, and prints how many native threads have served as watchdogs so far.
class Mailbox
  NATIVE = {}

  def note_native_thread
    NATIVE[File.readlink("/proc/thread-self")] = Thread.current[:noted] = true
  end

  def guarded
    watchdog = Thread.new { note_native_thread && sleep } # creates
    Thread.pass until watchdog.stop? && watchdog[:noted]
    yield
  ensure
    watchdog.kill.join
  end

  def fetch(depth); guarded { fetch(depth - 1) if depth.positive? }; end # fetches
end

$stdout.sync = true
puts "ready"
while $stdin.gets
  5.times { Mailbox.new.fetch(2) }
  puts Mailbox::NATIVE.size
end

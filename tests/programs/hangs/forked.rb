# Forks a worker while another thread holds a C mutex, which the worker then asks for.
require "fiddle"
$stdout.sync = true

LOCK = Fiddle::Function.new(Fiddle::Handle::DEFAULT["pthread_mutex_lock"],
                            [Fiddle::TYPE_VOIDP], Fiddle::TYPE_INT)
MUTEX = Fiddle::Pointer.malloc(64).tap { |memory| memory[0, 64] = "\0" * 64 }

def flush_traces
  LOCK.call(MUTEX) # locks
end

held = Queue.new
Thread.new { flush_traces; held << true; sleep }
held.pop
puts(fork { flush_traces })
Process.wait

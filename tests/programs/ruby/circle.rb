# Corrupts the interpreter's list of threads, so that its last thread follows itself.
require "fiddle"

DATA_POINTER = 32 # in an RTypedData. It leads to the rb_thread_t, which starts with its link.

threads = %w[first last].map { |name| Thread.new { sleep }.tap { |thread| thread.name = name } }
Thread.pass until threads.all?(&:stop?)
GC.disable # or it would follow the list too
address = Fiddle::Pointer.new(Fiddle.dlwrap(threads.last))[DATA_POINTER, 8]
Fiddle::Pointer.new(address.unpack1("Q"))[0, 8] = address
puts "ready"
$stdout.flush
$stdin.read

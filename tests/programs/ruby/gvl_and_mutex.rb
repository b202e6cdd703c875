# One thread has a C mutex and wants the GVL; another has the GVL and wants that mutex.
require ARGV[0]

closed = Queue.new
Thread.new do
  Thread.current.name = "has_mutex"
  close_gate
  closed << true
  loop { Thread.pass }
end
Thread.new do
  Thread.current.name = "has_gvl"
  closed.pop
  puts "ready"
  $stdout.flush
  close_gate
end
$stdin.read

# Six threads connect to the first port, and three wait for a reply from the second.
require "socket"
$stdout.sync = true

def open_session(port)
  TCPSocket.new("127.0.0.1", port) # connects
end

def read_greeting(port)
  TCPSocket.new("127.0.0.1", port).gets # reads
end

threads = Array.new(6) { Thread.new { open_session(ARGV[0]) } }
threads += Array.new(3) { Thread.new { read_greeting(ARGV[1]) } }
threads.each_with_index { |thread, i| thread.name = "job-#{i}" }
puts "ready"
sleep

# client.rb HOW PORT: waits for a peer that never answers. Before Ruby 3.3, the first thread to
# wait also watches for signals, through a descriptor of Ruby's own.
require "io/wait"
require "socket"

how, port = ARGV
socket = TCPSocket.new("127.0.0.1", port) unless how == "connect"
puts "ready"
$stdout.flush
case how
when "connect" then TCPSocket.new("localhost", port)
when "read" then socket.gets
when "wait" then socket.wait_readable(1000)
when "select" then IO.select([socket], nil, nil, 1000)
when "write" then loop { socket.write("x" * 65_536) }
when "thread" then Thread.new { socket.gets }.join
end

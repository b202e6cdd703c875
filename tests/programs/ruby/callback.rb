# Sleeps in a block that the C extension named by the argument has called.
require ARGV.fetch(0)

def outer; Relay.pass { inner }; end
def inner; Relay.pass { sleep }; end

thread = Thread.new { outer }
thread.name = "relay"
Thread.pass until thread.stop?
puts "ready"
$stdout.flush
$stdin.read

# Forks a child for each job, as Resque does, and prints its PID. Each lives for a third of a second.
class Job
  def self.perform
    deadline = Time.now + 0.15
    nil while Time.now < deadline
    sleep 0.15
  end
end

puts "ready"
$stdout.flush
loop do
  child = fork do
    Job.perform
    exit!
  end
  puts child
  $stdout.flush
  Process.wait(child)
end

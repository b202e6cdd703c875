# Keeps compiling, running and dropping code, while the collector frees and moves what remains.
def run(side)
  compiled = Module.new.module_eval("def self.from_#{side} = sleep(0.004); self", "#{side}.rb")
  compiled.send("from_#{side}")
end

def tick = run("tick")
def tock = run("tock")

puts "ready"
$stdout.flush
loop do
  rand < 0.5 ? tick : tock
  rand < 0.1 ? GC.compact : GC.start
end

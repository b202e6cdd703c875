# Parks threads in many kinds of frame, then prints each one's name and Ruby's own backtrace of it.
require "json"

module Shop
  class Cart
    def add; [1].each { [2].map { sleep } }; end
    def self.open; new.add; end

    def match
      "abc" =~ /b/
      1.times { sleep }
    end

    def rescuing
      raise "no"
    rescue RuntimeError
      begin
        Integer("1")
      ensure
        Queue.new.pop
      end
    end

    def unwinding
      raise "no"
    ensure
      sleep
    end

    define_method(:defined) { sleep }
    def method_missing(*); sleep; end
  end

  module Billing
    def self.charge; Kernel.sleep; end
    def refund; loop { tap { sleep } }; end
  end

  Row = Struct.new(:id) do
    def load; IO.pipe.first.read(1); end
  end
end

class Größe
  def 計算する; sleep; end
end

def descend(depth); depth.zero? ? sleep : descend(depth - 1); end

def warm(last)
  [1, 2].each { |item| sleep if last && item == 2 }
end

# Long enough for several blocks of the line table's index.
padding = Array.new(400) { |i| "  x = [x, #{i}].max" }
STOPS = [0, 7, 30, 131, 399].freeze
STOPS.each { |stop| padding[stop] += "; sleep if stop == #{stop}" }
eval("def long(stop)\n  x = 0\n#{padding.join("\n")}\nend", binding, "générated.rb", 10)

WORK = {
  "blocks" => -> { Shop::Cart.open },
  "match" => -> { Shop::Cart.new.match },
  "rescue" => -> { Shop::Cart.new.rescuing },
  "ensure" => -> { Shop::Cart.new.unwinding },
  "defined" => -> { Shop::Cart.new.defined },
  "missing" => -> { Shop::Cart.new.absent },
  "module" => -> { Shop::Billing.charge },
  "mixin" => -> { Object.new.extend(Shop::Billing).refund },
  "struct" => -> { Shop::Row.new.load },
  "anonymous" => -> { Class.new { def run; sleep; end }.new.run },
  "eval" => -> { eval("\n[1].each { sleep }", binding, "evaluated.rb") },
  "generator" => -> { Enumerator.new { |out| out << descend(2) }.next },
  "lazy" => -> { (1..9).lazy.map { descend(1) }.first(1) },
  "deep" => -> { descend(900) },
  "warm" => -> { 500.times { |i| warm(i == 499) } },
  "naïve 名前 that is longer than the kernel keeps" => -> { Größe.new.計算する },
}.merge(STOPS.map { |stop| ["long #{stop}", -> { long(stop) }] }.to_h).freeze

GC.disable # or it would close the other end of the pipe
threads = WORK.map { |name, work| Thread.new(&work).tap { |thread| thread.name = name } }
Thread.pass until threads.all?(&:stop?)
truth = threads.map do |thread|
  [thread.name, thread.backtrace_locations.reverse.map { |at| [at.label, at.path, at.lineno] }]
end
puts JSON.generate(version: RUBY_VERSION, threads: truth.to_h)
$stdout.flush
$stdin.read

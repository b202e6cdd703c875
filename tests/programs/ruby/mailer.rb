# A Sidekiq job that never ends, and is queued as soon as the server starts.
class Mailer
  include Sidekiq::Worker

  def perform
    puts "working"
    $stdout.flush
    sleep
  end
end

Sidekiq.configure_server { |config| config.on(:startup) { Mailer.perform_async } }

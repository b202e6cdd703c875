# A Rack application whose one handler computes a little and waits a little.
class Storefront
  def call(_env)
    [200, { "content-type" => "text/plain" }, [checkout.to_s]]
  end

  def checkout
    sleep 0.01
    (1..20_000).sum { |i| i * i }
  end
end

run Storefront.new

"""A WSGI application that computes for as many rounds as its query says."""


def price_cart(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 7
    return total


def application(environ, respond):
    total = price_cart(int(environ["QUERY_STRING"] or 100))
    respond("200 OK", [])
    return [str(total).encode()]

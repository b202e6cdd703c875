"""A WSGI application whose handler both works and waits."""

import time


def price_cart():
    return sum(i * i for i in range(50000))


def checkout(environ, start_response):
    body = str(price_cart()).encode()
    time.sleep(0.005)
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]

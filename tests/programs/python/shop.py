"""A handler that both works and waits, for WSGI and for ASGI."""

import time


def price_cart():
    return sum(i * i for i in range(50000))


def checkout(environ, start_response):
    body = str(price_cart()).encode()
    time.sleep(0.005)
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


def application(scope):
    """ASGI 2. The server's own start-up is no request, and must not reach the handler."""
    if scope["type"] != "http":
        raise ValueError(scope["type"])
    return checkout_async


async def checkout_async(receive, send):
    body = str(price_cart()).encode()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body})


async def application3(scope, receive, send):
    """ASGI 3, where one coroutine takes all three arguments."""
    if scope["type"] != "http":
        raise ValueError(scope["type"])
    await checkout_async(receive, send)

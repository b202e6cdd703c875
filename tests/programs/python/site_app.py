"""A WSGI application that never answers: it waits or works, as the query says."""

import os


def wait():
    os.read(os.pipe()[0], 1)


def work():
    while True:
        pass


def application(environ, start_response):
    os.write(1, b"serving\n")
    globals()[environ["QUERY_STRING"]]()

"""Starts threads from two lines, each of which it leaves at once."""

import sys
import threading


def send_mail():
    threading.Thread(target=int).start()


def resize_image():
    threading.Thread(target=int).start()


def serve():
    for _ in range(10):
        send_mail()
        send_mail()
        resize_image()


print("ready")
sys.stdout.flush()
while sys.stdin.readline():
    serve()

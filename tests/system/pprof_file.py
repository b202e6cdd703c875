"""Writes profiles with chosen samples, from threadtop-profile(5) and not from threadtop's code."""

import gzip


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(data):
    """Yields (number, value) for each field of a message."""
    at = 0

    def take():
        nonlocal at
        at += 1
        return data[at - 1] if data[at - 1] < 128 else data[at - 1] - 128 + (take() << 7)

    while at < len(data):
        tag, value = take(), take()
        if tag & 7:
            value, at = data[at:at + value], at + value
        yield tag >> 3, value


def encode_runs(runs):
    numbers, end = [], 0
    for start, length in runs:
        gap = start - end << 3
        numbers += [gap | length] if length < 8 else [gap, length, 1]
        end = start + length
    return field(31, b"".join(map(varint, numbers)))


def frame(name, kind=None, file="", line=0):
    return (name, kind, file, line)


class Builder:
    def __init__(self):
        self.strings, self.frames = {"": 0}, {}

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def label(self, key, value):
        content = field(3, value) if isinstance(value, int) else field(2, self.string(value))
        return field(3, field(1, self.string(key)) + content)

    def sample(self, stack, count, labels=None):
        frames = [frame(each) if isinstance(each, str) else each for each in reversed(stack)]
        ids = [self.frames.setdefault(each, len(self.frames) + 1) for each in frames]
        labels = {"state": "waiting", **(labels or {})}
        runs = b""
        if isinstance(count, list):
            runs, count = encode_runs(count), sum(length for _, length in count)
        return field(2, field(1, b"".join(map(varint, ids))) + field(2, count) + runs
                     + b"".join(self.label(*pair) for pair in labels.items()))

    def location(self, number, name, kind, file, line):
        function = (field(1, number) + field(2, self.string(name)) + field(4, self.string(file))
                    + field(3, self.string(f"{kind}:{name}" if kind else "")))
        return field(5, function) + field(
            4, field(1, number) + field(4, field(1, number) + field(2, line)))

    def value_type(self, name, unit):
        return field(1, self.string(name)) + field(2, self.string(unit))


def encode(samples, interval_ns=10**8, time_ns=1769868131 * 10**9, **comments):
    """`samples` holds (stack, count) or (stack, count, labels), each stack outermost first.

    In place of a count, a list of (first interval, length) gives the sample's time.
    """
    builder = Builder()
    parts = [field(1, builder.value_type("samples", "count")), field(9, time_ns),
             field(10, 5 * 10**9), field(11, builder.value_type("wall", "nanoseconds")),
             field(12, interval_ns)]
    parts += [field(13, builder.string(f"threadtop.{key}={value}"))
              for key, value in {"format": 1, **comments}.items()]
    parts += [builder.sample(*sample) for sample in samples]
    parts += [builder.location(number, *each) for each, number in builder.frames.items()]
    parts += [field(6, text.encode(errors="surrogateescape")) for text in builder.strings]
    return b"".join(parts)


def write(path, samples, **facts):
    path.write_bytes(gzip.compress(encode(samples, **facts)))
    return path

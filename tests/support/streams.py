"""A model as a producer in any language sees it: plain Redis commands and JSON."""

import json

import numpy as np

from thetastream import Client
from thetastream.workers.worker import Worker


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def block(rows):
    names = list(rows[0])
    numbers = np.array([[row[name] for name in names] for row in rows], "<f8")
    return {"_columns": json.dumps(names), "_block": numbers.tobytes()}


def json_array(rows):
    return {"_json": json.dumps(rows)}


class Stream:
    """Each `drain` is a new worker, which knows only what the last one committed."""

    def __init__(self, raw, server, name="m"):
        self.raw, self.server, self.name = raw, server, name
        self.model = Client(server).model(name)

    def sibling(self, name):
        return Stream(self.raw, self.server, name)

    def key(self, part):
        return f"theta:{{{self.name}}}:{part}"

    def add(self, *entries):
        """Append entries, and return their ids."""
        return [self.raw.xadd(self.key("input"), entry).decode() for entry in entries]

    def send(self, command, **options):
        wire = {k: v if isinstance(v, str) else json.dumps(v) for k, v in options.items()}
        return self.add({"_command": command, **wire})[0]

    def drain(self):
        Worker(self.server).drain()
        return self.model.current()

    def learn(self, *entries):
        self.add(*entries)
        return self.drain()

    def ask(self, command, **options):
        """The one reply to a command."""
        request = self.send(command, **options)
        self.drain()
        (reply,) = self.results("reply", request)
        return reply

    def results(self, kind, request=None):
        entries = self.raw.xrange(self.key("results"))
        found = [strict_json(f[b"json"]) for _, f in entries if f[b"kind"] == kind.encode()]
        return [result for result in found if request in (None, result.get("request"))]

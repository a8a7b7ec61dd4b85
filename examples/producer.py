"""Feed a model with plain Redis commands, as a program in any language would.

THETASTREAM_REDIS_URL=$(thetastream url) python examples/producer.py
"""

import json
import os
import random
import sys
import time

import redis

ROWS = 1000


def sale() -> dict[str, float]:
    """A made-up sale: price = 50000 + 120·size + 8000·rooms, with noise."""
    size, rooms = random.uniform(500, 4000), random.randint(1, 6)
    price = 50_000 + 120 * size + 8_000 * rooms + random.gauss(0, 5_000)
    return {"size": size, "rooms": rooms, "y": price}


def position(entry_id: str) -> list[int]:
    return [int(part) for part in entry_id.split("-")]


def model_after(server: redis.Redis, entry_id: str) -> dict:
    """The model, once it has learned everything up to `entry_id`."""
    for _ in range(300):
        document = server.get("theta:{houses}:model")
        if document and position((model := json.loads(document))["last_id"]) >= position(entry_id):
            return model
        time.sleep(0.1)
    sys.exit("the rows are stored, but nothing has learned them: is a worker running?")


def main() -> None:
    url = os.environ.get("THETASTREAM_REDIS_URL")
    if not url:
        sys.exit("set THETASTREAM_REDIS_URL, for example to $(thetastream url)")
    server = redis.Redis.from_url(url, decode_responses=True)

    pipeline = server.pipeline(transaction=False)
    for _ in range(ROWS):
        pipeline.xadd("theta:{houses}:input", sale())
    last_id = pipeline.execute()[-1]

    model = model_after(server, last_id)
    print(json.dumps({field: model[field] for field in ("rows", "features", "theta", "J")}))


if __name__ == "__main__":
    main()

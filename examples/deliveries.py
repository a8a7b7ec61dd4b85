"""Quote delivery times now, and learn from each order when it arrives.

With `thetastream up` running: python examples/deliveries.py
"""

import random
from collections import deque

from thetastream import Client

ORDERS, ON_THE_ROAD = 300, 20


def new_order() -> tuple[dict, float]:
    """A made-up order, and the minutes that it will take: 10, 3 for each km, and 6 in the rain."""
    km, weather = random.uniform(0.5, 10), random.choice(["dry", "rain"])
    minutes = 10 + 3 * km + 6 * (weather == "rain") + random.gauss(0, 2)
    return {"km": km, "weather": weather}, minutes


random.seed(1)
model = Client().model("deliveries")
model.configure(targets=["minutes"])
model.push([order | {"minutes": minutes} for order, minutes in (new_order() for _ in range(10))])
model.sync()

on_the_road = deque()
for number in range(ORDERS):
    order, minutes = new_order()
    # The model keeps the order and its quote under this id, so the label needs only the id.
    model.predict(order, id=f"order-{number}")
    on_the_road.append((f"order-{number}", minutes))
    if len(on_the_road) > ON_THE_ROAD:
        model.label(*on_the_road.popleft())

scores = model.sync().metrics
[quote] = model.predict({"km": 5, "weather": "rain"})
print(f"{scores.labels} orders arrived; their quotes were {scores.served_mae:.1f} minutes out")
print(f"5 km in the rain: {quote:.1f} minutes")

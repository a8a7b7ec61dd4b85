"""Calibrate a fleet of sensors: a model for each, which forgets, and one that pools them all.

With `thetastream up` running: python examples/sensors.py
"""

import numpy as np

from thetastream import Client

random = np.random.default_rng(1)
client = Client()
gains = {"sensor-1": 20.0, "sensor-2": 20.0, "sensor-3": 20.0}  # degrees for each volt

for name in gains:
    client.model(name).configure(targets=["degrees"], half_life=100)
client.model("fleet").configure(targets=["degrees"], sources=list(gains))


def run_for_a_day(title: str) -> None:
    for name, gain in gains.items():
        volts = random.uniform(0, 5, 1000)
        degrees = -10 + gain * volts + random.normal(0, 0.5, len(volts))
        client.model(name).push({"volts": volts, "degrees": degrees})
    print(title)
    for name in [*gains, "fleet"]:
        _, gain = client.model(name).sync().theta["degrees"]
        print(f"  {name:9} gain {gain:.1f}")


run_for_a_day("When new")
gains["sensor-2"] = 26.0
run_for_a_day("After sensor-2 wears")

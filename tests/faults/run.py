"""The fault run: break things under load, then compare each model with a fault-free replay.

The seed fixes the rows and the order of the faults. Where each one lands is up to the scheduler.
"""

import argparse
import json
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import redis

from tests.faults.proxy import COMMIT, PUSH
from tests.faults.site import Site, kill
from tests.faults.traffic import MODELS, TRAINED, Trainer, produce
from tests.support.processes import eventually
from thetastream import Client
from thetastream.workers.membership import LEASE_SECONDS

SECONDS_PER_FAULT = 1.0
FAULTS_PER_TRAIN = 8
STEPS_PER_TRAIN = 50_000_000  # a few seconds


class Saboteur:
    """Each fault returns whether it struck."""

    def __init__(self, site, workers, seed):
        self.site, self.random = site, random.Random(seed)
        self.producers_proxy, self.workers_proxy = site.proxy(), site.proxy()
        self.workers = [site.start_worker(self.workers_proxy.url) for _ in range(workers)]
        self.timers = []

    def schedule(self):
        """Every kind of fault in each round, so that even a short run has them all."""
        faults = [
            self.kill_worker,
            self.stop_worker,
            self.pause_worker,
            self.cut_connections,
            self.lose_commit_reply,
            self.lose_push_reply,
            self.delay_commit,
            self.restart_server,
        ]
        while True:
            yield from self.random.sample(faults, len(faults))

    def supervise(self):
        """Start again any worker that found no server when it started."""
        for place, worker in enumerate(self.workers):
            if worker.poll() is not None:
                assert worker.returncode == 1, f"a worker died with status {worker.returncode}"
                self.workers[place] = self.site.start_worker(self.workers_proxy.url)

    def kill_worker(self):
        return self._replace_worker(signal.SIGKILL)

    def stop_worker(self):
        return self._replace_worker(signal.SIGTERM)

    def pause_worker(self):
        worker = self.random.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        pause = LEASE_SECONDS * self.random.uniform(0.5, 1.5)
        self._later(pause, worker.send_signal, signal.SIGCONT)
        return True

    def cut_connections(self):
        self.workers_proxy.cut()
        self.producers_proxy.cut()
        return True

    def lose_commit_reply(self):
        return self._springs(self.workers_proxy, self.workers_proxy.lose_reply(COMMIT))

    def lose_push_reply(self):
        return self._springs(self.producers_proxy, self.producers_proxy.lose_reply(PUSH))

    def delay_commit(self):
        trap = self.workers_proxy.delay(COMMIT)
        sprang = self._springs(self.workers_proxy, trap)
        self._later(self.random.uniform(0.1, 0.8), trap.opened.set)
        return sprang

    def restart_server(self):
        kill(self.site.server)
        self.site.start_server()
        return True

    def _replace_worker(self, how):
        worker = self.workers.pop(self.random.randrange(len(self.workers)))
        worker.send_signal(how)
        self.workers.append(self.site.start_worker(self.workers_proxy.url))
        return True

    def _springs(self, proxy, trap):
        trap.sprung.wait(2 * LEASE_SECONDS)
        proxy.disarm(trap)
        return trap.sprung.is_set()

    def _later(self, seconds, action, *arguments):
        self.timers.append(threading.Timer(seconds, action, arguments))
        self.timers[-1].start()


def follow_versions(site, replies, over):
    """Every version of each model. Results do not last, so they are read as they come."""
    after = {site.stream(name).key("results").encode(): "0" for name in MODELS}
    versions = {name: [] for name in MODELS}
    while True:
        is_last_look = over.wait(0.1)
        with suppress(redis.ConnectionError, redis.TimeoutError):
            for key, entries in site.raw.xread(after):
                after[key] = entries[-1][0]
                for _, fields in entries:
                    if fields[b"kind"] in (b"update", b"reply"):  # other kinds repeat a version
                        result = json.loads(fields[b"json"])
                        versions[result["model"]].append(result["version"])
                        if (result["model"], result["kind"]) == (TRAINED, "reply"):
                            replies[result["request"]] = result
            if is_last_look:
                return versions


def replay(site, name, given_up):
    """What one undisturbed worker makes of a copy of the stream, less the commands given up.

    Those are known by their senders, since a command that was sent again has several ids.
    """
    copy, after = site.stream(f"replay-{name}"), "-"
    while entries := site.raw.xrange(site.stream(name).key("input"), after, count=500):
        with site.raw.pipeline(transaction=False) as pipeline:
            for _, fields in entries:
                if (b"%(_producer)s:%(_seq)s" % fields).decode() not in given_up:
                    pipeline.xadd(copy.key("input"), fields)
            pipeline.execute()
        after = b"(" + entries[-1][0]
    return copy.drain()


def fault_run(folder, faults, rows, seed, workers=3, steps_per_train=STEPS_PER_TRAIN):
    """Raises AssertionError if anything was lost or doubled.

    Returns the faults, the models, and how many trains ended with each status.
    """
    struck, faults_over, run_over = Counter(), threading.Event(), threading.Event()
    with Site(folder) as site, ThreadPoolExecutor(len(MODELS) + 1) as threads:
        try:
            saboteur = Saboteur(site, workers, seed)
            client = site.enter_context(Client(saboteur.producers_proxy.url, patience=60))
            trainer = Trainer(steps_per_train)
            watcher = threads.submit(follow_versions, site, trainer.replies, run_over)
            eventually(lambda: client.workers() == workers)
            producers = {}
            for number, (name, traffic) in enumerate(MODELS.items()):
                client.model(name).configure(mode="sgd", keep=2**40, **traffic.options)
                share = client.model(name), rows, [seed, number], trainer
                producers[name] = threads.submit(
                    produce, *share, lambda: (struck.total() + 1) / faults, faults_over
                )
            schedule, misses = saboteur.schedule(), 0
            while struck.total() < faults:
                # Most faults start a train afresh, so without a lull none might ever end.
                eventually(
                    lambda: (
                        saboteur.supervise()
                        or trainer.ended() >= struck.total() // FAULTS_PER_TRAIN
                    )
                )
                fault = next(schedule)
                hit = fault()
                struck[fault.__name__] += hit
                misses += not hit
                assert misses <= faults, f"nothing is moving:\n{site.workers_log()}"
                time.sleep(SECONDS_PER_FAULT * saboteur.random.uniform(0.2, 1))
                saboteur.supervise()
            faults_over.set()
            for timer in saboteur.timers:
                timer.join()
            sent = {name: producer.result() for name, producer in producers.items()}
            eventually(lambda: saboteur.supervise() or client.workers())
            models = {name: client.model(name).sync(timeout=120) for name in MODELS}
        finally:
            faults_over.set()
            run_over.set()

        for name, versions in watcher.result().items():
            wrong = [pair for pair in enumerate(versions, 1) if pair[0] != pair[1]]
            assert not wrong, "{}: where version {} was due, {} came".format(name, *wrong[0])
            assert len(versions) == models[name].version, f"{name}: versions are missing"
        trains, given_up = trainer.outcomes()
        assert "Traceback" not in site.workers_log(), site.workers_log()
        for worker in saboteur.workers:
            worker.terminate()
            worker.wait()
        eventually(lambda: not client.workers())
        for name, model in models.items():
            counts = model.rows, model.lost, model.rejected
            assert counts == (sent[name], 0, 0), f"{name}: sent {sent[name]}, counted {counts}"
            theta = replay(site, name, given_up if name == TRAINED else ()).theta
            assert model.theta == theta, f"{name}: θ is {model.theta}, and replays as {theta}"
    return struck, models, trains


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        struck, models, trains = fault_run(Path(folder), **vars(parser.parse_args()))
    for fault, count in sorted(struck.items()):
        print(f"{count:>4} × {fault.replace('_', ' ')}")
    for status, count in sorted(trains.items()):
        print(f"{count:>4} × a train that ended as {status}")
    for name, model in models.items():
        size = f"{model.rows:,} rows of {len(model.features)} features"
        print(f"{name}: {size} in {model.version:,} versions, θ starts {model.theta['y'][:4]}")
    print("Each θ equals its replay bit for bit, and no version is missing or repeated.")


if __name__ == "__main__":
    main()

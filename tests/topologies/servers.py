"""Real servers on loopback, each with TLS, client certificates and the manual's ACL users."""

import re
from contextlib import ExitStack
from functools import partial
from urllib.parse import quote, urlencode

import redis
import trustme
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.processes import ROOT, background, eventually, free_port
from thetastream.embedded.binary import find_server

PASSWORD = "hunter2/@:#?&,%hunter2"
ADMIN = "admin-secret"
SERVICE = "theta"
USERS = {
    "worker": ["A worker"],
    "client": ["A client"],
    "archivist": ["A client", "A client that also backs up and restores"],
}


def documented_rule(name):
    """The ACL rule that the manual gives under this comment."""
    manual = (ROOT / "docs/operations.md").read_text()
    return re.search(rf"^# {name}\n((?:[~+].*\n)+)", manual, re.MULTILINE)[1].split()


def user_line(user, *rules):
    words = [word for rule in rules for word in documented_rule(rule)]
    return f"user {user} on >{PASSWORD} {' '.join(words)}"


def make_certificate(folder):
    """A new authority, and its certificate for 127.0.0.1 alone."""
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    pems = {
        "ssl_ca_certs": authority.cert_pem,
        "ssl_certfile": issued.cert_chain_pems[0],
        "ssl_keyfile": issued.private_key_pem,
    }
    for option, pem in pems.items():
        pem.write_to_path(folder / f"{option}.pem")
    return {option: str(folder / f"{option}.pem") for option in pems}


class Servers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.tls = folder, make_certificate(folder)
        self.nodes, self.scheme, self.entrances, self.path, self.options = [], "rediss", [], "", {}

    def url(self, user, password=PASSWORD, **options):
        hosts = ",".join(f"127.0.0.1:{node.port}" for node in self.entrances)
        login = f"{user}:{quote(password, safe='')}@" if user else ""
        query = urlencode({k: v for k, v in (self.tls | self.options | options).items() if v})
        return f"{self.scheme}://{login}{hosts}{self.path}?{query}"

    def single(self):
        self.entrances = [self._data_node()]
        return self

    def cluster(self):
        self.scheme = "rediss+cluster"
        self.entrances = [self._cluster_node() for _ in range(3)]
        for node, slots in zip(self.nodes, [(0, 5460), (5461, 10922), (10923, 16383)], strict=True):
            node.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        self._await_agreement()
        return self

    def grow(self):
        node = self._cluster_node()
        self._await_agreement()
        return node

    def replicate(self, primary):
        """A new node of the Cluster, once every node knows whose replica it is."""
        replica = self.grow()
        replica.execute_command("CLUSTER", "REPLICATE", primary.id)
        eventually(lambda: replica.info()["master_link_status"] == "up")
        for node in self.nodes:
            eventually(partial(node.execute_command, "CLUSTER", "REPLICAS", primary.id))
        return replica

    def sentinel(self):
        primary = self._data_node()
        replica = self._data_node(f"replicaof 127.0.0.1 {primary.port}")
        eventually(lambda: replica.info()["master_link_status"] == "up")
        watch = [
            user_line("watcher", "On the Sentinels"),
            f"sentinel monitor {SERVICE} 127.0.0.1 {primary.port} 1",
            f"sentinel auth-pass {SERVICE} {ADMIN}",
            f"sentinel down-after-milliseconds {SERVICE} 2000",
            f"sentinel failover-timeout {SERVICE} 5000",
        ]
        self.entrances = [sentinel := self._start(watch, "--sentinel")]
        eventually(lambda: [r for r in sentinel.sentinel_slaves(SERVICE) if r["runid"]])
        self.scheme, self.path = "rediss+sentinel", f"/{SERVICE}/2"
        self.options = {"sentinel_username": "watcher", "sentinel_password": PASSWORD}
        return self

    def _cluster_node(self):
        bus = free_port()
        settings = "cluster-enabled yes", "tls-cluster yes", "cluster-allow-replica-migration no"
        node = self._data_node(*settings, f"cluster-port {bus}", also="On a Cluster")
        node.execute_command("CLUSTER", "SET-CONFIG-EPOCH", len(self.nodes))
        node.id = node.execute_command("CLUSTER", "MYID")
        for other in self.nodes[:-1]:
            other.execute_command("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        return node

    def _await_agreement(self):
        def agrees(node):
            known = node.execute_command("CLUSTER", "NODES")
            is_up = b"cluster_state:ok" in node.execute_command("CLUSTER", "INFO")
            return is_up and all(other.id in known for other in self.nodes)

        eventually(lambda: all(map(agrees, self.nodes)))

    def _data_node(self, *settings, also="With a database other than 0"):
        users = [user_line(user, *rules, also) for user, rules in USERS.items()]
        usual = 'save ""', f"masterauth {ADMIN}", "repl-diskless-sync-delay 0"
        self.nodes.append(self._start([*users, *usual, *settings]))
        return self.nodes[-1]

    def _start(self, settings, *flags):
        port = free_port()
        (folder := self.folder / str(port)).mkdir()
        common = f"""
            bind 127.0.0.1
            port 0
            tls-port {port}
            tls-replication yes
            tls-ca-cert-file {self.tls["ssl_ca_certs"]}
            tls-cert-file {self.tls["ssl_certfile"]}
            tls-key-file {self.tls["ssl_keyfile"]}
            requirepass {ADMIN}
            logfile server.log
        """
        (folder / "server.conf").write_text("\n".join([common, *settings, ""]))
        process = self.enter_context(background(find_server(), "server.conf", *flags, cwd=folder))
        self.callback(process.kill)
        once = Retry(NoBackoff(), 0)
        node = redis.Redis(
            "127.0.0.1", port, password=ADMIN, ssl=True, protocol=2, retry=once, **self.tls
        )
        node.port, node.process = port, process

        def answers():
            assert process.poll() is None, process.stdout.read()
            try:
                return node.ping()
            except redis.ConnectionError:
                return False

        eventually(answers)
        return self.enter_context(node)

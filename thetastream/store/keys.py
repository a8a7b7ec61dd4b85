"""Every key, spelt once. The braces keep all of a model's keys in one Cluster slot."""

import re

from thetastream.schemas.limits import MODEL_NAME, check_model_name

WORKERS, MODELS, NEW_MODELS, HAZARD = (
    f"theta:{name}" for name in ("workers", "models", "new-models", "hazard")
)
INPUT_PATTERN = "theta:{*}:input"
_INPUT = re.compile(rf"theta:\{{({MODEL_NAME.pattern})\}}:input".encode())


class Keys:
    def __init__(self, model: str) -> None:
        prefix = f"theta:{{{check_model_name(model)}}}:"
        self.name = model
        self.input = prefix + "input"
        self.results = prefix + "results"
        self.rejected = prefix + "rejected"
        self.model = prefix + "model"
        self.state = prefix + "state"
        self.fault = prefix + "fault"
        self.journal = prefix + "journal"
        self.files = prefix + "files"

    @property
    def all(self) -> list[str]:
        """In the order in which every script expects them."""
        return [
            self.input,
            self.state,
            self.results,
            self.rejected,
            self.model,
            self.fault,
            self.journal,
            self.files,
        ]

    @property
    def saved(self) -> dict[str, str]:
        """What a backup holds, by name: streams, strings, hashes and sorted sets, all in `all`."""
        parts = "input", "state", "model", "journal", "files", "results", "rejected"
        return {part: getattr(self, part) for part in parts}


def staged(key: str, token: str) -> str:
    """Where a key is built up during a restore: in the same slot, and unseen by workers."""
    return f"{key}:restoring:{token}"


def model_of(input_key: bytes) -> str | None:
    match = _INPUT.fullmatch(input_key)
    return match[1].decode() if match else None

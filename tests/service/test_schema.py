"""The API keeps to its own OpenAPI schema, on requests that Schemathesis makes up from it."""

import sys

import pytest

from tests.support.processes import output_of

# A body can fit the schema and not the model, as an unknown id does, so a 422 is allowed for it.
# Results never end, and a run need not, so `train` gets a model that has no rows.
# So does `reset`, which would leave the others nothing to work on.
CONFIGURATION = """
seed = 1
request-timeout = 30
generation = { max-examples = 10, database = "none" }
phases.stateful.enabled = false
checks.positive_data_acceptance.enabled = false
checks.not_a_server_error.expected-statuses = ["2xx", "4xx"]

[[operations]]
include-path-regex = "/results$"
enabled = false

[[operations]]
include-path-regex = "/(predict|forecast|labels|rows|save|pin|unpin|cancel|history|rejections)$"
parameters = { "path.name" = "a" }

[[operations]]
include-path-regex = "/(train|reset)$"
parameters = { "path.name" = "empty" }
"""


@pytest.mark.thorough
def test_schemathesis_finds_nothing(a, web, client, tmp_path):
    client.model("empty").configure()
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    command = sys.executable, "-m", "schemathesis.cli", "run", f"{web}/openapi.json"
    said = output_of(*command, cwd=tmp_path)
    operations = sum(map(len, a.get(f"{web}/openapi.json").json()["paths"].values()))
    assert f"Tested: {operations - 1}" in said

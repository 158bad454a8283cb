"""docs/clients/quick-start.md, run as it is written. Only the two addresses are this stack's."""

import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cardclash_stack.settings import Settings
from tests.web.browser import ROOT

# Short, but there: a client that does not wait for the clash to open is refused.
SETTINGS = {"reveal_pause_s": 0.05}

PAGE = (ROOT / "docs/clients/quick-start.md").read_text()
ADDRESSES, PYTHON, SET_UP, CONNECT, GRPC, GRPCURL = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
TYPESCRIPT = ROOT / "examples/typescript"
# `make test` has installed the packages, so the page's `npm install` need not wait for a registry.
NPM_OFFLINE = {
    "npm_config_prefer_offline": "true",
    "npm_config_audit": "false",
    "npm_config_update_notifier": "false",
}


def run(stack, script, directory=ROOT):
    with subprocess.Popen(
        ["sh", "-ec", script],
        cwd=directory,
        env={**os.environ, "GRPC": stack.grpc, "WEB": stack.web, **NPM_OFFLINE},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            output, _ = shell.communicate(timeout=120)
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
    assert shell.returncode == 0, output
    return output


@pytest.fixture(scope="module")
def generated(stack):
    run(stack, SET_UP)


def test_the_page_names_the_default_addresses():
    grpc, web = (Settings.model_fields[name].default for name in ("grpc_address", "web_address"))
    assert f"GRPC={grpc}\nWEB=http://{web}\n" == ADDRESSES


def test_the_typescript_examples_type_check(stack, generated):
    assert run(stack, "npm run --silent check", TYPESCRIPT) == ""


@pytest.mark.parametrize("rival", [(GRPC, TYPESCRIPT), (PYTHON, ROOT)], ids=["grpc-js", "python"])
def test_the_stock_connect_client_plays_a_paid_match_against(stack, generated, rival):
    before = stack.sql("SELECT * FROM match.results")
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda job: run(stack, *job), [(CONNECT, TYPESCRIPT), rival]))

    assert len(stack.sql("SELECT * FROM match.results")) == len(before) + 1
    ours, theirs = (re.findall(r"^\d+ \w+ \w+", output, re.MULTILINE) for output in outputs)
    assert ours == theirs and len(ours) >= 15
    endings = {re.search(r"([A-Z]+):?\s[Yy]ou have (\d+) coins", out).groups() for out in outputs}
    assert endings in ({("WIN", "10100"), ("LOSS", "9900")}, {("DRAW", "10000")})


def test_grpcurl_signs_in_and_plays_a_clash_with_reflection_alone(stack):
    output = run(stack, GRPCURL)
    assert "cardclash.v1.PlayService\n" in output
    match = json.loads(output[output.index('{\n  "match"') :])["match"]
    [clash] = match["state"]["card_clash"]["clashes"]
    seat = match.get("seat", 0)
    assert (clash["slots"][seat], clash["timed_out"][seat]) == (0, False)
    assert match["state"]["proof"]["entropy"][seat]


def test_the_api_pages_command_fetches_the_protos_of_an_errors_details(stack, tmp_path):
    [command] = re.findall(r"(?m)^for type in .*", (ROOT / "docs/clients/api.md").read_text())
    run(stack, command.replace("127.0.0.1:50051", stack.grpc), tmp_path)
    assert "message Status " in (tmp_path / "google/rpc/status.proto").read_text()
    assert "message RetryInfo " in (tmp_path / "google/rpc/error_details.proto").read_text()

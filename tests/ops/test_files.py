"""What can be checked of deploy/ without running it."""

import functools
import re
import shlex
import sys
from pathlib import Path

import typer.main
import yaml

from cardclash_cards.card_set import DECK_SIZE
from cardclash_cli.main import build_app
from cardclash_engine.card_clash.rules import LAST_CLASH
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.settings import variable
from cardclash_stack.prometheus import RULES
from cardclash_stack.settings import Settings
from tests.ops.deployment import DOCKERFILE, compose_config, make_secrets
from tests.ops.tools import DEPLOY, ROOT, installed, promtool, run

ALERTS = re.findall(r"- alert: (\w+)", RULES.read_text())
SETTINGS = set(map(variable, Settings.model_fields))
MANUAL = ("operations", "deploy", "monitoring", "runbook", "backup", "upgrading", "proxies")


@functools.cache
def manifests():
    return run(installed("kustomize"), "build", DEPLOY)


def objects(*kinds):
    return {
        found["metadata"]["name"]: found
        for found in yaml.safe_load_all(manifests())
        if found["kind"] in kinds
    }


@functools.cache
def compose():
    return yaml.safe_load(compose_config(make_secrets()).stdout)["services"]


def test_the_stack_and_the_deployments_have_one_file_of_rules():
    deployed = DEPLOY / "prometheus/rules.yml"
    assert RULES.samefile(deployed)
    assert not deployed.is_symlink(), "Compose mounts only its folder"


def test_promtool_accepts_the_rules_and_composes_configuration():
    # Debian builds it without Kubernetes discovery, so it cannot read kubernetes.yml.
    run(promtool(), "check", "config", DEPLOY / "prometheus/prometheus.yml")


def test_every_alert_fires_and_clears_in_promtools_unit_tests():
    files = sorted(DEPLOY.glob("prometheus/*.test.yml"))
    cases = [case for file in files for case in yaml.safe_load(file.read_text())["tests"]]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == set(ALERTS)
    run(promtool(), "test", "rules", *files)


def test_every_alert_has_a_runbook_entry_with_something_to_run():
    entries = dict(
        re.findall(
            r"(?ms)^### (\w+)\n(.*?)(?=^##|\Z)", (ROOT / "docs/operators/runbook.md").read_text()
        )
    )
    assert sorted(entries) == sorted(ALERTS)
    assert [alert for alert, text in entries.items() if "```" not in text] == []


def test_every_command_option_and_setting_that_the_manual_gives_exists():
    text = "".join((ROOT / f"docs/operators/{page}.md").read_text() for page in MANUAL)
    assert set(re.findall(r"CARDCLASH_[A-Z_]*[A-Z]\b", text)) <= SETTINGS
    lines = re.findall(r"(?m)(?:^|`|\$ )cardclash ([a-z][^`\n#|>]*)", text)
    assert len(lines) > 30
    root = typer.main.get_command(build_app())
    for line in lines:
        command, words = root, shlex.split(line)
        while hasattr(command, "commands") and words:
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line


def test_the_manifests_fit_kubernetes_own_schemas(tmp_path):
    (tmp_path / "all.yaml").write_text(manifests())
    validator = Path(sys.executable).with_name("kubernetes-validate")
    said = run(validator, "--strict", "-k", "1.33", tmp_path / "all.yaml")
    assert said.count(" passed for ") == manifests().count("\nkind: ")


def test_every_service_has_probes_resources_and_a_disruption_budget():
    assert objects("Deployment").keys() == set(SERVICES) <= objects("PodDisruptionBudget").keys()
    for name, deployment in objects("Deployment").items():
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        assert container["args"] == compose()[name]["command"]
        assert container["livenessProbe"]["httpGet"]["path"] == "/livez"
        assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
        assert container["resources"].keys() == {"requests", "limits"}


def test_a_pod_gets_no_unknown_setting_and_no_secret_that_the_manual_does_not_make():
    keys = set(make_secrets()) | set(
        re.findall(r"\w+_URL", (ROOT / "docs/operators/deploy.md").read_text())
    )
    assert set(re.findall(r"CARDCLASH_\w+", manifests() + DOCKERFILE)) <= SETTINGS
    for workload in objects("Deployment", "Job", "StatefulSet").values():
        pod = workload["spec"]["template"]["spec"]
        assert pod["enableServiceLinks"] is False
        assert pod["securityContext"]["runAsNonRoot"]
        defined = set()
        for entry in pod["containers"][0]["env"]:
            assert set(re.findall(r"\$\((\w+)\)", entry.get("value", ""))) <= defined
            defined.add(entry["name"])
            if secret := entry.get("valueFrom", {}).get("secretKeyRef"):
                assert secret["key"] in keys


def test_the_grace_period_outlasts_the_longest_match_with_three_outages():
    # A turn takes two cards from a lane's piles. Only its winner can revive, and only one card.
    turns = max(LAST_CLASH, 2 * DECK_SIZE - 1)
    clocks = Settings()
    longest_s = clocks.ready_s + turns * (clocks.turn_s + clocks.reveal_pause_s)
    pod = objects("Deployment")["match"]["spec"]["template"]["spec"]
    grace_s = pod["terminationGracePeriodSeconds"]
    assert grace_s > longest_s + 3 * clocks.grace_s
    assert compose()["match"]["stop_grace_period"] == f"{grace_s // 60}m{grace_s % 60}s"


def test_no_secret_has_a_default():
    secrets = make_secrets()
    assert not set(secrets.values()) & set(make_secrets().values())
    uses = re.findall(r"\$\{(\w+)(.*?)\}", (DEPLOY / "compose.yaml").read_text())
    assert {name for name, _ in uses} <= secrets.keys()
    # These two fall back to no key, so that release 0.1.0's .env still works.
    optional = {("MATCH_SEAL_KEYS", ":-"), ("WALLET_SEAL_KEYS", ":-")}
    assert {use for use in uses if use[1] != ":?"} == optional
    del secrets["TOKEN_KEYS"]
    refused = compose_config(secrets)
    assert refused.returncode and "TOKEN_KEYS" in refused.stderr
    assert objects("Secret") == {}


def test_the_image_copies_what_exists_and_does_not_run_as_root():
    for sources in re.findall(r"(?m)^COPY (?!--)(.*) \S+$", DOCKERFILE):
        for source in sources.split():
            assert (ROOT / source).exists()
            assert f"\n!{source}\n" in (DEPLOY / "Dockerfile.dockerignore").read_text()
    for stage in DOCKERFILE.split("FROM base")[1:]:
        assert "\nUSER 65534:65534\n" in stage

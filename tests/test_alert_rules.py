"""The chart's alert rules, run by Prometheus' own tool on made-up series."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client import generate_latest

from differentia.server._telemetry import Telemetry

CHART = Path(__file__).parents[1] / "deploy/helm/differentia"
RULES = CHART / "alert-rules.yaml"
STEPS = 12 * 24  # of five minutes: a usual day, and then a day in which one thing is wrong

# Each series, with how much it rises in a step. The gauges have their values.
COUNTERS = {
    'differentia_calls_total{code="OK"}': 100,
    'differentia_calls_total{code="INTERNAL"}': 0,
    'differentia_calls_total{code="RESOURCE_EXHAUSTED"}': 0,
    'differentia_call_seconds_bucket{rpc="Diagnose", le="2.5"}': 100,
    'differentia_call_seconds_bucket{rpc="Diagnose", le="5.0"}': 100,
    'differentia_call_seconds_bucket{rpc="Diagnose", le="+Inf"}': 100,
    "differentia_load_failures_total{}": 0,
    'differentia_network_answers_total{network="ward"}': 100,
    'differentia_triages_total{network="ward", level="3"}': 100,
    'differentia_warnings_total{network="ward", warning="RECORD_USED"}': 100,
    'differentia_record_used_share_sum{network="ward"}': 60,
    'differentia_record_used_share_count{network="ward"}': 100,
    'differentia_record_used_findings_sum{network="ward"}': 400,
    'differentia_record_used_findings_count{network="ward"}': 100,
}
GAUGES = {
    "up{}": 1,
    "differentia_database_up{}": 1,
    'differentia_revision{network="ward", instance="a"}': 3,
    'differentia_revision{network="ward", instance="b"}': 3,
}
FAULTS = {
    "DifferentiaDown": {"up{}": 0},
    "DifferentiaFailing": {'differentia_calls_total{code="INTERNAL"}': 5},
    "DifferentiaOverloaded": {'differentia_calls_total{code="RESOURCE_EXHAUSTED"}': 5},
    "DifferentiaSlow": {'differentia_call_seconds_bucket{rpc="Diagnose", le="2.5"}': 80},
    "DifferentiaDatabaseDown": {"differentia_database_up{}": 0},
    "DifferentiaRevisionNotLoaded": {"differentia_load_failures_total{}": 30},
    "DifferentiaReplicasDisagree": {'differentia_revision{network="ward", instance="b"}': 4},
    "DifferentiaRecordsLessUsed": {'differentia_record_used_share_sum{network="ward"}': 40},
    "DifferentiaFewerFindings": {'differentia_record_used_findings_sum{network="ward"}': 300},
    "DifferentiaTriageShifted": {'differentia_triages_total{network="ward", level="1"}': 50},
    "DifferentiaWarningRose": {'differentia_warnings_total{network="ward", warning="RECORD_DOUBT"}': 40},
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed; .ci/run does that")


def series_with(fault):
    for name in {**COUNTERS, **GAUGES, **fault}:
        if name in GAUGES:
            values = f"{GAUGES[name]}+0x{STEPS} {fault.get(name, GAUGES[name])}+0x{STEPS}"
        elif name in COUNTERS:
            usual = COUNTERS[name]
            values = f"0+{usual}x{STEPS - 1} {usual * STEPS}+{fault.get(name, usual)}x{STEPS}"
        else:  # it has never been seen before
            values = f"_x{STEPS} 0+{fault[name]}x{STEPS}"
        yield {"series": name.replace("{", '{job="differentia", '), "values": values}


@needs("promtool")
@pytest.mark.slow
@pytest.mark.parametrize("alert", [None, *FAULTS])
def test_each_fault_raises_its_alert_and_no_other(tmp_path, alert):
    firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    check = {"expr": 'group by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30h", "exp_samples": firing}
    case = {"interval": "5m", "input_series": list(series_with(FAULTS.get(alert, {}))), "promql_expr_test": [check]}
    plan = {"rule_files": [str(RULES)], "evaluation_interval": "5m", "tests": [case]}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    done = subprocess.run(["promtool", "test", "rules", tmp_path / "plan.json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_rule_is_tried_and_names_only_metrics_that_the_server_has():
    text = RULES.read_text()
    assert set(re.findall(r"alert: (\w+)", text)) == set(FAULTS)
    served = set(re.findall(r"# TYPE (\w+)", generate_latest(Telemetry().registry).decode()))
    used = {re.sub("_(sum|count|bucket)$", "", name) for name in re.findall(r"differentia_\w+", text)}
    assert used <= served


@needs("helm")
def test_the_chart_watches_its_own_release_alone():
    settings = "image.repository=differentia,alerts.enabled=true,alerts.labels.release=metrics"
    command = ["helm", "template", "ward", CHART, "--namespace", "clinic", "--set", settings]
    rendered = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    by_kind = {manifest["kind"]: manifest for manifest in yaml.safe_load_all(rendered) if manifest}
    service = by_kind["Service"]["metadata"]
    assert by_kind["ServiceMonitor"]["spec"]["selector"]["matchLabels"].items() <= service["labels"].items()
    assert by_kind["PrometheusRule"]["metadata"]["labels"]["release"] == "metrics"
    rules = [rule for group in by_kind["PrometheusRule"]["spec"]["groups"] for rule in group["rules"]]
    assert len(rules) == len(FAULTS)
    for rule in rules:
        for selector in re.findall(r"\{.*?\}", rule["expr"]):
            assert f'namespace="clinic", job="{service["name"]}"' in selector

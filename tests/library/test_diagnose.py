"""`diagnose` on made-up logs: each sign, its healthy look-alike, and every form of input."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from typer import Typer
from typer.testing import CliRunner

from rlcamp import diagnose
from rlcamp.cli import clinic
from rlcamp.errors import InputError
from rlcamp.logs.files import LogFiles

ROWS = 60


def line(*points):
    return np.interp(np.linspace(0, len(points) - 1, ROWS), range(len(points)), points)


def history(**changes):
    """A run that masters its task, with some columns changed, or removed by None."""
    columns = {
        "TotalNSamples": 2048 * np.arange(1, ROWS + 1),
        "AverageReturn": line(20, 300, 500, 500),
        "MinReturn": line(9, 100, 500, 500),
        "MaxReturn": line(60, 500, 500, 500),
        "Entropy": line(0.69, 0.5, 0.4),
        "ExplainedVariance": line(0, 0.9, 0.9),
        "ValueLoss": line(100, 100, 0.01, 0.01),
        "ApproxKL": line(0.01, 0.002),
    } | changes
    kept = {key: np.broadcast_to(x, ROWS).tolist() for key, x in columns.items() if x is not None}
    return [dict(zip(kept, row, strict=True)) for row in zip(*kept.values(), strict=True)]


STUCK = {"AverageReturn": line(20, 40, 40, 40), "MaxReturn": 120}
LUCKY_FIRST = {"AverageReturn": line(-150, -400, *[-85] * 9), "MinReturn": -500, "MaxReturn": -62}
CERTAIN = np.where(np.arange(ROWS) < 4, 0.69, 0.001)
Q_LEARNING = {"ExplainedVariance": None, "ValueLoss": None, "ApproxKL": None, "Epsilon": 0.01}
Q_LEARNING |= {"Entropy": 0.03, "AverageQ": line(0, 90)}
COLLAPSED = history(**STUCK, Entropy=CERTAIN)
CRITIC = "critic explains nothing"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"Entropy": CERTAIN, **STUCK}, ["entropy collapse"]),
        ({"Entropy": 0, "AverageReturn": 9, "MaxReturn": 11}, ["entropy collapse"]),
        ({"Entropy": line(0.69, 0.3, 0.01, 0.01)}, []),
        ({"Entropy": line(0.69, 0.3, 0.01, 0.01), **LUCKY_FIRST}, []),
        ({"Entropy": line(0.69, 0.01, 0.4), **STUCK}, []),
        ({"Entropy": line(1.4, -0.3), "AveragePolicyStd": line(1, 0.18), **STUCK}, []),
        (
            {"Entropy": line(1.4, -3), "AveragePolicyStd": line(1, 0, 0), **STUCK},
            ["entropy collapse"],
        ),
        ({"Entropy": line(1.4, -3, -3), **STUCK}, ["entropy collapse"]),
        ({"ExplainedVariance": 0.01, "ValueLoss": 100}, [CRITIC]),
        ({"ExplainedVariance": line(0, 0.9, -5, -5)}, []),
        ({"ExplainedVariance": line(0, 0.9, -5, -5), "ValueLoss": 100, **STUCK}, [CRITIC]),
        ({"ExplainedVariance": 0, "AverageReturn": 0, "MinReturn": 0, "MaxReturn": 0}, []),
        ({"ApproxKL": line(0.01, 0.01, 0.3)}, ["KL blow-up"]),
        ({"ApproxKL": None, "KL": np.where(np.arange(ROWS) == 7, np.inf, 0.01)}, ["KL blow-up"]),
        ({"ApproxKL": np.where(np.arange(ROWS) == 7, 0.15, 0.01)}, []),
        ({"ApproxKL": 1, "Entropy": CERTAIN, **STUCK}, ["KL blow-up", "entropy collapse"]),
        (Q_LEARNING | STUCK, []),
        (Q_LEARNING | STUCK | {"AverageQ": line(0, 1e5)}, ["values diverge"]),
        (Q_LEARNING | {"AverageReturn": line(22, 10, 10), "MaxReturn": 60}, [CRITIC]),
    ],
)
def test_tells_each_sign_from_its_look_alike(changes, expected):
    assert [finding.kind for finding in diagnose(history(**changes)).findings] == expected


def test_says_what_when_and_what_to_try():
    diagnosis = diagnose(COLLAPSED)
    (finding,) = diagnosis.findings
    assert (finding.iteration, finding.step) == (5, 10_240)
    assert "from 0.69 to 0.001" in finding.seen
    assert "step 10,240" in repr(diagnosis)
    assert "<code>learning_rate</code>" in diagnosis._repr_html_()


def test_says_what_a_short_run_does_not_show():
    diagnosis = diagnose(history(ExplainedVariance=0)[:3])
    assert not diagnosis.findings and "critic was not judged" in repr(diagnosis)


def test_judges_each_policy_by_its_own_return():
    rows = [
        {
            "learner/p0/Entropy": sick["Entropy"],
            "learner/<p1>/Entropy": sick["Entropy"],
            "policy_reward_mean/p0": well["AverageReturn"],
            "policy_reward_mean/<p1>": 9.0,
            "AverageReturn": well["AverageReturn"] + 9,
        }
        for well, sick in zip(history(), COLLAPSED, strict=True)
    ]
    diagnosis = diagnose(rows)
    assert [finding.policy for finding in diagnosis.findings] == ["<p1>"]
    assert "<p1>" not in diagnosis._repr_html_()


@pytest.fixture
def log(tmp_path):
    LogFiles(tmp_path).write(COLLAPSED)
    return tmp_path / "progress.csv"


def test_takes_a_trainer_a_folder_and_a_file(log):
    runs = SimpleNamespace(history=COLLAPSED), log.parent, str(log)
    assert all(diagnose(run) == diagnose(COLLAPSED) for run in runs)


def test_reads_what_a_spreadsheet_saves(log):
    rows = list(csv.reader(log.read_text().splitlines()))
    lines = [";".join(cell.replace(".", ",") for cell in row) + ";" for row in rows]
    lines[0] = lines[0].replace("Return", " return").replace("NSamples", "_n_samples")
    log.write_bytes("\r\n".join(["My run", *lines[:3], ";;;", *lines[3:], ""]).encode("utf-8-sig"))
    assert diagnose(log) == diagnose(COLLAPSED)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no iterations"),
        ("TotalNSamples,Entropy\n", "no iterations"),
        ("name,mark\nA,3\n", "a row of column names"),
        ("TotalNSamples,Entropy\n2048,high\n", "line 2: Entropy is 'high'"),
        ('TotalNSamples,Entropy\n"2,048",0.6\n', "thousands separators"),
        ("TotalNSamples;Entropy\n2.000;1\n", "thousands separators"),
        ('AverageReturn,Entropy\n"-1,325",0.6\n', "'-1,325' for AverageReturn.*which mark"),
        ("TotalNSamples,Entropy\n2048,0,6\n", "more cells"),
        ("TotalNSamples,Entropy\n4096,0.5\n2048,0.6\n", "Sort it"),
        ("Entropy,entropy\n0.5,0.6\n", "two columns"),
    ],
)
def test_a_bad_file_is_named(log, text, words):
    log.write_text(text)
    with pytest.raises(InputError, match=words):
        diagnose(log)


def test_other_things_are_refused(tmp_path):
    for run, words in (
        ([COLLAPSED, COLLAPSED], "one run at a time"),
        ([{"Entropy": "0.5"}], "no number"),
        ([{"Loss": 1.0}], "none of the numbers"),
        (tmp_path, "has no progress.csv"),
        (tmp_path / "missing.csv", "cannot be read"),
    ):
        with pytest.raises(InputError, match=words):
            diagnose(run)


def test_command(log):
    app = Typer()
    app.command()(clinic.diagnose)
    result = CliRunner().invoke(app, [str(log.parent), "--json"])
    assert (result.exit_code, json.loads(result.stdout)["findings"][0]["step"]) == (1, 10_240)
    LogFiles(log.parent / "well").write(history())
    result = CliRunner().invoke(app, [str(log.parent / "well")])
    assert result.exit_code == 0 and "No sign of trouble in 60 iterations" in result.stdout

"""What a learner is told about answers typed into a lab file."""

import codecs
import os
from contextlib import nullcontext

import pytest

from rlcamp import check, engines
from rlcamp.checking.attempt import attempt
from rlcamp.checking.cards import verdict_card
from rlcamp.checking.checker import Checker
from rlcamp.notebook import CheckFailedError

NAME = "returns.compute_cumulative_returns"
HEAD = "right = compute_cumulative_returns\ndef compute_cumulative_returns(r, b, discount):\n    "


def verdict(course, name=NAME):
    (only,) = Checker(course).check(name)
    return only


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("return (r", "SyntaxError"),
        ("return r[1000]", "IndexError"),
        ("return nme", "NameError"),
        ("return r if r > 0 else b", "take single values"),
        ("return r + b", "shapes do not fit"),
        ("return input('rewards?')", "waits for the keyboard"),
        ("breakpoint()", "waits for the keyboard"),
        ("import sys; sys.exit(0)", "sys.exit()"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("import os; os._exit(0)", "ended Python itself"),
        ("import ctypes; ctypes.string_at(0)", "ended Python itself" if os.name != "nt" else ""),
        ("while True: print('again')", "never ends"),
        ("while True: (lambda: (lambda: 0)())()", "never ends"),
        ("import itertools; return sum(itertools.count())", "never ends"),
    ],
)
def test_code_that_cannot_finish_gets_its_file_and_line(solved, answer, monkeypatch, body, says):
    if says == "never ends":
        monkeypatch.setenv("RLCAMP_TIME_LIMIT", "1")
    line = answer("returns", HEAD + body) + 2
    found = verdict(solved)
    assert (found.status, found.mistake) == ("error", None)
    assert says in found.message and f"labs/returns.py, line {line}:" in found.message
    assert verdict(solved, "tour.total_reward").status == "pass"


@pytest.mark.parametrize("code", ["while True: pass", "import sys; sys.exit()", "input()", "1 / 0"])
def test_so_does_code_at_the_top_of_an_imported_lab(solved, answer, monkeypatch, code):
    monkeypatch.setenv("RLCAMP_TIME_LIMIT", "1")
    line = answer("returns", code)
    for found in Checker(solved).check("returns"):
        assert found.status == "error" and f"labs/returns.py, line {line}:" in found.message


def test_endless_recursion_points_at_the_function(solved, answer):
    line = answer("returns", HEAD + "return compute_cumulative_returns(r, b, discount)") + 1
    found = verdict(solved)
    assert "RecursionError" in found.summary
    assert found.place.partition(":")[0] in (f"labs/returns.py, line {n}" for n in (line, line + 1))


def test_a_missing_return_is_named(solved, answer):
    line = answer("returns", HEAD + "right(r, b, discount)") + 1
    assert "`return` missing" in verdict(solved).message
    assert f"labs/returns.py, line {line}" in verdict(solved).message


def test_a_renamed_function_and_a_deleted_file(solved):
    path = solved.labs / "tour.py"
    path.write_text("\n\ndef total_rewards(rewards):\n    return sum(rewards)\n")
    assert "renamed to total_rewards, on line 3" in verdict(solved, "total_reward").message
    path.unlink()
    assert "rlcamp reset tour" in verdict(solved, "total_reward").message


@pytest.mark.parametrize(
    ("result", "says"),
    [
        ("-G", "opposite sign"),
        ("3 * G", "3 times what it should be"),
        ("G + 7", "by a constant, +7"),
        ("np.roll(G, 1)", "shifted by a step"),
        ("G[:, None]", "has shape (3, 1), and should have shape (3,)"),
        ("G * np.nan", "NaN"),
        ("0 * G", "always 0"),
        ("(x for x in G)", "is a generator"),
        ("'done'", "is a str"),
        ("[None] * len(G)", "is a list"),
        ("np.sin(G)", "no known mistake"),
    ],
)
def test_an_unknown_mistake_is_described_from_outside(solved, answer, result, says):
    answer("returns", HEAD + f"G = right(r, b, discount); return {result}")
    found = verdict(solved)
    assert (found.status, found.mistake) == ("fail", None)
    assert says in found.summary and "expected" in found.message


def test_wrong_only_at_episode_ends(solved, answer):
    answer(
        "gae",
        "right = td_errors\ndef td_errors(v, f, d, r): return right(v, f, d, r) + 9 * (d == 0)",
    )
    assert "only at episode ends" in verdict(solved, "td_errors").summary


def test_changing_an_input_fails(solved, answer):
    answer("returns", HEAD + "G = right(r, b, discount); b[0] = 0; return G")
    assert verdict(solved).mistake == "input-changed" and "`baselines`" in verdict(solved).summary


def test_overwriting_an_input_is_not_taken_for_an_integer_buffer(solved, answer):
    answer("returns", HEAD + "r[:] = right(r, b, discount); return r")
    assert verdict(solved).mistake == "input-changed"


def test_a_mistake_is_named_through_a_second_one(solved, answer):
    answer("returns", HEAD + "return right(r, 0 * b, discount).astype(r.dtype)")
    assert verdict(solved).mistake == "ignores-final-value"


def test_an_enormous_result_is_refused(solved, answer):
    answer("returns", HEAD + "return np.zeros(10**7)")
    assert "far too big" in verdict(solved).message


def test_a_lab_is_ordinary_python(solved, answer):
    (solved.labs / "mine.py").write_text("def twice(x): return 2 * x\n")
    body = "import os; os.write(1, b'raw\\n'); print('x' * 10**6); "
    body += "return twice(right(r, b, discount)) / 2"
    answer("returns", "from .mine import twice\nprint('hello')\n" + HEAD + body)
    assert verdict(solved).status == "pass"


def test_windows_files_and_accented_folders(solved, answer, monkeypatch):
    line = answer("returns", HEAD + "while True: pass  # γ") + 2
    path = solved.labs / "returns.py"
    path.write_bytes(codecs.BOM_UTF8 + path.read_text("utf-8").replace("\n", "\r\n").encode())
    monkeypatch.chdir(solved.root.parent)
    moved = type(solved)(solved.root.rename(solved.root.with_name("Zoë's 课程")))
    monkeypatch.setenv("RLCAMP_TIME_LIMIT", "1")
    assert verdict(moved, "discounted_returns").status == "pass"
    assert f"line {line}:\n    while True: pass  # γ" in verdict(moved).message


def test_an_edit_of_equal_length_in_the_same_instant_is_seen(solved, answer):
    answer("returns", HEAD + "return +right(r, b, discount)")
    path = solved.labs / "returns.py"
    assert verdict(solved).status == "pass"
    before = path.stat()
    path.write_text(path.read_text().replace("+right", "-right"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert verdict(solved).status == "fail"


def test_a_mistake_is_reported_once_where_it_was_made(solved, answer):
    answer("returns", "def discounted_returns(rewards, discounts, final_value): return rewards")
    found = verdict(solved, "vtrace.from_importance_weights")
    assert (found.status, found.mistake) == ("todo", None)
    assert "returns.discounted_returns" in found.message
    assert verdict(solved, "gae.td_errors").status == "pass"


def test_so_is_one_in_a_later_exercise_that_an_earlier_one_calls(solved, answer):
    answer("returns", HEAD + "return discounted_returns(r, discount + 0 * r, b[-1])")
    assert verdict(solved).status == "pass"
    answer("returns", "def discounted_returns(rewards, discounts, final_value): return rewards")
    assert [found.status for found in Checker(solved).check("returns")] == ["todo", "fail", "pass"]


def test_two_answers_that_call_each_other(solved, answer):
    answer("returns", HEAD + "return discounted_returns(r, b, discount)")
    answer("returns", "def discounted_returns(*args): return compute_cumulative_returns(*args)")
    assert [found.status for found in Checker(solved).check("returns")] == ["todo", "error", "pass"]


def test_a_scalar_may_be_updated_in_place(solved, answer):
    answer(
        "a2c",
        "def add_entropy_bonus(loss, h, coef):\n    loss -= coef * F.mean(h)\n    return loss",
    )
    assert verdict(solved, "add_entropy_bonus").status == "pass"


def test_an_answer_that_stands_alone_is_judged_alone(solved, answer):
    answer("returns", "def discounted_returns(*_): raise NotImplementedError")
    answer("gae", "def td_lambda_returns(values, *_): return values")
    assert verdict(solved, "gae.td_lambda_returns").status == "fail"


LOSS = "def surrogate_loss(p, a):\n    w = F.stop_gradient(a)\n    "


@pytest.fixture(params=engines.NAMES)
def on_engine(request, solved, monkeypatch):
    """Check in this process, where Chainer can be made to seem absent."""
    if request.param == "chainer" and not engines.has_chainer():
        pytest.skip("Chainer is not installed")
    monkeypatch.setattr(engines, "has_chainer", lambda: request.param == "chainer")

    def here(course, key):
        inputs = [case.inputs for case in key.cases]
        return attempt(
            course, key.lab, key.function, key.interface, inputs, lambda _: nullcontext()
        )

    return lambda name: Checker(solved, attempt=here).check(name)[0]


@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        ("return -np.mean(p * w)", "numpy-on-variable"),
        ("return -F.mean(np.log(np.exp(p)) * w)", "numpy-on-variable"),
        ("return -F.mean(p * np.asarray(a))", "numpy-on-variable"),
        ("return -np.mean([x * y for x, y in zip(p, w)])", "numpy-on-variable"),
        ("return -F.mean(p * w) if F.sum(w) > -1e9 else 0", "branch-on-variable"),
        ("return max(-F.mean(p * w), -1e9)", "branch-on-variable"),
        ("return -(p * w).mean()", "method-on-variable"),
        ("return -F.mean(p * a.array)", "leaves-the-graph"),
        ("return -float(F.mean(p * w))", "leaves-the-graph"),
        ("import jax.numpy as jnp; return -jnp.mean(p * w)", "one-engine-only"),
        ("import jax; return -F.mean(p * jax.lax.stop_gradient(a))", "one-engine-only"),
        ("return -F.mean(p[range(len(p))] * w)", "index-not-portable"),
        ("return -F.mean((p * w)[F.greater(w, -1e9)])", "index-not-portable"),
        ("p[0] = 1", "writes-into-variable"),
    ],
)
def test_code_that_would_not_train_everywhere_is_explained(on_engine, answer, body, mistake):
    line = answer("pg", LOSS + body) + 2
    found = on_engine("pg.surrogate_loss")
    assert (found.status, found.mistake) == ("fail", mistake), found.message
    assert f"labs/pg.py, line {line}:" in found.message


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        ("print(p, f'{w}', p.shape); return -F.sum(p * w) / len(p)", "pass", ""),
        ("return -(p @ w) / np.float64(np.shape(p)[0])", "pass", ""),
        ("return -sum(p[i] * w[i] for i in range(p.size)) / p.size", "pass", ""),
        (
            "return -F.mean((2 * p - F.stop_gradient(p)) * w)",
            "fail",
            "the gradient for `log_probs`",
        ),
        ("p *= w; return -F.mean(p)", "fail", "changes its input"),
    ],
)
def test_verdicts_on_gradients_agree_across_engines(on_engine, answer, body, status, says):
    answer("pg", LOSS + body)
    found = on_engine("pg.surrogate_loss")
    assert found.status == status and says in found.message, found.message


def test_every_solution_passes_on_either_engine(on_engine, solved):
    for exercise in Checker(solved).key.exercises.values():
        if exercise.interface.uses_engine:
            assert on_engine(exercise.name).status == "pass", exercise.name


def test_a_numpy_check_loads_no_engine(solved, answer, rlcamp):
    body = "import sys; assert not {'jax', 'chainer'} & set(sys.modules); return right(*args)"
    answer("pg", f"right = score_function_gradient\ndef score_function_gradient(*args): {body}")
    result = rlcamp("check", "score_function_gradient", env=os.environ | {"PYTHONVERBOSE": "1"})
    assert result.returncode == 0, result.stdout
    assert "import 'numpy'" in result.stderr
    assert "import 'jax'" not in result.stderr and "import 'chainer'" not in result.stderr


def test_check_raises_briefly_and_keeps_printed_text_as_text(solved, answer, capsys):
    check(NAME)
    answer("returns", HEAD + "print('<img src=x onerror=alert(1)>'); return r")
    with pytest.raises(CheckFailedError) as caught:
        check(NAME)
    assert len(caught.value._render_traceback_()) == 1
    assert "passed" in capsys.readouterr().out
    html = verdict_card(caught.value.verdicts[0]).html
    assert "&lt;img src=x" in html and "<img" not in html

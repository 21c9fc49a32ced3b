import csv
import io
import math

import numpy as np
import pytest
from PIL import Image

from rlcamp import (
    log_action_distribution_statistics,
    log_baseline_statistics,
    log_reward_statistics,
    plots,
)
from rlcamp.errors import InputError
from rlcamp.logs.files import LogFiles
from rlcamp.policies import Categorical, Gaussian, Policy
from rlcamp.rollouts import EpisodeStatistics


def test_reward_statistics_cover_the_last_100_episodes():
    episodes = EpisodeStatistics()
    episodes.record(np.arange(150.0)[:, None], np.ones((150, 1), bool))
    assert log_reward_statistics(episodes) == pytest.approx(
        {
            **{"AverageReturn": 99.5, "MinReturn": 50, "MaxReturn": 149, "StdReturn": 28.86607},
            **{"AverageEpisodeLength": 1, "MinEpisodeLength": 1, "MaxEpisodeLength": 1},
            **{"StdEpisodeLength": 0, "TotalNEpisodes": 150, "TotalNSamples": 150},
        }
    )


@pytest.mark.filterwarnings("error")
def test_no_episodes_yet_keeps_every_key():
    metrics = log_reward_statistics(EpisodeStatistics())
    assert (metrics.pop("TotalNEpisodes"), metrics.pop("TotalNSamples")) == (0, 0)
    assert len(metrics) == 8 and all(map(math.isnan, metrics.values()))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("baselines", "returns", "expected"),
    [
        ([0, 2], [0, 4], 0.75),
        ([[0], [2]], [0, 4], 0.75),
        ([4, 0], [0, 4], -3),
        ([0, 2e-6], [0, 4e-6], 0.75),
        ([0.1] * 3, [0.1] * 3, 1),
        ([0, 0], [0, 0], 1),
        ([1, 2, 3], [0.1] * 3, 0),
    ],
)
def test_explained_variance(baselines, returns, expected):
    assert log_baseline_statistics(baselines, returns) == {
        "ExplainedVariance": pytest.approx(expected)
    }


def test_explained_variance_refuses_another_layout():
    with pytest.raises(InputError, match="shape"):
        log_baseline_statistics(np.ones((2, 3)), np.ones((3, 2)))


def test_categorical_statistics(engine):
    logits = engine.variable([[[7, 7]], [[0, -1000]]])
    assert log_action_distribution_statistics(Categorical(logits)) == pytest.approx(
        {
            "Entropy": np.log(2) / 2,
            "Perplexity": np.sqrt(2),
            "AveragePolicyProb[0]": 0.75,
            "AveragePolicyProb[1]": 0.25,
        }
    )


def test_gaussian_statistics():
    gaussian = Gaussian(np.zeros((3, 2)), np.log([[1, 2]] * 3))
    assert log_action_distribution_statistics(gaussian) == pytest.approx(
        {
            "Entropy": 1.4189385 + 2.1120857,
            "Perplexity": 4 * np.pi * np.e,
            "AveragePolicyStd": 1.5,
            "AveragePolicyStd[0]": 1,
            "AveragePolicyStd[1]": 2,
        }
    )


def test_progress_csv_takes_late_columns_and_is_never_overwritten(tmp_path):
    files, history = LogFiles(tmp_path), []
    for row in ({"a": math.nan}, {"a": 1.5, "b": 2}, {"b": 3}):
        history.append(row)
        files.write(history)
    with pytest.raises(InputError, match="earlier run"):
        LogFiles(tmp_path)
    rows = list(csv.reader(files.path.read_text().splitlines()))
    assert rows == [["a", "b"], ["", ""], ["1.5", "2"], ["", "3"]]


def test_tensorboard_gets_each_value_at_its_step(tmp_path):
    events = pytest.importorskip("tensorboardX.proto.event_pb2")
    files = LogFiles(tmp_path, tensorboard=True)
    history = []
    for steps in (7, 9):  # training may go on after a close
        history.append({"TotalNSamples": steps, "Prob[1]": 0.25, "Unknown": math.nan})
        files.write(history)
        files.close()
    found = set()
    for path in tmp_path.glob("events.*"):
        data = io.BytesIO(path.read_bytes())
        while header := data.read(12):  # length, checksum; then the event and its checksum
            event = events.Event.FromString(
                data.read(int.from_bytes(header[:8], "little") + 4)[:-4]
            )
            found |= {(event.step, v.tag, v.simple_value) for v in event.summary.value}
    assert found == {
        (n, *pair) for n in (7, 9) for pair in [("TotalNSamples", n), ("Prob/1", 0.25)]
    }


def test_a_band_spans_its_seeds_over_the_steps_they_share():
    def history(*points):
        return [{"TotalNSamples": steps, "AverageReturn": value} for steps, value in points]

    runs = [
        history((10, 1), (20, 2)),
        history((5, 0), (25, 20)),
        history((10, 3), (20, 3), (30, 9)),
    ]
    band = plots.band_of(runs)
    assert np.array(band[:4]).tolist() == [[10, 20], [1, 2], [3, 3], [5, 15]]
    (line,) = plots.plot_runs({"mine": runs}).axes[0].lines
    assert line.get_ydata().tolist() == [3, 3] and "3 seeds" in line.get_label()
    with pytest.raises(InputError, match="Did you mean 'AverageReturn'"):
        plots.band_of(runs, "average_return")


def test_an_episode_becomes_an_animation_with_alt_text():
    always_left = Policy({"w0": np.zeros((4, 2)), "b0": np.array([1.0, 0])})
    picture = plots.animate(always_left, "CartPole-v1")
    assert Image.open(io.BytesIO(picture.data)).n_frames == 5
    assert 'alt="Animation of an episode: 11 steps' in picture._repr_html_()

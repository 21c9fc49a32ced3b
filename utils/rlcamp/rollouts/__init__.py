"""Acting in environments and recording what happens."""

from rlcamp.rollouts.collector import Collector, play_episodes
from rlcamp.rollouts.episodes import Episode, EpisodeStatistics
from rlcamp.rollouts.experience import Experience, Trajectory
from rlcamp.rollouts.features import Features, rewards_of, with_rewards
from rlcamp.rollouts.normalizers import RunningMoments
from rlcamp.rollouts.replay import ReplayBuffer

__all__ = [
    "Collector",
    "Episode",
    "EpisodeStatistics",
    "Experience",
    "Features",
    "ReplayBuffer",
    "RunningMoments",
    "Trajectory",
    "play_episodes",
    "rewards_of",
    "with_rewards",
]

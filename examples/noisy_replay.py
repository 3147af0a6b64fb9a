"""A replay wrapper of your own: noise on replayed observations that fades as the run goes on.

python -m spinup.run sac --env FetchReach-v4 --replay her+examples/noisy_replay.py:Noisy --noisy:std 0.001
"""

import spinup
from spinup.buffers import Samples, Wrapper


class Noisy(Wrapper):
    class Config(Wrapper.Config):
        std: float = spinup.setting(0.01, "of the noise at the start", ge=0)
        half_life: float = spinup.setting(1e7, "rows after which it has halved", gt=0)

    def setup(self) -> None:
        self.rows_drawn = 0  # saved in checkpoints, like self.rng

    def transform(self, samples: Samples) -> Samples:
        std = self.config.std * 0.5 ** (self.rows_drawn / self.config.half_life)
        self.rows_drawn += len(samples.ids)
        part = self.context.spec.slices["observation"]  # goals stay exact, since rewards depend on them
        for obs in samples.obs, samples.next_obs:
            obs[:, part] += self.rng.normal(0, std, obs[:, part].shape)
        return samples

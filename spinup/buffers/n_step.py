"""Multi-step returns."""

from spinup.buffers.wrapper import Wrapper
from spinup.settings import setting


class NStep(Wrapper):
    """Sums up to n rewards before bootstrapping, with no correction for the older policy that earned them."""

    class Config(Wrapper.Config):
        n: int = setting(3, "steps that a transition spans, fewer at an episode's end", ge=1, le=1000)

    name = "nstep"
    config: Config

    def lookahead(self) -> int:
        return self.config.n

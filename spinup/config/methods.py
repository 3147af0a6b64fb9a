"""The built-in methods by name, for messages that should not wait for their classes to load."""

_ANY, _BOUNDED = ("bounded", "unbounded", "discrete", "multi_discrete"), ("bounded",)

# The kinds of action that each takes. A test holds this to the classes.
METHODS = {
    **dict.fromkeys(("vpg", "trpo", "ppo", "recurrent_ppo"), _ANY),
    **dict.fromkeys(("ddpg", "td3", "sac", "sop", "crossq", "tqc", "td7"), _BOUNDED),
    "dqn": ("discrete",),
}


def methods_for(action_kind: str) -> list[str]:
    return [name for name, kinds in METHODS.items() if action_kind in kinds]

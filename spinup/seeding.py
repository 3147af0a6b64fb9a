"""One seed for a run, and an unrelated seed for each of its random streams."""

import hashlib


def derive_seed(seed: int, *labels: str | int) -> int:
    """A seed that depends on nothing but the arguments. It has 32 bits, which every generator takes."""
    text = "/".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest(), "little")

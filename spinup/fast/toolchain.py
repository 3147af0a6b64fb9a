"""What compiling needs of the machine and of PyTorch, and what to say when it is missing."""

import contextlib
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import torch

from spinup.errors import describe

_COMPILERS = {  # the only one that PyTorch looks for, and where to get it
    "darwin": ("clang++", "xcode-select --install"),
    "win32": ("cl", "install Visual Studio's C++ build tools, and start from their prompt"),
}


def why_no_compiler() -> str | None:
    """What this machine lacks for compiling, if anything."""
    for switch in ("TORCH_COMPILE_DISABLE", "TORCHDYNAMO_DISABLE"):
        if os.environ.get(switch) == "1":
            return f"{switch} is set"
    compiler, mend = _COMPILERS.get(sys.platform, ("g++", "apt-get install g++"))
    if not shutil.which(compiler := os.environ.get("CXX", compiler)):
        return f"the C++ compiler {compiler} was not found ({mend})"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python.h was not found (apt-get install python3-dev)"
    try:
        if folder := os.environ.get("TORCHINDUCTOR_CACHE_DIR"):  # an import that fails on it cannot be tried again
            os.makedirs(folder, exist_ok=True)
        return _what_pytorch_lacks()
    except OSError as error:
        return f"its cache folder cannot be used ({describe(error)}); set TORCHINDUCTOR_CACHE_DIR to another"
    except (ImportError, AttributeError, AssertionError) as error:
        return f"torch {torch.__version__} lacks a part that compiling uses ({describe(error)}); 2.13 has it"


def _what_pytorch_lacks() -> str | None:
    """Touches each private name that the compile switch uses, so that a missing one raises here."""
    from torch._dynamo import config, exc
    from torch._inductor import compile as inductor
    from torch._inductor import list_options
    from torch._inductor.runtime.cache_dir_utils import cache_dir

    _ = inductor, list_options, config.trace_autograd_ops, config.recompile_limit, config.patch
    _ = exc.TorchDynamoException, exc.BackendCompilerFailed, exc.FailOnRecompileLimitHit
    if not os.access(folder := cache_dir(), os.W_OK):
        raise PermissionError(f"{folder} is read-only")
    return None


def why_it_failed(error: BaseException) -> str:
    """With the C++ compiler's own line, if it was the one to fail."""
    if not (found := re.search(r"^.*\b(fatal error|error|cannot find)(:| C\d+| -l).*$", str(error), re.MULTILINE)):
        return describe(error)
    line = found[0].strip()[-300:]
    packages = {"Python.h": "python3-dev", "omp.h": "libgomp1 and g++", "-lgomp": "libgomp1 and g++", "ld:": "binutils"}
    return f"{line}; " + next(
        (f"install {name}" for word, name in packages.items() if word in line), "install a newer g++"
    )


def remove_broken_library(error: BaseException) -> None:
    """A kill while linking leaves a library that never loads, and that PyTorch would never build again."""
    if found := re.search(r"(/[^\n:]+\.so): (file too short|invalid ELF|cannot read file data|ELF )", str(error)):
        from torch._inductor.runtime.cache_dir_utils import cache_dir

        if Path(found[1]).is_relative_to(cache_dir()):
            with contextlib.suppress(OSError):
                Path(found[1]).unlink()

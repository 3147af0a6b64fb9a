"""What a run says and does when compiling is slow, fails, or is not possible."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch
from helpers import cli, needs_compiler, slow, tiny_flags

import spinup
from spinup.errors import note_receiver
from spinup.fast import compile as switch
from spinup.fast import toolchain
from spinup.fast.for_each import for_each

WORDS = tiny_flags("sac", steps=50, quiet=False, compile="on")


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("TORCH_COMPILE_DISABLE", "1", "TORCH_COMPILE_DISABLE is set"),
        ("TORCHINDUCTOR_CACHE_DIR", "/dev/null/cache", "set TORCHINDUCTOR_CACHE_DIR to another"),
        ("CXX", "no-such-compiler", "no-such-compiler was not found (apt-get install g++)"),
    ],
)
def test_a_run_that_cannot_compile_says_why_and_goes_on(capsys, monkeypatch, name, value, reason):
    monkeypatch.setenv("CXX", sys.executable)  # any program passes for a compiler until it is used
    monkeypatch.setenv(name, value)
    status, output = cli(capsys, *WORDS)
    assert status == 0
    assert reason in output


def test_missing_python_headers_are_named_with_their_package(monkeypatch):
    monkeypatch.setenv("CXX", sys.executable)
    monkeypatch.setattr(toolchain.sysconfig, "get_path", lambda name: "nowhere")
    assert toolchain.why_no_compiler() == "Python.h was not found (apt-get install python3-dev)"


def test_the_compilers_own_line_is_shown():
    error = RuntimeError(
        "C++ compile error\n\nCommand:\ng++ a.cpp\n\nOutput:\na.h:3:10: fatal error: omp.h: No such file\n"
    )
    assert toolchain.why_it_failed(error) == "a.h:3:10: fatal error: omp.h: No such file; install libgomp1 and g++"


@slow
def test_without_pytorchs_private_names_a_run_falls_back_and_says_so():
    code = f"""
import sys, torch, torch._dynamo.exc
keep = torch._C._set_grad_enabled
del torch._fused_adam_, torch._dynamo.exc.FailOnRecompileLimitHit, torch._C._set_grad_enabled
import spinup.fast.grad_mode
torch._C._set_grad_enabled = keep  # PyTorch's own no_grad needs it
from spinup.cli.main import main
sys.exit(main({WORDS!r}))
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "Running eagerly" in output
    assert "lacks the fused Adam step" in output
    assert "Finished" in output


def test_compiling_shows_that_it_is_working(monkeypatch):
    lines, reminded = [], threading.Event()
    monkeypatch.setattr(switch, "_SECONDS_BETWEEN_REMINDERS", 0.01)
    token = note_receiver.set(lambda line: (lines.append(line), "Still" in line and reminded.set()))
    with switch._showing_progress("SAC.update"):
        assert reminded.wait(60)
    note_receiver.reset(token)
    assert lines[0].startswith("Compiling SAC.update.")
    assert any(line.startswith("Compiled SAC.update in") for line in lines)


@needs_compiler
def test_a_library_that_a_kill_left_empty_is_built_again(monkeypatch, tmp_path):
    from torch._inductor.codecache import CppCodeCache

    source = f'extern "C" int seven() {{ return 7; }} // {tmp_path}'
    library = Path(CppCodeCache.load(source)._name)
    broken = library.with_name(f"cut{library.name}")
    broken.touch()
    with pytest.raises(OSError, match="too short") as caught:
        CppCodeCache._load_library(str(broken), "key")
    toolchain.remove_broken_library(caught.value)
    assert not broken.exists()


@needs_compiler
def test_options_for_a_gpu_need_no_toolkit(monkeypatch):
    seen = {}
    monkeypatch.setattr("torch._inductor.compile", lambda module, examples, options: seen.update(options))
    switch._Compiler(print)._backend(
        switch._OPTIONS, torch.fx.symbolic_trace(torch.nn.ReLU()), [torch.ones(1, device="meta")]
    )
    assert seen["cpp_wrapper"] is False
    assert seen["deterministic"]
    assert seen["triton.autotune_at_compile_time"]


@needs_compiler
def test_for_each_is_a_plain_loop_on_an_untested_version(monkeypatch):
    total = torch.zeros(2)
    step = spinup.compiled(lambda x: total.add_(x) is None or None)
    monkeypatch.setattr("spinup.fast.for_each._TESTED_VERSIONS", ("0.0.",))
    with switch.compiling(True, pytest.fail):
        step(torch.zeros(2))
        with torch.profiler.profile() as profile:
            for_each(step, [(torch.ones(2),) for _ in range(5)])
    assert sum(event.name.startswith("Torch-Compiled Region") for event in profile.events()) == 5

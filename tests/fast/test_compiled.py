"""The quicker products, and for_each, must give what the plain code gives."""

import functools
import random
import types

import pytest
import torch
from helpers import needs_compiler, slow
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import spinup
from spinup.core.process import torch_threads
from spinup.fast import products
from spinup.fast.compile import compiling
from spinup.fast.for_each import for_each
from spinup.fast.toolchain import why_no_compiler
from spinup.nets.mlp import MLP


@pytest.fixture(scope="module")
def operators():
    if why_no_compiler() or not products.suits_this_cpu():
        pytest.skip("needs a C++ compiler, Linux and AVX2")
    assert products.load_operators() is None
    return torch.ops.spinup


def laid_out(matrix, layout):
    if layout == "strided":
        return matrix.repeat_interleave(2, 0).repeat_interleave(3, 1)[::2, ::3]
    return {"rows": matrix, "columns": matrix.T.contiguous().T, "expanded": matrix[:1].expand_as(matrix)}[layout]


SIZES = st.sampled_from([1, 7, 8, 23, 40, 63, 64, 65, 127, 128, 257, 520])
LAYOUTS = st.sampled_from(["rows", "columns", "strided", "expanded"])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(SIZES, SIZES, SIZES, LAYOUTS, LAYOUTS, st.sampled_from([0, 0.3, 1]), st.sampled_from([1, 2]))
@slow
def test_the_products_are_exact_on_whole_numbers(operators, m, k, n, left, right, density, threads):
    torch.manual_seed(0)
    a = laid_out(torch.randint(-9, 10, (m, k)) * (torch.rand(m, k) < density).float(), left)
    b = laid_out(torch.randint(-9, 10, (k, n)).float(), right)
    with torch_threads(threads):
        assert torch.equal(operators.sparse_mm(a, b), a @ b)
        assert torch.equal(operators.dense_mm(a, b), a @ b)


@slow
def test_both_products_have_the_same_bits_with_avx512_as_without(operators):
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        pytest.skip("needs AVX-512")
    before, after = products.source().replace("(spinup,", "(spinup_avx2,").split("#ifdef __AVX512F__")
    products.CppCodeCache.load(f"{before}#if 0{after}", extra_flags=products._FLAGS)
    torch.manual_seed(0)
    a, b = torch.randn(300, 150).relu(), torch.randn(150, 200)
    for product in operators.dense_mm, torch.ops.spinup_avx2.sparse_mm, torch.ops.spinup_avx2.dense_mm:
        assert torch.equal(product(a, b), operators.sparse_mm(a, b))


@pytest.mark.parametrize("name", ["sparse_mm", "dense_mm"])
@slow
def test_a_product_spreads_nan_and_refuses_what_it_cannot_multiply(operators, name):
    a, product = torch.tensor([[0, float("nan")], [0, 2]]), getattr(operators, name)
    assert product(a, torch.ones(2, 3)).isnan().tolist() == [[True] * 3, [False] * 3]
    for b in torch.ones(3, 2), torch.ones(2, 2).half(), torch.ones(2):
        with pytest.raises(RuntimeError):
            product(a, b)


@pytest.mark.parametrize(("kind", "dense"), [("ours", False), ("torch's", True)])
@slow
def test_compiled_relu_networks_skip_zeros_and_keep_their_gradients(operators, monkeypatch, kind, dense):
    monkeypatch.setattr(products, "mkl_is_slow", lambda: dense)
    torch.manual_seed(0)
    layers = [nn.Linear(50, 100), nn.ReLU(), nn.Linear(100, 90), nn.ReLU(), nn.Linear(90, 3)]
    net, x = MLP([50, 100, 90, 3]) if kind == "ours" else nn.Sequential(*layers), torch.randn(70, 50)

    @spinup.compiled
    def gradients(x):
        return torch.autograd.grad(net(x).square().mean(), [*net.parameters()])

    with compiling(True, pytest.fail):
        gradients(x)
        with torch.profiler.profile() as profile:
            found = gradients(x)
    names = [event.name for event in profile.events()]
    # The second layer's output and both its gradients, and the first's gradient. Its output has no zeros to skip,
    # and its gradient is narrow.
    assert (names.count("spinup::sparse_mm"), names.count("spinup::dense_mm")) == ((3, 2) if dense else (4, 0))
    torch.testing.assert_close(found, gradients(x), rtol=1e-4, atol=1e-6)


@slow
def test_an_operator_that_does_not_build_is_tried_twice_and_reported(operators, monkeypatch):
    tries, complaints = [], []

    def fail(*args, **kwargs):
        tries.append(1)
        raise OSError("no headers")

    monkeypatch.setattr(products, "CppCodeCache", types.SimpleNamespace(load=fail))
    monkeypatch.setattr(products, "load_operators", products.load_operators.__wrapped__)
    steps = Steps()
    with compiling(True, complaints.append):
        steps.plain(torch.ones(3, 2), torch.ones(3, 2))
    assert len(tries) == 2
    assert len(complaints) == 1
    assert steps.total.tolist() == [-3, -3]
    assert "no headers" in complaints[0]


class Steps:
    def __init__(self):
        self.total, self.calls, self.log = torch.zeros(2), 0, []

    @spinup.compiled
    def plain(self, x, y):
        self.total.mul_(0.5).add_(x.sum(0) - 2 * y.sum(0))

    @spinup.compiled
    def counting(self, x, y):
        self.calls += 1
        self.plain(x, y)

    @spinup.compiled
    def appending(self, x, y):
        self.log.append(1)
        self.plain(x, y)

    @spinup.compiled
    def rebinding(self, x, y):
        self.total = 0.5 * self.total + x.sum(0)

    @spinup.compiled
    def drawing(self, x, y):
        self.total.add_(x.sum(0) * random.random())

    @spinup.compiled
    def not_compiling(self, x, y):
        if x.sum() < 1e9:
            self.calls += 1
        self.plain(x, y)

    @functools.wraps(plain)
    def wrapping(self, x, y):
        self.calls += 1
        self.plain(x, y)


@needs_compiler
def test_for_each_equals_a_loop_whatever_the_step_does():
    torch.manual_seed(0)
    for name in ("plain", "counting", "appending", "rebinding", "drawing", "not_compiling", "wrapping"):
        minibatches = [
            (torch.randn(rows, 2), torch.randn(rows, 2)) for rows in [3, 3, 3, 3] + [5, 3] * (name == "plain")
        ]
        looped, repeated = Steps(), Steps()
        random.seed(0)
        for minibatch in minibatches:
            getattr(looped, name)(*minibatch)
        random.seed(0)
        with compiling(True, lambda complaint: None):
            for_each(getattr(repeated, name), minibatches)
        torch.testing.assert_close(vars(repeated), vars(looped), msg=name)


@needs_compiler
def test_for_each_sees_what_a_generator_changes():
    def minibatches(steps):
        for _ in range(4):
            yield torch.ones(3, 2), torch.ones(3, 2)
            steps.total = steps.total + 1 if steps.total[0] < -4 else steps.total

    eager, fast = Steps(), Steps()
    for_each(eager.plain, minibatches(eager))
    with compiling(True, pytest.fail):
        for_each(fast.plain, minibatches(fast))
    torch.testing.assert_close(fast.total, eager.total)


@needs_compiler
def test_for_each_checks_only_the_first_two_calls():
    steps, minibatches = Steps(), [(torch.ones(3, 2), torch.ones(3, 2)) for _ in range(6)]
    with compiling(True, pytest.fail):
        for_each(steps.plain, minibatches)
        with torch.profiler.profile() as profile:
            for_each(steps.plain, minibatches)
    assert sum(event.name.startswith("Torch-Compiled Region") for event in profile.events()) == 2

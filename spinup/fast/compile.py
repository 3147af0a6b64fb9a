"""The compile switch: the one module that knows about `torch.compile`."""

import contextlib
import functools
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple

import torch

from spinup.errors import describe, note
from spinup.fast.cuda_graph import recorded_if_possible
from spinup.fast.toolchain import remove_broken_library, why_it_failed

_SECONDS_BETWEEN_REMINDERS = 20
_OPTIONS = {
    "fallback_random": True,  # the same noise as eager mode, from the same generator
    "compile_threads": 1,  # no pool of compiler processes that could outlive the run
    "cpp_wrapper": True,  # no Python between the kernels, which matters most for small networks
    "cpp.use_decompose_tanh": True,  # from one exp, which is several times quicker
    "pattern_matcher": False,  # it would put each bias back into its product, at the cost of a copy
    "size_asserts": False,  # the guards have checked the shapes already
}


_ON_A_GPU = {
    "cpp_wrapper": False,  # it would need the CUDA toolkit
    "triton.autotune_at_compile_time": True,  # so that a kernel that fails does so before the graph has begun to run
    "deterministic": True,  # kernels are not chosen by timing, which would make a resumed run round differently
}


class _GraphCall(NamedTuple):
    run: Callable[..., Sequence[Any]]
    inputs: tuple[Any, ...]  # the function's tensor arguments and all that it reads from `self`
    has_outputs: bool


class _Compiler:
    """Compiles marked functions at their first call, and runs eagerly those that it cannot."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._functions: dict[Callable[..., Any], Callable[..., Any]] = {}
        self.latest: _GraphCall | None = None

    @functools.cached_property
    def _options(self) -> dict[str, Any]:
        try:
            from spinup.fast import products  # it imports the compiler, which takes seconds

            if not products.suits_this_cpu():
                return _OPTIONS
            problem = products.load_operators()
        except (ImportError, AttributeError) as error:
            problem = describe(error)
        if problem:
            self._report(f"The quicker matrix products did not build ({problem}), so PyTorch's are used.")
            return _OPTIONS
        return _OPTIONS | {"post_grad_custom_post_pass": products.QuickerProducts(products.mkl_is_slow())}

    def _backend(
        self, options: dict[str, Any], module: torch.fx.GraphModule, examples: list[Any]
    ) -> Callable[..., Sequence[Any]]:
        from torch._inductor import compile as inductor
        from torch._inductor import list_options

        # torch 2.14.1 traces a `random.random()` as float32, but passes a float64, which the graph reads as garbage.
        sources = [getattr(node.meta.get("grapharg"), "source", None) for node in module.graph.nodes]
        if any(type(source).__name__ == "RandomValueSource" for source in sources):
            raise NotImplementedError("it draws from Python's random; use torch.rand")
        if not all(example.is_cpu for example in examples if isinstance(example, torch.Tensor)):
            options = options | _ON_A_GPU
        known = set(list_options())  # they are private, and come and go
        graph: Any = inductor(module, examples, {name: value for name, value in options.items() if name in known})
        graph = recorded_if_possible(graph, module, examples)

        def run(*inputs: Any) -> Sequence[Any]:
            outputs: Sequence[Any] = graph(*inputs)
            self.latest = _GraphCall(graph, inputs, bool(outputs))
            return outputs

        return run

    def call[R](self, function: Callable[..., R], args: Any, kwargs: Any) -> R:
        self.latest = None
        if function in self._functions:
            return self._functions[function](*args, **kwargs)
        try:
            with _showing_progress(function.__qualname__):
                backend = functools.partial(self._backend, self._options)
                graph = torch.compile(_with_detached_report(function), fullgraph=True, dynamic=False, backend=backend)
                result = _first_call(graph, args, kwargs)
        except torch._dynamo.exc.TorchDynamoException as error:
            # One whole graph compiles before any of it runs, so nothing has changed yet.
            self._functions[function] = function
            result = function(*args, **kwargs)
            cause = why_it_failed(getattr(error, "inner_exception", error))
            self._report(f"{function.__qualname__} runs eagerly: it did not compile ({cause}).")
        else:
            self._functions[function] = self._eager_past_limit(function, graph)
        return result

    def runs_as_one_graph(self, marked: Callable[..., Any]) -> bool:
        function = getattr(getattr(marked, "__func__", marked), "__wrapped__", None)
        return function in self._functions and self._functions[function] is not function

    def _eager_past_limit[R](self, function: Callable[..., R], graph: Callable[..., R]) -> Callable[..., R]:
        def call(*args: Any, **kwargs: Any) -> R:
            try:
                return graph(*args, **kwargs)
            except torch._dynamo.exc.FailOnRecompileLimitHit, torch._dynamo.exc.TorchDynamoException:
                self._functions[function] = function
                self._report(
                    f"{function.__qualname__} runs eagerly from now on: its shapes or Python values keep "
                    "changing. Keep counters and branches outside @compiled methods."
                )
                return function(*args, **kwargs)

        return call


def _with_detached_report(function: Callable[..., Any]) -> Callable[..., Any]:
    """A graph cannot return a loss that it has taken the gradient of, and a dict is only ever logged."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if isinstance(result, dict):
            return {key: value.detach() if isinstance(value, torch.Tensor) else value for key, value in result.items()}
        return result

    # torch.compile keeps its graphs by code object, so each function needs its own.
    call.__code__ = call.__code__.replace(co_name=function.__name__)
    return call


@contextlib.contextmanager
def _showing_progress(name: str) -> Iterator[None]:
    began, done, context = time.monotonic(), threading.Event(), copy_context()

    def remind() -> None:
        while not done.wait(_SECONDS_BETWEEN_REMINDERS):
            context.run(note, f"Still compiling {name}, for {time.monotonic() - began:.0f} s so far.")

    note(f"Compiling {name}. The first time on a machine this can take minutes; --compile off skips it.")
    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    note(f"Compiled {name} in {time.monotonic() - began:.0f} s.")


def _first_call[R](graph: Callable[..., R], args: Any, kwargs: Any) -> R:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return graph(*args, **kwargs)
        except torch._dynamo.exc.BackendCompilerFailed as error:
            remove_broken_library(error)
            return graph(*args, **kwargs)  # Ctrl-C also reaches the C++ compiler, so try once more


active_compiler: ContextVar[_Compiler | None] = ContextVar("compiler", default=None)


def compiled[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that does only tensor work. It runs as written until a run turns compiling on."""

    @functools.wraps(function)
    def dispatch(*args: P.args, **kwargs: P.kwargs) -> R:
        if torch.compiler.is_compiling() or (compiler := active_compiler.get()) is None:
            return function(*args, **kwargs)
        return compiler.call(function, args, kwargs)

    dispatch.is_compiled = True  # type: ignore[attr-defined]
    return dispatch


def has_compiled_methods(cls: type) -> bool:
    return any(getattr(member, "is_compiled", False) for base in cls.__mro__ for member in vars(base).values())


@contextlib.contextmanager
def compiling(enabled: bool, report: Callable[[str], None] = print) -> Iterator[None]:
    """Inside this block, `@compiled` functions are compiled if `enabled`."""
    with contextlib.ExitStack() as stack:
        stack.callback(active_compiler.reset, active_compiler.set(_Compiler(report) if enabled else None))
        if enabled:
            import torch._dynamo

            torch.compiler.reset()  # an earlier run's graphs would count against the recompile limit
            stack.enter_context(torch._dynamo.config.patch(trace_autograd_ops=True, recompile_limit=16))
        yield

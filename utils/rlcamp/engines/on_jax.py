"""The compiled engine."""

import os
import platform
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from platformdirs import user_cache_path

from rlcamp.engines.base import Engine, as_engine_array
from rlcamp.engines.optimizer import ADAM_EPSILON, Batch, Loss, Moments, Optimizer
from rlcamp.functions.backends import to_numpy
from rlcamp.shapes import Variable
from rlcamp.trees import leaves, refill, tree_map, unflatten

# Every step's result is needed at once, so handing it to another thread only adds a wait.
jax.config.update("jax_cpu_enable_async_dispatch", False)

# A run is over in seconds and its arrays are small, so compiling and dispatching are what count.
_COMPILER_OPTIONS: dict[str, Any] = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",  # hands less to other threads
    "xla_disable_hlo_passes": "tree_reduction_rewriter",  # which makes two kernels of each sum
}


@cache
def _keep_compiled_code() -> None:
    """Turn on JAX's cache on disk, unless JAX_COMPILATION_CACHE_DIR has been set, even to nothing.

    Its key is the traced computation itself, so an edited lab can never be given the old code.
    """
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and not chosen:
        # One for each machine: a home folder may be shared by different processors.
        folder = user_cache_path("rlcamp") / f"jax-{platform.node()}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_compilation_cache_max_size", 2**26)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


class _Program:
    """Compiled code, which holds on to no function or agent between calls.

    Each has a closure of its own. JAX caches by function object, so jitting a lab's function
    itself could run the old code after an edit.
    """

    def __init__(self) -> None:
        _keep_compiled_code()
        self._function: Any = None
        self.metric_names: list[str] = []

        def rlcamp_program(*arguments: Any) -> Any:
            return self._function(*arguments)

        self._without_options = jax.jit(rlcamp_program)
        self._compiled = jax.jit(rlcamp_program, compiler_options=_COMPILER_OPTIONS)

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._function = function
        try:
            return self._compiled(*arguments)
        except jax.errors.JaxRuntimeError as error:
            if not any(option in str(error) for option in _COMPILER_OPTIONS):
                raise
            self._compiled = self._without_options  # this JAX lacks one of them
            return self._compiled(*arguments)
        finally:
            self._function = None


class JaxOptimizer(Optimizer):
    def __init__(
        self, loss: Loss, params: Any, max_grad_norm: float | None, programs: list[_Program]
    ) -> None:
        super().__init__(loss, params, max_grad_norm)
        self._differentiating, self._stepping, self._descending = programs

    def _gradient(self, flat: np.ndarray, batch: Batch) -> tuple[dict[str, Any], Any]:
        return self._differentiating(self._traced_gradient, flat, batch)

    def _adam(self, flat: Any, moments: Moments, gradient: Any, rate: Any) -> tuple[Any, Moments]:
        return self._stepping(self._traced_adam, flat, moments, gradient, rate)

    def _descend(
        self, flat: Any, moments: Moments, count: int, stack: Batch, rate: Any
    ) -> tuple[Any, Moments, list[str], np.ndarray]:
        program = self._descending

        def descend(flat: Any, moments: Moments, stack: Batch, rate: Any) -> Any:
            def step(carried: Any, batch: Batch) -> Any:
                flat, moments = carried
                metrics, gradient = self._traced_gradient(flat, batch)
                program.metric_names = list(metrics)
                row = jnp.stack([*metrics.values()])
                return self._traced_adam(flat, moments, gradient, rate), row

            return jax.lax.scan(step, (flat, moments), stack, length=count)

        (flat, moments), table = program(descend, flat, moments, stack, rate)
        return flat, moments, program.metric_names, np.asarray(table)

    def _traced_gradient(self, flat: Any, batch: Batch) -> tuple[dict[str, Any], Any]:
        differentiate = jax.value_and_grad(
            lambda pieces: self.loss(refill(self.params, pieces), batch), has_aux=True
        )
        (value, metrics), pieces = differentiate(unflatten(self._arrays, flat))
        gradient = jnp.concatenate([piece.ravel() for piece in pieces])
        return {**metrics, "Loss": value, "GradNorm": jnp.linalg.norm(gradient)}, gradient

    def _traced_adam(self, flat: Any, moments: Moments, gradient: Any, rate: Any) -> Any:
        import optax

        if self.max_grad_norm:
            gradient, _ = optax.clip_by_global_norm(self.max_grad_norm).update(gradient, None)
        adam = optax.scale_by_adam(eps=ADAM_EPSILON)
        direction, state = adam.update(gradient, optax.ScaleByAdamState(*moments))
        return flat - rate * direction, Moments(*state)


class JaxEngine(Engine):
    name = "jax"

    def __init__(self) -> None:
        self._programs: dict[Hashable, _Program] = {}

    def variable(self, values: Any) -> Variable:
        return jax.device_put(as_engine_array(values))

    def value_and_grad(
        self, function: Callable[[Any], Any], params: Any, has_aux: bool = False
    ) -> tuple[Any, Any]:
        def on_leaves(arrays: list[Any]) -> Any:
            return function(refill(params, arrays))

        arrays = [self.variable(np.asarray(to_numpy(x), np.float32)) for x in leaves(params)]
        value, gradients = jax.value_and_grad(on_leaves, has_aux=has_aux)(arrays)
        return tree_map(to_numpy, value), refill(params, map(np.array, gradients))

    def run(self, key: Hashable, function: Callable[..., Any], *arguments: Any) -> Any:
        result = self._program(key)(function, *tree_map(as_engine_array, arguments))
        return tree_map(np.array, result)

    def optimizer(
        self, loss: Loss, params: Any, max_grad_norm: float | None = None, key: Hashable = None
    ) -> Optimizer:
        programs = [_Program() if key is None else self._program((key, n)) for n in range(3)]
        return JaxOptimizer(loss, params, max_grad_norm, programs)

    def _program(self, key: Hashable) -> _Program:
        if key not in self._programs:
            self._programs[key] = _Program()
        return self._programs[key]

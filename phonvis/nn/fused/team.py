"""Running a kernel on each of torch's own threads, which OpenMP calls a team.

They spin for milliseconds after each of torch's operations, so a second pool would fight them for the cores.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

# With no runtime, a kernel cannot allocate, and its threads do not queue to count references to each slice.
kernel: Any = partial(
    njit, cache=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
launcher: Any = partial(njit, cache=True, nogil=True, no_cfunc_wrapper=True)
# Numba's stubs would have a caller pass the first argument, which numba supplies.
intrinsic: Any = extending.intrinsic

wait_for_team = types.ExternalFunction("GOMP_barrier", types.void())
thread_number: Any = types.ExternalFunction("omp_get_thread_num", types.int32())
_start_tasks: Any = types.ExternalFunction("GOMP_sections_start", types.uint32(types.uint32))
_next_task: Any = types.ExternalFunction("GOMP_sections_next", types.uint32())
_end_tasks = types.ExternalFunction("GOMP_sections_end_nowait", types.void())
_team_size: Any = types.ExternalFunction("omp_get_num_threads", types.int32())


@kernel
def share(count: int) -> tuple[int, int]:
    """Where this thread's share of `count` things starts and stops."""
    return count * thread_number() // _team_size(), count * (thread_number() + 1) // _team_size()


@kernel
def first_task(count: int) -> int:
    """One of `count` tasks that no thread has taken, or -1. Each thread calls `next_task` until it gets -1.

    Unlike a fixed share, this leaves no thread waiting for one on a slower core.
    """
    return _taken(_start_tasks(count))


@kernel
def next_task() -> int:
    return _taken(_next_task())


@kernel
def _taken(number: int) -> int:
    """OpenMP counts from 1, and gives 0 when none is left."""
    if number == 0:
        _end_tasks()
    return number - 1


@intrinsic
def in_team(typing: Any, function: Any, threads: Any, arguments: Any) -> Any:
    """Called as `in_team(function, threads, arguments)`, it has each thread run `function(*arguments)`."""
    call = function.get_call_type(typing, tuple(arguments), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        module, shared = builder.module, cgutils.alloca_once_value(builder, values[2])
        # OpenMP calls a function of one pointer. This one finds the arguments there.
        member = ir.Function(module, ir.FunctionType(ir.VoidType(), [shared.type]), "team_member")
        member.linkage = "internal"
        body = ir.IRBuilder(member.append_basic_block())
        compiled = function.dispatcher.overloads[call.args]
        context.add_linking_libs([compiled.library])
        unpacked = cgutils.unpack_tuple(body, body.load(member.args[0]))
        context.call_internal_no_propagate(body, compiled.fndesc, call, unpacked)
        body.ret_void()

        given = [member, shared, builder.trunc(values[1], cgutils.int32_t), cgutils.int32_t(0)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(cgutils.get_or_insert_function(module, kind, "GOMP_parallel"), given)

    return types.void(function, types.int64, arguments), generate

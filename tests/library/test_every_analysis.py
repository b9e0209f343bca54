"""What holds for every analysis in the catalogue."""

import json
import sys
from functools import cache

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

import dynascope
from dynascope._core.kernel import SUBROUTINES
from dynascope.catalogue import CATALOGUE
from dynascope.compiling import load_kernels
from dynascope.examples import as_input, example_series, run_example

every_analysis = pytest.mark.parametrize("name", CATALOGUE)
every_series_analysis = pytest.mark.parametrize(
    "name", [name for name, analysis in CATALOGUE.items() if analysis.takes_series]
)


@cache
def first_result(name):
    return run_example(CATALOGUE[name], CATALOGUE[name].declared.examples[0])


def run_on(name, values):
    example = CATALOGUE[name].declared.examples[0]
    params = {key: value() if callable(value) else value for key, value in example.items()}
    return CATALOGUE[name](as_input(CATALOGUE[name], values), **params)


@every_analysis
def test_every_parameter_and_field_is_described(name):
    analysis = CATALOGUE[name]
    fields = analysis.parameters.model_fields | analysis.result_type.model_fields
    assert analysis.description
    assert [key for key, field in fields.items() if not (field.description or field.exclude)] == []
    assert analysis.parameters.model_json_schema()["additionalProperties"] is False
    assert analysis.result_type.model_json_schema(mode="serialization")["properties"]


@every_analysis
def test_the_parameters_used_give_the_same_result_on_any_thread_count(name):
    first = first_result(name)
    with dynascope.execution(threads=1):
        again = run_example(CATALOGUE[name], first.params)
    assert again.model_dump_json() == first.model_dump_json()


@every_analysis
def test_a_stored_result_comes_back_whole_and_makes_its_artifacts(name):
    result = first_result(name)
    restored = type(result).from_bytes(result.to_bytes())
    assert restored.model_dump_json() == result.model_dump_json()
    assert restored.summary() == result.summary() != []
    assert list(restored.artifacts()) == list(result.artifacts())
    for artifact, make in restored.artifacts().items():
        assert artifact.endswith(".svg") or len(make()) > 0


@every_analysis
def test_an_unknown_parameter_is_refused(name):
    with pytest.raises(dynascope.InputError, match="colour: unknown field"):
        run_example(CATALOGUE[name], CATALOGUE[name].declared.examples[0] | {"colour": 1})


@every_series_analysis
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([], "empty"),
        ([None] * 500, "missing"),
        ([1.0, np.inf] * 500, "infinite"),
        (["one", "two"] * 500, "number"),
    ],
)
def test_bad_values_are_refused_with_the_cause(name, values, cause):
    with pytest.raises(dynascope.InputError, match=cause):
        run_on(name, values)


@every_series_analysis
def test_too_short_states_the_length_needed(name):
    with pytest.raises(dynascope.TooShortError, match=r"at least [\d,]+ samples"):
        run_on(name, [1.0])


@every_series_analysis
def test_a_constant_series_is_refused_or_answered(name):
    if CATALOGUE[name].declared.takes_constant:
        assert run_on(name, np.full(2_000, 3.0)).summary()
    else:
        with pytest.raises(dynascope.InputError, match="constant"):
            run_on(name, np.full(2_000, 3.0))


@every_series_analysis
def test_holes_are_handled_and_the_input_is_left_alone(name):
    values = example_series().values.copy()
    values[[0, 700, 701, 1_500]] = np.nan
    before = values.copy()
    assert json.loads(run_on(name, values).model_dump_json())
    np.testing.assert_array_equal(values, before)


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("dynascope.")]
    found = (value for module in modules for value in vars(module).values())
    return {value for value in found if isinstance(value, Dispatcher)}


def test_kernels_release_the_gil_and_call_only_within_their_file():
    def is_compiled(callee):
        return isinstance(callee, Dispatcher | _Intrinsic) or any(callee is s for s in SUBROUTINES)

    assert all(kernel.targetoptions["nogil"] for kernel in kernels())
    for function in [kernel.py_func for kernel in kernels()] + SUBROUTINES:
        callees = (function.__globals__.get(name) for name in function.__code__.co_names)
        assert {c.__module__ for c in filter(is_compiled, callees)} <= {function.__module__}


def test_the_examples_reach_every_kernel():
    """A worker runs the examples before it takes jobs, so that no job waits for the compiler."""
    load_kernels()
    called_by_kernels = {name for kernel in kernels() for name in kernel.py_func.__code__.co_names}
    cold = [k for k in kernels() if not k.signatures and k.__name__ not in called_by_kernels]
    assert cold == []

"""The core's plain C interface, through cffi."""

from pyh2ad import HybridArray, Result, estimate, simulate
from pyh2ad._abi import ffi, lib
from pyh2ad.base import isa
from support.boards import bits


def test_an_estimate_through_the_c_interface_equals_the_python_one():
    x = simulate(HybridArray((3, 4), 5), [17.0], 5, 64, seed=1)
    array = ffi.new("h2ad_array *", {"line": [2, [3, 4], [5, 5], 0.5]})
    options = ffi.new("h2ad_options *", lib.h2ad_default_options(lib.h2ad_line_methods[0]))
    options.isa = isa.code()
    sizes, plan, result = ffi.new("size_t[2]"), ffi.new("h2ad_plan **"), ffi.new("h2ad_result *")
    assert lib.h2ad_plan_size(array, options, sizes, sizes + 1) == lib.H2AD_SUCCESS
    memory, scratch = (ffi.new("char[]", size) for size in sizes)
    assert lib.h2ad_plan_init(array, options, memory, sizes[0], plan) == lib.H2AD_SUCCESS
    block = ffi.new("h2ad_block *", [ffi.from_buffer(x), lib.H2AD_COMPLEX64, 10, 64])
    assert lib.h2ad_estimate(plan[0], block, scratch, sizes[1], result) == lib.H2AD_SUCCESS
    found = Result.from_struct(HybridArray.ula(2)._native, ffi.buffer(result)[:])
    assert bits(found) == bits(estimate(x, HybridArray((3, 4), 5)))

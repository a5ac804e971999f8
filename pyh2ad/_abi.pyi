"""The plain C interface, through cffi: see bindings/abi/CMakeLists.txt for its headers."""

from typing import Any

ffi: Any
lib: Any

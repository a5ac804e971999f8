"""Write the C source of pyh2ad._abi: emit.py OUTPUT HEADER...

The declarations are the headers' own, and the compiler checks cffi's view of them.
"""

import re
import sys
from pathlib import Path

from cffi import FFI

# cffi reads C declarations, but no preprocessor lines.
PREPROCESSOR = re.compile(r"^#ifdef __cplusplus\n.*\n#endif$|^#(.*\\\n)*.*$", re.MULTILINE)

output, *headers = sys.argv[1:]
ffi = FFI()
for header in headers:
    ffi.cdef(PREPROCESSOR.sub("", Path(header).read_text(encoding="utf-8")))
ffi.set_source("pyh2ad._abi", "".join(f'#include "{Path(name).resolve()}"\n' for name in headers))
ffi.emit_c_code(output)

"""A numba pipeline for functions that only compiled code calls.

numba optimises every function and turns it into machine code, then does both again inside each
caller, and each caller's caller. Here that happens once, in the outermost one. numba has no public
way to ask for this; `test_kernel.py` guards it.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Takes the copy that callers get.
        for function in self.get_defined_functions():
            function.linkage = "available_externally"  # LLVM emits no code for these.
        super()._finalize_final_module()

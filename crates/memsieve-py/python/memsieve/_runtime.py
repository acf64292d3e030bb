"""Finds ONNX Runtime's shared library in the `onnxruntime` package, without the cost of importing that."""

from importlib.util import find_spec
from pathlib import Path

from . import _native

_NAMES = ("libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll")


def use_installed() -> None:
    package = find_spec("onnxruntime")
    if package and package.origin:
        folder = Path(package.origin).with_name("capi")
        if library := next((path for name in _NAMES for path in folder.glob(name)), None):
            _native.use_runtime(library)

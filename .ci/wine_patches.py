"""Two gaps in Wine 8 that pyserial falls into. `.ci/wine` installs this as sitecustomize."""

import ctypes

from serial import win32

ERROR_TIMEOUT = 1460

_find_function = ctypes.WinDLL.__getitem__
_get_overlapped_result = win32.GetOverlappedResult


def find_function(library, name):
    """pyserial's port listing does not import without this function, which Wine lacks."""
    if name == "CM_MapCrToWin32Err":
        return lambda code, default: default
    return _find_function(library, name)


def get_overlapped_result(*arguments):
    """A read that times out succeeds on Windows, with the bytes that came."""
    return _get_overlapped_result(*arguments) or win32.GetLastError() == ERROR_TIMEOUT


ctypes.WinDLL.__getitem__ = find_function
win32.GetOverlappedResult = get_overlapped_result

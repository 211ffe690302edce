"""Two gaps in Wine 8 that pyserial falls into. `.ci/wine` installs this as sitecustomize."""

import ctypes

ERROR_TIMEOUT = 1460

_find_function = ctypes.WinDLL.__getitem__


def find_function(library, name):
    if name == "CM_MapCrToWin32Err":
        # Wine lacks it, and pyserial's port listing does not import without it.
        return lambda code, default: default
    function = _find_function(library, name)
    if name == "GetOverlappedResult":
        # On Windows a read that times out succeeds, with the bytes that came.
        function.errcheck = lambda worked, *_: worked or ctypes.GetLastError() == ERROR_TIMEOUT
    return function


ctypes.WinDLL.__getitem__ = find_function

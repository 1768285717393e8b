"""The caches in which drivers and libraries keep the kernels that they have compiled.

They are made to be shared, and a cold one can cost a test minutes. So they lie in the compile
store, apart for each version of what fills them. Only CUDA's has been tried.
"""

import os
from pathlib import Path

from runner.attempts.job import Job
from runner.model.plan import digest
from runner.model.runs import RunInfo

DRIVER_CACHES = (
    "CUDA_CACHE_PATH",
    "MIOPEN_CUSTOM_CACHE_DIR",
    "AMD_COMGR_CACHE_DIR",
    "SYCL_CACHE_DIR",
    "NEO_CACHE_DIR",
)
_LIBRARIES = (
    *("libcuda.", "libnvidia-ptxjit", "libMIOpen", "libamd_comgr", "libhiprtc"),
    *("libsycl", "libigc", "libze_intel_gpu"),
)
_USUAL_FOLDERS = ("/opt/rocm/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu")


def version_of_drivers(job: Job, info: RunInfo) -> str:
    """A digest of the installed packages, the driver, and the libraries that no package holds.

    A library may be rebuilt under the same version, so its size and its time count too.
    """
    folders = job.variables.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    folders += [f"{job.variables.get('ROCM_PATH', '/opt/rocm')}/lib", *_USUAL_FOLDERS]
    libraries = []
    for folder in filter(os.path.isabs, dict.fromkeys(folders)):
        for path in sorted(Path(folder).glob("lib*")):
            if path.name.startswith(_LIBRARIES) and path.is_file():
                libraries.append([str(path), path.stat().st_size, path.stat().st_mtime_ns])
    packages = info.software and {**info.software.core, **info.software.others}
    return digest([packages, info.hardware, libraries])

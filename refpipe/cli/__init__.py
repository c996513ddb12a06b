"""The command line."""

import os

# refpipe spreads its own work over the cores, and the idle threads of BLAS and OpenCV would spin on them.
# BLAS reads its setting as numpy is imported, so this comes before any other module.
for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(variable, "1")

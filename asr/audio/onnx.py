"""The one place that loads ONNX Runtime, so that its telemetry is always off first."""

import os
from pathlib import Path
from typing import Any


def open_session(path: str | Path) -> Any:
    """An inference session on the CPU. Each run keeps to the thread that calls it."""
    # ONNX Runtime reports to Microsoft unless this is set when it loads. The call below is for a
    # host program that loaded it first.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each length of input
    options.log_severity_level = 4  # an error is raised, and needn't be printed as well
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])

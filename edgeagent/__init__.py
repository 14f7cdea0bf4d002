"""Learns what is normal for each device on an MQTT broker and publishes few, explained alerts."""

import os

# Both are read once, when their library is first imported. onnxruntime would report usage to its maker,
# and BLAS threads would spin between our small matrices.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

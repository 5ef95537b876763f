"""Ultralytics, with everything that would open a connection switched off."""

import os
import sys


def offline_ultralytics(work):
    (work / "settings").mkdir(parents=True, exist_ok=True)
    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_VERBOSE="false",
        YOLO_CONFIG_DIR=str(work / "settings"),
        ORT_DISABLE_TELEMETRY="1",
    )
    sys.modules["openvino_telemetry"] = None  # OpenVINO and NNCF then use their silent stubs
    import ultralytics.data.utils

    ultralytics.data.utils.check_font = lambda *_: None  # it would download a font
    ultralytics.data.utils.is_dir_writeable = lambda _: False  # or leave a cache among the labels
    return ultralytics

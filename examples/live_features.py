#!/usr/bin/python3
"""Read each frame's codes from an appsink into NumPy.

live_features.py [SOURCE]    where SOURCE is the start of a launch line, such as v4l2src
"""

import sys

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

TEST_SOURCE = "videotestsrc pattern=ball num-buffers=10 ! video/x-raw,width=120,height=96"


def get_feature(buffer: Gst.Buffer, name: str) -> NDArray[np.float32]:
    """Return one of a buffer's features as [rows, columns, channels]."""
    features = buffer.get_custom_meta("EffcodeFeatures").get_structure()
    feature = features.get_value(name)  # valid only while `features` is held
    shape = [feature.get_value(axis) for axis in ("rows", "columns", "channels")]
    return np.frombuffer(feature.get_value("data").get_data(), np.float32).reshape(shape)


def main(source: str = TEST_SOURCE) -> None:
    """Print a line for each frame, until the source ends."""
    Gst.init(None)
    pipeline = Gst.parse_launch(f"{source} ! videowhiten ! sparsecode ! appsink name=sink")
    sink, bus = pipeline.get_by_name("sink"), pipeline.get_bus()
    pipeline.set_state(Gst.State.PLAYING)
    while not (failure := bus.pop_filtered(Gst.MessageType.ERROR)):
        if sample := sink.emit("try-pull-sample", Gst.SECOND):
            codes = get_feature(sample.get_buffer(), "codes")
            print(f"{codes.shape}: {np.count_nonzero(codes)} active codes")
        elif sink.get_property("eos"):
            break
    pipeline.set_state(Gst.State.NULL)
    if failure:
        sys.exit(failure.parse_error().gerror.message)


if __name__ == "__main__":
    main(*sys.argv[1:2])

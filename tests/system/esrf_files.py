"""Writes NXtomo with ESRF's library, which scripts/test puts beside the program."""

import os
import sys
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(os.environ["RAYSUM"]).parent / "test-packages"))


def write_nxtomo(path, frames, keys, degrees, fields=None, flip=""):
    """`fields` maps names such as "sample.x_pixel_size" to a value and its unit."""
    library = pytest.importorskip("nxtomo", reason="needs nxtomo, which scripts/test installs")
    quantity = pytest.importorskip("pint").get_application_registry().Quantity
    entry = library.NXtomo()
    detector = entry.instrument.detector
    detector.data, detector.image_key_control = np.ascontiguousarray(frames), keys
    detector.set_transformation_from_lr_flipped("columns" in flip)
    detector.set_transformation_from_ud_flipped("rows" in flip)
    entry.sample.rotation_angle = quantity(np.asarray(degrees, float), "degree")
    for name, (value, unit) in (fields or {}).items():
        *groups, last = name.replace("detector.", "instrument.detector.").split(".")
        setattr(reduce(getattr, groups, entry), last, quantity(value, unit))
    path.unlink(missing_ok=True)
    entry.save(str(path), "entry")
    return path

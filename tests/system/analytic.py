"""Scans with known answers, and filtered back projection in float64. Nothing here uses raysum."""

import h5py
import numpy as np

# x, y, two half axes and a turn in degrees, in units of the field's radius; then attenuation.
ELLIPSE = (0.22, -0.3, 0.45, 0.15, 25, 0.02)
BEAD = (-0.42, 0.36, 0.16, 0.16, 0, 0.035)
HALF_TURN = np.arange(180.0)


def sinogram(degrees, columns, center=None, radius=None, shapes=(ELLIPSE, BEAD)):
    """Line integrals [view][column], as the mean over each pixel's width. Lengths are pixels."""
    center = (columns - 1) / 2 if center is None else center
    radius = radius or columns / 2
    angle = np.radians(degrees)[:, None]
    edges = np.arange(columns + 1) - 0.5 - center
    total = np.zeros((len(degrees), columns))
    for x, y, a, b, turn, value in shapes:
        turned = angle - np.radians(turn)
        reach = radius * np.hypot(a * np.cos(turned), b * np.sin(turned))
        t = np.clip((edges - radius * (x * np.cos(angle) + y * np.sin(angle))) / reach, -1, 1)
        area_before = a * b * radius**2 * (t * np.sqrt(1 - t * t) + np.arcsin(t))
        total += value * np.diff(area_before, axis=1)
    return total


def measure(image, shape, radius, voxel=1.0):
    """A shape's mean attenuation away from its edge, and how many pixels its centroid is off."""
    x0, y0, a, b, turn, _ = shape
    rows, columns = np.indices(image.shape)
    x = (columns - (image.shape[1] - 1) / 2) * voxel - x0 * radius
    y = ((image.shape[0] - 1) / 2 - rows) * voxel - y0 * radius
    turned = (x + 1j * y) * np.exp(-1j * np.radians(turn))

    def within(margin):
        return (
            np.hypot(turned.real / (a * radius + margin), turned.imag / (b * radius + margin)) < 1
        )

    blur = 2 * max(voxel, 1)
    near = image * within(blur)
    return image[within(-blur)].mean(), np.hypot((near * x).sum(), (near * y).sum()) / near.sum()


def assert_shows_phantom(image, radius, voxel=1.0, scale=1.0):
    for shape in (ELLIPSE, BEAD):
        mean, displacement = measure(image, shape, radius, voxel)
        assert abs(mean / (shape[-1] * scale) - 1) < 0.01
        assert displacement < 0.1


def write_scan(path, frames, degrees, flats=None, darks=None, **storage):
    """Data Exchange. Without flats, the frames are attenuation."""
    with h5py.File(path, "w") as file:
        data = file.create_dataset("exchange/data", data=frames, **storage)
        file.create_dataset("exchange/theta", data=degrees).attrs["units"] = "degrees"
        if flats is None:
            data.attrs["values"] = "attenuation"
        else:
            file["exchange/data_white"] = flats
            file["exchange/data_dark"] = darks
    return path


def reference_fbp(rows, degrees, x, y, length, window=np.ones_like, interpolate=np.interp):
    """The values at points (x, y) from rows[view][column], evenly spread about the middle."""
    columns = rows.shape[1]
    before = (length - columns) // 2
    padded = np.pad(rows.astype(float), ((0, 0), (before, length - columns - before)), "edge")
    distance = np.minimum(np.arange(length), length - np.arange(length))
    taps = np.where(distance % 2, -1 / (np.pi * np.maximum(distance, 1)) ** 2, 0)
    taps[0] = 0.25
    response = np.fft.rfft(taps).real * window(np.linspace(0, 1, length // 2 + 1))
    filtered = np.fft.irfft(np.fft.rfft(padded) * response, length)
    places = np.arange(length) - before - (columns - 1) / 2
    total = 0
    for angle, row in zip(np.radians(degrees), filtered, strict=True):
        total += interpolate(x * np.cos(angle) + y * np.sin(angle), places, row)
    return total * np.pi / len(degrees)


def worst_slice_error(volume, reference):
    assert volume.shape == reference.shape
    misfit = np.linalg.norm((volume - reference).astype(float), axis=(1, 2))
    return np.max(misfit / np.linalg.norm(reference.astype(float), axis=(1, 2)))

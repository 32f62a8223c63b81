"""The corrections in NumPy, straight from their definitions. Nothing here uses raysum."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MM_AT_1_KEV = 1.23984198e-6

# The options that leave attenuation as it is.
AS_MEASURED = ("--zingers=none", "--air=none", "--no-extend")


def without_zingers(transmission, threshold):
    """The attenuation, interpolated along the row where the median of 3 x 3 shows a zinger."""
    padded = np.pad(transmission, ((0, 0), (1, 1), (1, 1)), constant_values=np.inf)
    around = np.sort(sliding_window_view(padded, (3, 3), (1, 2)).reshape(*transmission.shape, 9))
    middle = np.isfinite(around).sum(axis=-1, keepdims=True) // 2
    good = transmission - np.take_along_axis(around, middle, -1)[..., 0] <= threshold
    columns, filled = np.arange(transmission.shape[-1]), -np.log(transmission)
    for line in np.ndindex(good.shape[:2]):
        filled[line] = np.interp(columns, columns[good[line]], filled[line][good[line]])
    return filled


def median_across(values, half):
    last = values.shape[-1] - 1
    halves = [min(half, column, last - column) for column in range(last + 1)]
    return np.stack(
        [np.median(values[..., c - h : c + h + 1], -1) for c, h in enumerate(halves)], -1
    )


def in_sorted_views(sinogram, change):
    order = np.argsort(sinogram, axis=0, kind="stable")
    result = np.empty_like(sinogram)
    np.put_along_axis(result, order, change(np.take_along_axis(sinogram, order, 0)), 0)
    return result


def sorting_filter(sinogram, width):
    return in_sorted_views(sinogram, lambda ranked: median_across(ranked, width // 2))


def outliers(excess, least_noise):
    ranked, quarter = np.sort(excess), (len(excess) - 1) // 4
    lower, upper = ranked[quarter], ranked[-1 - quarter]
    ratio = (excess - (lower + upper) / 2) / max(2 * (upper - lower), least_noise)
    marks = (ratio > 2) & (ratio.max() >= 3.5) | (ratio < -2) & (ratio.min() <= -3.5)
    return np.convolve(marks, [1, 1, 1], "same") > 0


def all_filters(sinogram, width):
    """Dead stripes, large ones and then sorting, for up to 128 views."""
    wide = 3 * (width // 2)
    unrest = np.abs(np.diff(sinogram, axis=0)).sum(axis=0)
    usual = median_across(unrest, wide)
    alive = np.flatnonzero(~outliers((unrest - usual) / (unrest + usual), 0.1))
    bridged = np.array([np.interp(np.arange(len(row)), alive, row[alive]) for row in sinogram])

    def level(ranked):
        smooth, dropped = median_across(ranked, wide), len(ranked) // 20
        excess = (ranked - smooth)[dropped : len(ranked) - dropped].mean(axis=0)
        return np.where(outliers(excess, 1e-3), smooth, ranked - excess)

    return in_sorted_views(bridged, lambda ranked: median_across(level(ranked), width // 2))


def wavelet_filter(sinogram, levels):
    """In the spectrum of the sinogram and its mirror images."""
    views, columns = sinogram.shape
    spectrum = np.fft.fft2(np.pad(sinogram, ((0, views), (0, columns)), "symmetric"))
    slow = np.exp(-((np.fft.fftfreq(2 * views) * views) ** 2) / 2)
    coarse = 1
    for level in range(levels):
        y = np.sin(np.pi * np.fft.fftfreq(2 * columns) * 2**level) ** 2
        coarse *= (1 - y) ** 4 * (1 + 4 * y + 10 * y**2 + 20 * y**3)  # Daubechies' polynomial
    return np.fft.ifft2(spectrum * (1 - np.outer(slow, 1 - coarse))).real[:views, :columns]


def filter_frames(frames, response, pixel_mm, margin):
    """`response` takes the squared frequency, in 1/mm^2."""
    padded = np.pad(frames, ((0, 0), (margin, margin), (margin, margin)), "edge")
    squared = np.add.outer(*(np.fft.fftfreq(side, pixel_mm) ** 2 for side in padded.shape[1:]))
    return np.fft.ifft2(np.fft.fft2(padded) * response(squared))[:, margin:-margin, margin:-margin]


def paganin(transmission, delta_over_beta, kev, distance_mm, pixel_mm):
    strength = np.pi * MM_AT_1_KEV / kev * distance_mm * delta_over_beta
    return -np.log(filter_frames(transmission, lambda f: 1 / (1 + strength * f), pixel_mm, 60).real)


def propagate(attenuation, delta_over_beta, kev, distance_mm, pixel_mm):
    """The intensity behind a sample of one material, by Fresnel's propagator."""
    wave = np.exp(-attenuation / 2 * (1 + 1j * delta_over_beta))
    chirp = -1j * np.pi * MM_AT_1_KEV / kev * distance_mm
    return np.abs(filter_frames(wave, lambda f: np.exp(chirp * f), pixel_mm, 64)) ** 2

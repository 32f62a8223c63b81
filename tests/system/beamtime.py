"""Noisy scans of a grainy rod, for tests to spoil, in the forms in which users have them."""

from dataclasses import replace

import numpy as np
import pytest
from analytic import write_scan
from ellipsoids import Orbit
from image_files import write_series
from program import read_volume, refuse, succeed
from scan_files import nxtomo

COLUMNS, ROWS, MU, DARK = 96, 6, 0.015, 100
PARALLEL = Orbit(np.arange(0, 180, 1.5), COLUMNS, ROWS, pixel=1, center=48.3)
CONE = replace(
    PARALLEL,
    degrees=np.arange(0, 360, 2.5),
    beam="cone",
    pixel=2,
    source_axis=400,
    source_detector=800,
)

# Each has another file format or beam, another number of ranks, and another kind of method.
FORMS = {
    "exchange": (PARALLEL, "exchange", [], 1),
    "tiff-ranks": (PARALLEL, "tiff", ["--split=angle"], 3),
    "cone-slabs": (CONE, "nxtomo", [], 2),
    "solver": (PARALLEL, "nxtomo", ["--algorithm=cgls", "--iterations=12"], 1),
}
every_form = pytest.mark.parametrize("form", FORMS)


def rod(radius=33, mu=MU, at=(1, -2), oval=1):
    """Its grains keep clear of the middle, where `level` is measured."""
    turns, sizes = np.arange(7) * 0.9, [2, 3, 1.5, 2.5, 3, 2, 1.5]
    grains = [
        (at[0] + 24 * np.cos(t), at[1] + 24 * np.sin(t), t - 3, s, s, s, 0, mu * (-1) ** k)
        for k, (t, s) in enumerate(zip(turns, sizes, strict=True))
    ]
    return np.array([(*at, 0, radius, radius * oval, 1e4, 0, mu), *grains])


def level(volume, mu=MU):
    """How far the middle is off, as a share."""
    near = np.hypot(*(np.indices(volume.shape[1:]) - (volume.shape[1] - 1) / 2)) < 16
    return abs(volume[1:-1, near].mean() / mu - 1)


def difference(volume, right):
    return np.linalg.norm(volume - right) / np.linalg.norm(right)


class Beamtime:
    def __init__(self, folder, form="exchange", shapes=None, photons=20000, dark=DARK, **orbit):
        self.orbit, self.format, self.options, self.ranks = FORMS[form]
        self.orbit = replace(self.orbit, **orbit)
        self.folder, self.dark, self.random = folder, dark, np.random.default_rng(7)
        gains = self.random.normal(1, 0.02, (self.orbit.rows, COLUMNS))
        self.beam = photons * gains * (1 - 0.2 * np.linspace(-1, 1.2, COLUMNS) ** 2)
        self.transmission = np.exp(-self.orbit.project(rod() if shapes is None else shapes))
        self.views = self.expose(self.transmission)
        self.flats, self.darks = self.empty(12), self.empty(8, 0)

    def expose(self, transmission):
        photons = self.random.poisson(self.beam * transmission)
        return np.rint(photons + self.random.normal(1, 0.02, photons.shape) * self.dark).astype(
            "u2"
        )

    def empty(self, count, exposure=1):
        return self.expose(np.full((count, 1, 1), exposure))

    def write(self):
        """Returns the scan and its options. In NXtomo, half of the flats close the scan."""
        degrees, options = self.orbit.degrees, [*self.orbit.options(), *self.options]
        if self.format == "exchange":
            return [
                write_scan(self.folder / "scan.h5", self.views, degrees, self.flats, self.darks),
                *options,
            ]
        if self.format == "tiff":
            for name, frames in {
                "tomo": self.views,
                "flat": self.flats,
                "dark": self.darks,
            }.items():
                write_series(self.folder / "scan", name + "_{:04}.tif", frames)
            return [self.folder / "scan", f"--angles={degrees[0]}..{degrees[-1]}", *options]
        opening, closing = np.array_split(self.flats, 2)
        stacks = [self.darks, opening, self.views, closing]
        nxtomo(
            self.folder / "scan.nx",
            frames=np.concatenate(stacks),
            keys=np.repeat([2, 1, 0, 1], [len(stack) for stack in stacks]),
            degrees=np.pad(degrees, (len(self.darks) + len(opening), len(closing)), "edge"),
        ).close()
        return [self.folder / "scan.nx", *options]

    def command(self, options):
        return ["recon", *self.write(), "-o", self.folder / "volume.h5", "--overwrite", *options]

    def reconstruct(self, *options):
        self.log = succeed(*self.command(options), ranks=self.ranks).stderr
        return read_volume(self.folder / "volume.h5")

    def refusal(self, *options):
        return refuse(*self.command(options), ranks=self.ranks)

    def lines(self, label):
        return [line for line in self.log.splitlines() if line.startswith(label)]

"""The projectors as dense matrices and the solvers on them, in float64. Nothing here uses raysum.

Lengths are voxels. Vectors are flat, in the order of the files."""

import itertools

import ellipsoids
import numpy as np


def hat(distance):
    return np.maximum(1 - abs(distance), 0)


def pixels_and_rays(orbit):
    first, middle, u, v = (part[:, None, None] for part in np.hsplit(orbit.vectors(), 4))
    column = (np.arange(orbit.columns) - (orbit.columns - 1) / 2)[:, None]
    row = (np.arange(orbit.rows) - (orbit.rows - 1) / 2)[:, None, None]
    pixels = middle + column * u + row * v
    rays = first + 0 * pixels if orbit.beam == "parallel" else pixels - first
    rays = rays * [1, 1, orbit.beam != "fan"]
    return pixels, rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def forward(orbit, shape):
    """Joseph: in the voxel's plane across the ray's longest axis, a hat in both other axes."""
    voxels = ellipsoids.voxel_places(shape, 1).reshape(-1, 3)
    rows = []
    for pixel, ray in zip(*(part.reshape(-1, 3) for part in pixels_and_rays(orbit)), strict=True):
        axis = np.argmax(abs(ray))
        crossings = pixel + (voxels - pixel)[:, [axis]] / ray[axis] * ray
        rows.append(hat(crossings - voxels).prod(axis=1) / abs(ray[axis]))
    return np.array(rows)


def voxel_driven_back(orbit, shape):
    """For a cone: bilinear, times magnification^2 / (pixel area x the ray's cosine)."""
    voxels = ellipsoids.voxel_places(shape, 1).reshape(-1, 3)
    blocks = []
    for vectors, rays in zip(orbit.vectors(), pixels_and_rays(orbit)[1], strict=True):
        source, middle, u, v = vectors.reshape(4, 3)
        normal = np.cross(u, v)
        magnification = (middle - source) @ normal / ((voxels - source) @ normal)
        hits = source + magnification[:, None] * (voxels - source) - middle
        across = hat(
            hits @ u[:, None] / (u @ u) + (orbit.columns - 1) / 2 - np.arange(orbit.columns)
        )
        up = hat(hits @ v[:, None] / (v @ v) + (orbit.rows - 1) / 2 - np.arange(orbit.rows))
        weights = up[:, :, None] * across[:, None] * magnification[:, None, None] ** 2
        blocks.append((weights / abs(rays @ normal)).reshape(len(voxels), -1))
    return np.hstack(blocks)


def ray_density(orbit):
    """Of a cone's rays on the axis."""
    source, middle, u, v = orbit.vectors()[0].reshape(4, 3)
    normal = np.cross(u, v)
    return ((middle - source) @ normal / (source @ normal)) ** 2 / np.linalg.norm(normal)


def inverse(sums, least):
    return np.divide(1, np.maximum(sums, least), out=np.zeros_like(sums), where=sums > 1e-4)


class Problem:
    def __init__(self, orbit, shape, data):
        self.a = forward(orbit, shape)
        self.b = voxel_driven_back(orbit, shape) if orbit.beam == "cone" else self.a.T
        self.shape, self.views, self.p = shape, len(orbit.degrees), data.ravel().astype(float)
        self.m, self.s = np.ones(self.a.shape[1]), np.ones(self.a.shape[0])
        self.low, self.high = -np.inf, np.inf
        self.planar = orbit.beam != "cone"
        self.least_row = 0 if self.planar else 0.05
        self.least_column = self.least_row * ray_density(orbit)

    def misfit(self, x):
        return np.linalg.norm(self.s * (self.p - self.a @ x))

    def subset(self, index, subsets):
        return self.s * (np.arange(self.views) % subsets == index).repeat(len(self.s) // self.views)

    def constrain(self, old, wanted, mask):
        return np.where(mask > 0, np.clip(wanted, self.low, self.high), old)

    def sirt(self, x, order=(0,), relaxation=1, mask=None):
        mask = self.m if mask is None else mask
        for index in order:
            s = self.subset(index, len(order))
            change = self.b @ (s * inverse(self.a @ mask, self.least_row) * (self.p - self.a @ x))
            weights = inverse(self.b @ s, self.least_column)
            x = self.constrain(x, x + relaxation * weights * change, mask)
        return x

    def background(self):
        slices, _, columns = self.shape
        squares = (self.s * self.p) ** 2
        if not self.planar:
            return 1e-3 * np.sqrt(squares.sum() / (self.views * slices * columns))
        squares = squares.reshape(self.views, slices, -1)
        means = squares.sum(axis=(0, 2), keepdims=True) / (self.views * columns)
        return np.broadcast_to(1e-3 * np.sqrt(means), squares.shape).ravel()

    def em(self, x, order=(0,)):
        background = self.background()
        for index in order:
            s = self.subset(index, len(order))
            ratio = (self.p.clip(0) + background) / (self.a @ x + background)
            sums = self.b @ s
            full_step = x * inverse(sums, 0) * (self.b @ (s * ratio))
            share = sums * inverse(sums, self.least_column)
            x = self.constrain(x, x + share * (full_step - x), self.m)
        return x

    def cgls(self, steps):
        """Textbook CGLS, with step lengths for each slice where the slices are independent."""
        slices = self.shape[0] if self.planar else 1

        def squares(vector, views=1):
            return (vector.reshape(views, slices, -1) ** 2).sum(axis=(0, 2), keepdims=True)

        def times(numbers, vector, views=1):
            return (numbers * vector.reshape(views, slices, -1)).ravel()

        x, r = 0 * self.m, self.s * self.p
        d = z = self.m * (self.b @ r)
        for _ in range(steps):
            q = self.s * (self.a @ d)
            length = (squares(z) if self.planar else r @ q) / squares(q, self.views)
            x, r = x + times(length, d), r - times(length, q, self.views)
            old, z = z, self.m * (self.b @ r)
            d = z + times(squares(z) / squares(old), d)
        return x

    def gradient(self, x):
        x = x.reshape(self.shape)
        return np.array([np.diff(x, axis=axis, append=x.take([-1], axis)) for axis in range(3)])

    def objective(self, x, weight):
        return self.misfit(x) ** 2 / 2 + weight * np.linalg.norm(self.gradient(x), axis=0).sum()

    def tv(self, steps, weight):
        sigma = 0.1
        room = 0.25 * sigma * self.views * self.shape[2]
        tau = 1 / (sigma * self.b @ (self.s * (self.a @ self.m)) + room)
        x, ahead, y, q = 0 * self.m, 0 * self.m, 0 * self.p, np.zeros((3, *self.shape))
        for _ in range(steps):
            y = (y + sigma * self.s * (self.a @ ahead - self.p)) / (1 + sigma)
            q += room / 12 * self.gradient(ahead)
            q /= np.maximum(np.linalg.norm(q, axis=0) / weight, 1)
            divergence = sum(np.diff(q[axis], axis=axis, prepend=0) for axis in range(3)).ravel()
            new = self.constrain(x, x - tau * (self.b @ y - divergence), self.m)
            x, ahead = new, 2 * new - x
        return x

    def neighbours(self, x, connectivity):
        """[neighbour][voxel], with NaN beyond the volume."""
        padded = np.pad(x.reshape(self.shape), 1, constant_values=np.nan)
        steps = [
            step
            for step in itertools.product((-1, 0, 1), repeat=3)
            if any(step)
            and (connectivity in (6, 26) or step[0] == 0)
            and (connectivity in (8, 26) or np.abs(step).sum() == 1)
        ]
        return np.array(
            [np.roll(padded, step, (0, 1, 2))[1:-1, 1:-1, 1:-1].ravel() for step in steps]
        )

    def dart(self, rounds, levels, connectivity, first_steps, inner_steps):
        """Without the random share of free voxels."""

        def segment(x):
            return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, x)]

        x = 0 * self.m
        for _ in range(first_steps):
            x = self.sirt(x)
        for _ in range(rounds):
            labels = segment(x)
            free = (abs(self.neighbours(labels, connectivity) - labels) > 0).any(axis=0)
            x = np.where(free, x, labels)
            for _ in range(inner_steps):
                x = self.sirt(x, mask=free * 1.0)
            x = 0.9 * x + 0.1 * np.nanmean(self.neighbours(x, connectivity), axis=0)
        return segment(x)

"""The fields of raysum hologram, against sums in float64."""

import numpy as np
import pytest
from holograms import compute, miss, options, reference, write_cloud
from program import refuse, run, succeed

METHODS = ["rs", "fresnel"]
GRID = (150, 70)


def random_places(count, depth, seed=1):
    spread = np.random.default_rng(seed).uniform(-1, 1, (count, 3))
    side = 7e-4 + 0.03 * abs(depth)  # so that the edges of some boxes cross the plane
    return spread * [side, side, 0.1 * depth] + [0, 0, depth]


@pytest.mark.parametrize(
    ("method", "lit", "value"),
    [("rs", 1640, -2.428090e7 + 1.863538e8j), ("fresnel", 1680, -2.435157e7 + 1.863859e8j)],
)
def test_check_values(tmp_path, method, lit, value):
    cloud = write_cloud(tmp_path / "point.ply", [2.1e-5, -3.3e-5, 5e-3])
    field = 0.5 * compute(cloud, *options((64, 48)), "--method", method)
    assert field.shape == (1, 48, 64) and field.dtype == np.complex64
    assert np.count_nonzero(field) == lit
    assert field[0, 20, 40] == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("depth", [5e-3, 0.5, 2])
@pytest.mark.parametrize(("precision", "bound"), [("single", 1e-4), ("double", 1e-7)])
def test_accuracy(tmp_path, method, depth, precision, bound):
    places = random_places(40, depth)
    cloud = write_cloud(tmp_path / "cloud.ply", places)
    field = compute(cloud, *options(GRID), "--method", method, "--precision", precision)
    assert miss(field[0], reference(places, np.ones(40), method, GRID)) < bound


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pitch", [(4e-7, 1e-6), (8e-6, 5e-6), (1e-4, 1e-4)])
def test_points_at_all_depths_on_both_sides(tmp_path, method, pitch):
    depths = np.geomspace(5, 1e6, 600) * pitch[0] * (-1) ** np.arange(600)
    places = np.c_[np.random.default_rng(2).uniform(-90, 90, (600, 2)) * pitch, depths]
    # Each in proportion to its depth, or the nearest would hide the errors of the others.
    amplitudes = abs(depths) / abs(depths).max()
    cloud = tmp_path / "cloud.ply"
    names = "".join(f"property double {name}\n" for name in ("x", "y", "z", "gray"))
    header = f"ply\nformat binary_big_endian 1.0\nelement vertex 600\n{names}end_header\n"
    cloud.write_bytes(header.encode() + np.c_[places, amplitudes].astype(">f8").tobytes())
    field = compute(cloud, *options(GRID, pitch), "--method", method)
    assert miss(field[0], reference(places, amplitudes, method, GRID, pitch)) < 2e-4


@pytest.mark.parametrize("kernel", ["avx512", "avx2", "portable"])
def test_cpu_kernels(tmp_path, kernel):
    places = np.r_[random_places(9, 0.01), random_places(9, 0.03)]
    cloud = write_cloud(tmp_path / "cloud.ply", places)
    arguments = [*options(GRID), "--device=cpu", "--kernel", kernel]
    if "does not run on" in run("hologram", cloud, "-o", tmp_path / "a.h5", *arguments).stderr:
        pytest.skip(f"this CPU lacks {kernel}")
    assert miss(compute(cloud, *arguments)[0], reference(places, np.ones(18), "rs", GRID)) < 1e-4


@pytest.mark.parametrize("colour", [(51, 255, 0), (0, 51, 255), (0, 51, 0), (0, 0, 51)])
def test_one_wavelength_takes_the_first_colour_that_the_cloud_has(tmp_path, colour):
    places = random_places(3, 0.02)
    field = compute(write_cloud(tmp_path / "cloud.ply", places, [colour] * 3), *options(GRID))
    assert miss(field[0], reference(places, [0.2] * 3, "rs", GRID)) < 1e-4


@pytest.mark.parametrize("method", METHODS)
def test_colours_scale_offset_and_window(tmp_path, method):
    random = np.random.default_rng(3)
    given, colours = random.uniform(-0.4, 0.4, (20, 3)), random.integers(0, 256, (20, 3))
    cloud = write_cloud(tmp_path / "cloud.ply", given, colours)
    lights, pitch = (638e-9, 520e-9, 450e-9), (8e-6, 6e-6)
    placing = ["--scale=2e-3,-1e-3,1e-2", "--distance=3cm", "--offset=-37,12", "--window"]
    arguments = [*options(GRID, pitch, lights), *placing, "--field-length=1.5m", "--method", method]
    fields = compute(cloud, *arguments)
    places = 1.5 * given / (1.5 - given) * [2e-3, -1e-3, 1e-2] + [0, 0, 0.03]
    for field, light, colour in zip(fields, lights, colours.T, strict=True):
        expected = reference(places, colour / 255, method, GRID, pitch, light, (-37, 12))
        assert miss(field, expected) < 1e-4
    assert miss(compute(cloud, "--config", tmp_path / "cloud.h5.ini"), fields) < 1e-6


@pytest.mark.parametrize("transport", ["mpi", "peer", "nccl"])
@pytest.mark.parametrize(
    ("ranks", "points", "method", "precision"),
    [(2, 50, "fresnel", "single"), (3, 50, "rs", "double"), (3, 2, "rs", "single")],
)
def test_ranks_give_the_same_field(tmp_path, transport, ranks, points, method, precision):
    cloud = write_cloud(tmp_path / "cloud.ply", random_places(points, 0.02) * [0.3, 0.3, 1])
    arguments = [*options(GRID, wavelengths=(6e-7, 5e-7)), "--method", method]
    arguments += ["--precision", precision]
    if transport == "nccl" and "CPU" in succeed(*hologram(cloud), *arguments).stderr:
        pytest.skip("NCCL needs a GPU")
    shared = compute(
        cloud, *arguments, "--reduce", transport, ranks=ranks, disguised=transport == "nccl"
    )
    assert miss(shared, compute(cloud, *arguments)) < (1e-13 if precision == "double" else 2e-6)


def hologram(cloud, output="out.h5"):
    return ["hologram", cloud, "-o", cloud.with_name(output)]


@pytest.mark.parametrize(
    ("place", "arguments", "words"),
    [
        ([0, np.nan, 1], [], "line 9: vertex 1 of 2: y is NaN"),
        ([0, 0, -0.5], ["--distance=0.5m"], "vertex 1 at (0, 0, -0.5): it lies in the hologram's"),
        ([0, 2, 1], ["--window", "--field-length=2m"], "window takes its y to infinity"),
        ([0, 0, 1e9], [], "too far away"),
        ([0, 0, 1], ["--wavelengths=532um"], "532000 nm is too long for the pitch of 8000 nm"),
        ([0, 0, 1], ["--scale=1e3,1,1", "--offset=99999,0"], "no point of"),
        ([0, 0, 1], ["--window"], "--window needs --field-length"),
        ([0, 0, 1], ["--encoding=real"], "end the output in .png"),
        ([0, 0, 1], ["--precision=half"], "expected single or double"),
        ([0, 0, 1], ["--grid=100000,100000", "--memory=1G"], "--memory allows 1"),
    ],
)
def test_refusals(tmp_path, place, arguments, words):
    cloud = write_cloud(tmp_path / "cloud.ply", [[0, 0, 1], place])
    light = [] if "532um" in str(arguments) else ["--wavelengths=532nm"]
    assert words in refuse(*hologram(cloud), "--grid=8,8", "--pixel=8um", *light, *arguments)
    assert list(tmp_path.iterdir()) == [cloud]


def test_ranks_refuse_a_cut_off_cloud_once(tmp_path):
    cloud = write_cloud(tmp_path / "cloud.ply", random_places(3, 1))
    cloud.write_text(cloud.read_text()[:-30])
    message = refuse(*hologram(cloud), *options(GRID), ranks=3)
    assert "cloud.ply: line 10: vertex 2 of 3: the file is cut off" in message


def test_outputs_are_guarded(tmp_path):
    cloud = write_cloud(tmp_path / "cloud.png", [0, 0, 1])
    arguments = [*options((8, 8)), "--refocus=1m"]
    assert "destroy the input" in refuse(*hologram(cloud, "cloud.png"), *arguments, "--overwrite")
    succeed(*hologram(cloud, "out.png"), *arguments)
    assert "give --overwrite" in refuse(*hologram(cloud, "out.png"), *arguments)
    succeed(*hologram(cloud, "out.png"), *arguments, "--overwrite")
    (tmp_path / "out.png.focus.png").write_text("mine")
    assert "in the way" in refuse(*hologram(cloud, "out.png"), *arguments, "--overwrite")

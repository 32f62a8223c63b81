"""The main job, for `make installcheck` and scripts/check-install."""

import numpy as np
from program import read_volume, succeed

PIXEL_MM = 0.01
BALL_MM = (0.1, -0.06, 0.02)
RADIUS_MM = 0.2
ATTENUATION = 2.0


def test_two_ranks_reconstruct_a_simulated_ball(tmp_path):
    np.savetxt(tmp_path / "ball.txt", [[*BALL_MM, *[RADIUS_MM] * 3, 0, ATTENUATION]])
    scan = ["--detector=96,48", "--angles=0:180:150", "--center=49.25", f"--pixel={PIXEL_MM}mm"]
    succeed("simulate", "-o", "scan.h5", "--phantom=ball.txt", *scan, cwd=tmp_path)
    result = succeed("recon", "scan.h5", "-o", "volume.h5", ranks=2, cwd=tmp_path)
    print(result.stderr)
    assert "2 ranks" in result.stderr
    assert (tmp_path / "volume.h5.png").read_bytes().startswith(b"\x89PNG")

    volume = read_volume(tmp_path / "volume.h5")
    assert volume.shape == (48, 96, 96)
    z, down, x = np.ix_(*((np.arange(size) - (size - 1) / 2) * PIXEL_MM for size in volume.shape))
    distance = np.sqrt((x - BALL_MM[0]) ** 2 + (-down - BALL_MM[1]) ** 2 + (z - BALL_MM[2]) ** 2)
    error = volume / ATTENUATION - (distance < RADIUS_MM)
    assert abs(error[distance < RADIUS_MM - 2 * PIXEL_MM].mean()) < 0.01
    off_the_edge = abs(distance - RADIUS_MM) > 2 * PIXEL_MM
    assert np.sqrt(np.mean(error[off_the_edge] ** 2)) < 0.04

"""The jobs of bench-wide, in sizes that no kernel was tuned to."""

from typing import NamedTuple

from scan_forms import FORMS

CONE = "--pixel=0.2mm --source-axis=400mm --source-detector=900mm"
PAGANIN = "--paganin=500 --energy=25 --distance=100mm --pixel=1um"
OPTICS = "--pixel=8um --wavelengths=532nm --scale=0.004 --distance=0.4m"
ITERATIONS = 10


class Scan(NamedTuple):
    columns: int
    rows: int
    views: int
    degrees: int = 180
    geometry: str = ""
    planar: bool = True
    stored_as: str = "hdf5"  # a key of scan_forms.FORMS

    def for_cpu(self) -> "Scan":
        """Wide parallel scans keep their width and views, and lose rows."""
        if self.planar:
            return self._replace(rows=min(self.rows, max(self.rows // 8, 7)))
        return self._replace(columns=self.columns // 2, rows=self.rows // 2, views=self.views // 2)


class Case(NamedTuple):
    name: str
    scan: Scan
    options: str = ""
    command: str = "recon"
    output: str = "slices/"
    projections: int = 1  # passes over all voxels and views; 0 if bytes alone set the floor
    finds_center: bool = False


def solver(name: str, scan: Scan, algorithm: str, options: str = "") -> Case:
    asked = f"--algorithm={algorithm} --iterations={ITERATIONS} {options}"
    return Case(name, scan, asked, projections=2 * ITERATIONS)


def fourier(name: str, scan: Scan) -> Case:
    return Case(name, scan, "--algorithm=fourier", projections=0)


TINY = Scan(64, 4, 90)
MIDDLING = Scan(1500, 200, 1201)
NARROW = Scan(362, 362, 501)
WIDE = Scan(2560, 100, 1801)
WIDER = Scan(4001, 56, 3001)
WIDEST = Scan(8192, 7, 6001)
SOLVED = Scan(901, 150, 500)
CIRCULAR = Scan(750, 601, 801, 360, CONE, planar=False)
SMALL_CIRCULAR = Scan(450, 301, 401, 360, CONE, planar=False)

CASES = [
    Case("tiny", TINY, output="volume.h5", finds_center=True),
    Case("1-slice", Scan(2560, 1, 1801)),
    Case("7-slices", Scan(2560, 7, 1801)),
    Case("width-362", NARROW),
    Case("width-2560", WIDE),
    fourier("width-2560-fourier", WIDE),
    Case("width-4001", WIDER),
    fourier("width-4001-fourier", WIDER),
    Case("width-8192", WIDEST),
    fourier("width-8192-fourier", WIDEST),
    Case("90-views", Scan(2560, 100, 90)),
    Case("6001-views", Scan(1000, 100, 6001)),
    Case("half-acquisition", Scan(1000, 100, 2400, 360, "--center=120.5"), finds_center=True),
    Case("fan", Scan(1500, 200, 1201, 360, f"--beam=fan {CONE}")),
    Case("cone", CIRCULAR),
    Case("cone-centre", CIRCULAR, finds_center=True),
    Case("from-nikon", CIRCULAR._replace(stored_as="nikon")),
    Case("cone-short", CIRCULAR._replace(degrees=200)),
    Case("cone-rolled", CIRCULAR._replace(geometry=f"{CONE} --roll=0.7")),
    Case("helical", Scan(600, 200, 2001, 1440, f"{CONE} --pitch=6mm", planar=False)),
    Case("laminography", Scan(600, 400, 801, 360, "--tilt=25", planar=False)),
    solver("sirt", SOLVED, "sirt"),
    solver("sart", SOLVED, "sart", "--subsets=20"),
    Case("sart-views", SOLVED, "--algorithm=sart --iterations=1", projections=2),
    solver("cgls", SOLVED, "cgls"),
    solver("em", SOLVED, "em"),
    solver("tv", SOLVED, "tv"),
    solver("dart", SOLVED, "dart", "--levels=0,0.001,0.002 --first-steps=1 --inner-steps=1"),
    solver("sirt-1-slice", Scan(1500, 1, 1201), "sirt"),
    solver("cone-sirt", SMALL_CIRCULAR, "sirt"),
    solver("cone-cgls", SMALL_CIRCULAR, "cgls"),
    solver("cone-tv", SMALL_CIRCULAR, "tv"),
    Case("plain", MIDDLING),
    Case("centre", MIDDLING, finds_center=True),
    Case("single", MIDDLING, "--precision=single"),
    Case("fixed16", MIDDLING, "--precision=fixed16"),
    Case("bin-2", MIDDLING, "--bin=2"),
    Case("zingers", MIDDLING, "--zingers=0.1"),
    Case("rings-sort", MIDDLING, "--rings=sort"),
    Case("rings-wavelet", MIDDLING, "--rings=wavelet"),
    Case("rings-all", MIDDLING, "--rings=all"),
    Case("paganin", MIDDLING, PAGANIN),
    Case("air-hardening", MIDDLING, "--air=10 --beam-hardening=1,0.1"),
    *(
        Case(f"from-{form}", MIDDLING._replace(stored_as=form))
        for form in FORMS
        if form not in ("hdf5", "nikon")
    ),
    Case("to-hdf5", MIDDLING, output="volume.h5"),
    Case("to-zarr", MIDDLING, output="volume.zarr"),
    Case("to-vol", MIDDLING, output="volume.vol"),
    Case("to-8-bits", MIDDLING, "--bits=8"),
    Case("info", MIDDLING, command="info", output="", projections=0, finds_center=True),
    Case("try", MIDDLING, command="try", output="tried.h5", projections=0, finds_center=True),
    Case("simulate", MIDDLING, command="simulate", output="scan.h5", projections=0),
    Case("backproject", MIDDLING, command="backproject"),
    Case("project", SOLVED, command="project", output="scan.h5"),
    Case("hologram", Scan(1280, 721, 30011), OPTICS, "hologram", "field.h5", projections=0),
]

"""What the tests of stoker-class2d share. conftest.py loads the fixtures."""

import numpy as np
import pytest
import starfile
from class2d_samples import Job, simulate

GUI = """--tau2_fudge 2 --ctf --zero_mask --flatten_solvent --norm --scale --oversampling 1
--psi_step 12 --offset_range 5 --offset_step 2 --pad 2 --pool 3 --dont_combine_weights_via_disc"""


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A box of no whole number of tiles, every CTF column, and one that is not RELION's."""
    path = simulate(
        tmp_path_factory.mktemp("small"),
        "--particles",
        120,
        "--box",
        36,
        "--views",
        2,
        "--snr",
        0.6,
    )
    return with_every_column(path)


def with_every_column(path):
    blocks = starfile.read(path)
    extra = {
        "rlnPhaseShift": 8.0,
        "rlnCtfBfactor": 90.0,
        "rlnCtfScalefactor": 0.9,
        "myNote": "two words",
    }
    starfile.write(blocks | {"particles": blocks["particles"].assign(**extra)}, path)
    return path


@pytest.fixture
def classify(run, small):
    def on(*flags, star=small, root="out/run", **options):
        usual = ["--K", 3, "--iter", 2, "--particle_diameter", 250, "--random_seed", 1]
        return run(
            "bin/stoker-class2d", "--i", star, "--o", root, *GUI.split(), *usual, *flags, **options
        )

    return on


@pytest.fixture
def results(tmp_path):
    def of(root, iteration):
        return [
            (tmp_path / f"{root}_it{iteration:03}_{kind}").read_bytes()
            for kind in ("classes.mrcs", "data.star")
        ]

    return of


@pytest.fixture
def restacked(small, tmp_path):
    """Writes the first particles again, with other images. `names` replaces theirs."""

    def write(images, names=None, mode=None, order="<"):
        header = np.zeros(256, f"{order}i4")
        mode = mode or {"i1": 0, "i2": 1, "f4": 2, "u2": 6, "f2": 12}[images.dtype.str[1:]]
        header[[0, 1, 2, 3, 23]] = *images.shape[:0:-1], len(images), mode, 5
        if mode == 101:
            images = images[..., ::2] | images[..., 1::2] << 4
        (tmp_path / "a.mrcs").write_bytes(
            header.tobytes() + b"extra" + images.astype(images.dtype.newbyteorder(order)).tobytes()
        )
        names = names or [f"{at + 1}@a.mrcs" for at in range(len(images))]
        blocks = starfile.read(small)
        rows = blocks["particles"].iloc[np.arange(len(names)) % 120].assign(rlnImageName=names)
        starfile.write(blocks | {"particles": rows}, tmp_path / "a.star")
        return tmp_path / "a.star"

    return write


def distance(found, expected):
    return np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected)


@pytest.fixture
def job(run, tmp_path):
    return Job(run, tmp_path)

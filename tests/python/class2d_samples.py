"""Particles for stoker-class2d: simulated ones, and tiny ones for tests that start it often."""

import subprocess
import sys

import mrcfile
import numpy as np
from conftest import shared_file

COUNT, BOX = 48, 16
OPTICS = {
    "rlnOpticsGroup": 1,
    "rlnVoltage": 300,
    "rlnSphericalAberration": 2.7,
    "rlnAmplitudeContrast": 0.1,
    "rlnImagePixelSize": 4,
    "rlnImageSize": BOX,
}
# In a value, {} stands for the row's number.
PARTICLES = {
    "rlnImageName": "{}@a.mrcs",
    "rlnOpticsGroup": 1,
    "rlnDefocusU": "9{:03}",
    "rlnDefocusV": "9{:03}",
    "rlnDefocusAngle": 0,
}


def images():
    """Two views in noise: a disc and a ring."""
    radius = np.hypot(*np.mgrid[:BOX, :BOX] - BOX // 2)
    views = np.array([radius < 3, abs(radius - 4) < 1]) * 2.0
    noise = np.random.default_rng(0).standard_normal((COUNT, BOX, BOX))
    return (views[np.arange(COUNT) % 2] + noise).astype("f4")


def simulate(folder, *options):
    ribosome = shared_file("data/cryoem/clean70SRibosome_vol_65p.mrc")
    subprocess.run(
        [
            sys.executable,
            shared_file("tools/simulate-particles"),
            ribosome,
            folder,
            *map(str, options),
        ],
        check=True,
    )
    return folder / "particles.star"


def block(name, columns, rows=1):
    """A loop, without the columns whose value is None."""
    columns = {label: value for label, value in columns.items() if value is not None}
    lines = [f"data_{name}", "loop_", *(f"_{label}" for label in columns)]
    for row in range(1, rows + 1):
        lines.append(" ".join(str(value).format(row) for value in columns.values()))
    return "\n".join(lines) + "\n"


def star(optics=None, particles=None, more_optics=""):
    """The usual file with some columns replaced. `more_optics` are further rows of that table."""
    return (
        block("optics", OPTICS | (optics or {}))
        + more_optics
        + block("particles", PARTICLES | (particles or {}), COUNT)
    )


def write_particles(folder):
    mrcfile.write(folder / "a.mrcs", images())
    (folder / "a.star").write_text(star())


class Job:
    """Runs the program in a test's folder, which has the particles as a.star and a.mrcs."""

    def __init__(self, run, folder):
        self.run, self.folder = run, folder
        write_particles(folder)

    def start(self, flags="", text=None, **options):
        """Returns what it printed."""
        if text is not None:
            (self.folder / "a.star").write_text(text)
        usual = "--i a.star --o run --K 2 --iter 1 --zero_mask --random_seed 1 --maxsig 5"
        return self.run("bin/stoker-class2d", *f"{usual} {flags}".split(), **options).stderr

    def resume(self, iteration, flags="", **options):
        words = f"--continue run_it{iteration:03}_optimiser.star --o on {flags}".split()
        return self.run("bin/stoker-class2d", *words, **options).stderr

    def file(self, root, iteration, kind):
        return self.folder / f"{root}_it{iteration:03}_{kind}"

    def averages(self, root, iteration):
        return self.file(root, iteration, "classes.mrcs").read_bytes()

"""Particles with known classes and poses, as microscopes with various faults would give them."""

from dataclasses import dataclass, field

import mrcfile
import numpy as np
import pandas as pd
import starfile

BOX, PIXEL = 32, 2.0
WAVELENGTH, ABERRATION, CONTRAST = 0.019687, 2.7e7, 0.1  # at 300 kV; lengths are in Å


def blobs(seed, count=30, reach=18.0):
    """A view: the places of its Gaussian blobs, in Å, as complex numbers."""
    random = np.random.default_rng(seed)
    return reach * np.sqrt(random.random(count)) * np.exp(2j * np.pi * random.random(count))


def frequencies(box=BOX, pixel=PIXEL):
    along = np.fft.fftfreq(box, pixel)
    return along + 1j * along[:, None]


def dot(one, other):
    return (one * np.conj(other)).real


def transform_of(view, k, pixel=PIXEL):
    waves = np.exp(-2j * np.pi * dot(k[..., None], view)).sum(-1)
    return 16 / pixel**2 * waves * np.exp(-2 * (1.4 * np.pi * abs(k)) ** 2)


def image_of(transform):
    return np.fft.fftshift(np.fft.ifft2(transform).real, axes=(-2, -1)).astype("f4")


def pictures(views, box=BOX, pixel=PIXEL):
    return np.array([image_of(transform_of(it, frequencies(box, pixel), pixel)) for it in views])


@dataclass
class Group:
    """An optics group. Its functions take frequencies in 1/Å, as complex numbers."""

    columns: dict = field(default_factory=dict)
    box: int = BOX
    pixel: float = PIXEL
    magnification: tuple = (1, 0, 0, 1)
    even: object = np.zeros_like  # is taken from the CTF's phase
    odd: object = np.zeros_like  # is added to the image's phase
    mtf: object = np.ones_like
    is_premultiplied: bool = False

    def image(self, view, row, noise):
        own = frequencies(self.box, self.pixel)
        a, b, c, d = self.magnification
        k = a * own.real + b * own.imag + 1j * (c * own.real + d * own.imag)
        defocus = np.pi * WAVELENGTH * row.rlnDefocusU * abs(k) ** 2
        spherical = np.pi / 2 * ABERRATION * WAVELENGTH**3 * abs(k) ** 4
        ctf = np.sin(defocus - spherical + np.arcsin(CONTRAST) - self.even(k).real)
        origin = row.rlnOriginXAngst + 1j * row.rlnOriginYAngst
        phase = 2 * np.pi * dot(own, origin) + self.odd(k).real
        signal = transform_of(view, k * np.exp(1j * np.radians(row.rlnAnglePsi)), self.pixel)
        # Smaller pixels catch fewer electrons, so a normalised image has less signal in each.
        signal = signal * self.pixel / PIXEL * self.mtf(own).real * np.exp(1j * phase)
        whole = ctf * signal + np.fft.fft2(noise)
        return image_of(ctf * whole if self.is_premultiplied else whole)

    def row(self, number):
        return {
            "rlnOpticsGroup": number,
            "rlnOpticsGroupName": f"group{number}",
            "rlnVoltage": 300,
            "rlnSphericalAberration": ABERRATION / 1e7,
            "rlnAmplitudeContrast": CONTRAST,
            "rlnImagePixelSize": self.pixel,
            "rlnImageSize": self.box,
            "rlnImageDimensionality": 2,
        } | self.columns


class Experiment:
    """Simulates particles in a test's folder, and runs the program on them."""

    def __init__(self, run, folder, device="cpu"):
        self.run, self.folder, self.device = run, folder, device

    def simulate(self, views, groups=None, count=96, noise=0.5, reach=3.0):
        """Writes the stacks and views.mrcs. `truth` then has the classes and poses."""
        groups, random = groups or [Group()], np.random.default_rng(1)
        rows = np.arange(count)
        self.views = pictures(views)
        mrcfile.write(self.folder / "views.mrcs", self.views, overwrite=True, voxel_size=PIXEL)
        self.optics = pd.DataFrame([it.row(at + 1) for at, it in enumerate(groups)])
        place, group = np.divmod(rows, len(groups))
        self.truth = pd.DataFrame(
            {
                "rlnImageName": [f"{i + 1}@{g}.mrcs" for i, g in zip(place, group, strict=True)],
                "rlnMicrographName": [f"{g}.mrc" for g in group],
                "rlnOpticsGroup": group + 1,
                "rlnDefocusU": (defocus := random.uniform(1500, 4000, count)),
                "rlnDefocusV": defocus,
                "rlnDefocusAngle": 0.0,
                "rlnAnglePsi": random.uniform(-180, 180, count),
                "rlnOriginXAngst": random.uniform(-reach, reach, count),
                "rlnOriginYAngst": random.uniform(-reach, reach, count),
                "rlnClassNumber": place % len(views) + 1,
            }
        )
        for at, it in enumerate(groups):
            images = [
                it.image(
                    views[row.rlnClassNumber - 1], row, random.normal(0, noise, (it.box, it.box))
                )
                for row in self.truth[group == at].itertuples()
            ]
            mrcfile.write(self.folder / f"{at}.mrcs", np.array(images), overwrite=True)

    def write(self, optics=None, has_poses=False, **columns):
        hidden = ["rlnClassNumber"]
        hidden += [] if has_poses else ["rlnAnglePsi", "rlnOriginXAngst", "rlnOriginYAngst"]
        blocks = {
            "optics": self.optics if optics is None else optics,
            "particles": self.truth.drop(columns=hidden).assign(**columns),
        }
        starfile.write(blocks, self.folder / "a.star")

    def program(self, words, **options):
        return self.run("bin/stoker-class2d", *words.split(), STOKER_DEVICE=self.device, **options)

    def classify(self, flags, **options):
        """Runs two iterations. Returns what it printed."""
        usual = "--i a.star --o run --iter 2 --ctf --zero_mask --random_seed 1 --tau2_fudge 8"
        search = "--particle_diameter 52 --offset_range 3 --offset_step 1"
        return self.program(f"{usual} {search} {flags}", **options).stderr

    def averages(self, iteration=2):
        images = mrcfile.read(self.folder / f"run_it{iteration:03}_classes.mrcs")
        return images.reshape(-1, *images.shape[-2:])

    def particles(self):
        return starfile.read(self.folder / "run_it002_data.star")["particles"]

    def error(self, iteration=2):
        """The averages' distance from the views, as a share of those, at the best common scale."""
        inside = abs(np.fft.fftshift(frequencies())) < 0.75 / (2 * PIXEL)
        found, true = (it[:, inside] for it in (self.averages(iteration), self.views))
        return np.sqrt(1 - np.corrcoef(found.ravel(), true.ravel())[0, 1] ** 2)

    def share_sorted(self):
        return (self.particles().rlnClassNumber == self.truth.rlnClassNumber).mean()

    def origin_error(self):
        labels = ["rlnOriginXAngst", "rlnOriginYAngst"]
        return np.median(np.linalg.norm(self.particles()[labels] - self.truth[labels], axis=1))

    def check_continuing(self):
        """The last run gives the same files when it is continued from its first iteration."""
        self.program("--continue run_it001_optimiser.star --o on")
        for kind in ("classes.mrcs", "data.star"):
            unbroken, continued = (self.folder / f"{it}_it002_{kind}" for it in ("run", "on"))
            assert continued.read_bytes() == unbroken.read_bytes()

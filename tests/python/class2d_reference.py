"""One iteration of the 2D classification in plain double precision, from the files of the last."""

import mrcfile
import numpy as np
import starfile


def significant(log_weights, most=None):
    """The places of the heaviest that hold 0.999, and their weights."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    order = np.argsort(-weights)
    kept = order[: np.searchsorted(weights[order].cumsum(), 0.999) + 1][:most]
    return kept, weights[kept]


class Iteration:
    """For the GUI's flags without centring, and one optics group."""

    def __init__(self, prefix, perturbation, diameter, most=None):
        self.model, data = (
            starfile.read(f"{prefix}_model.star"),
            starfile.read(f"{prefix}_data.star"),
        )
        self.particles, self.optics = data["particles"], data["optics"].iloc[0]
        self.general, self.classes = self.model["model_general"], self.model["model_classes"]
        self.box, self.size = self.general["rlnOriginalImageSize"], self.general["rlnPixelSize"]
        self.radius, self.most = self.general["rlnCurrentImageSize"] // 2, most
        half = self.box // 2
        y, x = np.mgrid[-half:half, -half:half]
        self.mask = (
            1 + np.cos(np.pi * np.clip((np.hypot(x, y) - diameter / 2 / self.size) / 5, 0, 1))
        ) / 2
        self.sinc2 = np.sinc(np.hypot(x, y) / (2 * self.box)) ** 2
        y, x = np.mgrid[1 - half : half + 1, 0 : half + 1]
        inside = (np.hypot(x, y).round() <= half) & ((x > 0) | (y >= 0))
        self.k = (x + 1j * y)[inside]
        self.shell = abs(self.k).round().astype(int)
        self.used = self.shell <= self.radius
        self.coarse_radius = min(
            self.radius, np.ceil(540 * self.box * self.size / (np.pi * diameter * 12))
        )
        self.noise = self.model["model_optics_group_1"]["rlnSigma2Noise"].to_numpy()[self.shell]
        self.angles = (np.arange(30) + perturbation) * 12
        steps = (np.arange(-2, 3) + 1j * np.arange(-2, 3)[:, None]).ravel()
        self.shifts = 2 * (steps[abs(steps) <= 2.5] + perturbation * (1 + 1j))
        self.averages = mrcfile.read(f"{prefix}_classes.mrcs").astype(float)
        self.padded = [self.pad(average / self.sinc2) for average in self.averages]

    def pad(self, image):
        return np.fft.fft2(np.fft.ifftshift(np.pad(image, self.box // 2))) / self.box**2

    def transform(self, image):
        return self.pad(image)[2 * self.k.imag.astype(int), 2 * self.k.real.astype(int)]

    def corners(self, degrees, sign=1):
        place = 2 * sign * self.k[self.used] * np.exp(1j * np.radians(degrees))
        for x in np.floor(place.real) + np.array([[0], [1]]):
            for y in np.floor(place.imag) + np.array([[0], [1]]):
                at = y.astype(int) % (2 * self.box), x.astype(int) % (2 * self.box)
                yield at, (1 - abs(place.real - x)) * (1 - abs(place.imag - y))

    def project(self, owner, degrees):
        return sum(self.padded[owner][at] * share for at, share in self.corners(degrees))

    def wave(self, shift):
        return np.exp(-2j * np.pi * (self.k[self.used] * np.conj(shift)).real / self.box)

    def ctf(self, row):
        volts, f = 1e3 * self.optics.rlnVoltage, abs(self.k) / (self.box * self.size)
        wavelength = 12.2643247 / np.sqrt(volts * (1 + 0.978466e-6 * volts))
        turn = np.cos(2 * (np.angle(self.k) - np.radians(row.rlnDefocusAngle)))
        defocus = (
            row.rlnDefocusU + row.rlnDefocusV + (row.rlnDefocusU - row.rlnDefocusV) * turn
        ) / 2
        aberration = np.pi / 2 * 1e7 * self.optics.rlnSphericalAberration * wavelength**3 * f**4
        phase = np.pi * wavelength * defocus * f**2 - aberration + np.radians(row.rlnPhaseShift)
        envelope = row.rlnCtfScalefactor * np.exp(-row.rlnCtfBfactor * f**2 / 4)
        return envelope * np.sin(phase + np.arcsin(self.optics.rlnAmplitudeContrast))

    def search(self, spectrum, h, origin, coarse):
        """The kept fine samples, as (class, angle, shift, weight), and pass one's count."""
        shell, noise = self.shell[self.used], self.noise[self.used]
        means = (
            self.classes.rlnClassPriorOffsetX + 1j * self.classes.rlnClassPriorOffsetY
        ).to_numpy()
        distance = abs(self.size * (origin + self.shifts) - means[:, None, None])
        priors = np.log(self.classes.rlnClassDistribution.to_numpy())[:, None, None]
        priors = priors - distance**2 / (2 * self.general["rlnSigmaOffsetsAngst"] ** 2)
        moved = spectrum * np.array([self.wave(shift) for shift in self.shifts])
        weight = ((shell > 0) & (shell <= self.coarse_radius)) / (2 * noise)
        first = priors - abs(moved - h * coarse[:, :, None]) ** 2 @ weight
        kept, _ = significant(first.ravel(), self.most)
        samples, logs = [], []
        for owner, angle, shift in zip(*np.unravel_index(kept, first.shape), strict=True):
            for psi in self.angles[angle] + np.array([-3, 3]):
                model = h * self.project(owner, psi)
                for fine in self.shifts[shift] + np.array([1 + 1j, -1 - 1j, 1 - 1j, -1 + 1j]) / 2:
                    misfit = abs(spectrum * self.wave(fine) - model) ** 2 @ (
                        (shell > 0) / (2 * noise)
                    )
                    samples.append((owner, psi, fine))
                    logs.append(priors[owner, 0, shift] - misfit)
        return [
            (*samples[at], it) for at, it in zip(*significant(np.array(logs)), strict=True)
        ], len(kept)

    def run(self, images):
        count, used, rows = len(self.averages), self.used, self.particles
        coarse = np.array([[self.project(at, psi) for psi in self.angles] for at in range(count)])
        sums = np.zeros((count, 2, 2 * self.box, 2 * self.box), complex)
        shares, residuals, poses = np.zeros(count), 0, []
        scales = self.model["model_groups"].rlnGroupScaleCorrection.to_numpy()
        fits = np.zeros((len(scales), 2))
        for image, row in zip(images, rows.itertuples(), strict=True):
            origin = np.round((row.rlnOriginXAngst + 1j * row.rlnOriginYAngst) / self.size)
            gain, box = rows.rlnNormCorrection.mean() / row.rlnNormCorrection, self.box
            wide = np.roll(np.pad(image * gain, box), (int(origin.imag), int(origin.real)), (0, 1))
            moved = wide[box:-box, box:-box]
            outside = np.average(moved, weights=1 - self.mask)
            masked = self.transform(outside + self.mask * (moved - outside))
            whole, h = (
                self.transform(moved)[used],
                (self.ctf(row) * scales[row.rlnGroupNumber - 1])[used],
            )
            samples, first_count = self.search(masked[used], h, origin, coarse)
            residual = np.where(used, 0, abs(masked) ** 2)
            strong = (
                self.model[f"model_class_{samples[0][0] + 1}"].rlnSsnrMap.to_numpy()[
                    self.shell[used]
                ]
                > 3
            )
            for owner, psi, shift, weight in samples:
                seen, model = masked[used] * self.wave(shift), h * self.project(owner, psi)
                residual[used] += weight * abs(seen - model) ** 2
                fits[row.rlnGroupNumber - 1] += weight * (
                    (np.array([seen, model]) * model.conj()).real @ strong
                )
                shares[owner] += weight
                values = weight * h * np.array([whole * self.wave(shift), h]) / self.noise[used]
                for sign, own in ((1, values), (-1, values.conj() * (self.shell[used] > 0))):
                    for at, share in self.corners(psi, sign):
                        np.add.at(sums[owner], (slice(None), *at), own * share)
            residuals += np.bincount(self.shell, residual)
            owner, psi, shift, weight = samples[0]
            poses.append(
                (
                    owner + 1,
                    psi,
                    (origin + shift) * self.size,
                    weight,
                    first_count,
                    np.sqrt(2 * residual.sum()) / gain,
                )
            )
        scales = scales * fits[:, 0] / fits[:, 1]
        return {
            "poses": poses,
            "shares": shares / shares.sum(),
            "noise": residuals / (2 * np.bincount(self.shell) * shares.sum()),
            "scales": scales / scales[rows.rlnGroupNumber - 1].mean(),
            "averages": np.array(
                [
                    self.reconstruct(*it, padded)
                    for it, padded in zip(sums, self.padded, strict=True)
                ]
            ),
        }

    def reconstruct(self, data, weights, padded):
        k = np.fft.fftfreq(2 * self.box, 1 / self.box)
        shells = np.floor(np.hypot(k, k[:, None]) + 0.5).astype(int)

        def by_shell(values):
            half = np.s_[:, : self.box + 1]
            return (
                np.bincount(shells[half].ravel(), values[half].ravel())
                / np.bincount(shells[half].ravel())
            )[shells]

        prior = (shells >= 5) / (
            4 * self.general["rlnTau2FudgeFactor"] * by_shell(abs(padded) ** 2) / 2
        )
        denominator = np.maximum(weights.real + prior, 1e-3 * by_shell(weights.real + prior))
        image = np.fft.fftshift(np.fft.ifft2((shells <= self.radius) * data / denominator)).real
        middle = slice(self.box // 2, self.box // 2 * 3)
        return image[middle, middle] * self.box**2 / self.sinc2 * self.mask

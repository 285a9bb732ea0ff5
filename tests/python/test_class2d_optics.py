"""stoker-class2d takes the terms and the sizes of optics groups."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import starfile
from class2d_samples import COUNT, Job, block, star
from class2d_simulation import ABERRATION, WAVELENGTH, Experiment, Group, blobs, dot, frequencies
from conftest import missing

VIEWS = [blobs(seed) for seed in range(2)]
MATRIX = ["rlnMagMat00", "rlnMagMat01", "rlnMagMat10", "rlnMagMat11"]


def coma(k):
    return -2 * np.pi * ABERRATION * WAVELENGTH**2 * abs(k) ** 2 * dot(k, 7e-3 - 5e-3j)


def odd(k):
    """Z(1, -1), Z(1, 1), Z(3, -3), Z(3, -1), Z(3, 1), Z(3, 3) and Z(5, -5)."""
    radial = 3 * abs(k) ** 2 - 2
    terms = [
        k.imag,
        k.real,
        (k**3).imag,
        radial * k.imag,
        radial * k.real,
        (k**3).real,
        (k**5).imag,
    ]
    return np.tensordot([80, -60, 400, 40, -30, -300, 4000], terms, 1)


def even(k):
    """Z(0, 0), Z(2, -2), Z(2, 0), Z(2, 2), and Z(4, -4) to Z(4, 4)."""
    square, radial = abs(k) ** 2, 4 * abs(k) ** 2 - 3
    terms = [k.real**0, (k**2).imag, 2 * square - 1, (k**2).real, (k**4).imag]
    terms += [radial * (k**2).imag, 6 * square**2 - 6 * square + 1, radial * (k**2).real]
    return np.tensordot([-10, 60, 40, 20, 900, 9, 50, 15, -1200], [*terms, (k**4).real], 1)


def magnified(*matrix, columns=None, **others):
    columns = dict(zip(MATRIX, matrix, strict=True)) | (columns or {})
    return Group(columns, magnification=matrix, **others)


def detector(name, decay):
    columns = {"rlnMtfFileName": name, "rlnMicrographOriginalPixelSize": 1.6}
    return Group(columns, mtf=lambda k: np.exp(-decay * 1.6 * abs(k)))


TILT = {"rlnBeamTiltX": 7.0, "rlnBeamTiltY": -5.0}
ODD = {"rlnOddZernike": "[80,-60,400,40,-30,-300,4e3]"}
EVEN = {"rlnEvenZernike": "[-10,60,40,20,900,9,50,15,-1200]"}
PREMULTIPLIED = {"rlnCtfDataAreCtfPremultiplied": 1}
EVERYTHING = {"odd": lambda k: odd(k) + coma(k), "even": even, "is_premultiplied": True}
TERMS = {
    "premultiplied": [Group(PREMULTIPLIED, is_premultiplied=True)],
    "tilt": [Group(TILT, odd=coma), Group({it: -TILT[it] for it in TILT}, odd=lambda k: -coma(k))],
    "odd": [Group(ODD, odd=odd)],
    "even": [Group(EVEN, even=even)],
    "magnification": [magnified(1.12, 0.1, -0.03, 0.9), magnified(0.92, -0.02, -0.08, 1.05)],
    "mtf": [detector("steep.star", 9), detector("gentle.star", 4)],
    "together": [
        magnified(1.12, 0.1, -0.03, 0.9, columns=TILT | ODD | EVEN | PREMULTIPLIED, **EVERYTHING)
    ],
}


def write_mtf(path, decay):
    places = np.linspace(0, 0.5, 26)
    table = {"rlnResolutionInversePixel": places, "rlnMtfValue": np.exp(-decay * places)}
    starfile.write({"mtf": pd.DataFrame(table)}, path)


@pytest.fixture
def experiment(run, tmp_path):
    write_mtf(tmp_path / "steep.star", 9)
    write_mtf(tmp_path / "gentle.star", 4)
    return Experiment(run, tmp_path)


def without_terms(experiment, name):
    return experiment.optics.drop(columns=list(TERMS[name][0].columns))


def error_with(experiment, optics, flags):
    experiment.write(optics, has_poses="--skip_align" in flags)
    experiment.classify(f"--ref views.mrcs {flags}")
    return experiment.error()


@pytest.mark.parametrize("flags", ["--ini_high 8", "--skip_align"])
@pytest.mark.parametrize("name", TERMS)
def test_leaving_a_term_out_is_worse(experiment, name, flags):
    experiment.simulate(VIEWS, TERMS[name], noise=0.05)
    left_out = error_with(experiment, without_terms(experiment, name), flags)
    assert error_with(experiment, None, flags) < min(0.25, 0.65 * left_out)


def test_all_terms_together_on_every_device(experiment, device):
    experiment.device = device
    experiment.simulate(VIEWS, TERMS["together"], noise=0.05, reach=5)
    assert error_with(experiment, None, "--offset_range 4") < 0.25
    assert experiment.share_sorted() == 1
    # The origins are in the frame of the files' images, so the magnification would move them.
    assert experiment.origin_error() < 0.45
    experiment.check_continuing()


def test_kept_poses_are_written_as_they_were_read(experiment):
    experiment.simulate(VIEWS, TERMS["magnification"])
    error_with(experiment, None, "--skip_align")
    assert experiment.origin_error() < 1e-4


def test_the_first_averages_take_the_terms(experiment):
    experiment.simulate(VIEWS[:1], TERMS["together"], noise=0.05, reach=0)
    experiment.write(has_poses=True)
    experiment.classify("--K 1 --skip_align --ini_high 4")
    assert experiment.error(iteration=0) < 0.25


def test_premultiplied_images_sort_as_well_as_plain_ones(experiment):
    shares = []
    for groups in (None, TERMS["premultiplied"]):
        experiment.simulate([blobs(seed) for seed in range(4)], groups, count=200, noise=0.8)
        error_with(experiment, None, "--norm --scale")
        shares.append(experiment.share_sorted())
    assert shares[1] > shares[0] - 0.04 > 0.8


@pytest.mark.parametrize("name", ["tilt", "odd", "even", "magnification", "premultiplied"])
def test_relion_reads_the_simulated_terms_alike(experiment, tmp_path, name):
    if not shutil.which("relion_refine"):
        missing("RELION is not installed")
    experiment.simulate(VIEWS[:1], TERMS[name], count=48, noise=0.05)
    experiment.write(has_poses=True, rlnAngleRot=0.0, rlnAngleTilt=0.0)
    command = """relion_refine --i a.star --o ./run --ref views.mrcs --K 1 --iter 1 --ctf
        --skip_align --ctf_corrected_ref --zero_mask --tau2_fudge 8 --particle_diameter 52
        --dont_check_norm"""
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    assert experiment.error(iteration=1) < 0.2


SIZES = {
    "smaller pixels": Group(box=56, pixel=1.25),
    "larger pixels": Group(box=24, pixel=3.1),
    "a larger box": Group(box=44),
    "a smaller box": Group(box=28),
}


@pytest.mark.parametrize("name", SIZES)
def test_groups_of_other_sizes_add_to_the_classes(experiment, name):
    experiment.simulate(VIEWS, [Group(), *[SIZES[name]] * 3], noise=0.35)
    experiment.write()
    assert "brought to the first one's 32 pixels of 2 Å" in experiment.classify("--ref views.mrcs")
    assert experiment.share_sorted() == 1
    assert experiment.origin_error() < 0.6
    experiment.check_continuing()
    error, averages = experiment.error(), experiment.averages()

    experiment.write(experiment.optics.drop(columns="rlnImageSize"))
    experiment.classify("--ref views.mrcs")
    assert (experiment.averages() == averages).all()

    if "pixels" in name:
        assert error < 0.7 * error_with(
            experiment, experiment.optics.assign(rlnImagePixelSize=2), ""
        )
    experiment.truth = experiment.truth[experiment.truth.rlnOpticsGroup == 1]
    assert error < 0.92 * error_with(experiment, None, "")


def test_larger_pixels_do_not_dim_the_finer_shells(experiment):
    experiment.simulate(VIEWS, [Group(), Group(box=16, pixel=4.0)], noise=0.02)
    error_with(experiment, None, "--skip_align")
    found, true = (np.fft.fft2(it) for it in (experiment.averages(), experiment.views))
    finer = (abs(frequencies()) > 1 / 7) & (abs(frequencies()) < 1 / 6)
    assert dot(found, true)[:, finer].sum() > 0.8 * dot(true, true)[:, finer].sum()


def test_the_wrappers_run_such_jobs(experiment, run, tmp_path):
    terms = [Group(TILT | ODD | EVEN | PREMULTIPLIED), *TERMS["magnification"], *TERMS["mtf"]]
    experiment.simulate(VIEWS, [*terms, SIZES["smaller pixels"]], count=24)
    experiment.write(experiment.optics.astype(object).fillna(0))
    (tmp_path / "relion_refine").write_text("#!/bin/sh\nexit 3\n")
    (tmp_path / "relion_refine").chmod(0o755)
    words = ["--i", "a.star", "--o", "run", "--ref", "views.mrcs", "--ctf", "--zero_mask"]
    words += ["--iter", 1]
    settings = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "STOKER_DEVICE": "cpu"}
    run("lib/stoker/relion/relion_refine", *words, **settings)
    (tmp_path / "steep.star").unlink()
    passed_on = run("lib/stoker/relion/relion_refine", *words, status=3, **settings)
    assert "steep.star, which is not there" in passed_on.stderr


@pytest.fixture
def job(run, tmp_path):
    write_mtf(tmp_path / "mtf.star", 4)
    return Job(run, tmp_path)


def test_forms_of_the_terms(job):
    def averages(*columns, **more):
        job.start("--ctf", star(*columns, **more))
        return job.averages("run", 1)

    plain = averages()
    for neutral in (
        {"rlnBeamTiltX": "-0.000", "rlnMagMat00": "1.000000", "rlnOddZernike": "[0,0]"},
        {"rlnCtfDataAreCtfPremultiplied": False, "rlnMtfFileName": '""', "rlnEvenZernike": "[]"},
        dict.fromkeys(MATRIX, 0) | {"rlnMtfFileName": "gone.star"},
    ):
        assert averages(neutral) == plain
    mtf = {"rlnMtfFileName": "mtf.star", "rlnMicrographOriginalPixelSize": 2}
    for terms in (TILT, ODD, EVEN, PREMULTIPLIED, mtf, {"rlnMagMat01": 0.01}):
        assert averages(terms) == averages(particles=terms) != plain
    assert averages({"rlnOddZernike": '"[1, -2.5, +3]"'}) == averages(
        {"rlnOddZernike": "[1,-2.5,3,0]"}
    )


def test_terms_that_cannot_be_used(job):
    for cause, columns in {
        "not a list of numbers": {"rlnOddZernike": "[1,,2]"},
        "rlnEvenZernike is '[1,2'": {"rlnEvenZernike": "[1,2"},
        "beyond the order 10": {"rlnEvenZernike": str([1] * 37).replace(" ", "")},
        "rlnMagMat11 must be within": {"rlnMagMat11": -1},
        "rlnCtfDataAreCtfPremultiplied is 'maybe'": {"rlnCtfDataAreCtfPremultiplied": "maybe"},
        "a.star is not an MTF": {"rlnMtfFileName": "a.star"},
        "a.mrcs has a box of 16": {"rlnImageSize": 20},
    }.items():
        assert cause in job.start("--ctf", star(columns), status=1)
    last = f"{COUNT}@a.mrcs 1 9000 9000 0 1\n"
    mixed = star(particles={"rlnCtfDataAreCtfPremultiplied": 0}) + last
    assert "Premultiplied differs within" in job.start("--ctf", mixed, status=1)
    for cause, (frequency, value) in {
        "rlnMtfValue must be from": ("0.{}", 95),
        "rlnResolutionInversePixel must be from": ("{}0", 0.5),
        "another rlnMtfValue at this frequency": (0.1, "0.{}"),
    }.items():
        columns = {"rlnResolutionInversePixel": frequency, "rlnMtfValue": value}
        (job.folder / "mtf.star").write_text(block("mtf", columns, 5))
        assert cause in job.start("--ctf", star({"rlnMtfFileName": "mtf.star"}), status=1)

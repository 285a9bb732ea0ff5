"""stoker-class2d's default method: junk, half sets, accuracies and scores."""

import json
import subprocess
import sys

import mrcfile
import numpy as np
import pytest
import starfile
from class2d_samples import simulate
from conftest import posing_gpu, shared_file

FLAGS = """--ctf --tau2_fudge 2 --particle_diameter 280 --flatten_solvent --zero_mask --norm --scale
--center_classes --psi_step 12 --offset_range 3 --offset_step 1.5 --random_seed 1 --verb 0"""
DIAMETER = 280


@pytest.fixture
def classify(run, tmp_path):
    """Returns the last iteration's classes and particles."""

    def on(star, classes, iterations, *flags, root="run", **settings):
        sizes = ["--K", classes, "--iter", iterations]
        run(
            "bin/stoker-class2d",
            "--i",
            star,
            "--o",
            root,
            *FLAGS.split(),
            *sizes,
            *flags,
            **settings,
        )
        prefix = tmp_path / f"{root}_it{iterations:03}"
        return (
            starfile.read(f"{prefix}_model.star")["model_classes"],
            starfile.read(f"{prefix}_data.star")["particles"],
        )

    return on


@pytest.fixture(scope="module")
def picks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("picks")
    ribosome = shared_file("data/cryoem/clean70SRibosome_vol_65p.mrc")
    options = ["--particles", "1500", "--box", "40", "--snr", "0.25", "--seed", "21"]
    simulator = shared_file("tools/simulate-experiment")
    subprocess.run([sys.executable, simulator, ribosome, folder, *options], check=True)
    return folder


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    options = ["--particles", 300, "--box", 40, "--views", 2, "--snr", 0.3]
    return simulate(tmp_path_factory.mktemp("views"), *options)


def test_junk_is_parted_from_particles_and_scores_tell_which(
    classify, run, picks, device, tmp_path
):
    classify(picks / "particles.star", 12, 20, STOKER_DEVICE=device)
    scorer = [sys.executable, shared_file("tools/score-experiment"), picks, "run_it020_data.star"]
    score = json.loads(subprocess.check_output(scorer, cwd=tmp_path))
    assert score["kept_at_90"] >= 0.85
    run("bin/stoker-class2d", "select", "run_it020_optimiser.star", "--auto", "--o", "good.star")
    truth, kept = (
        starfile.read(it)["particles"] for it in (picks / "truth.star", tmp_path / "good.star")
    )
    are_main = truth.rlnClassNumber == 1
    kept_main = (are_main & truth.rlnImageName.isin(kept.rlnImageName)).sum()
    assert kept_main >= 0.8 * are_main.sum()
    assert kept_main >= 0.85 * len(kept)


@pytest.mark.parametrize("seed", [1, 2])
def test_pure_noise_gets_no_good_resolution_or_score(classify, views, seed, tmp_path):
    noise = np.random.default_rng(seed).standard_normal((300, 40, 40), "f4")
    mrcfile.write(tmp_path / "noise.mrcs", noise)
    blocks = starfile.read(views)
    blocks["particles"]["rlnImageName"] = [f"{at + 1}@noise.mrcs" for at in range(300)]
    starfile.write(blocks, tmp_path / "noise.star")
    of_noise, _ = classify("noise.star", 3, 15)
    assert (of_noise.rlnEstimatedResolution >= DIAMETER / 7).all()
    assert (of_noise.rlnClassScore < 0.5).all()
    of_views, _ = classify(views, 2, 8)
    assert (of_views.rlnEstimatedResolution < DIAMETER / 11).all()
    assert (of_views.rlnClassScore > 0.5).all()


@pytest.mark.parametrize("snr", [0.08, 0.3])
def test_the_accuracies_are_some_three_standard_errors(classify, snr, tmp_path):
    star = simulate(tmp_path / "data", "--particles", 400, "--box", 40, "--views", 1, "--snr", snr)
    # The grid is fine enough to add little error of its own.
    classes, found = classify(star, 1, 10, "--psi_step", 4, "--offset_step", 0.5)
    truth = starfile.read(tmp_path / "data/truth.star")["particles"]
    turns = np.exp(1j * np.radians(found.rlnAnglePsi - truth.rlnAnglePsi)).to_numpy()
    # The average has a turn and an origin of its own, which are fitted.
    angles = np.angle(turns / turns.mean(), deg=True)
    ours, true = (
        (it.rlnOriginXAngst + 1j * it.rlnOriginYAngst).to_numpy() for it in (found, truth)
    )
    shifts = (ours - true) * np.exp(1j * np.radians(truth.rlnAnglePsi.to_numpy()))
    shifts = np.r_[shifts.real - np.median(shifts.real), shifts.imag - np.median(shifts.imag)]
    for errors, stated in (
        (angles, classes.rlnAccuracyRotations[0]),
        (shifts, classes.rlnAccuracyTranslationsAngst[0]),
    ):
        standard_error = 1.48 * np.median(abs(errors))
        assert 1.5 < stated / standard_error < 5


def compare_with_every_sample(classify, views, tmp_path, settings):
    """From one state, the draws give nearly the sums that the likeliest samples give."""
    classify(views, 2, 4, root="start", STOKER_DEVICE="opencl:cpu")
    # On a coarse grid the likeliest samples miss some that the second pass would have favoured.
    again = ["--continue", "start_it004_optimiser.star", "--psi_step", 6, "--offset_step", 0.75]
    results = []
    for root, flags, on in (
        ("drawn", [], settings),
        ("kept", ["--maxsig", 127], {"STOKER_DEVICE": "opencl:cpu"}),
    ):
        _, rows = classify(views, 2, 5, *again, *flags, root=root, **on)
        results.append((rows, mrcfile.read(tmp_path / f"{root}_it005_classes.mrcs")))
    (drawn, averages), (kept, expected) = results
    assert (drawn.rlnClassNumber == kept.rlnClassNumber).mean() > 0.98
    assert np.median(abs(drawn.rlnAnglePsi - kept.rlnAnglePsi)) < 0.1
    assert np.linalg.norm(averages - expected) < 0.02 * np.linalg.norm(expected)


def test_the_draws_stand_for_every_sample(classify, views, device, tmp_path):
    compare_with_every_sample(classify, views, tmp_path, {"STOKER_DEVICE": device})


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_the_draws_at_each_width(classify, views, posing, width, tmp_path):
    compare_with_every_sample(classify, views, tmp_path, posing | posing_gpu(width))

"""The method of stoker-class2d, beside a reference, and on any device, memory and ranks."""

import json
import subprocess
import sys
from functools import partial
from types import SimpleNamespace
from xml.etree import ElementTree

import mrcfile
import numpy as np
import pytest
import starfile
from class2d_fixtures import distance, with_every_column
from class2d_reference import Iteration
from class2d_samples import simulate
from conftest import OWN_HOST_ID, mpirun, posing_gpu, shared_file


@pytest.mark.parametrize(
    ("device", "settings"),
    [
        ("opencl:cpu", {}),
        ("sycl", {}),
        ("sycl", {"STOKER_CPU_SUB_GROUPS": 1}),
        ("cuda", {}),
        ("opencl:gpu", {}),
    ],
    indirect=["device"],
    ids=str,
)
def test_an_iteration_beside_double_precision(classify, small, device, settings, tmp_path):
    compare_an_iteration(classify, small, tmp_path, settings | {"STOKER_DEVICE": device})


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_an_iteration_at_each_width(classify, small, posing, width, tmp_path):
    compare_an_iteration(classify, small, tmp_path, posing | posing_gpu(width))


def test_small_allocations_change_nothing(classify, results, posing, tmp_path):
    """The sums of five classes pass the limit, and so do the particles' inputs and residuals."""
    star = simulate(tmp_path / "data", "--particles", 1300, "--box", 24)
    flags = ["--K", 5, "--psi_step", 90, "--offset_range", 2]
    classify(*flags, star=star, root="whole", STOKER_DEVICE="opencl:cpu")
    small = posing | {"POSE_ONLY": "", "POSE_ALLOCATION_BYTES": 65536}
    classify(*flags, star=star, root="cut", STOKER_DEVICE="opencl:cpu", **small)
    assert results("cut", 2) == results("whole", 2)


def compare_an_iteration(classify, small, tmp_path, settings):
    classify("--iter", 3, "--maxsig", 6, "--plain_em", "--no_regroup", **settings)
    after = tmp_path / "out/run_it003"
    perturbation = starfile.read(f"{after}_sampling.star")["rlnSamplingPerturbInstance"]
    iteration = Iteration(tmp_path / "out/run_it002", perturbation, 250, most=6)
    expected = iteration.run(mrcfile.read(small.with_suffix(".mrcs")).astype(float))
    model, rows = (
        starfile.read(f"{after}_model.star"),
        starfile.read(f"{after}_data.star")["particles"],
    )
    owners, angles, origins, weights, counts, norms = map(
        np.array, zip(*expected["poses"], strict=True)
    )
    is_same = (rows.rlnClassNumber == owners) & (
        abs((rows.rlnAnglePsi - angles + 1) % 360 - 1) < 1e-3
    )
    is_same &= abs(rows.rlnOriginXAngst + 1j * rows.rlnOriginYAngst - origins) < 1e-3
    assert (is_same & (rows.rlnNrOfSignificantSamples == counts)).mean() > 0.97
    assert np.median(abs(rows.rlnMaxValueProbDistribution - weights)) < 2e-3
    assert distance(rows.rlnNormCorrection, norms) < 1e-3
    assert distance(model["model_classes"].rlnClassDistribution, expected["shares"]) < 2e-3
    assert distance(model["model_groups"].rlnGroupScaleCorrection, expected["scales"]) < 1e-3
    noise_ratios = model["model_optics_group_1"].rlnSigma2Noise / expected["noise"]
    assert distance(noise_ratios, np.ones(len(noise_ratios))) < 1e-3
    assert distance(mrcfile.read(f"{after}_classes.mrcs"), expected["averages"]) < 3e-3


def test_it_finds_the_views_and_refills_classes(classify, tmp_path):
    star = simulate(tmp_path / "data", "--particles", 500, "--box", 32, "--views", 4, "--snr", 0.5)
    # Pixels of 10 Å need finer shifts than the usual.
    flags = ["--K", 6, "--iter", 15, "--offset_step", 1, "--offset_range", 2.5, "--maxsig", 50]
    printed = classify(*flags, "--center_classes", star=star).stderr
    scorer = [
        sys.executable,
        shared_file("tools/score-classes"),
        "data/truth.star",
        "out/run_it015_data.star",
    ]
    score = json.loads(subprocess.check_output(scorer, cwd=tmp_path))
    assert score["purity"] >= 0.95
    assert score["psi_error_deg"] <= 2.5
    assert "regrouped" in printed
    captions = [
        it.text.split()
        for it in ElementTree.parse(tmp_path / "out/run_classes.svg").findall("{*}text")
    ]
    counts = [int(caption[1]) for caption in captions]
    assert (counts, sum(counts)) == (sorted(counts, reverse=True), 500)


def test_skipping_alignment_sorts_by_the_given_poses(classify, run, results, tmp_path):
    simulate(tmp_path / "data", "--particles", 400, "--box", 32, "--views", 3, "--snr", 0.3)
    flags = ["--skip_align", "--center_classes", "--K", 5, "--iter", 12]
    classify(*flags, star="data/truth.star")
    given, found = (
        starfile.read(tmp_path / it)["particles"]
        for it in ("data/truth.star", "out/run_it012_data.star")
    )
    poses = ["rlnAnglePsi", "rlnOriginXAngst", "rlnOriginYAngst"]
    np.testing.assert_allclose(found[poses], given[poses], atol=1e-4)
    views = given.rlnClassNumber.groupby(found.rlnClassNumber)
    assert views.agg(lambda it: it.value_counts().max()).sum() >= 0.95 * 400
    assert starfile.read(tmp_path / "out/run_it012_optimiser.star")["rlnDoSkipAlign"] == 1
    run("bin/stoker-class2d", "--continue", "out/run_it006_optimiser.star", "--o", "on")
    assert results("on", 12) == results("out/run", 12)


def test_a_kept_pose_turns_the_image_and_its_astigmatism(classify, restacked, device, tmp_path):
    random = np.random.default_rng(1)
    blobs, origins = (random.uniform(-1, 1, (count, 2)) @ [1, 1j] for count in (6, 40))
    psi, steps = random.uniform(-180, 180, 40), np.arange(-18, 18)
    places = steps + 1j * steps[:, None]

    def picture(at):
        return np.exp(-(abs(at[..., None] - 5 * blobs) ** 2) / 4).sum(-1)

    blocks = starfile.read(restacked(np.zeros((40, 36, 36), "f4")))
    optics = blocks["optics"].iloc[0]
    size = optics.rlnImagePixelSize
    rows = blocks["particles"] = blocks["particles"].assign(
        rlnDefocusU=90_000.0,
        rlnDefocusV=20_000.0,
        rlnDefocusAngle=25.0,
        rlnAnglePsi=psi,
        rlnOriginXAngst=2 * origins.real * size,
        rlnOriginYAngst=2 * origins.imag * size,
    )
    grid = SimpleNamespace(optics=optics, k=np.fft.ifftshift(places), box=36, size=size)
    posed = (places + 2 * origins[:, None, None]) * np.exp(1j * np.radians(psi))[:, None, None]
    images = np.fft.ifft2(np.fft.fft2(picture(posed)) * Iteration.ctf(grid, rows.iloc[0])).real
    star = restacked(images.astype("f4"))
    starfile.write(blocks, star)
    flags = ["--skip_align", "--no_norm", "--K", 1, "--iter", 4]
    classify(*flags, star=star, STOKER_DEVICE=device)
    assert distance(mrcfile.read(tmp_path / "out/run_it004_classes.mrcs"), picture(places)) < 0.02


def test_streaming_batches_and_continuing_change_nothing(classify, run, results, device, tmp_path):
    star = simulate(tmp_path / "data", "--particles", 900, "--box", 48)
    flags = ["--K", 2, "--iter", 3, "--maxsig", 9, "--center_classes"]
    classify(*flags, star=star, root="whole", STOKER_DEVICE=device)
    assert (
        "streamed"
        in classify(
            *flags, "--pool_limit", 15, star=star, root="streamed", STOKER_DEVICE=device
        ).stderr
    )
    assert results("streamed", 3) == results("whole", 3)
    classify(*flags, "--iter", 2, star=star, root="short", STOKER_DEVICE=device)
    run(
        "bin/stoker-class2d",
        "--continue",
        "short_it002_optimiser.star",
        "--o",
        "on",
        "--iter",
        3,
        STOKER_DEVICE=device,
        STOKER_TUNE="off",
    )
    assert results("on", 3) == results("whole", 3)


def test_spectra_that_a_gpu_makes_ahead_change_nothing(classify, run, results, posing, tmp_path):
    """A continued run's first iteration has none."""
    on_gpu = posing | posing_gpu(16) | {"STOKER_TRACE": "trace.json"}
    classify("--iter", 3, root="whole", **on_gpu)
    assert (tmp_path / "trace.json").read_text().count('"head start"') == 2
    run("bin/stoker-class2d", "--continue", "whole_it002_optimiser.star", "--o", "on", **on_gpu)
    assert results("on", 3) == results("whole", 3)


def test_a_run_resumes_across_a_regrouping(classify, run, results, tmp_path):
    assert (
        "regrouped"
        in classify("--K", 8, "--iter", 9, "--maxsig", 20).stderr.split("Iteration 5")[0]
    )
    expected = results("out/run", 9)
    (tmp_path / "out/run_it009_data.star").unlink()
    run("bin/stoker-class2d", "--continue", "out/run_it004_optimiser.star", "--o", "out/run")
    assert results("out/run", 9) == expected
    saved = tmp_path / "out/run_it004_stoker.cbor"
    saved.write_bytes(saved.read_bytes()[:-20])
    assert (
        "is damaged"
        in run(
            "bin/stoker-class2d", "--continue", "out/run_it004_optimiser.star", "--o", "x", status=1
        ).stderr
    )


def test_ranks_agree(classify, tmp_path):
    classify("--iter", 1, root="one")
    classify("--iter", 1, root="three", before=mpirun(3))
    assert (
        distance(*(mrcfile.read(tmp_path / f"{it}_it001_classes.mrcs") for it in ("three", "one")))
        < 1e-4
    )
    assert (tmp_path / "three_it001_data.star").read_text() == (
        tmp_path / "one_it001_data.star"
    ).read_text()


def test_ranks_on_gpus_add_up_their_classes_on_the_device(classify, posing, tmp_path):
    compare_ranks(classify, tmp_path, mpirun(2), posing | posing_gpu(8))


@pytest.mark.parametrize("nccl", ["cuda"], indirect=True)
def test_ranks_add_up_their_classes_through_nccl(classify, nccl, tmp_path):
    settings = nccl | {"STOKER_DEVICE": "cuda", "STOKER_FALLBACK": "error"}
    compare_ranks(classify, tmp_path, [*mpirun(2), *OWN_HOST_ID], settings)


def compare_ranks(classify, tmp_path, launcher, settings):
    classify("--iter", 1, root="one", **settings)
    classify("--iter", 1, root="many", before=launcher, **settings)
    averages = (mrcfile.read(tmp_path / f"{it}_it001_classes.mrcs") for it in ("many", "one"))
    assert distance(*averages) < 1e-4


@pytest.mark.parametrize("box", [200, 208])
def test_a_large_box_takes_the_fft(classify, device, box, tmp_path):
    """Only the second box is whole tiles, as the images lie on the device."""
    star = simulate(tmp_path / "data", "--particles", 16, "--box", box, "--views", 2, "--snr", 0.6)
    on_it = {"STOKER_DEVICE": device, "STOKER_TRACE": "trace.json"}
    compare_an_iteration(
        partial(classify, "--K", 2, star=star), with_every_column(star), tmp_path, on_it
    )
    assert '"rfft2"' in (tmp_path / "trace.json").read_text()

"""stoker-class2d on the files that it reads and writes, and among RELION's programs."""

import os
import shutil
import subprocess

import mrcfile
import numpy as np
import pytest
import starfile
from class2d_fixtures import GUI, distance
from conftest import ROOT, missing, mpirun, shared_file

IMAGES = np.random.default_rng(0).integers(16, size=(4, 36, 36))


def test_every_mode_and_byte_order(classify, restacked, results):
    def averages(*arguments, **options):
        classify("--iter", 1, "--maxsig", 3, star=restacked(*arguments, **options))
        return results("out/run", 1)[0]

    positive, signed = averages(IMAGES.astype("f4")), averages(IMAGES.astype("f4") - 8)
    assert positive != signed
    assert (
        averages(IMAGES.astype("u1"), mode=101)
        == averages(IMAGES.astype("u2"), order=">")
        == positive
    )
    for kind, order in (
        ("i1", "<"),
        ("i2", "<"),
        ("i2", ">"),
        ("f2", "<"),
        ("f2", ">"),
        ("f4", ">"),
    ):
        assert averages((IMAGES - 8).astype(kind), order=order) == signed


def test_odd_but_valid_jobs(classify, restacked, tmp_path):
    few, blank = IMAGES.astype("f4") - 7.5, np.zeros((4, 36, 36), "f4")
    for images, flags in (
        (blank, []),
        (few[:2], ["--K", 5]),
        (np.r_[few, blank], ["--particle_diameter", 900, "--oversampling", 0]),
    ):
        classify("--iter", 6, "--maxsig", 9, "--center_classes", *flags, star=restacked(images))
        assert np.isfinite(mrcfile.read(tmp_path / "out/run_it006_classes.mrcs")).all()
        assert "nan" not in "".join(it.read_text() for it in tmp_path.glob("out/*006*.star"))
    star = restacked(few, [f"1@{at}.mrcs" for at in range(10_000)])
    for at in range(10_000):
        os.link(tmp_path / "a.mrcs", tmp_path / f"{at}.mrcs")
    classify(
        "--iter",
        1,
        "--K",
        1,
        "--maxsig",
        1,
        "--offset_range",
        0,
        star=star,
        before=["prlimit", "--nofile=256"],
    )


def test_bad_input_is_named_and_earlier_outputs_stay(classify, restacked, results, tmp_path):
    classify("--iter", 1, "--maxsig", 1)
    earlier, images = results("out/run", 0) + results("out/run", 1), IMAGES.astype("f4")

    def message(star, **options):
        return classify(star=star, status=1, **options).stderr

    def cut(path, count):
        path.write_bytes(path.read_bytes()[:-count])

    assert "a.star, row 2 (line" in message(restacked(images, ["1@a.mrcs", "1@gone.mrcs"]))
    assert "a.mrcs has 4 images, so none numbered 5" in message(restacked(images, ["5@a.mrcs"]))
    assert "a.mrcs has a box of 34" in message(restacked(images[:, 2:, 2:]))
    assert "not finite, or is beyond 1e9, in image 4" in message(
        restacked(images * np.float32([1, 1, 1, np.nan])[:, None, None])
    )
    star = restacked(images)
    cut(tmp_path / "a.mrcs", 1)
    assert "a.mrcs is cut short" in message(star)
    cut(star, 30)
    assert "is the file cut short?" in message(star)
    full_disk = ["sh", "-c", 'trap "" XFSZ; ulimit -f 20; exec "$@"', "sh"]
    assert "cannot write out/run_it000_classes.mrcs" in message(restacked(images), before=full_disk)
    assert results("out/run", 0) + results("out/run", 1) == earlier
    assert not list(tmp_path.glob("out/*.tmp"))


def test_real_files(classify, run, restacked, tmp_path):
    for path in shared_file("data/cryoem").iterdir():
        (tmp_path / path.name).symlink_to(path)
    quick = ["--iter", 1, "--K", 1, "--maxsig", 2]

    def rows_from(star):
        classify(*quick, star=star)
        return starfile.read(tmp_path / "out/run_it001_data.star")

    old = rows_from("sample_particles_relion30.star")
    assert old["optics"].rlnImagePixelSize[0] == pytest.approx(1.338, abs=1e-3)
    assert len(old["particles"].rlnCtfFigureOfMerit) == 17
    assert rows_from("relion31.star")["particles"].equals(
        rows_from("relion31.v2.star")["particles"]
    )
    for name in "ab":
        mrcfile.write(tmp_path / f"toy_images_{name}.mrcs", np.ones((13, 448, 448), "i1"))
    assert "not implemented" not in classify(*quick, star="relion5.star").stderr
    run("bin/stoker-class2d", "--i", "rln_proj_64_shifted.star", "--o", "plain", *quick)
    for star, message in {
        "rln_proj_64_shifted.star": "lacks the column rlnDefocusU",
        "sample_incomplete_ctf_params.star": "lacks the column rlnVoltage",
        "run_it025_sampling_2D.star": "has no particles",
    }.items():
        assert message in classify(star=star, status=1).stderr
    for name in ("EMD-3001.map", "clean70SRibosome_vol_65p.mrc"):
        assert (
            "must be square, of an even size"
            in classify(star=restacked(IMAGES.astype("f4"), [f"1@{name}"]), status=1).stderr
        )
    (tmp_path / "their_optimiser.star").symlink_to("run_it025_optimiser_2D.star")
    assert (
        "only RELION can continue"
        in run(
            "bin/stoker-class2d", "--continue", "their_optimiser.star", "--o", "x", status=1
        ).stderr
    )
    genuine = starfile.read(tmp_path / "run_it025_optimiser_2D.star")
    ours = starfile.read(tmp_path / "out/run_it001_optimiser.star")
    assert {label for label in genuine if not label.startswith("rlnSgd")} <= set(ours)


def test_a_run_of_format_1_goes_on(run, tmp_path):
    shutil.copytree(ROOT / "tests/python/stored/class2d-1", tmp_path, dirs_exist_ok=True)
    run("bin/stoker-class2d", "--continue", "run_it001_optimiser.star", "--o", "same")
    for kind in ("classes.mrcs", "data.star"):
        assert (tmp_path / f"same_it001_{kind}").read_bytes() == (
            tmp_path / f"run_it001_{kind}"
        ).read_bytes()
    run("bin/stoker-class2d", "--continue", "run_it001_optimiser.star", "--o", "on", "--iter", 2)
    assert (
        distance(*(mrcfile.read(tmp_path / f"{it}_it002_classes.mrcs") for it in ("on", "run")))
        < 1e-4
    )


def test_other_programs_read_the_files(classify, tmp_path):
    classify()
    assert mrcfile.validate(tmp_path / "out/run_it002_classes.mrcs")
    assert set(starfile.read(tmp_path / "out/run_it002_data.star")["particles"].myNote) == {
        "two words"
    }
    if not shutil.which("relion_refine"):
        missing("RELION is not installed")
    for command in (
        "relion_star_handler --i out/run_it002_data.star --o some.star --select rlnClassNumber",
        "relion_image_handler --i out/run_it002_classes.mrcs --stats",
        "relion_refine --continue out/run_it002_optimiser.star --o ./theirs --iter 3",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    ours, theirs = (
        starfile.read(tmp_path / it)["particles"] for it in ("some.star", "theirs_it003_data.star")
    )
    assert len(ours) == len(theirs) == 120
    averages = [
        mrcfile.read(tmp_path / it).sum(axis=0)
        for it in ("out/run_it002_classes.mrcs", "theirs_it003_classes.mrcs")
    ]
    assert np.corrcoef(*(it.ravel() for it in averages))[0, 1] > 0.9


def test_the_pipeline_and_vdam_s_numbers(classify, tmp_path):
    def marks():
        return [it.name for it in (tmp_path / "out").glob("RELION_JOB_EXIT*")]

    control = ["--pipeline_control", "out/", "--K", 1, "--maxsig", 2]
    notice = classify(*control, "--grad", "--class_inactivity_threshold", 0.1, "--iter", 200).stderr
    assert "25 iterations" in notice
    assert starfile.read(tmp_path / "out/run_it200_optimiser.star")["rlnCurrentIteration"] == 200
    assert marks() == ["RELION_JOB_EXIT_SUCCESS"]
    classify(*control)
    assert len(list((tmp_path / "out").glob("run_it*"))) == 3 * 6
    assert (
        "--healpix_order is not implemented"
        in classify(*control, "--healpix_order", 2, status=2).stderr
    )
    assert marks() == ["RELION_JOB_EXIT_FAILURE"]
    (tmp_path / "out/RELION_JOB_ABORT_NOW").touch()
    classify(*control, status=1, before=mpirun(2))
    assert marks() == ["RELION_JOB_EXIT_ABORTED"]


def test_the_wrappers_pass_on_other_jobs(run, build, small, tmp_path):
    (tmp_path / "relion_refine_mpi").write_text('#!/bin/sh\necho RELION "$@"\n')
    (tmp_path / "relion_refine_mpi").chmod(0o755)
    path = os.pathsep.join([str(build / "lib/stoker/relion"), str(tmp_path), os.environ["PATH"]])
    words = ["--i", small, "--o", "run", *GUI.split(), "--iter", 1, "--gpu", ""]
    wrapper = "lib/stoker/relion/relion_refine_mpi"
    assert run(wrapper, *words, "--ref", "a map", PATH=path).stdout.endswith("--gpu  --ref a map\n")
    assert run(wrapper, *words, PATH=path, STOKER_DEVICE="cpu").stdout == ""
    assert (tmp_path / "run_it001_model.star").exists()

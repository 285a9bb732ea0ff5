"""stoker-class2d's flags, in new and in continued runs, and its use of a device."""

import shutil
import zlib

import numpy as np
import pytest
import starfile
from class2d_samples import COUNT, star
from conftest import ROOT


def outputs(job, root, iteration):
    """The files that do not hold settings, without the name of their root."""
    return [
        job.file(root, iteration, kind)
        .read_bytes()
        .replace(f"@{root}_it".encode(), b"")
        # Only the last iteration's model has a spectrum for each group.
        .split(b"\n# version 30001\n\ndata_model_group_1")[0]
        for kind in ("classes.mrcs", "data.star", "model.star")
    ]


def test_an_iteration_is_written_before_it_regroups(job):
    """Up to the first regrouping, all three runs are the same."""
    job.start("--K 5 --iter 9 --no_regroup --o plain")
    assert "regrouped" in job.start("--K 5 --iter 9 --o usual").split("Iteration 5")[0]
    assert outputs(job, "usual", 4) == outputs(job, "plain", 4)
    assert outputs(job, "usual", 5) != outputs(job, "plain", 5)
    # A run that ended there, and is extended, regroups as an unbroken one does.
    job.start("--K 5 --iter 4")
    job.resume(4, "--iter 9")
    assert outputs(job, "on", 9) == outputs(job, "usual", 9)
    job.start("--K 5 --iter 9")
    job.resume(4, "--no_regroup")
    assert outputs(job, "on", 9) == outputs(job, "plain", 9)
    job.resume(4, "--iter 4")
    assert outputs(job, "on", 4) == outputs(job, "plain", 4)


def test_each_changed_flag_takes_effect(job):
    switches = "--ctf --flatten_solvent --center_classes --norm --scale"
    job.start(f"{switches} --iter 3", star(particles={"rlnGroupName": "{}"}))
    assert "keeps its --ctf, --flatten_solvent, --center_classes, --norm" in job.resume(2)
    assert outputs(job, "on", 3) == outputs(job, "run", 3)
    for flag in (
        "--tau2_fudge 4",
        "--particle_diameter 30",
        "--psi_step 30",
        "--offset_range 2",
        "--offset_step 1",
        "--oversampling 0",
        "--maxsig 1",
        "--strict_highres_exp 30",
        "--random_seed 2",
        "--ctf_phase_flipped",
        "--ctf_intact_first_peak",
        "--skip_align",
        "--no_norm",
        *(f"{switch}=false" for switch in switches.split()),
    ):
        job.resume(2, flag)
        assert job.averages("on", 3) != job.averages("run", 3), flag
    job.resume(2, "--no_scale")
    groups = starfile.read(job.file("on", 3, "model.star"))["model_groups"]
    assert set(groups.rlnGroupScaleCorrection) == {1}


def test_a_flag_that_cannot_take_effect_is_named(job):
    job.start("--iter 2")
    assert "--i is not read" in job.resume(1, "--i other.star")
    assert "to no effect here: --pad, --j" in job.resume(1, "--pad 1 --j 4")
    assert "without --ctf: --ctf_phase_flipped" in job.resume(1, "--ctf_phase_flipped")
    assert "with --skip_align: --psi_step" in job.resume(1, "--skip_align --psi_step 6")
    assert "--K cannot change" in job.resume(1, "--K 3", status=2)
    assert "so --tau2_fudge, --norm cannot change" in job.resume(2, "--tau2_fudge 4 --norm")
    assert outputs(job, "on", 2) == outputs(job, "run", 2)
    assert "Note" not in job.resume(1, "--K 2 --iter 010 --maxsig 5")
    assert job.file("on", 10, "optimiser.star").exists()


def test_a_run_without_alignment_can_go_on_with_it(job):
    def angles():
        return starfile.read(job.file("on", 2, "data.star"))["particles"].rlnAnglePsi

    job.start("--skip_align")
    assert "keeps its --skip_align" in job.resume(1, "--iter 2")
    assert not angles().any()
    job.resume(1, "--iter 2 --skip_align --psi_step 12")
    assert not angles().any()
    assert "this one searches" in job.resume(1, "--iter 2 --psi_step 12")
    assert np.ptp(angles()) > 180
    searched = outputs(job, "on", 2)
    job.resume(1, "--iter 2 --skip_align=false")
    assert outputs(job, "on", 2) == searched


def test_edits_to_a_run_s_files_are_noticed(job):
    job.start("--iter 2")
    for kind, label in (("optimiser.star", "rlnParticleDiameter"), ("sampling.star", "rlnPsiStep")):
        path = job.file("run", 1, kind)
        starfile.write({"general": starfile.read(path) | {label: 20}}, path)
    assert "the edits to rlnParticleDiameter, rlnPsiStep are not read" in job.resume(1)
    path = job.file("run", 1, "data.star")
    blocks = starfile.read(path)
    starfile.write(blocks, path)
    job.resume(1)
    starfile.write(blocks | {"particles": blocks["particles"].iloc[::-1]}, path)
    assert "has changed since the run wrote it" in job.resume(1, status=1)


def test_a_saved_run_is_checked_beyond_its_checksum(job):
    job.start("--iter 2")
    path = job.file("run", 1, "stoker.cbor")
    whole = path.read_bytes()[:-8]
    for cause, changed in {
        "the box cannot be right": whole.replace(b"radius\x08", b"radius\x17"),
        "its structure cannot be right": b"\x81" * 1_000_000,
        "from a later Stoker": whole.replace(b"version\x03", b"version\x04"),
    }.items():
        path.write_bytes(changed + b"%08x" % zlib.crc32(changed))
        assert cause in job.resume(1, status=1)


def test_format_2_goes_on_by_the_plain_method(job):
    """It names no method, and each of its fits has only the first three fields."""
    job.start("--K 5 --iter 9 --plain_em")
    path = job.file("run", 4, "stoker.cbor")
    before, after = path.read_bytes()[:-8].split(b"dfitsY" + (20 * COUNT).to_bytes(2))
    fits = b"".join(after[20 * at :][:12] for at in range(COUNT))
    older = before + b"dfitsY" + len(fits).to_bytes(2) + fits + after[20 * COUNT :]
    older = older.replace(b"version\x03", b"version\x02").replace(b"is_plain", b"not_read")
    path.write_bytes(older + b"%08x" % zlib.crc32(older))
    job.resume(4)
    assert outputs(job, "on", 9) == outputs(job, "run", 9)


def test_format_1_goes_on_from_a_regrouping(job):
    """That format holds the state after the regrouping, which must not be done twice."""
    stored = ROOT / "tests/python/stored/class2d-1-regrouped"
    shutil.copytree(stored, job.folder, dirs_exist_ok=True)
    assert "already regrouped" in job.resume(4)
    found, expected = (
        np.frombuffer(job.averages(root, 5), "f4", offset=1024) for root in ("on", "run")
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["opencl:cpu:0", "cpu"])
def test_the_variable_overrides_the_gpu_flag(job, name):
    assert f"STOKER_DEVICE={name} overrides --gpu 2:3" in job.start("--gpu 2:3", STOKER_DEVICE=name)


def test_particles_make_room_for_the_classes(job):
    """They take under half of the pool, but the classes' tables need more than the rest."""
    text = star() + "1@a.mrcs 1 9000 9000 0\n" * 13_000
    flags = "--K 30 --psi_step 4 --offset_range 0 --maxsig 1 --strict_highres_exp 60"
    job.start(f"{flags} --o roomy", text)
    assert "stream from now on" in job.start(f"{flags} --pool_limit 26")
    assert outputs(job, "run", 1) == outputs(job, "roomy", 1)

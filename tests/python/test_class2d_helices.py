"""stoker-class2d classifies helical segments by their priors."""

import shutil
import subprocess

import mrcfile
import numpy as np
import pytest
import starfile
from class2d_samples import Job, star
from class2d_simulation import BOX, PIXEL, Experiment, blobs
from conftest import missing, posing_gpu

RISE = 8
# A tube has a polarity, repeats along x, and fills the mask.
TUBES = [
    np.concatenate([blobs(seed, 4, 9) + RISE * step for step in range(-4, 4)]) for seed in (1, 2)
]
PRIORS = "--sigma_psi 3 --bimodal_psi"
GUI = f"--helical_outer_diameter 24 {PRIORS} --helix --helical_rise_initial {RISE}"


class Segments(Experiment):
    def pick(self, tubes=TUBES, **options):
        """Every other prior of a class has the wrong polarity."""
        self.simulate(tubes, **({"reach": 2.5} | options))
        rows = np.arange(len(self.truth))
        errors = np.random.default_rng(2).normal(0, 2, len(rows))
        self.priors = {
            "rlnAnglePsiPrior": self.truth.rlnAnglePsi + errors + 180 * (rows // len(tubes) % 2),
            "rlnAngleTiltPrior": 90.0,
            "rlnAnglePsiFlipRatio": 0.5,
            "rlnHelicalTubeID": rows // 12 + 1,
            "rlnHelicalTrackLengthAngst": rows % 12 * 8.0,
        }
        self.write(**self.priors)

    def add_neighbours(self, deviation):
        images = mrcfile.read(self.folder / "0.mrcs").copy()
        y, x = PIXEL * (np.mgrid[:BOX, :BOX] - BOX // 2)
        random = np.random.default_rng(3)
        for image, psi in zip(images, np.radians(self.truth.rlnAnglePsi), strict=True):
            beside = abs(np.sin(psi) * x + np.cos(psi) * y) > 19
            image += beside * random.normal(0, deviation, image.shape)
        mrcfile.write(self.folder / "0.mrcs", images, overwrite=True)

    def turns_from(self, angles, period=360):
        return abs((self.particles().rlnAnglePsi - angles + period / 2) % period - period / 2)

    def share_turned_right(self):
        return (self.turns_from(self.truth.rlnAnglePsi) < 8).mean()

    def offsets(self):
        """In Å along the tube, and as the imaginary part across it."""
        found = self.particles()
        origins = found.rlnOriginXAngst + 1j * found.rlnOriginYAngst
        return (origins * np.exp(1j * np.radians(found.rlnAnglePsiPrior))).to_numpy()


@pytest.fixture
def segments(run, tmp_path):
    return Segments(run, tmp_path)


def test_priors_find_the_angles_of_noisy_segments(segments):
    segments.pick(noise=1.5)
    assert "all angles are searched" in segments.classify("--ref views.mrcs")
    without = segments.share_turned_right()
    segments.classify(f"--ref views.mrcs {PRIORS}")
    assert segments.share_turned_right() > without + 0.15
    assert segments.turns_from(segments.priors["rlnAnglePsiPrior"], 180).max() < 9.05


def test_a_bimodal_prior_finds_the_polarity(segments):
    segments.pick(noise=0.2)
    segments.classify("--ref views.mrcs --sigma_psi 3")
    assert segments.turns_from(segments.priors["rlnAnglePsiPrior"]).max() < 9.05
    one_way = segments.error()
    segments.classify(f"--ref views.mrcs {PRIORS}")
    assert segments.share_turned_right() > 0.95
    assert segments.error() < 0.7 * one_way


def test_offsets_stay_within_the_rise(segments):
    segments.pick(noise=0.3)
    # These segments were last aligned a whole repeat away.
    stale = RISE * np.exp(-1j * np.radians(segments.truth.rlnAnglePsi.to_numpy()))
    segments.write(rlnOriginXAngst=stale.real, rlnOriginYAngst=stale.imag, **segments.priors)
    segments.classify(f"--ref views.mrcs {PRIORS}")
    assert segments.origin_error() > RISE / 2
    segments.classify(f"--ref views.mrcs {PRIORS} --helix --helical_rise_initial {RISE}")
    assert abs(segments.offsets().real).max() < RISE / 2 + 0.01
    assert segments.origin_error() < 0.6


def test_the_prior_is_flat_along_the_tube(segments, tmp_path):
    segments.pick()
    mrcfile.write(tmp_path / "blank.mrcs", np.zeros((1, BOX, BOX), "f4"))
    flags = f"--ref blank.mrcs {PRIORS} --offset_range 6 --helical_rise_initial 100"
    spreads = []
    for helix in ("", "--helix"):
        segments.classify(f"{flags} {helix}")
        model = starfile.read(tmp_path / "run_it001_model.star")["model_general"]
        spreads.append(model["rlnSigmaOffsetsAngst"])
    assert spreads[1] > 1.02 * spreads[0]


def test_the_tube_s_mask_hides_neighbours(segments):
    segments.pick(noise=0.3, count=192)
    segments.add_neighbours(6)
    shares = []
    for diameter in (-1, 18):
        segments.classify(
            f"--ref views.mrcs {PRIORS} --flatten_solvent --helical_outer_diameter {diameter}"
        )
        shares.append(segments.share_sorted())
    assert shares[1] > max(0.9, shares[0] + 0.1)


@pytest.mark.parametrize("flags", [PRIORS, "--skip_align"])
def test_neighbours_do_not_count_as_noise(segments, tmp_path, flags):
    def noises():
        segments.classify(f"--ref views.mrcs {flags} --helical_outer_diameter 18 --iter 1")
        models = [starfile.read(tmp_path / f"run_it00{it}_model.star") for it in (0, 1)]
        return [it["model_optics_group_1"].rlnSigma2Noise[8:].mean() for it in models]

    segments.pick(noise=0.3, reach=0)
    segments.write(has_poses=flags == "--skip_align", **segments.priors)
    alone = noises()
    segments.add_neighbours(2)
    assert noises() == pytest.approx(alone, rel=0.05)


def test_the_gui_s_job_on_every_device(segments, device):
    segments.device = device
    segments.pick(noise=0.3)
    assert "Note: rln" not in segments.classify(f"--ref views.mrcs {GUI}")
    assert segments.share_sorted() > 0.95
    assert segments.share_turned_right() > 0.95
    segments.check_continuing()


def test_wide_sub_groups_give_the_same_poses(segments, posing):
    segments.pick(count=24, noise=0.3)
    segments.classify(f"--ref views.mrcs {GUI}")
    usual = segments.particles()
    settings = posing | posing_gpu(32)
    segments.device = settings.pop("STOKER_DEVICE")
    segments.classify(f"--ref views.mrcs {GUI}", **settings)
    assert (segments.turns_from(usual.rlnAnglePsi) < 0.01).mean() > 0.9


def test_averages_from_no_references_lie_along_x(segments):
    segments.pick(TUBES[:1], noise=0.3)
    segments.classify(f"--K 1 --center_classes --flatten_solvent {GUI}")
    for iteration in (0, 2):
        average = segments.averages(iteration)[0]
        assert not average[:5].any()
        assert average[:, :5].any()
        middle = average[8:-8, 8:-8]
        assert middle.mean(1).std() > 2 * middle.mean(0).std()


@pytest.mark.parametrize(
    "flags",
    [
        "--sigma_psi 1e-6 --psi_step 40 --helical_rise_initial 1e-3",
        "--oversampling 0 --sigma_psi 0.1 --offset_range 0 --helical_rise_initial 0.1",
        "--maxsig 1 --psi_step 360 --helical_outer_diameter 1e5",
    ],
)
def test_a_sample_is_always_left(segments, flags):
    segments.pick(count=24)
    segments.classify(f"--K 2 {GUI} {flags}")


def test_relion_goes_on_from_the_wrapper_s_job(segments, run, tmp_path):
    if not shutil.which("relion_refine"):
        missing("RELION is not installed")
    segments.pick(count=48, noise=0.3)
    words = f"""--i a.star --o run --ref views.mrcs --iter 2 --ctf --zero_mask --tau2_fudge 8
        --particle_diameter 52 --psi_step 6 --offset_range 3 --offset_step 1 {GUI}""".split()
    wrapped = run("lib/stoker/relion/relion_refine", *words, STOKER_DEVICE="cpu")
    assert "passes this" not in wrapped.stderr
    ours = segments.particles()
    assert (ours.rlnAngleTilt == 90).all()
    for label, values in segments.priors.items():
        assert np.allclose(ours[label], values)

    command = f"relion_refine --continue run_it002_optimiser.star --o ./theirs --iter 3 {PRIORS}"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    theirs = starfile.read(tmp_path / "theirs_it003_data.star")["particles"]
    both = ours.merge(theirs, on="rlnImageName")
    assert (np.cos(np.radians(both.rlnAnglePsi_x - both.rlnAnglePsi_y)) > 0.98).mean() > 0.8
    settings = starfile.read(tmp_path / "theirs_it003_optimiser.star")
    assert settings["rlnHelicalMaskTubeOuterDiameter"] == 24
    assert (settings["rlnDoHelicalRefine"], settings["rlnHelicalRiseInitial"]) == (1, RISE)


def test_angles_stand_for_missing_priors(run, tmp_path):
    job = Job(run, tmp_path)
    for columns in ({}, {"rlnAnglePsiPrior": 999}):
        job.start("--sigma_psi 2", star(particles={"rlnAnglePsi": 70} | columns))
        angles = starfile.read(job.file("run", 1, "data.star"))["particles"].rlnAnglePsi
        assert abs(angles - 70).max() < 6.05


def test_what_is_missing_is_named(run, tmp_path):
    job = Job(run, tmp_path)
    for cause, (flags, columns) in {
        "has no rlnAnglePsiPrior": ("--sigma_psi 2", {}),
        "only rlnAnglePsi with --sigma_psi": ("--helical_outer_diameter 30", {"rlnAnglePsi": 5}),
        "999, which means none": ("--sigma_psi 2", {"rlnAnglePsiPrior": 999}),
        "rlnAnglePsiPrior is 'nan'": ("--sigma_psi 2", {"rlnAnglePsiPrior": "nan"}),
    }.items():
        assert cause in job.start(flags, star(particles=columns), status=1)
    assert "needs a positive --helical_rise_initial" in job.start("--helix", star(), status=2)
    notes = job.start("--bimodal_psi --helical_rise_initial 5")
    assert "without --sigma_psi: --bimodal_psi" in notes
    assert "without --helix: --helical_rise_initial" in notes

"""stoker-class2d starts from 2D references."""

import mrcfile
import numpy as np
import pytest
from class2d_samples import block
from class2d_simulation import BOX, PIXEL, Experiment, blobs, frequencies, pictures

VIEWS = [blobs(seed) for seed in range(4)]


@pytest.fixture
def experiment(run, tmp_path):
    made = Experiment(run, tmp_path)
    made.simulate(VIEWS, noise=0.6)
    made.write()
    return made


def test_references_set_the_classes(experiment):
    assert "--ref sets --K to 4" in experiment.classify("--ref views.mrcs --K 2 --ini_high 10")
    assert experiment.share_sorted() > 0.95
    experiment.check_continuing()
    experiment.classify("--K 4")
    found = experiment.particles().rlnClassNumber
    purity = experiment.truth.groupby(found).rlnClassNumber.agg(lambda it: it.value_counts().max())
    assert purity.sum() < 0.8 * len(found)


def test_forms_of_references(experiment, tmp_path):
    def first_averages(flags):
        experiment.classify(f"{flags} --iter 1 --skip_align --particle_diameter 200")
        return experiment.averages(0)

    views = experiment.views
    close = pytest.approx(views, abs=0.03 * views.max())
    assert first_averages("--ref views.mrcs") == close
    for label in ("rlnReferenceImage", "rlnImageName"):
        (tmp_path / "views.star").write_text(block("", {label: "{:06}@views.mrcs"}, 4))
        assert first_averages("--ref views.star") == close
    mrcfile.write(tmp_path / "fine.mrcs", pictures(VIEWS, 50, 1.5), voxel_size=1.5)
    assert first_averages("--ref fine.mrcs") == close
    assert "pixels of 1.5 Å by its header" in experiment.classify("--ref fine.mrcs")
    assert len(first_averages("--ref 2@views.mrcs")) == 1
    assert len(first_averages("--ref run_it001_model.star")) == 1

    waves = abs(np.fft.fft2(first_averages("--ref views.mrcs --ini_high 16")))
    shells = np.round(abs(frequencies()) * BOX * PIXEL)
    assert waves[:, shells > 4].max() < 1e-3 * waves[:, shells == 4].max()


def test_references_that_cannot_be_used(experiment, tmp_path):
    mrcfile.write(tmp_path / "map.mrc", np.ones((BOX, BOX, BOX), "f4"))
    mrcfile.write(tmp_path / "large.mrcs", np.ones((2, 40, 40), "f4"))
    (tmp_path / "other.star").write_text(block("", {"rlnMicrographName": "a.mrc"}))
    for name, cause in {
        "map.mrc": "is a 3D map",
        "large.mrcs": "its header gives no pixel size",
        "other.star": "has no references",
        "5@views.mrcs": "none numbered 5",
    }.items():
        assert cause in experiment.classify(f"--ref {name}", status=1)
    assert not list(tmp_path.glob("run_*"))

"""stoker-class2d select, on a run's own files and on files in RELION's form."""

import json
import shutil

import pytest
import starfile
from class2d_samples import Job, block, star

OPTIMISER = "run_it002_optimiser.star"


@pytest.fixture
def select(run):
    return lambda words, **options: run("bin/stoker-class2d", "select", *words.split(), **options)


def write_run(folder, numbers, **columns):
    """Five classes, with only what the command reads. `columns` replace those of their table."""
    classes = {
        "rlnClassDistribution": [0.4, 0.3, 0.29, 0.01, 0],
        "rlnEstimatedResolution": [10, 12, 60, 10, "inf"],
    } | columns
    rows = (" ".join(map(str, row)) + "\n" for row in zip(*classes.values(), strict=True))
    particles = {"rlnImageName": 0, "rlnClassNumber": 0}
    for kind, text in {
        "optimiser": "data_optimiser_general\n_rlnModelStarFile old/run_it002_model.star\n"
        "_rlnExperimentalDataStarFile old/run_it002_data.star\n",
        "model": "data_model_general\n_rlnNrClasses 5\n"
        + block("model_classes", classes, 0)
        + "".join(rows),
        "data": block("images", particles, 0)
        + "".join(f"{at + 1}@a.mrcs {number}\n" for at, number in enumerate(numbers)),
    }.items():
        (folder / f"run_it002_{kind}.star").write_text(text)


def kept(folder):
    return list(starfile.read(folder / "kept.star").rlnClassNumber)


def test_a_selection_keeps_whole_rows_and_can_be_classified_again(run, select, tmp_path):
    job = Job(run, tmp_path)
    job.start("--K 4 --iter 2", "data_notes\n_who me\n" + star(particles={"myNote": "'a b'"}))
    everything = starfile.read(job.file("run", 2, "data.star"))
    rows = everything["particles"]
    number = rows.rlnClassNumber[0]
    expected = rows[rows.rlnClassNumber == number].reset_index(drop=True)
    assert len(expected) < len(rows)
    printed = select(f"{OPTIMISER} --classes {number} --o new/kept.star").stdout
    assert f"Kept {len(expected)} of {len(rows)} particles" in printed
    found = starfile.read(tmp_path / "new/kept.star")
    assert found["particles"].equals(expected)
    assert found["optics"].equals(everything["optics"])
    assert found["notes"] == {"who": "me"}
    assert f"{len(expected)} particles of" in job.start("--ctf --i new/kept.star --o again")


def test_lists_and_ranges(select, tmp_path):
    write_run(tmp_path, [4, 1, 2, 3, 1, 0])
    for words, expected in {
        "1": [1, 1],
        "4,01-2": [4, 1, 2, 1],
        "3 --classes 3-5": [4, 3],
    }.items():
        note = select(f"--classes {words} {OPTIMISER} --o kept.star").stderr
        assert kept(tmp_path) == expected
        assert "1 particles have no class" in note


def test_the_file_s_own_scores_decide(select, tmp_path):
    write_run(tmp_path, [1, 2, 3, 4, 3], rlnClassScore=[0.499, 0, 0.5, 1, 0])
    document = json.loads(select(f"{OPTIMISER} --auto --json --o kept.star").stdout)
    assert kept(tmp_path) == [3, 4, 3]
    assert (document["kept_classes"], document["kept_particles"]) == ([3, 4], 3)
    assert document["classes"][2] == {
        "number": 3,
        "particles": 2,
        "resolution_angstrom": 60,
        "score": 0.5,
        "kept": True,
    }
    assert document["classes"][4]["resolution_angstrom"] is None


def test_without_scores_blurred_and_tiny_classes_are_left_out(select, tmp_path):
    write_run(tmp_path, [1] * 40 + [2] * 30 + [3] * 29 + [4])
    select(f"{OPTIMISER} --auto --o kept.star")
    assert set(kept(tmp_path)) == {1, 2}


def test_files_that_are_not_beside_the_optimiser_are_found_by_its_names(select, tmp_path):
    (tmp_path / "old").mkdir()
    write_run(tmp_path / "old", [1, 2, 2])
    shutil.move(tmp_path / "old" / OPTIMISER, tmp_path)
    select(f"{OPTIMISER} --classes 2 --o kept.star")
    assert kept(tmp_path) == [2, 2]


def test_mistakes_are_named_and_change_no_file(select, tmp_path):
    write_run(tmp_path, [1, 2, 2], rlnClassScore=[0.1, 0.4, 0, 0, 0])
    (tmp_path / "kept.star").write_text("earlier")
    (tmp_path / "link.star").symlink_to("run_it002_data.star")
    before = {it: it.read_bytes() for it in tmp_path.iterdir()}
    for words, (status, cause) in {
        "--o kept.star": (2, "give --classes or --auto"),
        "--o kept.star --classes 1 --auto": (2, "excludes"),
        "--o kept.star --classes 0": (2, "numbers from 1"),
        "--o kept.star --classes 3-1": (2, "not '3-1'"),
        "--o kept.star --classes 1,two": (2, "not 'two'"),
        "--o kept.star --classes 2-99999999999": (2, "the run has 1 to 5"),
        "--o kept.star --classes 4,5": (1, "no particle is in the chosen classes: 4,5"),
        "--o kept.star --auto": (1, "the best has 0.400"),
        "--o a.mrcs --classes 1": (2, "ends in .star"),
        "--o link.star --classes 1": (2, "one of the run's own files"),
    }.items():
        assert cause in select(f"{OPTIMISER} {words}", status=status).stderr
    assert {it: it.read_bytes() for it in tmp_path.iterdir()} == before


def test_files_that_do_not_fit_are_refused(select, tmp_path):
    def complaint(optimiser=OPTIMISER):
        return select(f"{optimiser} --classes 1 --o kept.star", status=1).stderr

    write_run(tmp_path, [1, 6])
    assert "row 2 (line 6): rlnClassNumber is 6" in complaint()
    write_run(tmp_path, [0, 0])
    assert "give a later iteration" in complaint()
    assert "give a run's ROOT_itNNN_optimiser.star" in complaint("run_it002_data.star")
    write_run(tmp_path, [1], rlnClassDistribution=[1], rlnEstimatedResolution=[9])
    assert "lists 1 classes, but its rlnNrClasses is 5" in complaint()
    (tmp_path / "run_it002_model.star").unlink()
    assert "cannot read run_it002_model.star" in complaint()

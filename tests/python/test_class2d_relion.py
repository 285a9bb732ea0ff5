"""stoker-class2d among RELION 5's programs, and in its pipeline."""

import os
import subprocess

import mrcfile
import numpy as np
import pytest
import starfile
from class2d_samples import simulate
from conftest import missing

FLAGS = """--i data/particles.star --K 3 --particle_diameter 250 --ctf --zero_mask --flatten_solvent
--center_classes --norm --scale --psi_step 12 --offset_range 5 --offset_step 2 --random_seed 1"""
COUNT = 90


class Project:
    """A folder with particles in two optics groups, and RELION 5 first on the path."""

    def __init__(self, folder, build):
        self.folder, self.build, self.jobs = folder, build, 0
        programs = build / "packages/relion/bin"
        if not programs.is_dir():
            missing("RELION 5 is not there; scripts/test unpacks it")
        self.path = [programs, build / "bin", os.environ["PATH"]]
        path = simulate(
            folder / "data", "--particles", COUNT, "--box", 36, "--views", 3, "--snr", 1
        )
        blocks = starfile.read(path)
        blocks["optics"] = blocks["optics"].iloc[[0, 0]]
        blocks["optics"] = blocks["optics"].assign(
            rlnOpticsGroup=[1, 2], rlnOpticsGroupName=[*"ab"]
        )
        groups = np.arange(COUNT) * 2 // COUNT + 1
        blocks["particles"] = blocks["particles"].assign(
            rlnOpticsGroup=groups, rlnMicrographName=[f"mic{it}.mrc" for it in groups]
        )
        starfile.write(blocks, path)
        (folder / "default_pipeline.star").write_text(
            "data_pipeline_general\n_rlnPipeLineJobCounter 1\n"
        )

    def run(self, command):
        settings = {
            "PATH": os.pathsep.join(map(str, self.path)),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }
        # The pipeliner waits for ever for a program that dies without a word.
        done = subprocess.run(
            ["timeout", "200", *command.split()],
            cwd=self.folder,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        errors = "".join(it.read_text() for it in self.folder.glob("*/job*/run.err"))
        assert done.returncode == 0, done.stdout + done.stderr + errors
        return done.stdout

    def use_wrappers(self):
        self.path.insert(0, self.build / "lib/stoker/relion")

    def run_job(self, kind, **options):
        """The pipeliner makes the job, with the GUI's defaults for other options, and runs it."""
        rows = "".join(f"{name} '{value}'\n" for name, value in options.items())
        (self.folder / "job.star").write_text(
            f"data_job\n_rlnJobTypeLabel relion.{kind.lower()}\n_rlnJobIsContinue 0\n"
            "_rlnJobIsTomo 0\n\ndata_joboptions_values\nloop_\n_rlnJobOptionVariable\n"
            f"_rlnJobOptionValue\n{rows}"
        )
        self.jobs += 1
        job = f"{kind}/job{self.jobs:03}/"
        self.run("relion_pipeliner --addJobFromStar job.star")
        self.run(f"relion_pipeliner --RunJobs {job} --sec_wait_after 0")
        processes = self.read("default_pipeline.star")["pipeline_processes"]
        assert list(processes.rlnPipeLineProcessStatusLabel) == ["Succeeded"] * self.jobs
        for node in self.read("default_pipeline.star")["pipeline_nodes"].rlnPipeLineNodeName:
            assert (self.folder / node).exists()
        return job

    def read(self, name):
        return starfile.read(self.folder / name)

    def particles(self, name):
        return self.read(name)["particles"].set_index("rlnImageName").sort_index()

    def selected(self, optimiser, choice):
        self.run(f"stoker-class2d select {optimiser} {choice} --o selected.star")
        return list(self.particles("selected.star").index)


@pytest.fixture
def project(tmp_path, build):
    return Project(tmp_path, build)


def test_its_programs_read_every_output(project):
    assert "version: 5." in project.run("relion_refine --version")
    project.run(f"stoker-class2d {FLAGS} --o run --iter 2")
    for start in ("run_it000_", "run_it001_", "run_it002_"):
        project.run(f"relion_image_handler --i {start}classes.mrcs --o copy.mrcs")
        copy, averages = (project.folder / it for it in ("copy.mrcs", f"{start}classes.mrcs"))
        np.testing.assert_array_equal(mrcfile.read(copy), mrcfile.read(averages))
        project.run(f"relion_star_handler --i {start}data.star --o copy.star --select rlnAnglePsi")
        theirs, ours = project.particles("copy.star"), project.particles(f"{start}data.star")
        assert set(theirs) == set(ours)
        numbers = list(ours.select_dtypes("number"))
        np.testing.assert_allclose(theirs[numbers], ours[numbers], rtol=1e-5, atol=1e-5)
    kept = project.selected("run_it002_optimiser.star", "--classes 1-2")
    project.run("relion_stack_create --i selected.star --o stack")
    assert len(mrcfile.read(project.folder / "stack.mrcs")) == len(kept)


def test_its_refine_goes_on_from_ours(project):
    project.run(f"stoker-class2d {FLAGS} --o run --iter 12 --no_regroup")
    for last in (11, 12):
        optimiser = f"run_it{last:03}_optimiser.star"
        project.run(f"relion_refine --continue {optimiser} --o ./on --iter {last + 1}")
        ours = project.particles(f"run_it{last:03}_data.star")
        theirs = project.particles(f"on_it{last + 1:03}_data.star")
        turn = abs((ours.rlnAnglePsi - theirs.rlnAnglePsi + 180) % 360 - 180)
        assert ((ours.rlnClassNumber == theirs.rlnClassNumber) & (turn < 10)).mean() > 0.8
    largest = theirs.rlnClassNumber.mode()[0]
    members = list(theirs.index[theirs.rlnClassNumber == largest])
    assert project.selected("on_it013_optimiser.star", f"--classes {largest}") == members
    assert set(project.selected("on_it013_optimiser.star", "--auto")) >= set(members)


def test_it_goes_on_from_a_file_that_it_would_not_take(project):
    blocks = project.read("data/particles.star")
    del blocks["optics"]["rlnAmplitudeContrast"]
    starfile.write(blocks, project.folder / "data/particles.star")
    project.run(f"stoker-class2d {FLAGS} --o run --iter 1 --K 1")
    project.run("relion_refine --continue run_it001_optimiser.star --o ./on --iter 2")
    assert list(project.read("on_it002_data.star")["optics"].rlnAmplitudeContrast) == [0, 0]


def test_the_default_job_and_a_selection_by_rank(project):
    project.use_wrappers()
    job = project.run_job(
        "Class2D", fn_img="data/particles.star", nr_classes=3, particle_diameter=250
    )
    assert (project.folder / job / "run_classes.html").exists()
    # Debian has no package of the ranker's network. The ranker reads and selects all the same.
    network = project.folder / "relion_python_classranker"
    network.write_text('#!/bin/sh\nprintf "0.9 0.1 0.7 "\n')
    network.chmod(0o755)
    project.path.insert(0, project.folder)
    optimiser = f"{job}run_it200_optimiser.star"
    job = project.run_job("Select", fn_model=optimiser, do_class_ranker="Yes")
    assert np.isfinite(np.load(project.folder / job / "features.npy")).all()
    theirs = list(project.particles(f"{job}particles.star").index)
    assert theirs == project.selected(optimiser, "--classes 1,3")
    assert theirs == project.selected(f"{job}rank_optimiser.star", "--auto")


def test_a_job_on_ranks_a_selection_by_number_and_a_second_round(project):
    project.use_wrappers()
    method = {"do_grad": "No", "do_em": "Yes", "nr_iter_em": 3, "particle_diameter": 250}
    job = project.run_job("Class2D", fn_img="data/particles.star", nr_classes=2, nr_mpi=2, **method)
    assert "on 2 x" in (project.folder / job / "run.err").read_text()
    number = project.particles(f"{job}run_it003_data.star").rlnClassNumber.mode()[0]
    ours = project.selected(f"{job}run_it003_optimiser.star", f"--classes {number}")
    job = project.run_job(
        "Select",
        fn_data=f"{job}run_it003_data.star",
        do_select_values="Yes",
        select_label="rlnClassNumber",
        select_minval=number,
        select_maxval=number,
    )
    job = project.run_job("Class2D", fn_img=f"{job}particles.star", **method)
    assert (project.folder / job / "run_classes.html").exists()
    assert list(project.particles(f"{job}run_it003_data.star").index) == ours

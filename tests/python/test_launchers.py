"""Whole processes under a launcher. tests/unit/launcher_test.cpp has each launcher's variables."""

import json
import os
import sys

import pytest
from conftest import mpirun


@pytest.fixture
def gpu(build):
    """Settings for one simulated GPU, which every process sees whatever its mask."""
    path = [str(build / "tests/host-cuda"), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, path)), "STOKER_DEVICE": "cuda"}


@pytest.mark.parametrize("flags", [[], ["--map=0"]])
@pytest.mark.parametrize(("masks", "sharers"), [("0 1 2", [1, 1, 1]), ("0 1 0", [2, 1, 2])])
def test_only_ranks_with_one_gpu_divide_it(stoker, gpu, masks, sharers, flags):
    wrapper = f'masks=({masks}); CUDA_VISIBLE_DEVICES=${{masks[$OMPI_COMM_WORLD_RANK]}} exec "$@"'
    before = [*mpirun(3), "bash", "-c", wrapper, "wrapper"]
    shown = stoker("devices", "--placement", "--json", *flags, before=before, **gpu)
    assert [rank["sharers"] for rank in json.loads(shown.stdout)["ranks"]] == sharers


def test_a_mask_that_the_program_sets_is_seen(run, gpu):
    # The ranks choose in turn, so each can see the masks of those before it, and of no others.
    script = """import os, numpy as np, stoker
ranks, parts = stoker.Communicator.world(), np.zeros(3, 'i8')
os.environ['CUDA_VISIBLE_DEVICES'] = '010'[ranks.rank]
for rank in range(3):
    if rank == ranks.rank:
        device = stoker.Device.select()
        parts[rank] = device.info.memory_bytes // device.pool().statistics().limit_bytes
    ranks.barrier()
assert ranks.all_reduce(parts).tolist()[1:] == [1, 2], parts"""
    run(sys.executable, "-c", script, before=mpirun(3), **gpu)


def test_set_rank_tells_an_own_mask_from_an_inherited_one(run, gpu):
    script = "import stoker; stoker.set_rank(1, 2, 1, 2); print(stoker.place().sharers)"
    own = ["sh", "-c", 'CUDA_VISIBLE_DEVICES=1 "$@"; exit', "launcher"]
    assert run(sys.executable, "-c", script, before=own, **gpu).stdout == "1\n"
    inherited = run(sys.executable, "-c", script, before=own, CUDA_VISIBLE_DEVICES=1, **gpu)
    assert inherited.stdout == "2\n"


def test_world_refuses_a_job_that_mpi_does_not_have(run):
    script = """import stoker
assert stoker.Communicator.world().size == 1
stoker.set_rank(1, 2, 1, 2)
stoker.Communicator.world()"""
    failed = run(sys.executable, "-c", script, status=1)
    assert "the program says that this is rank 1 of 2, but MPI says rank 0 of 1" in failed.stderr


def test_world_follows_set_rank_under_a_launcher_that_is_not_known(run):
    script = """import os, numpy as np, pytest, stoker
rank = int(os.environ['OMPI_COMM_WORLD_RANK'])
for name in [name for name in os.environ if name.startswith('OMPI_COMM_WORLD')]:
    del os.environ[name]
assert stoker.Communicator.world().size == 1
stoker.set_rank(rank, 2, rank, 2)
assert stoker.Communicator.world().all_reduce(np.array([rank + 1])) == 3
stoker.set_rank(1 - rank, 2, 1 - rank, 2)
with pytest.raises(stoker.Error, match=f'but MPI says rank {rank} of 2'):
    stoker.Communicator.world()
stoker.set_rank(0, 1, 0, 1)
assert stoker.Communicator.world().size == 1"""
    run(sys.executable, "-c", script, before=mpirun(2))


@pytest.mark.parametrize(
    ("exports", "launcher"),
    [
        ("RANK=$rank LOCAL_RANK=$rank WORLD_SIZE=2", "Open MPI"),
        # PALS does not tell the size, so rank 0 cannot know by itself that it has company.
        (
            "-u OMPI_COMM_WORLD_RANK -u OMPI_COMM_WORLD_LOCAL_RANK "
            "PALS_RANKID=$rank PALS_LOCAL_RANKID=0 PALS_LOCAL_SIZE=1",
            "Cray PALS",
        ),
    ],
)
def test_ranks_connect_whatever_variables_describe_them(stoker, exports, launcher):
    wrapper = ["sh", "-c", f'rank=$OMPI_COMM_WORLD_RANK; exec env {exports} "$@"', "wrapper"]
    shown = stoker("devices", "--placement", "--json", before=[*mpirun(2), *wrapper])
    job = json.loads(shown.stdout)
    assert (job["launcher"], job["size"], len(job["ranks"])) == (launcher, 2, 2)


def test_placement_is_shown_under_an_srun_without_mpi(stoker):
    task = {"SLURM_PROCID": 1, "SLURM_LOCALID": 1, "SLURM_JOBID": 7, "SLURM_STEP_ID": 0}
    step = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_STEP_TASKS_PER_NODE": 2, "SLURM_NODELIST": "here"}
    shown = stoker("devices", "--placement", "--json", LD_DEBUG="files", **task, **step)
    assert [rank["rank"] for rank in json.loads(shown.stdout)["ranks"]] == [1]
    assert "libmpi" not in shown.stderr

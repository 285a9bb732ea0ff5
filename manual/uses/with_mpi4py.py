"""The use that needs mpi4py."""

from mpi4py import MPI

import stoker

# Use of: Communicator.from_mpi
ranks = stoker.Communicator.from_mpi(MPI.COMM_WORLD)
assert ranks.size == MPI.COMM_WORLD.size

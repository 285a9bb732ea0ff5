// A program that starts MPI itself, and gives Stoker half of its ranks at a time.

#include <array>
#include <cstdio>
#include <stoker/mpi.hpp>

int main(int argc, char** argv) try {
  int rank = 0;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  std::array in_half{rank};
  std::array in_world{rank};
  stoker::wrap_mpi(half).all_reduce(in_half);
  const stoker::Communicator outlives_mpi = stoker::wrap_mpi(half);
  stoker::Communicator::world().all_reduce(in_world);
  MPI_Barrier(half);
  std::printf("rank %d: %d %d\n", rank, in_half[0], in_world[0]);
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

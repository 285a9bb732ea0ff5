// The uses of <stoker/mpi.hpp>.

#include <cassert>
#include <iostream>
#include <stoker/mpi.hpp>
#include <stoker/untyped.hpp>

int main() try {
  // Use of: wrap_mpi, untyped::wrap_mpi
  MPI_Init(nullptr, nullptr);
  stoker::wrap_mpi(MPI_COMM_WORLD).barrier();
  stoker::untyped::wrap_mpi(MPI_Comm_c2f(MPI_COMM_WORLD)).barrier();
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

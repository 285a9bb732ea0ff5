#pragma once

#include <mpi.h>

#include "stoker/communicator.hpp"

namespace stoker {

/// Works on a duplicate of the program's own communicator, so their messages never mix. Every rank
/// of it must call this. MPI stays the program's to finalise.
inline Communicator wrap_mpi(MPI_Comm communicator) {
  return detail::wrap_mpi(MPI_Comm_c2f(communicator));
}

}  // namespace stoker

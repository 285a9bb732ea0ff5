#pragma once

#include "bindings.hpp"

namespace stoker::python {

/// Python's `Communicator`.
struct PyCommunicator {
  PyCommunicator(Communicator its_communicator, bool uses_mpi)
      : communicator(std::move(its_communicator)), is_mpi(uses_mpi) {}
  PyCommunicator(PyCommunicator&&) = default;
  ~PyCommunicator() {
    const nb::gil_scoped_release released;
    communicator = {};
  }

  Communicator communicator;
  bool is_mpi;
};

}  // namespace stoker::python

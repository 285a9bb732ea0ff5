#pragma once

#include <cstddef>
#include <memory>
#include <stoker/stoker.hpp>
#include <string>

#include "peers/bare_algorithms.hpp"
#include "peers/bare_allocator.hpp"
#include "peers/bare_driver.hpp"
#include "peers/bare_libraries.hpp"
#include "peers/bare_ranks.hpp"

/// Each peer is a module beside this program, so that the program starts without their libraries.
namespace stoker::bench {

/// On the device and context of `queue`.
std::unique_ptr<BareDriver> open_bare_driver(const Queue& queue);

/// The kernels `names` of `source`, or those of the same names that were compiled ahead of time.
std::vector<void*> bare_kernels(BareDriver& bare, std::string_view source,
                                const std::vector<std::string>& names);

/// For a queue of CUDA or OpenCL, which is then the peer's.
std::unique_ptr<BareLibraries> open_bare_libraries(const Queue& queue);

/// `transport` is `mpi` or `gloo`.
std::unique_ptr<BareRanks> open_bare_ranks(const std::string& transport, const Communicator& ranks,
                                           const std::string& folder);

/// NCCL, for a CUDA device whose bare driver has been opened. Null if that peer was not built.
std::unique_ptr<BareDeviceRanks> open_bare_nccl(const Communicator& ranks);

/// RMM's pool, of `bytes` at first, on the stream of `bare`. Null if RMM is not there.
std::unique_ptr<BareAllocator> open_rmm_pool(BareDriver& bare, std::size_t bytes);

std::unique_ptr<BareAlgorithms> open_bare_algorithms(const std::string& peer,
                                                     const std::string& device);

/// Null if oneTBB is not there.
std::shared_ptr<Executor> open_tbb_executor();

}  // namespace stoker::bench

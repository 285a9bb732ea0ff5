#include "command/load_peers.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

namespace stoker::bench {
namespace {

void* entry_of(std::string_view peer) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe");
  const auto path = program.parent_path() / fmt::format("bench-{}.so", peer);
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : ::dlsym(library, "stoker_peer");
}

void* needed_entry_of(std::string_view peer) {
  if (void* entry = entry_of(peer)) return entry;
  throw Error(fmt::format("cannot load the benchmark's peer: {}", ::dlerror()));
}

}  // namespace

std::unique_ptr<BareDriver> open_bare_driver(const Queue& queue) {
  const Backend backend = queue.device().info().backend;
  void* entry = needed_entry_of(to_string(backend));
  // Through a queue of its own: handing out a native handle changes how the pool treats a queue.
  const Queue model(queue.device());
  return std::unique_ptr<BareDriver>(reinterpret_cast<BareDriverEntry*>(entry)(model));
}

std::vector<void*> bare_kernels(BareDriver& bare, std::string_view source,
                                const std::vector<std::string>& names) {
  if (bare.needs_compiled_kernels())
    return bare.take_compiled(needed_entry_of("sycl-kernels"), names);
  return bare.build(std::string(source), "", names);
}

std::unique_ptr<BareLibraries> open_bare_libraries(const Queue& queue) {
  void* entry =
      needed_entry_of(fmt::format("{}_libraries", to_string(queue.device().info().backend)));
  return std::unique_ptr<BareLibraries>(reinterpret_cast<BareLibrariesEntry*>(entry)(queue));
}

std::unique_ptr<BareRanks> open_bare_ranks(const std::string& transport, const Communicator& ranks,
                                           const std::string& folder) {
  return std::unique_ptr<BareRanks>(reinterpret_cast<BareRanksEntry*>(needed_entry_of(transport))(
      static_cast<int>(ranks.rank()), static_cast<int>(ranks.size()), folder.c_str()));
}

std::unique_ptr<BareDeviceRanks> open_bare_nccl(const Communicator& ranks) {
  auto* entry = reinterpret_cast<BareDeviceRanksEntry*>(entry_of("nccl"));
  return std::unique_ptr<BareDeviceRanks>(entry == nullptr ? nullptr : entry(ranks));
}

std::unique_ptr<BareAllocator> open_rmm_pool(BareDriver& bare, std::size_t bytes) {
  auto* entry = reinterpret_cast<RmmEntry*>(entry_of("rmm"));
  return std::unique_ptr<BareAllocator>(entry == nullptr ? nullptr : entry(bare.stream(), bytes));
}

std::unique_ptr<BareAlgorithms> open_bare_algorithms(const std::string& peer,
                                                     const std::string& device) {
  auto* entry = reinterpret_cast<BareAlgorithmsEntry*>(needed_entry_of(peer));
  return std::unique_ptr<BareAlgorithms>(entry(device.c_str()));
}

std::shared_ptr<Executor> open_tbb_executor() {
  void* entry = entry_of("tbb");
  return std::shared_ptr<Executor>(entry == nullptr ? nullptr
                                                    : reinterpret_cast<Executor* (*)()>(entry)());
}

}  // namespace stoker::bench

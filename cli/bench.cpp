#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "commands.hpp"

namespace stoker::cli {

void run_benchmarks(char** arguments) {
  const auto own = std::filesystem::read_symlink("/proc/self/exe");
  const auto program = own.parent_path().parent_path() / "lib/stoker/bench";
  ::execv(program.c_str(), arguments);
  throw Error(fmt::format("cannot start the benchmarks' program {}: {}", program.string(),
                          std::generic_category().message(errno)));
}

}  // namespace stoker::cli

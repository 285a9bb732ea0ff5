#include <fmt/format.h>
#include <unistd.h>

#include <sstream>
#include <stoker/error.hpp>

#include "command/job.hpp"
#include "files/particles.hpp"
#include "files/references.hpp"
#include "files/saved_run.hpp"

namespace stoker::class2d {
namespace {

/// A wrapper of any install is a link to a program of our name, or a wheel's script.
bool is_wrapper(const std::filesystem::path& program) {
  const std::filesystem::path file = std::filesystem::canonical(program);
  return file.filename() == "stoker-class2d" ||
         file.parent_path().native().ends_with("/lib/stoker/relion");
}

/// Empty if there is none.
std::filesystem::path next_on_path(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path == nullptr ? "" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path program = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (::access(program.c_str(), X_OK) == 0 && !is_wrapper(program)) return program;
  }
  return {};
}

/// Empty if it can all be done here.
std::string obstacle_to(const std::vector<std::string>& words) try {
  const Flags flags = parse_flags(words);
  if (!flags.help.empty()) return "it asks about RELION";
  if (!flags.continued.empty())
    return std::filesystem::exists(beside_optimiser(flags.continued, kSavedRun))
               ? ""
               : "the run is RELION's";
  if (!flags.masks_with_zeros) return "masking with noise is not implemented";
  if (!flags.references.empty()) read_references(flags.references);
  const ParticleSet set(flags.input, flags.settings.has_ctf);
  return set.warnings.empty() ? "" : set.warnings[0];
} catch (const std::runtime_error& error) {
  return error.what();
}

}  // namespace

void pass_on_unless_supported(const std::string& name, char** argv,
                              const std::vector<std::string>& words) {
  std::string program = next_on_path(name);
  const std::string obstacle = program.empty() ? "" : obstacle_to(words);
  if (obstacle.empty()) return;
  fmt::print(stderr, "stoker-class2d passes this to {}: {}\n", program, obstacle);
  argv[0] = program.data();
  ::execv(argv[0], argv);
  throw Error(fmt::format("cannot run {}: {}", program, std::generic_category().message(errno)));
}

}  // namespace stoker::class2d

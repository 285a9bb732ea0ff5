#include "profile/loader.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <stoker/error.hpp>
#include <stoker/files.hpp>

#include "byte_sizes.hpp"
#include "text.hpp"

namespace stoker::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLoader = "libOpenCL.so.1";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// A loader has no call that tells. One that takes layers holds the name of their variable.
bool takes_layers(const fs::path& loader) {
  return read_file(loader, 256 * kMiB).find("OPENCL_LAYERS") != std::string::npos;
}

fs::path find_program(const std::string& program) {
  if (program.find('/') != std::string::npos) return fs::absolute(program);
  const std::string folders = variable("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    const fs::path path = fs::path(folder) / program;
    if (::access(path.c_str(), X_OK) == 0) return fs::absolute(path);
  }
  return {};
}

/// What the dynamic linker prints about a program, which it does not run. Nothing if it fails.
std::optional<std::string> ask_linker(const char* question, const fs::path& program) {
  Dl_info linker{};
  std::array<int, 2> ends{};
  if (::dladdr(reinterpret_cast<void*>(::getauxval(AT_BASE)), &linker) == 0 ||
      ::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return std::nullopt;
  }
  const pid_t child = ::fork();
  if (child == 0) {
    ::dup2(ends[1], STDOUT_FILENO);
    ::dup2(ends[1], STDERR_FILENO);
    ::execl(linker.dli_fname, linker.dli_fname, question, program.c_str(), nullptr);
    ::_exit(1);
  }
  ::close(ends[1]);
  std::string answer;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = ::read(ends[0], chunk.data(), chunk.size())) > 0;)
    answer.append(chunk.data(), static_cast<std::size_t>(count));
  ::close(ends[0]);
  int status = 0;
  if (child > 0) ::waitpid(child, &status, 0);
  return child > 0 && status == 0 ? std::optional(answer) : std::nullopt;
}

/// The loader that the program is linked to, found as ldd finds it.
fs::path linked_loader(const fs::path& program) {
  if (program.empty() || !ask_linker("--verify", program)) return {};
  const std::string listing = ask_linker("--list", program).value_or("");
  const std::string prefix = fmt::format("\t{} => ", kLoader);
  for (const std::string_view line : split(listing, '\n')) {
    if (line.starts_with(prefix) && line.rfind(" (") != std::string_view::npos)
      return line.substr(prefix.size(), line.rfind(" (") - prefix.size());
  }
  return {};
}

/// The loader that a program gets if it opens one by this name as it runs.
fs::path opened_loader(const char* name) {
  void* library = ::dlopen(name, RTLD_LAZY);
  link_map* map = nullptr;
  if (library == nullptr) return {};
  fs::path path = ::dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
  ::dlclose(library);
  return path;
}

fs::path installed_loader_with_layers() {
  const std::string search_path = variable("LD_LIBRARY_PATH");
  std::vector<fs::path> candidates;
  for (const std::string_view folder : split(search_path, ':')) {
    if (!folder.empty()) candidates.push_back(fs::path(folder) / kLoader);
  }
  glob_t system{};
  const std::string pattern =
      fmt::format("/usr/{{lib/{}-linux-gnu,lib64,lib,local/lib}}/{}",
                  reinterpret_cast<char*>(::getauxval(AT_PLATFORM)), kLoader);
  if (::glob(pattern.c_str(), GLOB_BRACE, nullptr, &system) == 0)
    candidates.insert(candidates.end(), system.gl_pathv, system.gl_pathv + system.gl_pathc);
  ::globfree(&system);
  for (const fs::path& path : candidates) {
    if (::access(path.c_str(), R_OK) == 0 && takes_layers(path)) return path;
  }
  return {};
}

}  // namespace

std::string with_first(const fs::path& path, const char* name) {
  const std::string rest = variable(name);
  return rest.empty() ? path.string() : path.string() + ':' + rest;
}

LoaderPlan plan_loader(const std::string& program, const std::string& chosen,
                       const fs::path& folder) {
  LoaderPlan plan;
  const fs::path linked = linked_loader(find_program(program));
  fs::path replacement = chosen;
  if (!chosen.empty() && !takes_layers(chosen))
    throw Error(fmt::format("{} is not an OpenCL loader that takes layers", chosen));
  if (chosen.empty()) {
    fs::path own = linked.empty() ? opened_loader(kLoader) : linked;
    if (linked.empty() && (own.empty() || takes_layers(own))) own = opened_loader("libOpenCL.so");
    if (own.empty() || takes_layers(own)) return plan;

    const std::string fault = fmt::format("the OpenCL loader {} loads no layers", own.string());
    replacement = installed_loader_with_layers();
    if (replacement.empty()) {
      plan.obstacle = fault +
                      ", and no other is installed. Install ocl-icd 2.3 or later (on Debian and "
                      "Ubuntu, ocl-icd-libopencl1), or name one with --loader";
      return plan;
    }
    if (!variable("OCL_ICD_FILENAMES").empty()) {
      plan.obstacle = fmt::format(
          "{}, and {} may ignore OCL_ICD_FILENAMES and so find other drivers. Name the drivers "
          "with OCL_ICD_VENDORS instead, or name that loader with --loader",
          fault, replacement.string());
      return plan;
    }
    plan.notice = fmt::format("{}, so the program gets {}", fault, replacement.string());
    // ocl-icd would otherwise sort the platforms, and the program's first would change.
    if (variable("OCL_ICD_PLATFORM_SORT").empty()) plan.variables["OCL_ICD_PLATFORM_SORT"] = "none";
  }

  replacement = fs::absolute(replacement);
  for (const char* name : {kLoader, "libOpenCL.so"}) fs::create_symlink(replacement, folder / name);
  plan.variables["LD_LIBRARY_PATH"] = with_first(folder, "LD_LIBRARY_PATH");
  // A path that is built into the program comes before that variable. Preloading overrides it, but
  // would also displace the private loader of a Python wheel, so it is kept for these cases.
  if (!linked.empty() || !chosen.empty())
    plan.variables["LD_PRELOAD"] = with_first(replacement, "LD_PRELOAD");
  return plan;
}

}  // namespace stoker::cli

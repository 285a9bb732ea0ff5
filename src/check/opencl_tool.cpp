#include "check/opencl_tool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/files.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "scratch_folder.hpp"

namespace stoker::offline {
namespace {

namespace fs = std::filesystem;

/// Those that change what a kernel of OpenCL C 1.2 may say.
constexpr std::array kExtensions{"cl_khr_fp16",
                                 "cl_khr_fp64",
                                 "cl_khr_byte_addressable_store",
                                 "cl_khr_global_int32_base_atomics",
                                 "cl_khr_global_int32_extended_atomics",
                                 "cl_khr_local_int32_base_atomics",
                                 "cl_khr_local_int32_extended_atomics",
                                 "cl_khr_int64_base_atomics",
                                 "cl_khr_int64_extended_atomics",
                                 "cl_khr_3d_image_writes",
                                 "cl_khr_subgroups",
                                 "cl_amd_media_ops",
                                 "cl_amd_media_ops2",
                                 "cl_intel_subgroups",
                                 "cl_intel_subgroups_char",
                                 "cl_intel_subgroups_short",
                                 "cl_intel_subgroups_long",
                                 "cl_intel_required_subgroup_size",
                                 "cl_intel_subgroup_matrix_multiply_accumulate"};

/// Gives the status as waitpid does, or 0 if the application has reaped the child itself.
int run_to_end(Words command, const fs::path& log) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Error(
        fmt::format("cannot start {}: {}", command[0], std::generic_category().message(error)));
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

ScratchFolder new_scratch_folder() try { return {}; } catch (const std::runtime_error& error) {
  throw Error(fmt::format("a compiler needs a temporary folder: {}; check TMPDIR", error.what()));
}

}  // namespace

std::optional<fs::path> find_program(std::string_view name) {
  for (const std::string_view folder : split(setting("PATH"), ':')) {
    fs::path program = fs::path(folder) / name;
    if (!folder.empty() && ::access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

ToolOutput run_tool(
    std::string_view text,
    const std::function<Words(const fs::path& input, const fs::path& product)>& command_for) {
  constexpr std::size_t kMaxBytes = 1024 * kMiB;
  const ScratchFolder scratch = new_scratch_folder();
  const fs::path input = scratch.path / "stoker.cl";
  const fs::path product = scratch.path / "product";
  AtomicFile file(input);
  file.write(text);
  file.commit();

  const Words command = command_for(input, product);
  const int status = run_to_end(command, scratch.path / "log");
  std::string log = read_file(scratch.path / "log", kMaxBytes);
  // The folder is about to go, and its name would differ from one run to the next.
  const std::string folder = scratch.path.string() + "/";
  for (std::size_t at = 0; (at = log.find(folder, at)) != std::string::npos;)
    log.erase(at, folder.size());
  if (WIFSIGNALED(status))
    log += fmt::format("error: {} was ended by signal {}\n", command[0], WTERMSIG(status));
  if (status != 0) throw BuildError(log);
  if (std::error_code absent; !fs::exists(product, absent))
    throw BuildError(fmt::format("{}error: {} wrote no code\n", log, command[0]));
  return {log, read_file(product, kMaxBytes)};
}

Words opencl_options(const backend::Compilation& compilation, std::span<const std::string> more) {
  Words options{"-cl-std=CL1.2"};
  if (compilation.math == Math::strict)
    options.emplace_back("-cl-fp32-correctly-rounded-divide-sqrt");
  if (compilation.math == Math::fast) options.emplace_back("-cl-fast-relaxed-math");
  for (const fs::path& folder : compilation.include_dirs) {
    // The OpenCL back end cannot pass such a folder on to a driver.
    if (folder.string().find_first_of(" \t\n\"'\\") == std::string::npos)
      options.push_back("-I" + folder.string());
  }
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

std::string probe_source() {
  std::string text;
  for (const char* extension : kExtensions)
    text += fmt::format("#ifdef {0}\n#warning has {0};\n#endif\n", extension);
  return text + "kernel void probe(global float* v) { *v = sin(*v); }\n";
}

Words extensions_in_probe(std::string_view log) {
  Words found;
  for (const char* extension : kExtensions) {
    if (log.find(fmt::format("warning: has {};", extension)) != std::string_view::npos)
      found.emplace_back(extension);
  }
  return found;
}

std::optional<std::string_view> yaml_value(std::string_view line, std::string_view key) {
  line = trim(line);
  if (line.starts_with("- ")) line.remove_prefix(2);
  if (!line.starts_with(key) || !line.substr(key.size()).starts_with(':')) return std::nullopt;
  std::string_view value = trim(line.substr(key.size() + 1));
  // A name that YAML would read as a number or a truth value has a tag, or quotes.
  if (value.starts_with("!str ")) value.remove_prefix(5);
  const bool is_quoted = value.size() > 1 && (value[0] == '\'' || value[0] == '"');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace stoker::offline

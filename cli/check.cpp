#include "check.hpp"

#include <algorithm>
#include <stoker/check.hpp>
#include <thread>

#include "json.hpp"
#include "parallel.hpp"

namespace stoker::cli {
namespace {

struct CheckedFile {
  std::string file;
  BuildCheck result;
};

/// A file that cannot be read fails as one that does not compile, so the others are still checked.
BuildCheck check_file(const std::string& file, const std::string& target, const BuildOptions& build,
                      const CheckOptions& options) try {
  Source source;
  try {
    source = Source::from_file(file);
  } catch (const Error& error) {
    BuildCheck unread = check_build({}, target);
    return {unread.target, unread.compiler, {{file, 0, error.what()}}};
  }
  return check_build(source, target, build, options.compiler_options);
} catch (const InvalidArgument& error) {
  throw UsageError(error.what());
}

Json figure_as_json(const std::optional<std::size_t>& figure) {
  return figure ? Json(*figure) : Json();
}

Json check_as_json(const CheckedFile& checked) {
  const BuildCheck& result = checked.result;
  Json errors = Json::array();
  for (const Diagnostic& error : result.errors) {
    errors.push_back({{"file", error.file},
                      {"line", error.line == 0 ? Json() : Json(error.line)},
                      {"message", error.message}});
  }
  Json kernels = Json::array();
  for (const CheckedKernel& kernel : result.kernels) {
    kernels.push_back({{"name", kernel.name},
                       {"ok", kernel.ok},
                       {"registers", figure_as_json(kernel.registers)},
                       {"local_memory_bytes", figure_as_json(kernel.local_memory_bytes)},
                       {"private_memory_bytes", figure_as_json(kernel.private_memory_bytes)}});
  }
  return {{"file", checked.file}, {"target", result.target}, {"compiler", result.compiler},
          {"ok", result.ok()},    {"errors", errors},        {"kernels", kernels},
          {"log", result.log}};
}

void print_check(const CheckedFile& checked, bool shows_log) {
  const BuildCheck& result = checked.result;
  fmt::print("{} {} for {} ({}){}\n", checked.file, result.ok() ? "builds" : "fails", result.target,
             result.compiler, result.ok() && result.kernels.empty() ? ", but has no kernels" : "");
  std::size_t width = 6;
  for (const CheckedKernel& kernel : result.kernels) width = std::max(width, kernel.name.size());
  const auto print_row = [&](auto... cells) {
    fmt::print("  {1:<{0}}  {2:>9}  {3:>11}  {4:>13}{5}\n", width, cells...);
  };
  const auto cell = [](const std::optional<std::size_t>& figure) {
    return figure ? std::to_string(*figure) : "-";
  };
  if (!result.kernels.empty()) print_row("kernel", "registers", "local bytes", "private bytes", "");
  for (const CheckedKernel& kernel : result.kernels) {
    print_row(kernel.name, cell(kernel.registers), cell(kernel.local_memory_bytes),
              cell(kernel.private_memory_bytes), kernel.ok ? "" : "  fails");
  }
  if (shows_log && !result.log.empty()) fmt::print("{}\n", result.log);
  // In a terminal or a shared pipe, the errors then follow their file's line.
  std::fflush(stdout);
}

}  // namespace

void check_files(const CommonOptions& common, const SourceOptions& source,
                 const CheckOptions& options) {
  const BuildOptions build = source.build_options();
  std::vector<CheckedFile> all(options.files.size() * options.targets.size());
  in_parallel(all.size(), std::thread::hardware_concurrency(), [&](std::size_t index) {
    const std::string& file = options.files[index / options.targets.size()];
    const std::string& target = options.targets[index % options.targets.size()];
    all[index] = {file, check_file(file, target, build, options)};
  });

  Json checks = Json::array();
  std::size_t failed = 0;
  for (const CheckedFile& checked : all) {
    failed += checked.result.ok() ? 0 : 1;
    if (common.json) {
      checks.push_back(check_as_json(checked));
    } else {
      print_check(checked, options.shows_log);
    }
    for (const Diagnostic& error : checked.result.errors) {
      fmt::print(stderr, "{}{}: error: {}\n", error.file,
                 error.line == 0 ? "" : fmt::format(":{}", error.line), error.message);
    }
  }
  if (common.json) print_json({{"failed", failed}, {"checks", checks}});
  if (failed != 0) throw Error(fmt::format("{} of {} checks failed", failed, all.size()));
}

}  // namespace stoker::cli

#pragma once

#include <CLI/CLI.hpp>
#include <cstdio>

#include "options.hpp"

/// What the programs behind `stoker` and `stoker bench` do alike.
namespace stoker::cli {

inline CLI::App* add_command(CLI::App& parent, CommonOptions& common, const char* name,
                             const char* description, bool uses_device = true) {
  CLI::App* command = parent.add_subcommand(name, description);
  if (uses_device)
    command->add_option("--device", common.device,
                        "A device name, such as cpu, cuda or sycl:gpu:1");
  command->add_flag("--json", common.json, "Print one JSON document");
  return command;
}

/// Runs the command that the words name, and returns the exit status.
inline int run_command(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (app.get_subcommands().empty()) throw UsageError("give a command\n" + app.help());
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  return 0;
}

/// Prints the error that has ended the program, and returns the exit status.
inline int report_failure(const std::exception& error) {
  std::fprintf(stderr, "stoker: %s\n", error.what());
  return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
}

}  // namespace stoker::cli

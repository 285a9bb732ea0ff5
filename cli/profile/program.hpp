#pragma once

#include <map>
#include <string>
#include <vector>

namespace stoker::cli {

using Variables = std::map<std::string, std::string>;

struct Ending {
  int status = 0;       ///< as waitpid gives it
  int start_error = 0;  ///< why the program could not be started, if it could not
};

/// Runs a program with this process's descriptors, signal settings and process group, and with
/// further variables. Each signal that is meant for it reaches it once.
Ending run_program(const std::vector<std::string>& command, const Variables& variables);

/// Exits with the same code, or dies of the same signal. A program that could not be started gives
/// 127 or 126, as in a shell.
[[noreturn]] void end_as(const Ending& ending);

}  // namespace stoker::cli

#include "compile/worker_process.hpp"

namespace stoker::compile {

WorkerProcess::WorkerProcess(const Compiler& compiler) : process_(compiler.worker_command) {
  constexpr double kLongestStart = 30;
  if (!process_.stirs_within(kLongestStart) ||
      process_.receive() != compiler.description.info.name) {
    throw Error("a worker process cannot open the device");
  }
}

std::optional<std::string> WorkerProcess::binary(const backend::Compilation& compilation) {
  if (!process_.send(static_cast<char>(compilation.math) + compilation.text)) return std::nullopt;
  const std::optional<std::string> reply = process_.receive();
  if (!reply) return std::nullopt;
  if (reply->starts_with(kLog)) throw BuildError(reply->substr(1));
  return reply->substr(1);
}

}  // namespace stoker::compile

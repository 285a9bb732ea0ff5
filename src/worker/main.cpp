// The other end of compile::WorkerProcess: build-worker PLUG-IN DEVICE. It is silent, as its parent
// does the work itself if this fails.

#include <cstdlib>

#include "base/plugins.hpp"
#include "compile/worker_process.hpp"

namespace {

using stoker::compile::WorkerProcess;

std::string reply(stoker::backend::Context& context, const std::string& request) {
  try {
    const auto math = static_cast<stoker::Math>(request.at(0));
    return WorkerProcess::kBinary + context.compile({request.substr(1), math})->binary();
  } catch (const stoker::BuildError& error) {
    return WorkerProcess::kLog + std::string(error.what());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  void* entry = stoker::load_symbol(argv[1], "stoker_driver");
  auto& driver = *reinterpret_cast<stoker::backend::Entry*>(entry)();
  const std::size_t device = std::stoul(argv[2]);
  const stoker::backend::Description& description = driver.devices.at(device);
  stoker::backend::Context& context = driver.open(device);

  const auto parent = stoker::Channel::to_parent();
  for (std::string message = description.info.name; parent.send(message);) {
    const auto request = parent.receive();
    if (!request) break;
    message = reply(context, *request);
  }
  std::_Exit(0);
} catch (const std::exception&) {
  std::_Exit(1);
}

// The uses of <stoker/tbb.hpp>.

#include <cassert>
#include <iostream>
#include <stoker/stoker.hpp>
#include <stoker/tbb.hpp>

int main() try {
  // Use of: TbbExecutor, TbbExecutor::run, TbbExecutor::concurrency
  const auto executor = std::make_shared<stoker::TbbExecutor>(1);
  stoker::configure_builds({.executor = executor});  // Stoker now calls its `run` for each task
  stoker::Device::select().build({"kernel void idle() {}"}).wait();
  assert(executor->concurrency() == 1);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

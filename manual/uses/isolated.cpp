// The uses of a search in a child process.

#include <cassert>
#include <iostream>
#include <stoker/stoker.hpp>

int main(int argc, char** /*argv*/) try {
  // Use of: autotune_isolated, serve_candidates
  const auto device = stoker::Device::select();
  stoker::TuningProblem problem{.name = "fill", .space = {{{"COUNT", {1000, 2000}}}}};
  if (argc > 1) {
    stoker::serve_candidates(problem, [&] {
      stoker::Queue queue{device, {.timed = true}};
      problem.run = [queue](auto& it) {
        queue.fill(queue.allocate<int>(it.configuration["COUNT"]), 0);
      };
      return queue;
    });
  } else {
    assert(stoker::autotune_isolated(device, problem, {{"/proc/self/exe", "--child"}}).finished);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

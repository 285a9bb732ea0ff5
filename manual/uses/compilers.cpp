// The use that needs a GPU's compiler.

#include <cassert>
#include <iostream>
#include <stoker/stoker.hpp>

int main() try {
  // Use of: check_build, BuildCheck::ok
  const stoker::BuildCheck result =
      stoker::check_build({"kernel void clear(global int* v) { *v = 0; }"}, "cuda:90");
  assert(result.ok());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Any bytes as a kernel's source: for CUDA, for an OpenCL driver, and as CUDA C++.

#include "input.hpp"
#include "language/nvidia_target.hpp"
#include "language/translation.hpp"

namespace {

template <class Action>
void expect_result_or_error(const Action& action) {
  try {
    action();
  } catch (const stoker::Error&) {
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker::language;
  // The folder is empty, so that an #include finds only what an absolute path names.
  stoker::Source source{std::string(fuzz::as_text(data, size)), fuzz::folder() / "input.cl"};
  const Target cuda = nvidia_target(90);
  for (const Target& target : {cuda, Target{}}) {
    expect_result_or_error([&] {
      const Translation translation = translate(source, {}, target);
      const std::array members{&translation, &translation};
      fuzz::require(!link(members, target).empty(), "a translation has text");
    });
  }
  expect_result_or_error([&] { inspect(source, {}, {}, ""); });
  source.language = stoker::Language::cuda;
  expect_result_or_error([&] { inspect(source, {}, cuda, "__global__ void k(int a) {}"); });
  return 0;
}

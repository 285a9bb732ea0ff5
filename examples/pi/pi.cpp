// Estimates pi from random darts, with a kernel that the build embeds. Every device prints the
// same.

#include <cstdint>
#include <cstdio>
#include <stoker/stoker.hpp>

#include "embedded/kernels.hpp"

int main() {
  constexpr std::size_t kItems = 1 << 22;
  constexpr std::size_t kGroup = 256;
  constexpr std::uint64_t kSeed = 1;

  const stoker::Queue queue{stoker::Device::select()};
  const stoker::Program program =
      queue.device().build({std::string(embedded::darts_cl), "darts.cl"},
                           {.defines = {{"GROUP", std::to_string(kGroup)}}});
  const auto hits = queue.upload(std::vector<std::uint32_t>{0});
  queue.launch(program.kernel("throw_darts"), {kItems}, stoker::Group{kGroup}, kSeed, hits);
  std::printf("pi is about %.7f\n", 4.0 * queue.download(hits)[0] / (2 * kItems));
}

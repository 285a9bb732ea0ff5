// Any bytes as an MRC stack. An image that is read must survive being written and read again.

#include "files/mrc.hpp"

#include "input.hpp"
#include "stoker/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker::class2d;
  std::vector<float> pixels;
  std::size_t box = 0;
  try {
    MrcStack stack(fuzz::as_file(fuzz::as_text(data, size), "input.mrcs"));
    box = stack.box;
    fuzz::require(stack.count * box * box / 2 <= size, "the file is large enough for its images");
    pixels.resize(box * box);
    stack.read(0, pixels);
    stack.read(stack.count - 1, pixels);
  } catch (const stoker::Error&) {
    return 0;
  }
  std::vector<float> again(pixels.size());
  MrcStack(fuzz::as_file(encode_mrc(pixels, box, 1), "again.mrcs")).read(0, again);
  fuzz::require(again == pixels, "a written image reads back the same");
  return 0;
}

#include "files/mrc.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <map>
#include <stoker/error.hpp>

namespace stoker::class2d {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The header's words.
enum Word {
  kWidth,
  kHeight,
  kCount,
  kMode,
  kSampling = 7,
  kCell = 10,
  kCellAngles = 13,
  kAxes = 16,
  kLeast = 19,
  kMost,
  kMean,
  kExtension = 23,
  kMrcVersion = 27,
  kImodStamp = 38,
  kImodFlags,
  kMap = 52,
  kStamp,
  kDeviation
};
using Header = std::array<std::uint32_t, 256>;

float from_half(std::uint16_t bits) {
  const std::uint32_t size = (bits & 0x7FFFU) << 13;
  const float value = size >= 0x0F800000U ? NAN : std::bit_cast<float>(size) * 0x1p112F;
  return bits >> 15 != 0 ? -value : value;
}

/// MRC2014 made the bytes of mode 0 signed. IMOD says in a flag which kind it wrote, and the older
/// files of other programs show it only in the range of their values.
bool has_unsigned_bytes(const Header& header) {
  constexpr std::uint32_t kImod = 1146047817, kSignedBytes = 1;
  if (header[kImodStamp] == kImod) return (header[kImodFlags] & kSignedBytes) == 0;
  const auto least = std::bit_cast<float>(header[kLeast]),
             most = std::bit_cast<float>(header[kMost]);
  return least >= 0 && most > 127 && most <= 255;
}

/// Programs that do not know the size write a cell of no length, or of 1 Å for each pixel.
double pixel_size_of(const Header& header) {
  if (header[kSampling] == 0) return 0;
  const double size = std::bit_cast<float>(header[kCell]) / static_cast<double>(header[kSampling]);
  return size >= 0.01 && size <= 1e4 && size != 1 ? size : 0;
}

}  // namespace

ImageName::ImageName(std::string_view text) {
  const std::size_t at = text.find('@');
  stack = at == std::string_view::npos ? text : text.substr(at + 1);
  // RELION takes a suffix such as this for the format, and for no part of the file's name.
  if (stack.ends_with(":mrcs") || stack.ends_with(":mrc"))
    stack = stack.substr(0, stack.rfind(':'));
  if (at == std::string_view::npos) return;
  std::size_t number = 0;
  if (std::from_chars(text.data(), text.data() + at, number).ptr != text.data() + at || number == 0)
    throw InvalidArgument(
        fmt::format("the image '{:.200}' is not NUMBER@FILE, counted from 1", text));
  image = number - 1;
}

MrcStack::MrcStack(std::string path) : path_(std::move(path)) {
  std::FILE* opened = std::fopen(path_.c_str(), "rbe");
  if (opened == nullptr) {
    const int cause = errno;
    fail(fmt::format("cannot be read: {}{}", std::generic_category().message(cause),
                     cause == ENOENT && !path_.starts_with('/')
                         ? "; as in RELION, an image's name starts from the working directory"
                         : ""));
  }
  file_.reset(opened, std::fclose);
  struct stat status {};
  if (::fstat(::fileno(opened), &status) != 0 || !S_ISREG(status.st_mode))
    fail("is not an ordinary file");
  Header header{};
  if (::pread(::fileno(opened), header.data(), sizeof header, 0) != sizeof header)
    fail("is shorter than an MRC header");
  // Many files have no stamp, or a wrong one, but no image is 65,536 wide.
  is_swapped_ = header[kWidth] > 0xFFFF;
  for (std::uint32_t& word : header) word = is_swapped_ ? __builtin_bswap32(word) : word;
  static const std::map<int, std::size_t> bits{{0, 8},  {1, 16},  {2, 32},
                                               {6, 16}, {12, 16}, {101, 4}};
  mode_ = static_cast<int>(header[kMode]);
  if (!bits.contains(mode_))
    fail(fmt::format("has the MRC mode {}, not 0, 1, 2, 6, 12 or 101{}", mode_,
                     header[kMode] > 101 ? "; is it compressed, or of another format?" : ""));
  has_unsigned_bytes_ = has_unsigned_bytes(header);
  box = header[kWidth];
  count = header[kCount];
  pixel_size = pixel_size_of(header);
  if (box != header[kHeight] || box % 2 != 0 || box < 2 || box > kLargestBox)
    fail(fmt::format("has images of {} by {}; they must be square, of an even size up to {}", box,
                     header[kHeight], kLargestBox));
  if (header[kAxes] > 1 || header[kAxes + 1] % 2 != 0)
    fail("has its axes in another order than x, y, z");
  start_ = sizeof header + header[kExtension];
  image_bytes_ = box * box * bits.at(mode_) / 8;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size < start_ + count * image_bytes_)
    fail(fmt::format("is cut short: its {} images need {} bytes, and it has {}", count,
                     start_ + count * image_bytes_, size));
}

void MrcStack::fail(std::string_view message) const {
  // Read as MRC, the header of another format gives a complaint that would mislead by itself.
  constexpr std::array<std::string_view, 5> kOthers{".stk", ".spi", ".hdf", ".img", ".hed"};
  const bool is_other =
      std::ranges::any_of(kOthers, [&](auto end) { return path_.ends_with(end); });
  throw InvalidArgument(fmt::format(
      "{} {}{}", path_, message,
      is_other ? "; convert stacks of SPIDER, Xmipp, EMAN2 or IMAGIC to MRC first" : ""));
}

void MrcStack::read(std::size_t index, std::span<float> pixels) {
  if (pixels.size() != box * box)
    fail(fmt::format("has a box of {}, but the particles' is {}", box, std::sqrt(pixels.size())));
  if (index >= count) fail(fmt::format("has {} images, so none numbered {}", count, index + 1));
  raw_.resize(mode_ == 2 ? 0 : image_bytes_);
  void* to = mode_ == 2 ? static_cast<void*>(pixels.data()) : raw_.data();
  if (::pread(::fileno(file_.get()), to, image_bytes_,
              static_cast<off_t>(start_ + index * image_bytes_)) !=
      static_cast<ssize_t>(image_bytes_))
    fail(fmt::format("cannot be read at image {}", index + 1));
  const auto decode = [&](const auto& value_at) {
    for (std::size_t at = 0; at < pixels.size(); ++at)
      pixels[at] = static_cast<float>(value_at(at));
  };
  const auto two_bytes = [&](std::size_t at) {
    return static_cast<std::uint16_t>(raw_[2 * at + (is_swapped_ ? 1 : 0)] |
                                      raw_[2 * at + (is_swapped_ ? 0 : 1)] << 8);
  };
  if (mode_ == 0 && has_unsigned_bytes_) decode([&](std::size_t at) { return raw_[at]; });
  if (mode_ == 0 && !has_unsigned_bytes_)
    decode([&](std::size_t at) { return static_cast<std::int8_t>(raw_[at]); });
  if (mode_ == 1) decode([&](std::size_t at) { return static_cast<std::int16_t>(two_bytes(at)); });
  if (mode_ == 6) decode(two_bytes);
  if (mode_ == 12) decode([&](std::size_t at) { return from_half(two_bytes(at)); });
  if (mode_ == 101) decode([&](std::size_t at) { return raw_[at / 2] >> at % 2 * 4 & 15; });
  if (mode_ == 2 && is_swapped_)
    decode([&](std::size_t at) {
      return std::bit_cast<float>(__builtin_bswap32(std::bit_cast<std::uint32_t>(pixels[at])));
    });
  int strange = 0;
#pragma omp simd reduction(| : strange)
  for (std::size_t at = 0; at < pixels.size(); ++at) strange |= std::abs(pixels[at]) < 1e9F ? 0 : 1;
  if (strange != 0)
    fail(fmt::format("has a pixel that is not finite, or is beyond 1e9, in image {}", index + 1));
}

std::string encode_mrc(std::span<const float> images, std::size_t box, double pixel_size) {
  const auto real = [](double value) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  };
  double sum = 0, squares = 0;
  for (const double pixel : images) {
    sum += pixel;
    squares += pixel * pixel;
  }
  const double mean = sum / static_cast<double>(images.size());
  Header header{};
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    header[axis] = axis < 2 ? box : images.size() / (box * box);
    header[kSampling + axis] = axis < 2 ? box : 1;
    header[kCell + axis] = real(header[kSampling + axis] * pixel_size);
    header[kCellAngles + axis] = real(90);
    header[kAxes + axis] = axis + 1;
  }
  header[kMode] = 2;
  header[kLeast] = real(std::ranges::min(images));
  header[kMost] = real(std::ranges::max(images));
  header[kMean] = real(mean);
  header[kDeviation] =
      real(std::sqrt(std::max(squares / static_cast<double>(images.size()) - mean * mean, 0.0)));
  header[kMrcVersion] = 20141;
  std::memcpy(&header[kMap], "MAP ", 4);
  header[kStamp] = 0x4444;
  return std::string(reinterpret_cast<const char*>(header.data()), sizeof header)
      .append(reinterpret_cast<const char*>(images.data()), images.size_bytes());
}

}  // namespace stoker::class2d

#include "npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <stoker/error.hpp>
#include <system_error>

#include "byte_sizes.hpp"
#include "counts.hpp"
#include "text.hpp"

namespace stoker::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderBytes = 1 * kMiB;
constexpr std::size_t kMaxDimensions = 64;

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path)
      : name_(path.string()), file_(path, std::ios::binary) {
    if (!file_) fail(std::generic_category().message(errno));
    if (std::filesystem::is_directory(path)) fail("it is a folder");
  }

  Array read() {
    read_header();
    const std::string code = field("descr", "'\"", "'\"");
    const auto type = element_type(
        std::string_view(code).substr(std::min(code.find_first_not_of("<>|="), code.size())));
    if (!type) fail(fmt::format("its type '{}' is not one of {}", code, element_type_names()));
    Array array{*type, shape(), {}};
    const auto bytes = size_in_bytes(array.type, array.shape);
    if (!bytes) fail("its shape is too large");
    array.bytes = take(*bytes);
    if (array.bytes.size() != *bytes) {
      fail(fmt::format("it is cut short: its header promises {} bytes of data, and it has {}",
                       *bytes, array.bytes.size()));
    }
    if (code.starts_with('>')) swap_bytes(array);
    const std::string order = field("fortran_order", "TF", ",}");
    if (order != "rue" && order != "alse") fail("its fortran_order is neither True nor False");
    if (order == "rue") to_c_order(array);
    return array;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw Error(fmt::format("cannot read {}: {}", name_, cause));
  }

  /// Up to `bytes`. Memory grows with what is really there, whatever a header claims.
  std::string take(std::size_t bytes) {
    std::string data;
    while (data.size() < bytes && file_) {
      const std::size_t done = data.size();
      data.resize(std::min(bytes, std::max(2 * done, kMiB)));
      file_.read(data.data() + done, static_cast<std::streamsize>(data.size() - done));
      data.resize(done + static_cast<std::size_t>(file_.gcount()));
    }
    return data;
  }

  void read_header() {
    const std::string start = take(kMagic.size() + 2);
    if (start.starts_with("PK")) fail("it is an .npz archive; save one array with numpy.save");
    if (start.size() < kMagic.size() + 2 || !start.starts_with(kMagic))
      fail("it is not a NumPy .npy file");
    const int version = static_cast<unsigned char>(start[kMagic.size()]);
    if (version < 1 || version > 3) fail(fmt::format("its .npy version, {}, is unknown", version));
    std::size_t length = 0;
    const std::string digits = take(version == 1 ? 2 : 4);
    std::memcpy(&length, digits.data(), digits.size());
    if (length > kMaxHeaderBytes) fail("its header is larger than 1 MiB");
    header_ = take(length);
    if (header_.size() != length) fail("it ends inside its header");
    std::erase_if(header_, [](char letter) { return letter == ' ' || letter == '\n'; });
  }

  /// The text of a value in the header's Python dictionary, between its opening and closing marks.
  [[nodiscard]] std::string field(std::string_view key, std::string_view opens,
                                  std::string_view closes) const {
    const std::size_t at = header_.find(key);
    const std::size_t open = at + key.size() + 2;
    if (at == std::string::npos || open >= header_.size())
      fail(fmt::format("its header has no {}", key));
    if (key == "descr" && header_[open] == '[')
      fail("it holds records; save each field as an array of its own");
    const std::size_t close = header_.find_first_of(closes, open + 1);
    if (opens.find(header_[open]) == std::string_view::npos || close == std::string::npos) {
      fail(fmt::format("its header has a bad {}", key));
    }
    return header_.substr(open + 1, close - open - 1);
  }

  [[nodiscard]] std::vector<std::size_t> shape() const {
    std::string text = field("shape", "(", ")");
    // Python 2 wrote long integers as 3L.
    std::erase(text, 'L');
    if (text.ends_with(',')) text.pop_back();
    std::vector<std::size_t> sizes;
    if (text.empty()) return sizes;
    for (const std::string_view size : split(text, ',')) {
      const auto number = parse_number<std::size_t>(size);
      if (!number || sizes.size() == kMaxDimensions) fail("its header has a bad shape");
      sizes.push_back(*number);
    }
    return sizes;
  }

  static void swap_bytes(Array& array) {
    const auto width = static_cast<std::ptrdiff_t>(array.type.scalar_bytes());
    for (auto scalar = array.bytes.begin(); scalar != array.bytes.end(); scalar += width)
      std::reverse(scalar, scalar + width);
  }

  static void to_c_order(Array& array) {
    const std::size_t dimensions = array.shape.size();
    std::vector<std::size_t> strides(dimensions, array.type.bytes);
    for (std::size_t d = dimensions; d-- > 1;) strides[d - 1] = strides[d] * array.shape[d];
    std::string ordered(array.bytes.size(), '\0');
    std::vector<std::size_t> index(dimensions);
    for (std::size_t from = 0, to = 0; from < ordered.size(); from += array.type.bytes) {
      std::memcpy(&ordered[to], &array.bytes[from], array.type.bytes);
      for (std::size_t d = 0; d < dimensions; ++d) {
        to += strides[d];
        if (++index[d] < array.shape[d]) break;
        to -= index[d] * strides[d];
        index[d] = 0;
      }
    }
    array.bytes = std::move(ordered);
  }

  std::string name_;
  std::ifstream file_;
  std::string header_;
};

}  // namespace

std::optional<std::size_t> size_in_bytes(const ElementType& type,
                                         const std::vector<std::size_t>& shape) {
  std::size_t bytes = type.bytes;
  for (const std::size_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return bytes;
}

Array read_npy(const std::filesystem::path& path) { return Reader(path).read(); }

std::string npy_header(const Array& array) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPreamble = kMagic.size() + 4;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 array.type.bytes == 1 ? '|' : '<', array.type.code,
                                 fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  text.resize(round_up(kPreamble + text.size() + 1, kAlignment) - kPreamble - 1, ' ');
  text += '\n';
  return std::string(kMagic) +
         std::string{1, 0, static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256)} +
         text;
}

}  // namespace stoker::cli

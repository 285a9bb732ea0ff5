#include "files/picture.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <numeric>

#include "parallel.hpp"

namespace stoker::class2d {
namespace {

std::string big_endian(std::size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string chunk(const std::string& type_and_data) {
  const auto* bytes = reinterpret_cast<const Bytef*>(type_and_data.data());
  return big_endian(type_and_data.size() - 4) + type_and_data +
         big_endian(::crc32_z(0, bytes, type_and_data.size()));
}

/// In greys, from the least value to the greatest.
std::string png_of(const std::vector<float>& image, std::size_t box) {
  const auto [least, most] = std::ranges::minmax(image);
  std::vector<Bytef> lines;
  for (std::size_t at = 0; at < image.size(); ++at) {
    if (at % box == 0) lines.push_back(0);
    lines.push_back(
        static_cast<Bytef>(most > least ? 255 * ((image[at] - least) / (most - least)) : 0));
  }
  uLongf size = ::compressBound(lines.size());
  std::string packed(size, '\0');
  if (::compress(reinterpret_cast<Bytef*>(packed.data()), &size, lines.data(), lines.size()) !=
      Z_OK)
    throw std::bad_alloc();
  return "\x89PNG\r\n\x1A\n" +
         chunk("IHDR" + big_endian(box) + big_endian(box) + std::string{8, 0, 0, 0, 0}) +
         chunk("IDAT" + packed.substr(0, size)) + chunk("IEND");
}

std::string base64_of(std::string bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::size_t padding = round_up(bytes.size(), 3) - bytes.size();
  bytes.append(padding, '\0');
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const auto byte = [&](std::size_t next) {
      return std::size_t{static_cast<unsigned char>(bytes[at + next])};
    };
    for (const int shift : {18, 12, 6, 0})
      text += kDigits[(byte(0) << 16 | byte(1) << 8 | byte(2)) >> shift & 63];
  }
  return text.replace(text.size() - padding, padding, padding, '=');
}

}  // namespace

std::vector<std::string> thumbnails_of(const Problem& problem, const State& state) {
  std::vector<std::string> thumbnails(state.classes.size());
  in_parallel(thumbnails.size(), problem.threads, [&](std::size_t at) {
    thumbnails[at] = "data:image/png;base64," +
                     base64_of(png_of(state.classes[at].average, problem.geometry.box));
  });
  return thumbnails;
}

std::string picture_of(const Problem& problem, const State& state,
                       const std::vector<std::string>& thumbnails) {
  constexpr std::size_t kSide = 160, kWidth = kSide + 6, kHeight = kSide + 28, kMostColumns = 10;
  std::vector<std::size_t> counts(state.classes.size()), order(counts.size());
  for (const Pose& pose : state.poses) ++counts[pose.owner];
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return counts[at]; });
  const std::size_t columns = std::min(order.size(), kMostColumns);
  std::string text = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink' "
      "width='{}' height='{}' "
      "font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n",
      columns * kWidth, round_up(order.size(), columns) / columns * kHeight);
  for (std::size_t place = 0; place < order.size(); ++place) {
    const Class& owner = state.classes[order[place]];
    const std::size_t x = place % columns * kWidth + 3, y = place / columns * kHeight + 3;
    const std::string resolution =
        owner.resolved_shell() == 0
            ? ""
            : fmt::format(", {:.1f} Å", problem.geometry.angstroms(owner.resolved_shell()));
    text += fmt::format("<image x='{0}' y='{1}' width='{2}' height='{2}' xlink:href='{3}'/>\n", x,
                        y, kSide, thumbnails[order[place]]);
    text += fmt::format("<text x='{}' y='{}'>{}: {} particles{}</text>\n", x, y + kSide + 15,
                        order[place] + 1, counts[order[place]], resolution);
  }
  return text + "</svg>\n";
}

}  // namespace stoker::class2d

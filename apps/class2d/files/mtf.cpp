#include "files/mtf.hpp"

#include <algorithm>
#include <cmath>
#include <stoker/error.hpp>

namespace stoker::class2d {

Mtf::Mtf(const std::vector<StarTable>& blocks, double pixel_size) {
  const auto table = std::ranges::find_if(
      blocks, [](const StarTable& block) { return block.column("rlnMtfValue").has_value(); });
  if (table == blocks.end() || table->rows() < 2)
    throw InvalidArgument(blocks.at(0).file + " is not an MTF: that needs rows with rlnMtfValue");
  const std::size_t frequencies = table->required("rlnResolutionInversePixel"),
                    values = table->required("rlnMtfValue");
  for (std::size_t row = 0; row < table->rows(); ++row) {
    const double frequency = table->number(row, frequencies), value = table->number(row, values);
    if (frequency < 0 || frequency > 2)
      table->fail(row, "rlnResolutionInversePixel must be from 0 to 2, with Nyquist at 0.5");
    if (value < 0 || value > 2) table->fail(row, "rlnMtfValue must be from 0 to 2");
    if (values_.emplace(frequency / pixel_size, value).first->second != value)
      table->fail(row, "an earlier row has another rlnMtfValue at this frequency");
  }
  if (values_.begin()->second == 0)
    throw InvalidArgument(table->file + " has an rlnMtfValue of 0 at its lowest frequency");
}

double Mtf::at(double frequency) const {
  if (is_flat()) return 1;
  const auto above = values_.lower_bound(frequency);
  if (above == values_.begin()) return above->second;
  const auto below = std::prev(above);
  if (above == values_.end()) return below->second;
  return std::lerp(below->second, above->second,
                   (frequency - below->first) / (above->first - below->first));
}

}  // namespace stoker::class2d

#include <random>

#include "conformance/suite.hpp"
#include "nearest/search.hpp"

namespace {

IdxRows random_rows(std::size_t count, std::size_t width, unsigned seed) {
  std::mt19937 random(seed);
  IdxRows rows{count, width, std::vector<std::uint8_t>(count * width)};
  for (auto& byte : rows.bytes) byte = static_cast<std::uint8_t>(random());
  return rows;
}

std::vector<std::uint32_t> plain_search(const IdxRows& queries, const IdxRows& references) {
  std::vector<std::uint32_t> nearest;
  for (std::size_t q = 0; q < queries.count; ++q) {
    std::vector<int> distances(references.count);
    for (std::size_t at = 0; at < references.bytes.size(); ++at) {
      const int difference =
          references.bytes[at] - queries.bytes[q * queries.width + at % queries.width];
      distances[at / queries.width] += difference * difference;
    }
    nearest.push_back(static_cast<std::uint32_t>(
        std::min_element(distances.begin(), distances.end()) - distances.begin()));
  }
  return nearest;
}

TEST_F(Conformance, BothShapesOfTheNearestSearchAreExact) {
  if (!has_wide_atomics()) GTEST_SKIP() << "the search needs 64-bit atomics";
  const std::size_t width = is_simulated() ? 20 : 100;
  const IdxRows queries = random_rows(is_simulated() ? 5 : 131, width, 1);
  IdxRows references = random_rows(is_simulated() ? 40 : 517, width, 2);
  // Two references are exactly as near to the first query.
  for (const std::size_t row : {9U, 33U})
    std::copy_n(queries.bytes.begin(), width, &references.bytes[row * width]);
  for (const bool for_gpu : {false, true}) {
    const NearestSearch search(queue, references, for_gpu);
    const auto keys = search.find(search.upload(queries, 0, queries.count));
    EXPECT_EQ(std::vector<std::uint32_t>(keys.begin(), keys.end()),
              plain_search(queries, references))
        << "for_gpu: " << for_gpu;
  }
}

}  // namespace

#include "nearest/search.hpp"

#include <algorithm>
#include <climits>
#include <stdexcept>
#include <string>
#include <utility>

#include "embedded/nearest.hpp"

namespace {

constexpr std::size_t kSubGroupsInGroup = 8;
constexpr std::size_t kLargestGroup = 256;
/// The CPU's kernel keeps a block of queries on its stack.
constexpr std::size_t kMaxWidth = 1024;
/// Above every key, and of one repeated byte, which drivers fill with fastest.
constexpr std::int64_t kFarthest = 0x7F7F7F7F7F7F7F7F;

std::size_t blocks_of(std::size_t count, std::size_t block) { return (count + block - 1) / block; }

std::size_t stride_for(std::size_t width, bool for_gpu) {
  if (width > kMaxWidth) throw std::runtime_error("images may have at most 1,024 pixels");
  const std::size_t step = for_gpu ? 64 : 32;
  return blocks_of(width, step) * step;
}

}  // namespace

NearestSearch::NearestSearch(stoker::Queue queue, const IdxRows& references, bool for_gpu)
    : queue_(std::move(queue)),
      width_(references.width),
      stride_(stride_for(width_, for_gpu)),
      for_gpu_(for_gpu),
      program_(queue_.device().build({std::string(embedded::search_cl), "search.cl"},
                                     {.defines = {{"STRIDE", std::to_string(stride_)},
                                                  {"BLOCK", std::to_string(kBlock)},
                                                  {"FOR_GPU", for_gpu ? "1" : "0"}}})),
      references_(upload(references, 0, references.count)),
      norms_(queue_.allocate<std::int32_t>(blocks_of(references.count, kBlock) * kBlock)) {
  // The rows that pad the last block are put too far away to win.
  queue_.fill(norms_, INT_MAX - 1);
  compute_norms();
  queue_.finish();
}

void NearestSearch::compute_norms() const {
  const std::size_t count = references_.count;
  stoker::sum(queue_, {"pixel * pixel", {{"pixel", references_.bytes.slice(0, count * stride_)}}},
              norms_.slice(0, count), stoker::Segments::rows(count));
}

NearestSearch::Rows NearestSearch::upload(const IdxRows& rows, std::size_t first,
                                          std::size_t count) const {
  if (rows.width != width_) throw std::runtime_error("the test and training images differ in size");
  std::vector<std::uint8_t> padded(blocks_of(count, kBlock) * kBlock * stride_);
  for (std::size_t row = 0; row < count; ++row) {
    std::copy_n(&rows.bytes[(first + row) * width_], width_, &padded[row * stride_]);
  }
  return {queue_.upload(padded), count};
}

void NearestSearch::submit(const stoker::Queue& queue, stoker::View<std::uint8_t> queries,
                           std::size_t count, stoker::View<std::int64_t> keys) const {
  const std::size_t query_blocks = blocks_of(count, kBlock);
  const std::size_t reference_blocks = blocks_of(references_.count, kBlock);
  // Enough groups to fill the device several times over, each with a long run of references.
  const stoker::DeviceInfo& device = queue.device().info();
  const std::size_t runs =
      std::clamp<std::size_t>(12 * device.compute_units / query_blocks, 1, reference_blocks);
  queue.fill(keys.slice(0, count), kFarthest);
  const std::size_t group =
      std::min(device.sub_group_size * (for_gpu_ ? kSubGroupsInGroup : 1), kLargestGroup);
  queue.launch(program_.kernel("search"), {query_blocks * group, runs}, stoker::Group{group},
               queries.slice(0, query_blocks * kBlock * stride_), static_cast<std::uint32_t>(count),
               references_.bytes, norms_, static_cast<std::uint32_t>(reference_blocks), keys);
}

std::vector<std::int64_t> NearestSearch::find(const Rows& queries) const {
  const auto best = queue_.allocate<std::int64_t>(queries.count);
  submit(queue_, queries.bytes, queries.count, best);
  return queue_.download(best);
}

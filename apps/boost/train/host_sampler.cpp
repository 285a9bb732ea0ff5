#include "train/host_sampler.hpp"

#include <algorithm>

#include "kernels/sampling.hpp"
#include "parallel.hpp"

namespace stoker::boost {

HostSampler::HostSampler(const Survey& survey, const std::vector<std::uint64_t>& drawn_below,
                         std::size_t size)
    : survey_(survey), threads_(survey.engine.threads), size_(size), drawn_below_(drawn_below) {
  const std::uint64_t widest = std::ranges::max(drawn_below_);
  for (const Part& part : survey.table.parts) {
    is_dense_ = is_dense_ && part.matrix.is_dense();
    const std::size_t rows = part.matrix.rows;
    std::vector<std::vector<Row>> runs(std::min(threads_, rows / (1U << 18) + 1));
    in_parallel(runs.size(), runs.size(), [&](std::size_t run) {
      const std::size_t end = rows * (run + 1) / runs.size();
      for (std::size_t row = rows * run / runs.size(); row < end; ++row) {
        const std::uint32_t draw = layout::draw_of(part.first_row + row);
        if (draw < widest && part.weight(row) != 0)
          runs[run].push_back({&part, row, draw, narrow(survey.whole(part.weight(row)))});
      }
    });
    for (const std::vector<Row>& run : runs) rows_.insert(rows_.end(), run.begin(), run.end());
  }
}

void HostSampler::sketch(std::size_t first, std::size_t end,
                         const std::function<void(std::size_t, Sketch, Sketch&)>& use) const {
  // A dense row is read a cache line at a time, and a sparse one as seldom as can be.
  const std::size_t block = std::min(divide_up(end - first, threads_), is_dense_ ? 16 : end);
  in_parallel(divide_up(end - first, block), threads_, [&](std::size_t task) {
    const std::size_t from = first + task * block, to = std::min(from + block, end);
    std::vector<Sketch> sketches(to - from);
    is_dense_ ? draw_dense(from, sketches) : draw_sparse(from, sketches);
    Sketch spare;
    for (std::size_t column = from; column < to; ++column)
      use(column, std::move(sketches[column - from]), spare);
  });
}

std::uint64_t HostSampler::entry_of(float value, const Row& row) {
  return std::uint64_t{key_of(value + 0.0F)} << 32 | row.weight;
}

void HostSampler::draw_dense(std::size_t first, std::span<Sketch> sketches) const {
  for (Sketch& sketch : sketches)
    sketch.reserve(std::min(rows_.size(), size_ * 9 / 8) + kSpareEntries);
  // These rows stay in the nearest cache from one column to the next.
  constexpr std::size_t kTile = 128;
  std::array<const float*, kTile> cells{};
  std::array<std::uint64_t, kTile> drawn{};
  for (std::size_t start = 0; start < rows_.size(); start += kTile) {
    const std::size_t count = std::min(kTile, rows_.size() - start);
    const Row* const tile = &rows_[start];
    for (std::size_t at = 0; at < count; ++at) {
      const Matrix& matrix = tile[at].part->matrix;
      cells[at] = &matrix.values[tile[at].row * matrix.width + first];
      __builtin_prefetch(cells[at] + sketches.size() - 1);
    }
    for (std::size_t column = 0; column < sketches.size(); ++column) {
      const std::uint64_t below = drawn_below_[first + column];
      std::uint64_t* end = drawn.data();
      for (std::size_t at = 0; at < count; ++at) {
        const float value = cells[at][column];
        if (tile[at].draw < below && !std::isnan(value)) *end++ = entry_of(value, tile[at]);
      }
      sketches[column].insert(sketches[column].end(), drawn.data(), end);
    }
  }
}

void HostSampler::draw_sparse(std::size_t first, std::span<Sketch> sketches) const {
  for (const Row& row : rows_) {
    const auto draw = [&](std::size_t column, float value) {
      if (row.draw < drawn_below_[column] && !std::isnan(value))
        sketches[column - first].push_back(entry_of(value, row));
    };
    row.part->matrix.for_cells(row.row, first, first + sketches.size(), draw);
  }
}

bool HostSampler::is_worth_uploading() const {
  // The host's threads cut this many entries in the time that the device takes for any number.
  constexpr std::size_t kFewEntries = 1U << 23;
  const Engine& engine = survey_.engine;
  const std::size_t width = survey_.table.width, bytes = rows_.size() * width * sizeof(float);
  if (engine.shape.is_cpu || engine.ranks.size() > 1 || !is_dense_ ||
      rows_.size() * width <= kFewEntries)
    return false;
  const Device& device = engine.queue.device();
  return bytes <= std::min({survey_.table.rows * width, device.pool().available_bytes() / 8,
                            device.info().max_allocation_bytes});
}

PickedRows HostSampler::upload() const {
  const Queue& queue = survey_.engine.queue;
  const std::size_t width = survey_.table.width;
  std::vector<std::uint32_t> weights;
  std::vector<std::uint64_t> places;
  for (const Row& row : rows_) {
    weights.push_back(row.weight);
    places.push_back(row.part->first_row + row.row);
  }
  PickedRows picked{width, queue.allocate<float>(rows_.size() * width, {"samples"}),
                    queue.upload(weights), queue.upload(places)};
  // Each thread gathers a run of rows in pinned memory, and waits until that may be used again.
  const std::size_t run = divide_up(1U << 19, width);
  in_parallel(divide_up(rows_.size(), run), threads_, [&](std::size_t task) {
    const auto own = std::span(rows_).subspan(task * run, std::min(run, rows_.size() - task * run));
    const HostBuffer<float> gathered = queue.allocate_host<float>(own.size() * width, {"samples"});
    float* to = gathered.data();
    for (const Row& row : own)
      to = std::ranges::copy(row.part->matrix.values.subspan(row.row * width, width), to).out;
    queue.copy(gathered, picked.values.slice(task * run * width, gathered.size()));
    queue.record().wait();
  });
  return picked;
}

}  // namespace stoker::boost

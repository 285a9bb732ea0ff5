#include "command/shared_rows.hpp"

#include "text/sheet.hpp"

namespace stoker::boost {

DataFile read_share(Options& options, const Placement& placement, Model& model) {
  Reading& reading = options.reading;
  const Communicator world = Communicator::world();
  const std::string job = options.model.string() + '\0' + options.data.string();
  if (union_of({job}, world).size() == 1) reading.ranks = world;
  reading.needs_labels = false;
  reading.threads = placement.cores;
  return read_data(options.data, reading, model);
}

void for_all_rows(std::span<float> results, std::size_t width, const Communicator& ranks,
                  const std::function<void(std::size_t, std::span<const float>)>& visit) {
  // A run at a time, so that no rank holds all the results.
  const std::size_t run = std::max<std::size_t>((1U << 20) / width, 1) * width;
  const std::vector<std::size_t> sizes = ranks.all_gather(std::array{results.size()}).values;
  std::vector<float> received;
  std::size_t row = 0;
  for (std::size_t owner = 0; owner < ranks.size(); ++owner) {
    for (std::size_t first = 0; first < sizes[owner]; first += run) {
      received.resize(std::min(run, sizes[owner] - first));
      const std::span<float> cells =
          owner == ranks.rank() ? results.subspan(first, received.size()) : received;
      ranks.broadcast(cells, owner);
      for (std::size_t at = 0; ranks.rank() == 0 && at < cells.size(); at += width)
        visit(row++, cells.subspan(at, width));
    }
  }
}

}  // namespace stoker::boost

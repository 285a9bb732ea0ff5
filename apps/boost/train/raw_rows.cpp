#include "train/raw_rows.hpp"

#include "model/flat_trees.hpp"

namespace stoker::boost {

RawRows::RawRows(const Engine& engine, const Table& table, std::shared_ptr<const Rows> rows)
    : engine_(engine), rows_(std::move(rows)), width_(table.width) {
  const Queue& queue = engine.queue;
  for (const Page& page : rows_->pages) {
    std::size_t start = 0;
    for (const Part& part : table.slice(rows_->shards[page.shard].first + page.first, page.count)) {
      part.matrix.stream(queue, 0, [&](std::size_t first, Cells cells) {
        // The owner of rows on the device may change or free them.
        if (part.matrix.on_device) {
          auto copy = queue.allocate<float>(cells.values.size(), {"raw rows"});
          queue.copy(cells.values, copy);
          cells.values = std::move(copy);
        }
        has_sparse_runs_ = has_sparse_runs_ || !cells.is_dense();
        runs_.push_back({&page, start + first, std::move(cells)});
      });
      start += part.matrix.rows;
    }
  }
  queue.finish();
}

template <class OfPage, class... More>
void RawRows::walk(std::string_view kernel, const Tree& tree, const OfPage& of_page,
                   const More&... more) const {
  const Queue& queue = engine_.queue;
  FlatTrees flat;
  flat.add(tree);
  const Buffer<layout::Test> tests = queue.upload(flat.tests, {"tree"});
  const Buffer<std::uint32_t> sets = queue.upload(flat.sets, {"tree"});
  // Sparse rows are spread out to only the features that the tree uses.
  Buffer<std::int32_t> places;
  Buffer<layout::Test> tests_of_used;
  std::size_t used = 0;
  if (has_sparse_runs_) {
    std::vector<std::int32_t> on_host(width_, -1);
    used = renumber_features(flat.tests, on_host);
    places = queue.upload(on_host, {"tree"});
    tests_of_used = queue.upload(flat.tests, {"tree"});
  }
  for (const Run& run : runs_) {
    const bool is_dense = run.cells.is_dense();
    const std::size_t width = is_dense ? width_ : used;
    run.cells.spread(queue, places, width, [&](std::size_t first, const View<float>& raw) {
      const std::size_t count = raw.size() / width;
      queue.launch(engine_.kernel(Unit::update, kernel), {count}, raw, narrow(width),
                   is_dense ? tests : tests_of_used, sets,
                   of_page(*run.page).slice(run.first + first, count), more...);
    });
  }
}

std::vector<std::int64_t> RawRows::sum_at_leaves(const Tree& tree,
                                                 const Gradients& gradients) const {
  const Queue& queue = engine_.queue;
  const auto sums = queue.allocate<std::int64_t>(2 * tree.nodes.size(), {"tree"});
  queue.fill(sums, 0);
  const auto pairs_of = [&](const Page& page) { return gradients.pairs(page); };
  walk("sum_at_leaves", tree, pairs_of, sums);
  engine_.ranks.all_reduce(queue, sums);
  return queue.download(sums);
}

void RawRows::add_leaves(const Tree& tree) const {
  walk("add_raw_leaves", tree,
       [&](const Page& page) { return rows_->margins_of(page, tree.output); });
}

}  // namespace stoker::boost

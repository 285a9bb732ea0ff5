#include "command/whole_queries.hpp"

#include <numeric>
#include <unordered_set>

#include "text/sheet.hpp"

namespace stoker::boost {
namespace {

/// Where a rank's part starts among what was gathered.
std::size_t start_of(std::size_t rank, std::span<const std::size_t> counts) {
  const auto before = counts.first(rank);
  return std::reduce(before.begin(), before.end());
}

/// Gives how many of this rank's first rows belong to an earlier rank's query.
std::size_t check_qids(const DataFile& data, const Communicator& ranks) {
  std::vector<std::string> own;
  for (const TextRun& run : data.qid_runs) own.push_back(run.text);
  const auto all = all_texts(own, ranks);
  const auto earlier = std::span(all.values).first(start_of(ranks.rank(), all.counts));
  const bool goes_on = !own.empty() && !earlier.empty() && earlier.back() == own.front();
  std::unordered_set<std::string_view> seen(earlier.begin(), earlier.end());
  if (goes_on) seen.erase(own.front());
  std::size_t row = 0;
  for (const TextRun& run : data.qid_runs) {
    if (run.text.empty()) data.fail(row, {DataFile::Use::qid}, "leaves its row without a qid");
    if (!seen.insert(run.text).second)
      data.fail(row, {DataFile::Use::qid}, "is an earlier query's qid; sort the rows by it");
    row += run.rows;
  }
  return goes_on ? data.qid_runs.front().rows : 0;
}

void check_weights(const DataFile& data, bool goes_on, const Communicator& ranks) {
  const auto last_weights =
      ranks.all_gather(std::span(data.weights).last(data.weights.empty() ? 0 : 1));
  if (data.weights.empty()) return;
  std::size_t row = 0;
  for (const TextRun& run : data.qid_runs) {
    const float weight = row == 0 && goes_on
                             ? last_weights.values[start_of(ranks.rank(), last_weights.counts) - 1]
                             : data.weights[row];
    for (const std::size_t end = row + run.rows; row < end; ++row) {
      if (data.weights[row] != weight)
        data.fail(row, {DataFile::Use::weight},
                  "is not the weight of its query's earlier rows; each query takes one");
    }
  }
}

/// One past the last rank whose first rows come to this one.
std::size_t end_of_givers(std::size_t given, std::size_t rows, const Communicator& ranks) {
  const std::vector<std::size_t> kept = ranks.all_gather(std::array{rows - given}).values;
  std::size_t end = ranks.rank() + 1;
  if (given == rows) return end;
  while (end < ranks.size() && kept[end] == 0) ++end;
  return std::min(end + 1, ranks.size());
}

/// Gives the first `given` rows away, and appends those that later ranks give to this one.
void hand_over(DataFile& data, std::size_t given, const Communicator& ranks) {
  const std::size_t end = end_of_givers(given, data.rows, ranks);
  const auto move = [&](auto& list, std::size_t count) {
    const auto all = ranks.all_gather(std::span(list).first(count));
    list.erase(list.begin(), list.begin() + count);
    list.insert(list.end(), all.values.begin() + start_of(ranks.rank() + 1, all.counts),
                all.values.begin() + start_of(end, all.counts));
  };
  for (std::vector<float>* list : {&data.labels, &data.weights, &data.base_margins})
    move(*list, given == 0 ? 0 : list->size() / data.rows * given);
  data.rows = data.labels.size() / data.label_columns;
  if (data.row_starts.empty()) return move(data.values, given * data.width);

  move(data.values, data.row_starts[given]);
  move(data.columns, data.row_starts[given]);
  std::vector<std::int64_t> lengths;
  for (std::size_t at = 1; at < data.row_starts.size(); ++at)
    lengths.push_back(data.row_starts[at] - data.row_starts[at - 1]);
  move(lengths, given);
  data.row_starts = {0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(data.row_starts));
}

}  // namespace

void find_queries(DataFile& data, const Communicator& ranks) {
  if (data.rows != 0 && data.qid_runs.empty())
    throw InvalidArgument("ranking needs each row's query; name its column with --qid");
  const std::size_t given = check_qids(data, ranks);
  check_weights(data, given != 0, ranks);
  hand_over(data, given, ranks);

  std::size_t row = 0;
  for (const TextRun& run : std::span(data.qid_runs).subspan(given == 0 ? 0 : 1))
    data.query_starts.push_back(static_cast<std::uint32_t>(std::exchange(row, row + run.rows)));
  data.query_starts.push_back(static_cast<std::uint32_t>(data.rows));
  data.qids = {};
  data.qid_runs = {};
  data.fail = nullptr;
}

}  // namespace stoker::boost

#include "train/risk_sets.hpp"

#include <algorithm>
#include <numeric>

namespace stoker::boost {

RiskSets::RiskSets(const Engine& engine, const Table& table, const Rows& rows)
    : engine_(engine), rows_(rows.shards.front()) {
  if (engine.ranks.size() > 1 || rows.shards.size() > 1 || rows.outputs > 1)
    throw InvalidArgument(
        "Cox's model needs one output, and all rows in one allocation of one device");
  std::vector<float> times;
  table.for_labels([&](float label, float /*weight*/, std::uint64_t /*row*/) {
    times.push_back(std::abs(label));
    events_ += label > 0 ? 1 : 0;
  });
  std::vector<std::uint32_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t row) { return times[row]; });
  std::vector<std::array<std::uint32_t, 2>> ties;
  for (std::uint32_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && times[order[end]] == times[order[first]]) ++end;
    ties.resize(end, {first, end - 1});
  }
  order_ = engine.queue.upload(order, {"risk sets"});
  ties_ = engine.queue.upload(ties, {"risk sets"});
  for (Buffer<float>* buffer : {&risks_, &shares_, &squares_, &losses_})
    *buffer = engine.queue.allocate<float>(order.size(), {"risk sets"});
}

void RiskSets::list_events() const {
  const Queue& queue = engine_.queue;
  queue.launch(engine_.kernel(Unit::risk_sets, "list_hazards"), {rows_.count}, order_,
               rows_.margins, risks_);
  inclusive_scan(queue, risks_, risks_);
  queue.launch(engine_.kernel(Unit::risk_sets, "list_events"), {rows_.count}, order_, ties_,
               rows_.margins, rows_.labels, risks_, shares_, squares_, losses_);
}

void RiskSets::find_gradients(const View<std::array<float, 2>>& gradients) const {
  const Queue& queue = engine_.queue;
  list_events();
  inclusive_scan(queue, shares_, shares_);
  inclusive_scan(queue, squares_, squares_);
  queue.launch(engine_.kernel(Unit::risk_sets, "differentiate_risks"), {rows_.count}, order_, ties_,
               rows_.margins, rows_.labels, shares_, squares_, gradients);
}

double RiskSets::score() const {
  list_events();
  const Buffer<float> total = engine_.queue.allocate<float>(1);
  sum(engine_.queue, losses_, total);
  return engine_.queue.download(total)[0] / static_cast<double>(events_);
}

}  // namespace stoker::boost

#include "report/host_activity.hpp"

#include <algorithm>

namespace stoker::cli {
namespace {

using Kind = Trace::Kind;

HostActivity::Doing doing_of(const Trace::Span& span) {
  switch (span.kind) {
    case Kind::build:
      return HostActivity::building;
    case Kind::load:
      return HostActivity::loading;
    case Kind::allocation:
    case Kind::free:
      return span.is_pageable && span.bytes >= kLargeCopyBytes ? HostActivity::copying
                                                               : HostActivity::allocating;
    case Kind::driver:
      return HostActivity::starting;
    case Kind::wait:
      return HostActivity::waiting;
    default:
      return HostActivity::own_work;
  }
}

bool has_between(const std::vector<std::int64_t>& times, std::int64_t after, std::int64_t until) {
  const auto next = std::ranges::upper_bound(times, after);
  return next != times.end() && *next <= until;
}

}  // namespace

HostActivity::HostActivity(std::span<const Trace::Span* const> spans) {
  struct Edge {
    std::int64_t time;
    Doing doing;
    int step;
  };
  std::vector<Edge> edges;
  std::size_t idle_blocks = 0;
  std::size_t reused = 0;
  for (const Trace::Span* span : spans) {
    edges.push_back({span->start, doing_of(*span), 1});
    edges.push_back({span->end, doing_of(*span), -1});
    if (span->kind == Kind::wait) wait_ends_.push_back(span->end);
    if (span->kind == Kind::build || span->kind == Kind::load) build_ends_.push_back(span->end);
    if (span->kind == Kind::free) ++idle_blocks;
    if (span->kind != Kind::allocation) continue;
    allocation_ends_.push_back(span->end);
    if (idle_blocks != 0) --idle_blocks, ++reused;
  }
  if (reused != 0)
    reusable_share_ = static_cast<double>(reused) / static_cast<double>(allocation_ends_.size());
  std::ranges::sort(wait_ends_);
  std::ranges::sort(build_ends_);
  std::ranges::sort(allocation_ends_);
  std::ranges::sort(edges, {}, &Edge::time);

  std::array<int, own_work + 1> open{};
  changes_.push_back({INT64_MIN, own_work});
  for (const Edge& edge : edges) {
    open[edge.doing] += edge.step;
    const auto first = std::find_if(open.begin(), open.end() - 1, [](int it) { return it > 0; });
    const auto doing = static_cast<Doing>(first - open.begin());
    if (doing != changes_.back().doing) changes_.push_back({edge.time, doing});
  }
}

HostActivity::Nanoseconds HostActivity::between(std::int64_t start, std::int64_t end) const {
  Nanoseconds spent{};
  for (auto next = std::ranges::upper_bound(changes_, start, {}, &Change::time); start < end;
       ++next) {
    const std::int64_t until = next == changes_.end() ? end : std::min(end, next->time);
    spent[std::prev(next)->doing] += until - start;
    if (until == end) break;
    start = until;
  }
  return spent;
}

bool HostActivity::ended_a_wait(std::int64_t after, std::int64_t until) const {
  return has_between(wait_ends_, after, until);
}

bool HostActivity::built(std::int64_t after, std::int64_t until) const {
  return has_between(build_ends_, after, until);
}

bool HostActivity::allocated(std::int64_t after, std::int64_t until) const {
  return has_between(allocation_ends_, after, until);
}

}  // namespace stoker::cli

#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "base/text.hpp"
#include "profile_records.hpp"
#include "trace/spool.hpp"

namespace stoker::layer {

using records::Savings;

/// This process's counters. They lie in a mapped file, which forked children add to as well.
inline Savings& savings() {
  static Savings* const counters = [] {
    auto* spool = new trace::Spool(setting(records::kAccelerateVariable), records::kSavingsFile);
    auto* mapped = reinterpret_cast<Savings*>(spool->claim(sizeof(Savings)));
    return mapped != nullptr ? mapped : new Savings{};
  }();
  return *counters;
}

inline void count(std::int64_t Savings::*counter, std::int64_t amount = 1) {
  std::atomic_ref(savings().*counter).fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace stoker::layer

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stoker/detail/export.hpp"

namespace stoker {

/// Shows its own lifetime on the calling thread's row of the timeline. Does nothing unless
/// STOKER_TRACE is set.
class STOKER_API Span {
 public:
  explicit Span(std::string_view name);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

 private:
  std::string name_;
  std::int64_t start_ = 0;
};

}  // namespace stoker

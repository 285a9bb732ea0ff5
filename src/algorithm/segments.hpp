#pragma once

#include "algorithm/kernel_source.hpp"
#include "stoker/segments.hpp"

namespace stoker::algorithm {

/// Checks what the host can know of the segments of `count` elements.
void check_segments(const Call& call, const Segments& segments, std::size_t count);
void require_apart(const Call& call, const Named& written, const Segments& segments);

inline bool is_whole(const Segments& segments) {
  return !segments.offsets() && segments.count() == 1;
}
/// For segments that are rows.
inline std::size_t row_length(const Segments& segments, std::size_t count) {
  return segments.count() == 0 ? 0 : count / segments.count();
}

/// Has the device check that the offsets, if there are any, rise from 0 to `count`.
void check_offsets_on_device(const Call& call, const Segments& segments, std::size_t count);

/// Writes the segment that holds each of the positions among `count` elements.
void find_segments(const Call& call, const Segments& segments, std::size_t count,
                   const Numbers& positions, const Numbers& out);

}  // namespace stoker::algorithm

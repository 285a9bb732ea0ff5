#include "algorithm/segments.hpp"

#include "algorithm/conversion.hpp"
#include "algorithm/transform.hpp"
#include "device/queue/fault_flags.hpp"
#include "embedded/algorithm.hpp"

namespace stoker::algorithm {
namespace {

KernelSource source_for(const Call& call, NumberType offset, NumberType position,
                        NumberType segment) {
  KernelSource source(call, Shape(call), {embedded::offsets_cl, embedded::segments_cl});
  source.define("OFFSET", offset).define("POSITION", position).define("SEGMENT", segment);
  return source;
}

}  // namespace

void check_segments(const Call& call, const Segments& segments, std::size_t count) {
  if (const auto& offsets = segments.offsets()) {
    call.require_present({"offsets", *offsets});
    if (is_floating(offsets->type()) || size_of(offsets->type()) < 4) {
      call.refuse(fmt::format("`offsets` must be integers of 32 or 64 bits, and are {}",
                              to_string(offsets->type())));
    }
  } else if (row_length(segments, count) * segments.count() != count) {
    call.refuse(
        fmt::format("{} elements are not {} `rows` of one length", count, segments.count()));
  }
}

void require_apart(const Call& call, const Named& written, const Segments& segments) {
  if (const auto& offsets = segments.offsets()) call.require_apart(written, {"offsets", *offsets});
}

void check_offsets_on_device(const Call& call, const Segments& segments, std::size_t count) {
  const auto& offsets = segments.offsets();
  if (!offsets) return;
  const detail::FaultWatch watch(
      call.queue(),
      fmt::format("{}: `offsets` did not rise from 0 to the number of elements", call.algorithm()));
  const KernelSource source =
      source_for(call, offsets->type(), NumberType::uint32, NumberType::uint32);
  launch_each(
      call, source.kernel("check_offsets"), offsets->size(),
      {argument(*offsets), std::uint64_t{segments.count()}, std::uint64_t{count}, watch.flag()});
}

void find_segments(const Call& call, const Segments& segments, std::size_t count,
                   const Numbers& positions, const Numbers& out) {
  const auto& offsets = segments.offsets();
  if (!offsets) {
    const Number length = number_of(row_length(segments, count), positions.type());
    return write_values(call, {"position / length", {{"position", positions}, {"length", length}}},
                        out);
  }
  const KernelSource source = source_for(call, offsets->type(), positions.type(), out.type());
  launch_each(
      call, source.kernel("find_segments"), positions.size(),
      {argument(*offsets), std::uint64_t{segments.count()}, argument(positions), argument(out)});
}

}  // namespace stoker::algorithm

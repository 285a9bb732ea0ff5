#include "device/graph/bindings.hpp"

#include <fmt/format.h>

#include "device/buffer/addresses.hpp"
#include "device/graph/variable_state.hpp"
#include "device/launch/launch_checks.hpp"

namespace stoker::detail {
namespace {

constexpr std::size_t kNotReplaced = SIZE_MAX;

[[noreturn]] void refuse_replacement(std::size_t index, std::string_view why) {
  throw InvalidArgument(fmt::format("cannot replay with replacement {}: {}", index + 1, why));
}

}  // namespace

Bindings::Bindings(Capture& capture) : changed(capture.commands.size()), capture_(capture) {
  for (std::size_t index = 0; index < capture.commands.size(); ++index) {
    Command& command = capture.commands[index];
    for (Memory* buffer : buffers_of(command)) buffers_.push_back({index, *buffer, buffer});
    auto* launch = std::get_if<StoredLaunch>(&command);
    if (launch == nullptr) continue;
    for (Argument& argument : launch->arguments) {
      ArgumentState& state = Access::mutable_state(argument);
      if (state.variable) numbers_.push_back({index, &state});
    }
  }
}

void Bindings::update(const std::vector<Replacement>& given) {
  for (const auto& [command, argument] : numbers_) {
    std::string value = argument->variable->bytes();
    if (value != argument->value) note_change(command);
    argument->value = std::move(value);
  }
  if (given.empty() && replacements.empty()) return;

  const std::vector<Memory> wanted = replaced(given);
  replacements.clear();
  for (const Replacement& it : given) replacements.push_back(Access::state(it).second);
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    Memory& present = *buffers_[index].present;
    if (wanted[index].base != present.base || wanted[index].offset != present.offset)
      note_change(buffers_[index].command);
    present = wanted[index];
  }
  for (const BufferSlot& slot : buffers_) {
    if (distance(slot.captured, *slot.present) != 0 && slot.captured.bytes != 0) check(slot);
  }
}

/// The memory for each slot.
std::vector<Memory> Bindings::replaced(const std::vector<Replacement>& given) const {
  std::vector<Memory> wanted;
  wanted.reserve(buffers_.size());
  for (const BufferSlot& slot : buffers_) wanted.push_back(slot.captured);
  std::vector<std::size_t> replaced_by(buffers_.size(), kNotReplaced);
  for (std::size_t number = 0; number < given.size(); ++number) {
    const auto& [captured, instead] = Access::state(given[number]);
    if (captured.bytes != instead.bytes) {
      refuse_replacement(number, fmt::format("it has {} bytes, and the buffer that it replaces {}",
                                             instead.bytes, captured.bytes));
    }
    if (captured.bytes == 0) continue;
    require_live(captured);
    require_live(instead);
    require_device(instead.device, &capture_.device, "a replacement");
    bool is_used = false;
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      const Memory& used = buffers_[index].captured;
      if (!overlap(captured, used)) continue;
      const std::int64_t first = distance(captured, used).value_or(-1);
      if (first < 0 || static_cast<std::size_t>(first) + used.bytes > captured.bytes)
        refuse_replacement(number, "it covers only part of a buffer that the graph uses");
      if (std::exchange(replaced_by[index], number) != kNotReplaced)
        refuse_replacement(number, "an earlier one replaces the same buffer");
      wanted[index] = slice(instead, static_cast<std::size_t>(first), used.bytes, 1);
      is_used = true;
    }
    if (!is_used) refuse_replacement(number, "the graph does not use the buffer that it replaces");
  }

  // The commands were checked for overlaps when they were captured, so none may arise now.
  for (std::size_t number = 0; number < given.size(); ++number) {
    const Memory& instead = Access::state(given[number]).second;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      if (replaced_by[index] != number && overlap(instead, wanted[index]))
        refuse_replacement(number, "it overlaps another buffer that the replay uses");
    }
  }
  return wanted;
}

/// Makes again those checks of a command that depend on where a buffer lies.
void Bindings::check(const BufferSlot& slot) const {
  const Command& command = capture_.commands[slot.command];
  if (const auto* launch = std::get_if<StoredLaunch>(&command))
    return check_arguments(launch->checked().kernel.resolve(), capture_.device, launch->arguments);
  // No element is larger than a complex number of doubles.
  constexpr std::size_t kLibraryAlignment = 16;
  std::size_t alignment = std::holds_alternative<LibraryCall>(command) ? kLibraryAlignment : 1;
  if (const auto* fill = std::get_if<Fill>(&command)) alignment = fill->pattern.size();
  if ((start_of(*slot.present) - start_of(slot.captured)) % alignment == 0) return;
  throw InvalidArgument(fmt::format(
      "cannot replay: a replacement must lie a multiple of {} bytes from the buffer that it "
      "replaces, for the fill, matmul or fft that uses it",
      alignment));
}

void Bindings::note_change(std::size_t command) {
  changed[command] = true;
  has_changes = true;
}

}  // namespace stoker::detail

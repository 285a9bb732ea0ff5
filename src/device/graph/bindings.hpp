#pragma once

#include <vector>

#include "device/graph/capture.hpp"
#include "stoker/graph.hpp"

namespace stoker::detail {

/// The arguments of a graph's commands that may differ from one replay to the next.
class Bindings {
 public:
  /// The capture must outlive it, and get no more commands.
  explicit Bindings(Capture& capture);

  /// Gives the commands their buffers and numbers for the next replay. Throws InvalidArgument if a
  /// replacement could give other results than the direct calls would.
  void update(const std::vector<Replacement>& given);

  /// For each command, whether it has changed. Whoever acts on that clears it.
  std::vector<bool> changed;
  bool has_changes = false;
  /// Those of the last update. They are live only until its replay has been submitted.
  std::vector<Memory> replacements;

 private:
  struct BufferSlot {
    std::size_t command;
    Memory captured;
    Memory* present;
  };
  struct NumberSlot {
    std::size_t command;
    ArgumentState* argument;
  };

  [[nodiscard]] std::vector<Memory> replaced(const std::vector<Replacement>& given) const;
  void check(const BufferSlot& slot) const;
  void note_change(std::size_t command);

  Capture& capture_;
  std::vector<BufferSlot> buffers_;
  std::vector<NumberSlot> numbers_;
};

}  // namespace stoker::detail

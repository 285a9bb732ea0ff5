#pragma once

#include <span>

#include "device/program/program_state.hpp"
#include "tune/candidate_run.hpp"

namespace stoker::detail {

/// The run of a search's candidate, as the launches inside it see it.
struct CandidateRun {
  /// Null unless this thread is inside `time_candidate`.
  static inline thread_local const CandidateRun* current = nullptr;

  void note_launch(KernelState& kernel, std::span<const Argument> arguments) const;

  std::vector<BufferUse>* uses;
};

}  // namespace stoker::detail

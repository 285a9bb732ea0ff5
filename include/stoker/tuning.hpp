#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "stoker/detail/element_layout.hpp"
#include "stoker/queue.hpp"
#include "stoker/space.hpp"

namespace stoker {

/// Whether Stoker measures, and whether it uses what it has measured before.
enum class TuningMode {
  on,      ///< use stored results, and explore where there are none
  stored,  ///< use stored results, and never explore
  off,     ///< use neither: every choice is the first guess
};

/// Sets the mode of the whole process, in place of STOKER_TUNE. Call it before the launches that it
/// should steer.
STOKER_API void set_tuning(TuningMode mode);

/// Every finished result in the store, as a JSON document to ship with an application.
STOKER_API std::string export_tuning();
/// Lets this process use such a document, wherever the user's own store has no result.
STOKER_API void load_tuning(std::string_view document);

/// What became of one candidate in a search.
enum class Outcome { ok, build_failed, launch_failed, wrong, hung, crashed };

/// The word that stored results have for it.
STOKER_API std::string_view to_string(Outcome outcome);

/// One candidate that a search has tried.
struct Trial {
  Configuration configuration;
  Outcome outcome = Outcome::ok;
  double seconds = 0;     ///< of one run, if it is ok
  std::string message{};  ///< why it is not
};

/// A search stops at whichever comes first.
struct Budget {
  std::size_t evaluations = 100;  ///< with those of earlier, interrupted runs
  double seconds = HUGE_VAL;
};

/// A buffer that candidates use. It is restored before each run and after the search, and what a
/// candidate leaves in it must match the reference: floats within the tolerance, all else exactly.
/// Vectors, complex numbers and plain structs are compared field by field, without their padding.
struct Checked {
  template <class T>
  Checked(const View<T>& view)  // NOLINT(google-explicit-constructor): written as a list of buffers
      : bytes(detail::Access::memory(view)),
        float_bytes(std::is_floating_point_v<T> ? sizeof(T) : 0),
        layout(std::is_floating_point_v<T> ? detail::ElementLayout::opaque(sizeof(T))
                                           : detail::layout_of<std::remove_cv_t<T>>()) {}

  View<char> bytes;
  std::size_t float_bytes;       ///< 2, 4 or 8 if it holds floats of that size, or else 0
  detail::ElementLayout layout;  ///< for when `float_bytes` is 0
};

/// What a search asks the problem's `run` to submit.
struct Candidate {
  Configuration configuration;
  /// The source, built with each knob as a define. Empty if the problem has no source.
  std::optional<Program> program{};
};

/// What `autotune` searches: the knobs, how to run a candidate, and how to tell that it is right.
struct TuningProblem {
  /// Results are stored by this, the space, the source, the device, the driver and the size class.
  std::string name;
  Space space;
  /// Sizes within a factor of two in every dimension share a search. Its winner is checked again
  /// at each new size, and when the buffers' sizes change.
  Range size{1};
  std::optional<Source> source{};
  BuildOptions options{};
  /// Submits a candidate's work to the queue. A stoker::Error from it fails only that candidate.
  std::function<void(const Candidate&)> run{};
  std::vector<Checked> buffers{};
  /// Leaves the right results in the buffers. Without it, the first candidate that runs is right.
  std::function<void()> reference{};
  /// Relative to the right value or, if that is larger, to the mean size of its field's values.
  double tolerance = 1e-4;
  Budget budget{};
  std::uint64_t seed = 0;
  std::function<void(const Trial&)> on_trial{};
  /// A candidate that skips a write goes unseen if the buffer held the answer already. So each also
  /// runs with such values changed. Turn this off if the work is not safe on changed values.
  bool check_writes = true;
};

/// The winner of a search, which the problem's `run` takes like any candidate.
struct Tuned : Candidate {
  double seconds = 0;          ///< 0 if nothing was measured, as when exploring is off
  double default_seconds = 0;  ///< of the first candidate that ran
  std::vector<Trial> trials{};
};

/// The fastest stored candidate that is right at this size. If nothing is stored it searches now,
/// going on from any interrupted search.
STOKER_API Tuned autotune(const Queue& queue, const TuningProblem& problem);

}  // namespace stoker

#pragma once

#include <string_view>

#include "stoker/error.hpp"

namespace stoker {

/// A fallback, under STOKER_FALLBACK=error. Code that recovers from other errors must pass it on.
class FallbackError : public Error {
 public:
  using Error::Error;
};

/// What STOKER_FALLBACK asks for when Stoker must take a slower way to the same result.
enum class OnFallback { warn, error, quiet };

/// Throws InvalidArgument if the variable has a value that is not known.
OnFallback on_fallback();

/// Call before taking a slower way. `message` says what is slower, why, and what to try.
///
/// By default the message goes to standard error, but only the first of each `topic` in a process.
/// Under STOKER_FALLBACK=error every call throws FallbackError with the message instead, so call it
/// where the exception can reach the user.
void report_fallback(std::string_view topic, std::string_view message);

/// For a background thread or a destructor, where no exception can reach the user. The message is
/// printed as above, and under STOKER_FALLBACK=error it is also kept for `raise_noted_fallback`.
void note_fallback(std::string_view topic, std::string_view message) noexcept;

/// Throws the first fallback that has been kept since the last call, if there is one.
void raise_noted_fallback();

}  // namespace stoker

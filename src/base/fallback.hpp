#pragma once

#include <string_view>

namespace stoker {

/// What STOKER_FALLBACK asks for when Stoker must take a slower way to the same result.
enum class OnFallback { warn, error, quiet };

/// Throws InvalidArgument if the variable has a value that is not known.
OnFallback on_fallback();

/// Call before taking a slower way. `message` says what is slower, why, and what to try.
///
/// By default the message goes to standard error, but only the first of each `topic` in a process.
/// Under STOKER_FALLBACK=error every call throws Error with the message instead, so call it where
/// the exception can reach the user.
void report_fallback(std::string_view topic, std::string_view message);

}  // namespace stoker

#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>

/// Succeeds if `action` throws `Expected` with a message that holds each of `parts`.
template <class Expected, class Action>
testing::AssertionResult throws(const Action& action,
                                std::initializer_list<std::string_view> parts) {
  try {
    static_cast<void>(action());
  } catch (const Expected& error) {
    for (const std::string_view part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << part << "' is not in: " << error.what();
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

#pragma once

#include <cstdlib>
#include <optional>
#include <stoker/detail/environment.hpp>
#include <string>

/// Gives an environment variable a value until the end of the scope.
class ScopedSetting {
 public:
  ScopedSetting(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    stoker::detail::set_variable(name, value);
  }
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { stoker::detail::set_variable(name_, before_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

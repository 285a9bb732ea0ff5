#pragma once

#include <cstdlib>
#include <optional>
#include <string>

/// Gives an environment variable a value until the end of the scope. No other thread may be
/// reading the environment when the scope starts or ends.
class ScopedSetting {
 public:
  ScopedSetting(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    ::setenv(name, value, 1);
  }
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

#pragma once

#include <stdexcept>

#include "stoker/detail/export.hpp"

namespace stoker {

/// The base of every exception that Stoker throws.
class STOKER_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call was wrong and did nothing: an unknown name, a bad range, the wrong arguments.
class STOKER_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// Kernel source did not compile. The message holds the compiler's log, with FILE:LINE.
class STOKER_API BuildError : public Error {
 public:
  using Error::Error;
};

/// An allocation did not fit. The pool stays usable.
class STOKER_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The driver failed: a kernel faulted, the device was lost, or the process was forked.
class STOKER_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// Another rank failed, died or did not come in time. The communicator is of no more use.
class STOKER_API CollectiveError : public Error {
 public:
  using Error::Error;
};

}  // namespace stoker

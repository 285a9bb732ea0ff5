#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string_view>

#include "backend/backend.hpp"

/// An ability of drivers that keep a list of commands, and take it again for less than the commands
/// would cost one by one.
namespace stoker::backend {

/// Commands in order, for one queue. Calls come one at a time, and only while that queue lives.
/// Destroying it is safe while replays are queued.
class Graph {
 public:
  virtual ~Graph() = default;

  /// It copies the values. None of them is a sub-buffer.
  virtual void add_launch(Kernel& kernel, const Launch& launch) = 0;
  // These three are called only if Graphs::takes_every_command.
  virtual void add_copy(Direction /*direction*/, Place /*from*/, Place /*to*/,
                        std::size_t /*bytes*/) {
    refuse();
  }
  virtual void add_fill(Place /*to*/, std::size_t /*bytes*/, std::string_view /*pattern*/) {
    refuse();
  }
  virtual void add_native(const NativeWork& /*work*/) { refuse(); }

  /// Comes after the last command, and before any call below.
  virtual void finalize() = 0;
  virtual void replay() = 0;
  /// Gives other values to the launch that was added as number `index`, counting only launches.
  /// Replays that are queued keep the old ones. It is called only if Graphs::changes_launches.
  virtual void change_launch(std::size_t /*index*/, Kernel& /*kernel*/, const Launch& /*launch*/) {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("this driver's graphs lack that"); }
};

class Graphs {
 public:
  virtual ~Graphs() = default;
  virtual std::unique_ptr<Graph> create_graph() = 0;

  bool takes_every_command = false;  ///< otherwise only launches
  bool changes_launches = false;
};

}  // namespace stoker::backend

#pragma once

#include <gloo/rendezvous/store.h>

#include <string>
#include <vector>

#include "transport/transport.hpp"

namespace stoker::transport {

/// A meeting's table of keys. Gloo finds the ranks' addresses there, and after a failure the ranks
/// find out there whose it was, which Gloo itself cannot tell.
class RendezvousStore : public gloo::rendezvous::Store {
 public:
  /// `timeout` must outlive it.
  RendezvousStore(Meeting its_meeting, const Seconds& timeout)
      : meeting(std::move(its_meeting)), timeout_(timeout) {}

  void set(const std::string& key, const std::vector<char>& bytes) override;
  std::vector<char> get(const std::string& key) override;
  void wait(const std::vector<std::string>& keys) override;
  using Store::wait;

  void post_cause(const std::string& message) const;
  /// Says who failed, given what this rank saw of it. It may take a few seconds.
  [[nodiscard]] std::string find_cause(const std::string& symptom) const;

  const Meeting meeting;

 private:
  const Seconds& timeout_;
};

}  // namespace stoker::transport

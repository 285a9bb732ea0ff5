#pragma once

#include <functional>

#include "method/steps.hpp"

namespace stoker::class2d {

/// A rank's images on its device: all of them if they fit, and else a batch at a time from the
/// files.
class Feed {
 public:
  using Use = std::function<void(std::size_t first, std::size_t count, const View<float>& images)>;

  /// Reads every image once, so that a bad one is found now.
  Feed(const Problem& problem, Queue queue);

  /// `use` puts its work on the queue. `first` counts from this rank's first particle.
  void for_batches(std::size_t batch, const Use& use) const;
  /// Frees the images on the device, which stream from then on.
  void release();
  [[nodiscard]] bool streams() const { return resident_.empty() && problem_.count != 0; }

 private:
  void stream(std::size_t batch, const Use& use) const;

  const Problem& problem_;
  Queue queue_, uploads_;
  Buffer<float> resident_;
};

}  // namespace stoker::class2d

#include "device/expectation.hpp"

#include "device/tables.hpp"

namespace stoker::class2d {
namespace {

/// One iteration's work on the device. Each step takes its memory from the pool, and drops it.
class Search {
 public:
  Search(const Problem& problem, const State& state, const Kernels& kernels)
      : problem_(problem),
        kernels_(kernels),
        queue_(kernels.queue),
        tables_(problem, state, kernels),
        sizes_(tables_.sizes),
        outcomes_(queue_.allocate<layout::Outcome>(problem.count, {"results"})),
        residuals_(floats(problem.count * sizes_.shells)),
        moments_(floats(4 * sizes_.rows)),
        sums_(floats(std::size_t{6} * sizes_.rows * sizes_.pixels)) {
    queue_.fill(moments_, 0);
    queue_.fill(sums_, 0);
  }

  /// A CPU's batch stays near its cache, and a GPU's fills it with sub-groups.
  [[nodiscard]] std::size_t batch_size() const {
    const std::size_t image = std::size_t{sizes_.pitch} * sizes_.pitch;
    const std::size_t transforms = 6 * image,
                      pass_one =
                          (sizes_.shifts + 1) * std::size_t{2 * sizes_.coarse_pixels + sizes_.rows};
    const std::size_t throughout = 2 * image + layout::PLANES * std::size_t{sizes_.pixels} +
                                   sizes_.all_pixels +
                                   (layout::FINE + 1) * std::size_t{sizes_.most_samples};
    const std::size_t bytes = (throughout + std::max(transforms, pass_one)) * sizeof(float);
    const DeviceInfo& info = queue_.device().info();
    const std::size_t room =
        std::min(queue_.device().pool().available_bytes() / 3, info.max_allocation_bytes);
    const std::size_t most = std::clamp<std::size_t>(room / bytes, 1, 32 * info.compute_units);
    const std::size_t batches = (problem_.count + most - 1) / most;
    return batches == 0 ? 1 : (problem_.count + batches - 1) / batches;
  }

  void add(std::size_t first, std::size_t count, const View<float>& images) const {
    Batch batch{count, tables_.inputs.slice(first, count), outcomes_.slice(first, count)};
    transform(images, batch);
    search_coarsely(batch);
    search_finely(batch);
    sum(batch, residuals_.slice(first * sizes_.shells, count * sizes_.shells));
  }

  [[nodiscard]] Expectation finish() const {
    const std::size_t classes = problem_.settings.classes;
    const Buffer<float> inserted = floats(3 * classes * Window(sizes_.radius).size());
    queue_.launch(kernels_.classes.kernel("insert"),
                  {sizes_.reach + 1, 2 * sizes_.reach + 1, classes}, sums_, tables_.places,
                  tables_.fine_turns, sizes_, inserted);
    return {sizes_, queue_.download(outcomes_), queue_.download(residuals_),
            queue_.download(moments_), queue_.download(inserted)};
  }

 private:
  struct Batch {
    std::size_t count;
    View<layout::Input> inputs;
    View<layout::Outcome> outcomes;
    Buffer<float> planes{}, powers{}, weights{};
    Buffer<std::uint32_t> samples{}, kept_counts{}, spans{};
  };

  [[nodiscard]] Buffer<float> floats(std::size_t count, Site site = Site::here()) const {
    return queue_.allocate<float>(count, {"search"}, site);
  }

  /// Along x and then along y, to the first `waves` of each.
  [[nodiscard]] Buffer<float> transformed(const View<float>& images, std::size_t count,
                                          std::size_t waves) const {
    const Buffer<float> along_x = kernels_.operand(waves * count, sizes_.pitch, "search");
    kernels_.multiply(tables_.basis, waves, images, count * sizes_.pitch, sizes_.pitch, along_x);
    Buffer<float> both = floats(waves * count * waves);
    kernels_.multiply(along_x, waves * count, tables_.basis, waves, sizes_.pitch, both);
    return both;
  }

  void transform(const View<float>& images, Batch& batch) const {
    const std::size_t size = batch.count * sizes_.pitch * sizes_.pitch;
    const double outside = problem_.geometry.outside_mask;
    Buffer<float> masked = floats(size), unmasked = floats(size);
    kernels_.by_sub_groups(kernels_.spectra.kernel("prepare"), batch.count, 1, images, batch.inputs,
                           tables_.mask, static_cast<float>(outside > 0 ? 1 / outside : 0), sizes_,
                           masked, unmasked);
    const std::uint32_t waves = std::min(2 * sizes_.radius + 2, sizes_.box);
    masked = transformed(masked, batch.count, sizes_.box);
    unmasked = transformed(unmasked, batch.count, waves);
    batch.planes = floats(batch.count * layout::PLANES * sizes_.pixels);
    batch.powers = floats(batch.count * sizes_.all_pixels);
    queue_.launch(kernels_.spectra.kernel("unpack"), {sizes_.all_pixels, batch.count}, masked,
                  unmasked, waves, tables_.pixels, batch.inputs, tables_.precisions, sizes_,
                  batch.planes, batch.powers);
  }

  void search_coarsely(Batch& batch) const {
    const std::size_t lines = batch.count * sizes_.shifts, depth = sizes_.coarse_pixels;
    const Buffer<float> shifted = kernels_.operand(lines, 2 * depth, "search"),
                        weights = kernels_.operand(batch.count, depth, "search");
    queue_.launch(kernels_.search.kernel("shift_spectra"),
                  {depth / kernels_.run, sizes_.shifts, batch.count}, batch.planes, tables_.waves,
                  sizes_, shifted, weights);
    const Buffer<float> scores = floats(lines * sizes_.rows),
                        norms = floats(batch.count * sizes_.rows);
    kernels_.multiply(shifted, lines, tables_.coarse_spectra, sizes_.rows, 2 * depth, scores);
    kernels_.multiply(weights, batch.count, tables_.coarse_squares, sizes_.rows, depth, norms);
    batch.samples = queue_.allocate<std::uint32_t>(batch.count * sizes_.most_samples, {"search"});
    kernels_.by_sub_groups(kernels_.search.kernel("keep_coarse"), batch.count, 1, scores, norms,
                           batch.inputs, tables_.priors, tables_.shifts, sizes_, batch.samples,
                           batch.outcomes);
  }

  void search_finely(Batch& batch) const {
    batch.weights = floats(batch.samples.size() * layout::FINE);
    batch.kept_counts = queue_.allocate<std::uint32_t>(batch.count, {"search"});
    batch.spans = queue_.allocate<std::uint32_t>(batch.count * sizes_.rows, {"search"});
    queue_.fill(batch.spans, 0);
    kernels_.by_sub_groups(kernels_.search.kernel("score_fine"), kernels_.lanes == 1 ? 1 : 16,
                           batch.count, batch.planes, tables_.fine_spectra, tables_.waves,
                           batch.samples, batch.outcomes, batch.inputs, tables_.priors,
                           tables_.shifts, sizes_, batch.weights);
    kernels_.by_sub_groups(kernels_.search.kernel("keep_fine"), batch.count, 1, batch.weights,
                           batch.samples, sizes_, batch.outcomes, batch.kept_counts, batch.spans);
  }

  void sum(const Batch& batch, const View<float>& residuals) const {
    const std::size_t runs = sizes_.pixels / kernels_.run, lanes = kernels_.lanes;
    kernels_.by_sub_groups(
        kernels_.sums.kernel("accumulate"), lanes == 1 ? 1 : (runs + lanes - 1) / lanes,
        sizes_.rows, batch.planes, tables_.waves, batch.spans, batch.samples, batch.weights,
        narrow(batch.count), batch.inputs, tables_.priors, tables_.shifts, sizes_, sums_, moments_);
    queue_.launch(kernels_.sums.kernel("compare"), {runs, batch.count}, batch.planes,
                  tables_.fine_spectra, tables_.waves, batch.samples, batch.weights,
                  batch.kept_counts, sizes_);
    kernels_.by_sub_groups(kernels_.sums.kernel("sum_shells"), batch.count, 1, batch.planes,
                           batch.powers, tables_.shell_starts, batch.inputs, tables_.precisions,
                           tables_.strong, sizes_, batch.outcomes, residuals);
  }

  const Problem& problem_;
  const Kernels& kernels_;
  const Queue& queue_;
  Tables tables_;
  const layout::Sizes& sizes_;
  Buffer<layout::Outcome> outcomes_;
  Buffer<float> residuals_, moments_, sums_;
};

}  // namespace

Expectation expect(const Problem& problem, const State& state, const Kernels& kernels, Feed& feed,
                   const std::function<void()>& pause) {
  const Span span("expectation");
  // Another process may take memory at any time, and the tables grow with the resolution. The
  // result does not depend on the batches, so the iteration can start again with less.
  for (std::size_t most = SIZE_MAX;;) {
    std::size_t batch = 0, batches = 0;
    try {
      const Search search(problem, state, kernels);
      batch = std::min(most, search.batch_size());
      feed.for_batches(batch, [&](std::size_t first, std::size_t count, const View<float>& images) {
        search.add(first, count, images);
        if (++batches % 8 != 0) return;
        if (!feed.streams()) kernels.queue.finish();
        pause();
      });
      return search.finish();
    } catch (const OutOfMemory&) {
      if (batch <= 1 && (feed.streams() || problem.count == 0)) throw;
      if (batch <= 1) feed.release();
      most = batch <= 1 ? SIZE_MAX : batch / 2;
    }
  }
}

}  // namespace stoker::class2d

#pragma once

#include <stoker/stoker.hpp>

#include "files/images.hpp"
#include "files/references.hpp"
#include "method/averages.hpp"
#include "method/helices.hpp"
#include "method/transfer.hpp"

/// The host's steps of the method. Every rank takes them alike.
namespace stoker::class2d {

/// What does not change during a run.
struct Problem {
  Problem(const Settings& its_settings, ParticleSet its_set, Communicator its_ranks,
          std::size_t its_threads)
      : settings(its_settings),
        set(std::move(its_set)),
        images(set),
        geometry(set.box, set.pixel_size, settings),
        transfers(set, geometry, settings),
        helices(set, geometry, settings),
        averages(geometry, settings.aligns),
        ranks(std::move(its_ranks)),
        threads(its_threads),
        first(set.size() * ranks.rank() / ranks.size()),
        count(set.size() * (ranks.rank() + 1) / ranks.size() - first) {}

  Settings settings;
  ParticleSet set;
  Images images;
  Geometry geometry;
  Transfers transfers;
  Helices helices;
  Averages averages;
  Communicator ranks;
  std::size_t threads;
  std::size_t first, count;  ///< this rank's particles
};

/// What the device found of this rank's particles.
struct Expectation {
  layout::Sizes sizes;
  std::vector<layout::Outcome> outcomes;
  std::vector<float> residuals;  ///< by particle and shell
  std::vector<float> moments;    ///< four for each row
  std::vector<float> inserted;   ///< each class's window of `Inserted`
  /// In its place until the ranks have added it up, if they can do that on their devices.
  Buffer<float> inserted_on_device;
};

/// The classes start from `references`, one each, or if there are none from random particles.
/// They are filtered to `resolution`, in Å, if that is positive. Adds a warning if the particles
/// are not normalised.
State start(const Problem& problem, const std::vector<Reference>& references, double resolution,
            std::vector<std::string>& warnings);
/// Moves on to the next iteration's grid.
void advance(const Settings& settings, State& state);
void maximise(const Problem& problem, const Expectation& found, State& state);
/// Gives empty and duplicate classes half of a mixed one, and returns their number. It prepares the
/// next iteration: such a class's average is then no longer that of its members, so an iteration's
/// files are written first.
std::size_t regroup(const Settings& settings, State& state);

/// Replaces variances that are not positive by a neighbour's.
void mend_noise(std::vector<double>& noise, const Geometry& geometry);
std::uint32_t next_radius(const Geometry& geometry, std::size_t best_shell);

}  // namespace stoker::class2d

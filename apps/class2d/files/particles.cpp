#include "files/particles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stoker/error.hpp>
#include <utility>

#include "files/mrc.hpp"
#include "files/numbering.hpp"
#include "files/optics.hpp"
#include "files/optics_terms.hpp"
#include "files/other_kinds.hpp"

namespace stoker::class2d {
namespace {

constexpr double kPi = std::numbers::pi;

ImageName image_of(const StarTable& table, std::size_t row, std::size_t column) try {
  return ImageName(table.text(row, column));
} catch (const InvalidArgument& error) {
  table.fail(row, error.what());
}

/// Finds the particles and the optics among the blocks, and keeps the others as they are.
void sort_blocks(std::vector<StarTable> blocks, ParticleSet& set) {
  const std::string file = blocks.at(0).file;
  const auto has_images = [](const StarTable& block) {
    return block.rows() != 0 && block.column("rlnImageName") && !is_same_name(block.name, "optics");
  };
  const bool has_usual_name = std::ranges::any_of(blocks, [&](const StarTable& block) {
    return has_images(block) && is_same_name(block.name, "particles");
  });
  const auto take = [&](StarTable& block, StarTable& as) {
    if (as.rows() != 0) {
      throw InvalidArgument(fmt::format(
          "{} has both data_{:.60} and, at line {}, data_{:.60}; to join sets of particles, use "
          "relion_star_handler --combine",
          file, as.name, block.lines[0], block.name));
    }
    as = std::move(block);
    as.is_loop = true;
  };
  for (StarTable& block : blocks) {
    if (is_same_name(block.name, "optics")) {
      if (block.rows() != 0) take(block, set.optics);
    } else if (has_images(block) && (!has_usual_name || is_same_name(block.name, "particles"))) {
      take(block, set.table);
    } else if (block.rows() != 0 || !is_same_name(block.name, "particles")) {
      if (has_images(block))
        set.notes.push_back(fmt::format("the images of data_{:.60} are left out", block.name));
      set.other_blocks.push_back(std::move(block));
    }
  }
  if (set.table.rows() == 0) {
    throw InvalidArgument(file + " has no particles: no block has rows with rlnImageName" +
                          advice_without_images(set.other_blocks));
  }
  refuse_subtomograms(set.table, set.other_blocks);
}

/// By optics group, of those in use.
std::vector<double> wavelengths_of(const ParticleSet& set) {
  std::vector<double> wavelengths;
  for (std::size_t row = 0; row < set.optics.rows(); ++row)
    wavelengths.push_back(set.optics_groups[row].box == 0 ? 0 : wavelength_of(set.optics, row));
  return wavelengths;
}

/// A particle's CTF from its row and its optics group. As in RELION, a file may leave out the
/// astigmatism and the amplitude contrast.
class CtfColumns {
 public:
  explicit CtfColumns(ParticleSet& set)
      : table_(set.table),
        optics_(set.optics),
        width_(static_cast<double>(set.box) * set.pixel_size),
        u_(table_.required("rlnDefocusU")),
        wavelengths_(wavelengths_of(set)),
        aberration_(optics_.required("rlnSphericalAberration")),
        contrast_(optics_.column("rlnAmplitudeContrast")),
        v_(table_.column("rlnDefocusV")),
        angle_(table_.column("rlnDefocusAngle")),
        shift_(table_.column("rlnPhaseShift")),
        b_factor_(table_.column("rlnCtfBfactor")),
        scale_(table_.column("rlnCtfScalefactor")) {
    if (!v_) set.notes.emplace_back("there is no rlnDefocusV, so the CTF has no astigmatism");
    if (v_ && !angle_) set.notes.emplace_back("there is no rlnDefocusAngle, so it is taken as 0");
    if (!contrast_) {
      set.notes.emplace_back("there is no rlnAmplitudeContrast, so it is taken as 0");
      // RELION 5 does not go on from outputs that lack it.
      set.optics.set_column("rlnAmplitudeContrast", std::vector<std::string>(optics_.rows(), "0"));
    }
    constexpr double kLeastAngstroms = 20;
    double farthest = 0;
    for (std::size_t row = 0; row < table_.rows(); ++row)
      farthest = std::max(farthest, std::abs(table_.number(row, u_)));
    if (farthest < kLeastAngstroms)
      set.notes.push_back(fmt::format("rlnDefocusU is read in Å, and is at most {}", farthest));
  }

  [[nodiscard]] layout::Ctf at(std::size_t row, std::size_t optics) const {
    const auto [wavelength, aberration, phase] = microscope_of(optics);
    const double u = table_.number(row, u_), v = table_.number_or(row, v_, u),
                 twice = table_.number_or(row, angle_, 0) * kPi / 90;
    const double area = width_ * width_, per_defocus = wavelength / (2 * area),
                 astigmatism = (u - v) / 2 * per_defocus;
    const auto real = [](double value) { return static_cast<float>(value); };
    return {real(table_.number_or(row, shift_, 0) / 360 + phase / (2 * kPi)),
            real((u + v) / 2 * per_defocus),
            real(-aberration * std::pow(wavelength, 3) / (4 * area * area)),
            real(astigmatism * std::cos(twice)),
            real(2 * astigmatism * std::sin(twice)),
            real(table_.number_or(row, scale_, 1)),
            real(table_.number_or(row, b_factor_, 0) / (4 * area))};
  }

 private:
  /// The wavelength and the spherical aberration in Å, and the phase of the amplitude contrast.
  [[nodiscard]] std::array<double, 3> microscope_of(std::size_t row) const {
    const double contrast = optics_.number_or(row, contrast_, 0);
    if (std::abs(contrast) > 1) optics_.fail(row, "rlnAmplitudeContrast must be at most 1");
    return {wavelengths_[row], 1e7 * optics_.number(row, aberration_), std::asin(contrast)};
  }

  const StarTable &table_, &optics_;
  double width_;
  std::size_t u_;
  std::vector<double> wavelengths_;
  std::size_t aberration_;
  std::optional<std::size_t> contrast_, v_, angle_, shift_, b_factor_, scale_;
};

/// One axis of the origins, which RELION 3.0 gives in pixels and later versions in Å.
class OriginColumn {
 public:
  OriginColumn(const ParticleSet& set, const std::string& label)
      : set_(set),
        angstroms_(set.table.column(label + "Angst")),
        pixels_(set.table.column(label)) {}

  /// In the set's pixels.
  [[nodiscard]] double at(std::size_t row, const OpticsGroup& group) const {
    const double origin =
        angstroms_ ? set_.table.number(row, *angstroms_) / set_.pixel_size
                   : set_.table.number_or(row, pixels_, 0) * (group.pixel_size / set_.pixel_size);
    if (std::abs(origin) > static_cast<double>(set_.box))
      set_.table.fail(row, "the origin is outside the box");
    return origin;
  }

 private:
  const ParticleSet& set_;
  std::optional<std::size_t> angstroms_, pixels_;
};

/// The name of each optics group's particles' scale, for a file that names no groups. Images of
/// another size, or premultiplied ones, were normalised differently, and so need a scale of their
/// own.
std::vector<std::string> default_groups(const ParticleSet& set) {
  std::vector<std::string> names;
  for (std::size_t row = 0; row < set.optics_groups.size(); ++row) {
    const bool is_usual = set.is_on_grid(row) && !set.optics_groups[row].is_premultiplied;
    names.push_back(is_usual ? "all" : fmt::format("optics{}", row + 1));
  }
  return names;
}

void read_particles(ParticleSet& set, const std::vector<std::uint32_t>& optics_rows, bool has_ctf) {
  const StarTable& table = set.table;
  const auto ctf = has_ctf ? std::make_unique<CtfColumns>(set) : nullptr;
  const std::size_t name = table.required("rlnImageName");
  const auto group = table.column("rlnGroupName") ? table.column("rlnGroupName")
                                                  : table.column("rlnMicrographName");
  const OriginColumn x(set, "rlnOriginX"), y(set, "rlnOriginY");
  const auto psi = table.column("rlnAnglePsi"), norms = table.column("rlnNormCorrection");
  Numbering number_stack(set.stacks), number_group(set.group_names);
  const std::vector<std::string> defaults = default_groups(set);
  std::size_t without_norm = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto [stack, image] = image_of(table, row, name);
    const auto norm = static_cast<float>(table.number_or(row, norms, 1));
    if (norm < 0) table.fail(row, "rlnNormCorrection must be positive");
    // Joining a refined set to a new one leaves zeros for the particles that had no value.
    without_norm += norm == 0 ? 1 : 0;
    const std::uint32_t optics = optics_rows[row];
    const OpticsGroup& own = set.optics_groups[optics];
    const auto [origin_x, origin_y] = own.corrected(x.at(row, own), y.at(row, own));
    set.particles.push_back({number_stack(stack), image, optics,
                             number_group(group ? table.text(row, *group) : defaults[optics]),
                             ctf ? ctf->at(row, optics) : layout::Ctf{0.25F, 0, 0, 0, 0, 1, 0},
                             static_cast<float>(origin_x), static_cast<float>(origin_y),
                             static_cast<float>(std::fmod(table.number_or(row, psi, 0), 360)),
                             norm == 0 ? 1 : norm});
  }
  if (without_norm != 0)
    set.notes.push_back(
        fmt::format("rlnNormCorrection is 0 for {} particles, and is taken as 1", without_norm));
}

}  // namespace

ParticleSet::ParticleSet(const std::filesystem::path& path, bool has_ctf)
    : ParticleSet(read_star(path), has_ctf,
                  [](const std::string& stack) { return MrcStack(stack).box; }) {
  read_mtfs(*this);
}

ParticleSet::ParticleSet(std::vector<StarTable> blocks, bool has_ctf, const BoxOfStack& box_of) {
  sort_blocks(std::move(blocks), *this);
  const auto box_of_row = [&](std::size_t row) {
    const std::string stack(image_of(table, row, table.required("rlnImageName")).stack);
    try {
      return box_of(stack);
    } catch (const InvalidArgument& error) {
      table.fail(row, error.what());
    }
  };
  const std::vector<std::uint32_t> optics_rows = read_optics(*this, box_of_row);
  read_optics_terms(*this, has_ctf);
  read_particles(*this, optics_rows, has_ctf);
}

}  // namespace stoker::class2d

#include "files/particles.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>
#include <numbers>
#include <stoker/error.hpp>
#include <utility>

#include "files/mrc.hpp"
#include "parallel.hpp"

namespace stoker::class2d {
namespace {

constexpr double kPi = std::numbers::pi;

/// Names in the order of their first use.
class Numbering {
 public:
  explicit Numbering(std::vector<std::string>& names) : names_(names) {}
  std::uint32_t operator()(std::string_view name) {
    const auto [found, is_new] = numbers_.try_emplace(std::string(name), names_.size());
    if (is_new) names_.emplace_back(name);
    return found->second;
  }

 private:
  std::vector<std::string>& names_;
  std::map<std::string, std::uint32_t> numbers_;
};

/// The stack, and the index from 0.
std::pair<std::string_view, std::size_t> image_of(const StarTable& table, std::size_t row,
                                                  std::size_t column) {
  const std::string_view name = table.text(row, column);
  const std::size_t at = name.find('@');
  if (at == std::string_view::npos) return {name, 0};
  std::size_t number = 0;
  if (std::from_chars(name.data(), name.data() + at, number).ptr != name.data() + at || number == 0)
    table.fail(row, fmt::format("the image '{:.200}' is not NUMBER@FILE, counted from 1", name));
  return {name.substr(at + 1), number - 1};
}

/// Moves RELION 3.0's microscope columns to a table of their own.
StarTable optics_from_rows(StarTable& table) {
  StarTable optics{table.file,
                   table.name,
                   {"rlnOpticsGroupName", "rlnOpticsGroup", "rlnImagePixelSize", "rlnImageSize",
                    "rlnImageDimensionality"}};
  std::vector<std::size_t> moved;
  for (const char* label : {"rlnVoltage", "rlnSphericalAberration", "rlnAmplitudeContrast",
                            "rlnBeamTiltX", "rlnBeamTiltY"}) {
    if (!table.column(label)) continue;
    moved.push_back(*table.column(label));
    optics.labels.emplace_back(label);
  }
  std::size_t box = 0;
  const std::string first_stack(image_of(table, 0, table.required("rlnImageName")).first);
  try {
    box = MrcStack(first_stack).box;
  } catch (const InvalidArgument& error) {
    table.fail(0, error.what());
  }
  const auto given_size = table.column("rlnImagePixelSize");
  std::vector<std::string> kinds, groups;
  Numbering number(kinds);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::vector<double> values{
        given_size ? table.number(row, *given_size)
                   : 1e4 * table.number(row, table.required("rlnDetectorPixelSize")) /
                         table.number(row, table.required("rlnMagnification"))};
    for (const std::size_t column : moved) values.push_back(table.number(row, column));
    groups.push_back(std::to_string(number(fmt::to_string(fmt::join(values, " "))) + 1));
    if (kinds.size() == optics.rows()) continue;
    optics.values.insert(optics.values.end(),
                         {"opticsGroup" + groups.back(), groups.back(), fmt::to_string(values[0]),
                          std::to_string(box), "2"});
    for (const std::size_t column : moved) optics.values.emplace_back(table.text(row, column));
    optics.lines.push_back(table.lines[row]);
  }
  for (const std::string& label : optics.labels) table.drop_column(label);
  for (const char* label : {"rlnDetectorPixelSize", "rlnMagnification"}) table.drop_column(label);
  table.set_column("rlnOpticsGroup", std::move(groups));
  return optics;
}

void check_optics(ParticleSet& set) {
  const StarTable& optics = set.optics;
  const std::size_t size = optics.required("rlnImageSize"),
                    pixel = optics.required("rlnImagePixelSize");
  for (std::size_t row = 0; row < optics.rows(); ++row) {
    const double box = optics.number(row, size), pixel_size = optics.number(row, pixel);
    if (box < 2 || box > kLargestBox || std::fmod(box, 2) != 0)
      optics.fail(row, fmt::format("rlnImageSize must be even, and at most {}", kLargestBox));
    if (pixel_size < 0.01) optics.fail(row, "rlnImagePixelSize must be 0.01 or more");
    if (box != optics.number(0, size) || std::abs(pixel_size / optics.number(0, pixel) - 1) > 1e-3)
      optics.fail(
          row, "mixed box sizes or pixel sizes are not implemented; extract all particles alike");
    if (optics.number_or(row, optics.column("rlnImageDimensionality"), 2) != 2)
      optics.fail(row, "rlnImageDimensionality must be 2");
    if (optics.number_or(row, optics.column("rlnCtfDataAreCtfPremultiplied"), 0) != 0)
      optics.fail(row, "rlnCtfDataAreCtfPremultiplied is not implemented");
  }
  set.box = static_cast<std::size_t>(optics.number(0, size));
  set.pixel_size = optics.number(0, pixel);
  for (const char* label :
       {"rlnMtfFileName", "rlnBeamTiltX", "rlnBeamTiltY", "rlnOddZernike", "rlnEvenZernike",
        "rlnMagMat00", "rlnMagMat01", "rlnMagMat10", "rlnMagMat11"}) {
    if (optics.column(label))
      set.warnings.push_back(
          fmt::format("{} is not implemented, and is left out of the model", label));
  }
  for (const char* label :
       {"rlnAnglePsiPrior", "rlnOriginXPriorAngst", "rlnOriginYPriorAngst", "rlnHelicalTubeID"}) {
    if (set.table.column(label))
      set.warnings.push_back(
          fmt::format("{} is not implemented; all angles and shifts are searched", label));
  }
}

class CtfColumns {
 public:
  explicit CtfColumns(const ParticleSet& set)
      : table_(set.table),
        width_(static_cast<double>(set.box) * set.pixel_size),
        u_(table_.required("rlnDefocusU")),
        v_(table_.required("rlnDefocusV")),
        angle_(table_.required("rlnDefocusAngle")),
        shift_(table_.column("rlnPhaseShift")),
        b_factor_(table_.column("rlnCtfBfactor")),
        scale_(table_.column("rlnCtfScalefactor")) {
    const StarTable& optics = set.optics;
    for (std::size_t row = 0; row < optics.rows(); ++row) {
      const double volts = 1e3 * optics.number(row, optics.required("rlnVoltage"));
      const double contrast = optics.number(row, optics.required("rlnAmplitudeContrast"));
      if (volts < 1 || std::abs(contrast) > 1)
        optics.fail(row, "rlnVoltage must be positive, and rlnAmplitudeContrast at most 1");
      microscopes_.push_back({12.2643247 / std::sqrt(volts * (1 + 0.978466e-6 * volts)),
                              1e7 * optics.number(row, optics.required("rlnSphericalAberration")),
                              std::asin(contrast)});
    }
  }

  [[nodiscard]] layout::Ctf at(std::size_t row, std::size_t optics) const {
    const auto [wavelength, aberration, phase] = microscopes_[optics];
    const double u = table_.number(row, u_), v = table_.number(row, v_),
                 twice = table_.number(row, angle_) * kPi / 90;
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
  const StarTable& table_;
  double width_;
  std::size_t u_, v_, angle_;
  std::optional<std::size_t> shift_, b_factor_, scale_;
  std::vector<std::array<double, 3>> microscopes_;
};

void read_particles(ParticleSet& set, bool has_ctf) {
  const StarTable& table = set.table;
  std::map<double, std::uint32_t> optics_rows;
  for (std::size_t row = 0; row < set.optics.rows(); ++row)
    optics_rows.emplace(set.optics.number(row, set.optics.required("rlnOpticsGroup")), row);
  const auto ctf = has_ctf ? std::make_unique<CtfColumns>(set) : nullptr;
  const std::size_t name = table.required("rlnImageName"),
                    optics = table.required("rlnOpticsGroup");
  const auto group = table.column("rlnGroupName") ? table.column("rlnGroupName")
                                                  : table.column("rlnMicrographName");
  const bool in_angstroms = table.column("rlnOriginXAngst").has_value();
  const auto x = table.column(in_angstroms ? "rlnOriginXAngst" : "rlnOriginX"),
             y = table.column(in_angstroms ? "rlnOriginYAngst" : "rlnOriginY");
  const auto psi = table.column("rlnAnglePsi"), norm = table.column("rlnNormCorrection");
  const double unit = in_angstroms ? set.pixel_size : 1;
  Numbering number_stack(set.stacks), number_group(set.group_names);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto own = optics_rows.find(table.number(row, optics));
    if (own == optics_rows.end())
      table.fail(row, fmt::format("data_optics has no group {}", table.text(row, optics)));
    const auto [stack, image] = image_of(table, row, name);
    const Particle particle{number_stack(stack),
                            image,
                            own->second,
                            number_group(group ? table.text(row, *group) : "all"),
                            ctf ? ctf->at(row, own->second) : layout::Ctf{0.25F, 0, 0, 0, 0, 1, 0},
                            static_cast<float>(table.number_or(row, x, 0) / unit),
                            static_cast<float>(table.number_or(row, y, 0) / unit),
                            static_cast<float>(std::fmod(table.number_or(row, psi, 0), 360)),
                            static_cast<float>(table.number_or(row, norm, 1))};
    if (std::max(std::abs(particle.x), std::abs(particle.y)) > static_cast<float>(set.box))
      table.fail(row, "the origin is outside the box");
    if (particle.norm <= 0) table.fail(row, "rlnNormCorrection must be positive");
    set.particles.push_back(particle);
  }
}

}  // namespace

ParticleSet::ParticleSet(const std::filesystem::path& path, bool has_ctf) {
  for (StarTable& block : read_star(path)) {
    if (block.name == "optics")
      optics = std::move(block);
    else if (block.column("rlnImageName") && table.labels.empty())
      table = std::move(block);
    else
      other_blocks.push_back(std::move(block));
  }
  if (table.rows() == 0)
    throw InvalidArgument(path.string() + " has no particles: no block has rows with rlnImageName");
  if (optics.rows() == 0) optics = optics_from_rows(table);
  check_optics(*this);
  read_particles(*this, has_ctf);
}

void ParticleSet::read_images(std::span<const std::size_t> rows, std::span<float> pixels,
                              std::size_t threads) const {
  const std::size_t each = box * box,
                    parts = std::min(threads, rows.size() * each / (1U << 19) + 1);
  in_parallel(parts, parts, [&](std::size_t part) {
    // One stack is open at a time, however many there are.
    std::optional<MrcStack> stack;
    std::size_t open = SIZE_MAX;
    for (std::size_t at = rows.size() * part / parts; at < rows.size() * (part + 1) / parts; ++at) {
      const Particle& particle = particles[rows[at]];
      try {
        if (std::exchange(open, particle.stack) != particle.stack) stack.emplace(stacks[open]);
        stack->read(particle.image, pixels.subspan(at * each, each));
      } catch (const InvalidArgument& error) {
        table.fail(rows[at], error.what());
      }
    }
  });
}

}  // namespace stoker::class2d

#include "files/optics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stoker/error.hpp>

#include "files/mrc.hpp"
#include "files/numbering.hpp"

namespace stoker::class2d {
namespace {

using Rows = std::vector<std::uint32_t>;

/// The pixel size of each row, in Å, by any of the names that programs give it. Empty if the table
/// has none of them.
std::vector<double> pixel_sizes_of(const StarTable& table, const Rows& rows,
                                   std::vector<std::string>& notes) {
  auto size = table.column("rlnImagePixelSize");
  const auto detector = table.column("rlnDetectorPixelSize"),
             magnification = table.column("rlnMagnification");
  const bool is_magnified = detector && magnification;
  for (const char* label : {"rlnPixelSize", "rlnMicrographPixelSize"}) {
    if (size || is_magnified || !table.column(label)) continue;
    size = table.column(label);
    notes.push_back(fmt::format("there is no rlnImagePixelSize, so {} stands for it", label));
  }
  if (!size && !is_magnified) return {};
  std::vector<double> sizes;
  for (const std::size_t row : rows) {
    sizes.push_back(size ? table.number(row, *size)
                         : 1e4 * table.number(row, *detector) / table.number(row, *magnification));
  }
  return sizes;
}

std::vector<double> particles_pixel_sizes(ParticleSet& set) {
  Rows rows(set.table.rows());
  for (std::uint32_t row = 0; row < rows.size(); ++row) rows[row] = row;
  std::vector<double> sizes = pixel_sizes_of(set.table, rows, set.notes);
  if (sizes.empty()) {
    throw InvalidArgument(set.table.file +
                          " gives no pixel size: it needs rlnImagePixelSize, in data_optics or "
                          "for each particle, or rlnDetectorPixelSize and rlnMagnification");
  }
  return sizes;
}

/// Moves RELION 3.0's microscope columns to a table of their own.
void make_optics(ParticleSet& set, std::size_t box) {
  StarTable &table = set.table, &optics = set.optics;
  optics = {table.file,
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
  const std::vector<double> pixel_sizes = particles_pixel_sizes(set);
  std::vector<std::string> kinds, groups;
  Numbering number(kinds);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::vector<double> values{pixel_sizes[row]};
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
}

/// Each particle's row among the optics. Where there is only one, a file need not number it.
Rows join_optics(StarTable& table, StarTable& optics) {
  constexpr const char* kGroup = "rlnOpticsGroup";
  if (optics.rows() == 1 && !optics.column(kGroup))
    optics.set_column(kGroup, {table.column(kGroup) ? table.values[*table.column(kGroup)] : "1"});
  const std::size_t numbers = optics.required(kGroup), width = optics.labels.size();
  if (optics.rows() == 1 && !table.column(kGroup))
    table.set_column(kGroup, std::vector(table.rows(), optics.values[numbers]));
  std::map<double, std::uint32_t> rows_by_number;
  std::map<double, std::size_t> conflicts;
  for (std::size_t row = 0; row < optics.rows(); ++row) {
    const auto [number, first] = *rows_by_number.emplace(optics.number(row, numbers), row).first;
    if (!std::equal(optics.values.begin() + row * width, optics.values.begin() + (row + 1) * width,
                    optics.values.begin() + first * width))
      conflicts.emplace(number, row);
  }
  const std::size_t group = table.required(kGroup);
  Rows rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto own = rows_by_number.find(table.number(row, group));
    if (own == rows_by_number.end())
      table.fail(row, fmt::format("data_optics has no group {:.60}", table.text(row, group)));
    if (conflicts.contains(own->first))
      optics.fail(conflicts[own->first], fmt::format("optics group {} comes twice", own->first));
    rows.push_back(own->second);
  }
  return rows;
}

/// Adds a column to the optics from a value for each particle, which must be one in each group.
void add_to_optics(ParticleSet& set, const Rows& rows, const std::string& label,
                   const std::vector<double>& values) {
  std::vector<std::optional<double>> by_group(set.optics.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (by_group[rows[row]].value_or(values[row]) != values[row])
      set.table.fail(row, fmt::format("{} differs within the particle's optics group", label));
    by_group[rows[row]] = values[row];
  }
  std::vector<std::string> column;
  for (const std::optional<double>& value : by_group)
    column.push_back(fmt::to_string(value.value_or(values[0])));
  set.optics.set_column(label, std::move(column));
}

/// Files that other programs convert leave some of the optics' values with the particles, or out.
void complete_optics(ParticleSet& set, const Rows& rows,
                     const std::function<std::size_t()>& first_box) {
  const StarTable &table = set.table, &optics = set.optics;
  if (!optics.column("rlnImagePixelSize")) {
    const std::vector<double> sizes = pixel_sizes_of(optics, rows, set.notes);
    add_to_optics(set, rows, "rlnImagePixelSize",
                  sizes.empty() ? particles_pixel_sizes(set) : sizes);
  }
  if (!optics.column("rlnImageSize"))
    set.optics.set_column("rlnImageSize", std::vector(optics.rows(), std::to_string(first_box())));
  for (const char* label : {"rlnVoltage", "rlnSphericalAberration", "rlnAmplitudeContrast"}) {
    const auto column = table.column(label);
    if (!column || optics.column(label)) continue;
    std::vector<double> values;
    for (std::size_t row = 0; row < table.rows(); ++row)
      values.push_back(table.number(row, *column));
    add_to_optics(set, rows, label, values);
  }
}

void read_sizes(ParticleSet& set, const std::set<std::uint32_t>& used) {
  const StarTable& optics = set.optics;
  const std::size_t size = optics.required("rlnImageSize"),
                    pixel = optics.required("rlnImagePixelSize");
  const double first_box = optics.number(*used.begin(), size);
  set.pixel_size = optics.number(*used.begin(), pixel);
  for (const std::size_t row : used) {
    const double box = optics.number(row, size), pixel_size = optics.number(row, pixel);
    if (box < 2 || box > kLargestBox || std::fmod(box, 2) != 0)
      optics.fail(row, fmt::format("rlnImageSize must be even, and at most {}", kLargestBox));
    if (pixel_size < 0.01) optics.fail(row, "rlnImagePixelSize must be 0.01 or more");
    if (box != first_box || std::abs(pixel_size / set.pixel_size - 1) > 1e-3)
      optics.fail(
          row, "mixed box sizes or pixel sizes are not implemented; extract all particles alike");
    if (optics.number_or(row, optics.column("rlnImageDimensionality"), 2) != 2)
      optics.fail(row, "rlnImageDimensionality must be 2");
  }
  set.box = static_cast<std::size_t>(first_box);
}

/// Whether a switch is on, or a number or a list of them is not all zeros.
bool is_set(std::string_view value) {
  const bool is_zeros = value.find_first_not_of("0.,+-eE[] ") == std::string_view::npos;
  return !is_zeros && !is_same_name(value, "false") && !is_same_name(value, "no");
}

bool is_not_one(std::string_view value) {
  return !value.starts_with('1') || is_set(value.substr(1));
}

/// Refuses, or warns of, the columns that would change the model and are not implemented.
void check_other_columns(ParticleSet& set, const std::set<std::uint32_t>& used) {
  const StarTable &table = set.table, &optics = set.optics;
  // The place of the first particle, or group in use, whose value has an effect.
  const auto find = [&](const char* label, const auto& has_effect) -> std::optional<std::string> {
    const auto of_groups = optics.column(label), of_particles = table.column(label);
    for (const std::size_t row : used) {
      if (of_groups && has_effect(optics.text(row, *of_groups))) return optics.place(row);
    }
    for (std::size_t row = 0; of_particles && row < table.rows(); ++row) {
      if (has_effect(table.text(row, *of_particles))) return table.place(row);
    }
    return std::nullopt;
  };
  if (const auto place = find("rlnCtfDataAreCtfPremultiplied", is_set))
    throw InvalidArgument(*place + ": rlnCtfDataAreCtfPremultiplied is not implemented");
  set.is_phase_flipped = find("rlnCtfDataArePhaseFlipped", is_set).has_value();
  for (const char* label :
       {"rlnMtfFileName", "rlnBeamTiltX", "rlnBeamTiltY", "rlnOddZernike", "rlnEvenZernike",
        "rlnMagMat00", "rlnMagMat01", "rlnMagMat10", "rlnMagMat11"}) {
    const bool is_factor = is_same_name(label, "rlnMagMat00") || is_same_name(label, "rlnMagMat11");
    if (find(label, is_factor ? is_not_one : is_set))
      set.warnings.push_back(
          fmt::format("{} is not implemented, and is left out of the model", label));
  }
  for (const char* label : {"rlnAnglePsiPrior", "rlnOriginXPrior", "rlnOriginYPrior",
                            "rlnOriginXPriorAngst", "rlnOriginYPriorAngst", "rlnHelicalTubeID"}) {
    if (table.column(label))
      set.warnings.push_back(
          fmt::format("{} is not implemented; all angles and shifts are searched", label));
  }
  for (const char* label : {"rlnPhaseShift", "rlnCtfBfactor", "rlnCtfScalefactor"}) {
    if (optics.column(label))
      set.notes.push_back(
          fmt::format("as in RELION, {} counts in the particles' rows, not in data_optics", label));
  }
  for (const char* label :
       {"rlnImagePixelSize", "rlnVoltage", "rlnSphericalAberration", "rlnAmplitudeContrast"}) {
    if (optics.column(label) && table.column(label))
      set.notes.push_back(
          fmt::format("as in RELION, {} counts in data_optics, not in the particles' rows", label));
  }
}

}  // namespace

std::vector<std::uint32_t> read_optics(ParticleSet& set,
                                       const std::function<std::size_t()>& first_box) {
  if (set.optics.rows() == 0) make_optics(set, first_box());
  Rows rows = join_optics(set.table, set.optics);
  const std::set<std::uint32_t> used(rows.begin(), rows.end());
  check_other_columns(set, used);
  complete_optics(set, rows, first_box);
  read_sizes(set, used);
  return rows;
}

}  // namespace stoker::class2d

#include "files/optics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stoker/error.hpp>

#include "files/mrc.hpp"
#include "files/numbering.hpp"
#include "files/optics_terms.hpp"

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
void make_optics(ParticleSet& set, const BoxOfRow& box_of) {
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
                          std::to_string(box_of(row)), "2"});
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
void complete_optics(ParticleSet& set, const Rows& rows, const BoxOfRow& box_of) {
  const StarTable &table = set.table, &optics = set.optics;
  if (!optics.column("rlnImagePixelSize")) {
    const std::vector<double> sizes = pixel_sizes_of(optics, rows, set.notes);
    add_to_optics(set, rows, "rlnImagePixelSize",
                  sizes.empty() ? particles_pixel_sizes(set) : sizes);
  }
  if (!optics.column("rlnImageSize")) {
    std::map<std::uint32_t, double> by_group;
    std::vector<double> boxes;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (!by_group.contains(rows[row])) by_group[rows[row]] = static_cast<double>(box_of(row));
      boxes.push_back(by_group[rows[row]]);
    }
    add_to_optics(set, rows, "rlnImageSize", boxes);
  }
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
  set.optics_groups.resize(optics.rows());
  set.pixel_size = optics.number(*used.begin(), pixel);
  for (const std::size_t row : used) {
    const double box = optics.number(row, size), pixel_size = optics.number(row, pixel);
    if (box < 2 || box > kLargestBox || std::fmod(box, 2) != 0)
      optics.fail(row, fmt::format("rlnImageSize must be even, and at most {}", kLargestBox));
    if (pixel_size < 0.01) optics.fail(row, "rlnImagePixelSize must be 0.01 or more");
    if (optics.number_or(row, optics.column("rlnImageDimensionality"), 2) != 2)
      optics.fail(row, "rlnImageDimensionality must be 2");
    const bool is_rounded = std::abs(pixel_size / set.pixel_size - 1) <= 1e-3;
    set.optics_groups[row].box = static_cast<std::size_t>(box);
    set.optics_groups[row].pixel_size = is_rounded ? set.pixel_size : pixel_size;
  }
  set.box = set.optics_groups[*used.begin()].box;
  if (!std::ranges::all_of(used, [&](std::size_t row) { return set.is_on_grid(row); })) {
    set.notes.push_back(fmt::format(
        "the optics groups differ in size; all are brought to the first one's {} pixels of {} Å",
        set.box, set.pixel_size));
  }
}

/// Files that other programs convert leave some of a group's terms with the particles. Copies such
/// a column to the optics, or gives the first particle that differs from the others of its group.
std::optional<std::size_t> lift_to_optics(ParticleSet& set, const Rows& rows, const char* label) {
  const StarTable& table = set.table;
  const auto column = table.column(label);
  if (!column || set.optics.column(label)) return std::nullopt;
  std::vector<std::string> by_group(set.optics.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string& value = table.values[row * table.labels.size() + *column];
    std::string& known = by_group[rows[row]];
    if (known.empty()) known = value;
    if (known != value && (!number_in(value) || number_in(value) != number_in(known))) return row;
  }
  std::ranges::replace(by_group, std::string(), table.values[*column]);
  set.optics.set_column(label, std::move(by_group));
  return std::nullopt;
}

void gather_terms(ParticleSet& set, const Rows& rows) {
  const StarTable &table = set.table, &optics = set.optics;
  for (const char* label :
       {"rlnMtfFileName", "rlnBeamTiltX", "rlnBeamTiltY", "rlnOddZernike", "rlnEvenZernike",
        "rlnMagMat00", "rlnMagMat01", "rlnMagMat10", "rlnMagMat11"}) {
    if (optics.column(label) && table.column(label))
      set.notes.push_back(
          fmt::format("as in RELION, {} counts in data_optics, not in the particles' rows", label));
    if (const auto row = lift_to_optics(set, rows, label))
      set.warnings.push_back(
          fmt::format("{}: {} differs within the optics group, and is left out of the model",
                      table.place(*row), label));
  }
  if (optics.column("rlnMtfFileName")) lift_to_optics(set, rows, "rlnMicrographOriginalPixelSize");
  constexpr const char* kPremultiplied = "rlnCtfDataAreCtfPremultiplied";
  if (!table.column(kPremultiplied)) return;
  lift_to_optics(set, rows, kPremultiplied);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (is_premultiplied(table, row) != is_premultiplied(optics, rows[row]))
      table.fail(row, fmt::format("{} differs within the particle's optics group", kPremultiplied));
  }
}

bool is_set(std::string_view value) {
  const bool is_zeros = value.find_first_not_of("0.+-eE ") == std::string_view::npos;
  return !is_zeros && !is_same_name(value, "false") && !is_same_name(value, "no");
}

/// Notes the columns that are not read, or not from where they are.
void check_other_columns(ParticleSet& set, const std::set<std::uint32_t>& used) {
  const StarTable &table = set.table, &optics = set.optics;
  const auto of_groups = optics.column("rlnCtfDataArePhaseFlipped"),
             of_particles = table.column("rlnCtfDataArePhaseFlipped");
  for (const std::size_t row : used)
    set.is_phase_flipped |= of_groups && is_set(optics.text(row, *of_groups));
  for (std::size_t row = 0; of_particles && row < table.rows(); ++row)
    set.is_phase_flipped |= is_set(table.text(row, *of_particles));
  for (const char* label :
       {"rlnOriginXPrior", "rlnOriginYPrior", "rlnOriginXPriorAngst", "rlnOriginYPriorAngst"}) {
    if (table.column(label))
      set.warnings.push_back(fmt::format("{} is not implemented; all shifts are searched", label));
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

std::vector<std::uint32_t> read_optics(ParticleSet& set, const BoxOfRow& box_of) {
  if (set.optics.rows() == 0) make_optics(set, box_of);
  Rows rows = join_optics(set.table, set.optics);
  const std::set<std::uint32_t> used(rows.begin(), rows.end());
  check_other_columns(set, used);
  gather_terms(set, rows);
  complete_optics(set, rows, box_of);
  read_sizes(set, used);
  return rows;
}

}  // namespace stoker::class2d

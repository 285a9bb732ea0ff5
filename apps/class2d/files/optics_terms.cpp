#include "files/optics_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stoker/error.hpp>

namespace stoker::class2d {
namespace {

/// Such as [0.1,-2,3e-4]. It is empty if the column or the value is.
std::vector<double> list_of(const StarTable& optics, std::size_t row, const char* label) {
  const auto column = optics.column(label);
  std::string text(column ? optics.text(row, *column) : "");
  std::erase(text, ' ');
  if (text.empty() || text == "[]" || number_in(text) == 0) return {};
  const auto refuse = [&] {
    optics.fail(row, fmt::format("{} is '{:.60}', not a list of numbers such as [0.5,-2]", label,
                                 optics.text(row, *column)));
  };
  if (!text.starts_with('[') || !text.ends_with(']')) refuse();
  std::vector<double> list;
  for (std::size_t first = 1, end = 0; first < text.size(); first = end + 1) {
    end = std::min(text.find(',', first), text.size() - 1);
    const std::optional<double> number = number_in(text.substr(first, end - first));
    if (!number) refuse();
    list.push_back(*number);
  }
  return list;
}

void add_zernike(const StarTable& optics, std::size_t row, Aberrations::Parity parity,
                 Aberrations& aberrations) {
  const char* label = parity == Aberrations::kOdd ? "rlnOddZernike" : "rlnEvenZernike";
  const std::vector<double> weights = list_of(optics, row, label);
  if (weights.empty()) return;
  if (Aberrations::order_of(weights.size(), parity) > layout::HIGHEST_DEGREE)
    optics.fail(
        row, fmt::format("{} has terms beyond the order {}", label, int{layout::HIGHEST_DEGREE}));
  aberrations.add_zernike(weights, parity);
}

void add_beam_tilt(const StarTable& optics, std::size_t row, Aberrations& aberrations) {
  const double x = optics.number_or(row, optics.column("rlnBeamTiltX"), 0),
               y = optics.number_or(row, optics.column("rlnBeamTiltY"), 0);
  if (x == 0 && y == 0) return;
  const double millimetres = optics.number(row, optics.required("rlnSphericalAberration"));
  aberrations.add_beam_tilt(1e-3 * x, 1e-3 * y, wavelength_of(optics, row), 1e7 * millimetres);
}

Matrix magnification_of(ParticleSet& set, std::size_t row) {
  const StarTable& optics = set.optics;
  constexpr std::array kLabels{"rlnMagMat00", "rlnMagMat01", "rlnMagMat10", "rlnMagMat11"};
  Matrix matrix{};
  for (std::size_t at = 0; at < matrix.size(); ++at)
    matrix[at] = optics.number_or(row, optics.column(kLabels[at]), kIdentity[at]);
  // Joining a refined set to a new one leaves zeros for the groups that had no value.
  if (matrix == Matrix{}) {
    set.notes.push_back(optics.place(row) + ": the magnification is all zeros, and is left out");
    return kIdentity;
  }
  // Within this bound the matrix has an inverse.
  constexpr double kMostDistortion = 0.4;
  for (std::size_t at = 0; at < matrix.size(); ++at) {
    if (std::abs(matrix[at] - kIdentity[at]) > kMostDistortion)
      optics.fail(row, fmt::format("{} must be within {} of {}", kLabels[at], kMostDistortion,
                                   kIdentity[at]));
  }
  return matrix;
}

/// Empty if the row names none.
std::string mtf_name_of(const StarTable& optics, std::size_t row) {
  const auto column = optics.column("rlnMtfFileName");
  const std::string_view name = column ? optics.text(row, *column) : "";
  return is_same_name(name, "None") || number_in(name) == 0 ? "" : std::string(name);
}

void read_mtf(ParticleSet& set, std::size_t row, const std::vector<StarTable>& blocks,
              std::set<std::string>& notes) {
  const StarTable& optics = set.optics;
  OpticsGroup& group = set.optics_groups[row];
  const auto original = optics.column("rlnMicrographOriginalPixelSize");
  if (!original)
    notes.emplace(
        "there is no rlnMicrographOriginalPixelSize, so the MTF is by the images' pixels");
  const double pixel_size = optics.number_or(row, original, group.pixel_size);
  if (pixel_size < 0.01) optics.fail(row, "rlnMicrographOriginalPixelSize must be 0.01 or more");
  group.mtf = Mtf(blocks, pixel_size);
  // Tables often end one step short of Nyquist.
  if (group.mtf.reach() < 0.45 / std::max(group.pixel_size, set.pixel_size))
    notes.insert(fmt::format("{} ends at {:.1f} Å, and its last value stands for the finer shells",
                             blocks[0].file, 1 / group.mtf.reach()));
}

}  // namespace

bool is_premultiplied(const StarTable& table, std::size_t row) {
  const auto column = table.column("rlnCtfDataAreCtfPremultiplied");
  if (!column) return false;
  const std::string_view text = table.text(row, *column);
  if (is_same_name(text, "true") || is_same_name(text, "yes")) return true;
  if (text.empty() || is_same_name(text, "false") || is_same_name(text, "no")) return false;
  return table.number(row, *column) != 0;
}

double wavelength_of(const StarTable& optics, std::size_t row) {
  const double volts = 1e3 * optics.number(row, optics.required("rlnVoltage"));
  if (volts < 1 || volts > 1e7) optics.fail(row, "rlnVoltage must be in kV, from 0.001 to 10000");
  return wavelength_at(volts);
}

void read_optics_terms(ParticleSet& set, bool has_ctf) {
  bool has_premultiplied = false;
  for (std::size_t row = 0; row < set.optics_groups.size(); ++row) {
    OpticsGroup& group = set.optics_groups[row];
    if (group.box == 0) continue;
    group.magnification = magnification_of(set, row);
    add_beam_tilt(set.optics, row, group.aberrations);
    add_zernike(set.optics, row, Aberrations::kOdd, group.aberrations);
    has_premultiplied = has_premultiplied || is_premultiplied(set.optics, row);
    if (!has_ctf) continue;
    add_zernike(set.optics, row, Aberrations::kEven, group.aberrations);
    group.is_premultiplied = is_premultiplied(set.optics, row);
  }
  if (has_premultiplied && !has_ctf)
    set.notes.emplace_back("without --ctf, the averages keep the premultiplied images' CTF");
}

void read_mtfs(ParticleSet& set) {
  std::map<std::string, std::vector<std::size_t>> rows_by_name;
  for (std::size_t row = 0; row < set.optics_groups.size(); ++row) {
    if (set.optics_groups[row].box != 0) rows_by_name[mtf_name_of(set.optics, row)].push_back(row);
  }
  // One MTF for all changes only how sharp the averages are, and RELION runs without its file.
  std::vector<std::string>& of_absence = rows_by_name.size() == 1 ? set.notes : set.warnings;
  rows_by_name.erase("");
  for (const auto& [name, rows] : rows_by_name) {
    std::error_code unreadable;
    if (std::filesystem::exists(name, unreadable)) continue;
    of_absence.push_back(fmt::format(
        "rlnMtfFileName names {:.200}, which is not there, so no MTF is corrected", name));
    return;
  }
  std::set<std::string> notes;
  for (const auto& [name, rows] : rows_by_name) {
    const std::vector<StarTable> blocks = read_star(name);
    for (const std::size_t row : rows) read_mtf(set, row, blocks, notes);
  }
  set.notes.insert(set.notes.end(), notes.begin(), notes.end());
}

}  // namespace stoker::class2d

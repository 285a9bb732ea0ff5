#include <algorithm>
#include <cmath>

#include "tune/report.hpp"
#include "xml_text.hpp"

namespace stoker::cli {
namespace {

constexpr double kLeft = 70;
constexpr double kRight = 780;
constexpr double kFailures = 70;
constexpr double kTop = 90;
constexpr double kBottom = 400;

std::string label(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)"
                     "\n",
                     x, y, anchor, as_xml_text(text));
}

/// Trials from left to right, and milliseconds upwards on a scale of logs.
struct Axes {
  explicit Axes(const std::vector<Trial>& trials) : count(trials.size()) {
    for (const Trial& trial : trials) {
      if (trial.outcome != Outcome::ok) continue;
      low = std::min(low, trial.seconds * 1e3 / 1.1);
      high = std::max(high, trial.seconds * 1e3 * 1.1);
    }
    if (high == 0) std::tie(low, high) = std::pair(1, 10);
  }

  [[nodiscard]] double x(std::size_t trial) const {
    return kLeft +
           (kRight - kLeft) * (static_cast<double>(trial) + 0.5) / static_cast<double>(count);
  }
  [[nodiscard]] double y(double milliseconds) const {
    return kBottom - (kBottom - kTop) * std::log(milliseconds / low) / std::log(high / low);
  }

  [[nodiscard]] std::string draw() const {
    constexpr int kLines = 5;
    std::string svg = label(kLeft - 8, kFailures + 4, "end", "failed");
    for (int line = 0; line <= kLines; ++line) {
      const double time = low * std::pow(high / low, static_cast<double>(line) / kLines);
      svg += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#ddd"/>)", kLeft, y(time), kRight);
      svg += label(kLeft - 8, y(time) + 4, "end", fmt::format("{:.3g}", time));
      const std::size_t trial = (count - 1) * static_cast<std::size_t>(line) / kLines;
      svg += label(x(trial), kBottom + 18, "middle", std::to_string(trial + 1));
    }
    return svg + label((kLeft + kRight) / 2, kBottom + 40, "middle",
                       "Milliseconds for each trial, and the best so far");
  }

  std::size_t count;
  double low = HUGE_VAL;
  double high = 0;
};

}  // namespace

std::string plot_as_svg(const TuningResult& result) {
  const Axes axes(result.trials);
  std::string svg =
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 460" font-family="sans-serif" )"
      R"(font-size="12"><rect width="800" height="460" fill="white"/>)";
  svg += label(kLeft, 24, "start",
               fmt::format("{}: best {:.4g} ms", result.name, result.seconds * 1e3));
  svg += label(kLeft, 42, "start", result.best.text()) + axes.draw();
  std::string best_so_far;
  double best = HUGE_VAL;
  for (std::size_t at = 0; at < result.trials.size(); ++at) {
    const Trial& trial = result.trials[at];
    const bool ok = trial.outcome == Outcome::ok;
    const double y = ok ? axes.y(trial.seconds * 1e3) : kFailures;
    svg += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"><title>{}: {}</title></circle>)"
        "\n",
        axes.x(at), y, ok ? "#4878a8" : "#c03828", as_xml_text(trial.configuration.text()),
        to_string(trial.outcome));
    if (!ok || trial.seconds >= best) continue;
    best_so_far += best_so_far.empty() ? fmt::format("M{:.1f} {:.1f}", axes.x(at), y)
                                       : fmt::format("H{:.1f}V{:.1f}", axes.x(at), y);
    best = trial.seconds;
  }
  if (!best_so_far.empty())
    svg += fmt::format(R"(<path d="{}H{}" fill="none" stroke="#e08820" stroke-width="2"/>)",
                       best_so_far, kRight);
  return svg + "</svg>\n";
}

}  // namespace stoker::cli

#include "tune/model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stoker::tune {
namespace {

/// Nearly all of a search's time is spent here.
void add_multiple(std::vector<float>& sums, double factor, const std::vector<float>& terms) {
  const auto narrow = static_cast<float>(factor);
  float* to = sums.data();
  const float* from = terms.data();
  const std::size_t count = sums.size();
#pragma omp simd
  for (std::size_t at = 0; at < count; ++at) to[at] += narrow * from[at];
}

}  // namespace

std::vector<double> Model::likeness_to_tried(const Point& point) const {
  std::vector<double> alike;
  alike.reserve(tried_.size() + 1);
  for (const std::size_t place : tried_) alike.push_back(similarity(point, pool_[place]));
  return alike;
}

void Model::add_to_pool(Point point) {
  const std::vector<double> projection = factor_.solve(likeness_to_tried(point));
  double unexplained = 1;
  for (std::size_t row = 0; row < projection.size(); ++row) {
    projections_[row].push_back(static_cast<float>(projection[row]));
    unexplained -= projection[row] * projection[row];
  }
  unexplained_.push_back(static_cast<float>(unexplained));
  pool_.push_back(std::move(point));
}

void Model::add_tried(std::size_t place) {
  const Point& point = pool_[place];
  std::vector<double> alike = likeness_to_tried(point);
  alike.push_back(1 + similarity.noise());
  factor_.grow(std::move(alike));
  tried_.push_back(place);

  std::vector<std::vector<float>> factors;
  for (std::size_t parameter = 0; parameter < point.size(); ++parameter)
    factors.push_back(similarity.factors(parameter, point[parameter]));
  std::vector<float> projection(pool_.size(), 1);
  for (std::size_t at = 0; at < pool_.size(); ++at) {
    for (std::size_t parameter = 0; parameter < point.size(); ++parameter)
      projection[at] *= factors[parameter][pool_[at][parameter]];
  }
  const std::vector<double>& row = factor_.rows.back();
  for (std::size_t earlier = 0; earlier < projections_.size(); ++earlier)
    add_multiple(projection, -row[earlier], projections_[earlier]);
  for (std::size_t at = 0; at < pool_.size(); ++at) {
    projection[at] /= static_cast<float>(row.back());
    unexplained_[at] -= projection[at] * projection[at];
  }
  projections_.push_back(std::move(projection));
}

void Model::forget_tried() {
  tried_.clear();
  factor_.rows.clear();
  projections_.clear();
  std::ranges::fill(unexplained_, 1);
}

Model::Forecast Model::forecast(std::vector<double> scores) const {
  const std::vector<double> news = factor_.solve(std::move(scores));
  Forecast forecast{std::vector<float>(pool_.size()), unexplained_};
  double variance = 0;
  for (std::size_t row = 0; row < news.size(); ++row) {
    add_multiple(forecast.means, news[row], projections_[row]);
    variance += news[row] * news[row] / static_cast<double>(news.size());
  }
  for (float& deviation : forecast.deviations)
    deviation = std::sqrt(std::max(static_cast<float>(variance) * deviation, 1e-12F));
  return forecast;
}

}  // namespace stoker::tune

#include "host/reference/space.hpp"

namespace wavesmith::host {
namespace {

std::vector<size_t> ordered(IndexSet set, const std::vector<int64_t>& sizes) {
  constexpr int64_t short_run = 16;
  std::vector<size_t> indices;
  for (size_t index = 0; index < sizes.size(); ++index)
    if (set[index])
      indices.push_back(index);
  std::ranges::stable_sort(indices, {}, [&](size_t i) { return std::min(sizes[i], short_run); });
  return indices;
}

} // namespace

double points_of(IndexSet indices, const std::vector<int64_t>& sizes) {
  double count = 1;
  for (size_t index = 0; index < sizes.size(); ++index)
    count *= indices[index] ? static_cast<double>(sizes[index]) : 1;
  return count;
}

Space::Space(std::vector<size_t> indices, const std::vector<int64_t>& sizes)
    : indices_(std::move(indices)) {
  for (const size_t index : indices_) {
    sizes_.push_back(sizes[index]);
    set_.set(index);
  }
  const double count = points_of(set_, sizes);
  if (count > 0x1p53)
    refuse("these sizes give {:.4g} points, which is too many to check", count);
  count_ = static_cast<int64_t>(count);
}

Space::Space(IndexSet indices, const std::vector<int64_t>& sizes)
    : Space(ordered(indices, sizes), sizes) {}

std::vector<Axis> Space::axes(int64_t stride) const {
  std::vector<Axis> result;
  for (size_t i = indices_.size(); i-- > 0;) {
    result.push_back({indices_[i], 1, stride});
    stride *= count_ == 0 ? 0 : sizes_[i];
  }
  return result;
}

void Space::move_to(int64_t point, Cursor& cursor) const {
  for (size_t i = indices_.size(); i-- > 0;) {
    cursor[indices_[i]] = point % sizes_[i];
    point /= sizes_[i];
  }
}

void require_few_terms(const Space& all, const Space& each) {
  constexpr double max_terms = 0x1p38;
  if (const double terms = static_cast<double>(all.count()) * static_cast<double>(each.count());
      terms > max_terms)
    refuse("these sizes give {:.4g} terms in all, and at most {:.4g} can be checked outside a "
           "matrix product; use smaller sizes",
           terms, max_terms);
}

} // namespace wavesmith::host

// Whether an access can move several of a lane's elements with one instruction.
#pragma once

#include <wavesmith/target.hpp>
#include <wavesmith/tiles.hpp>

namespace wavesmith {

/// Looks at an access in vectors of `width` neighbouring elements of its tile.
class Vectors {
public:
  Vectors(Op access, int64_t width) : access_(access), width_(width), elements_(width) {
    const std::vector<Coord> dims = dims_of(access.connection("tile"));
    // A vector takes whole trailing dims, and then a factor of the one before them.
    int64_t covered = 1;
    for (auto dim = dims.rbegin(); dim != dims.rend() && covered < width; ++dim) {
      const int64_t taken = std::min(dim->static_size(), width / covered);
      if (open_dims(access, {*dim}).empty() || dim->static_size() % taken != 0)
        break;
      const Expr start = taken == dim->static_size() ? Expr(*dim).like(0) : *dim * taken;
      for (int64_t element = 0; element < width; ++element)
        elements_[element].emplace_back(*dim, start + element / covered % taken);
      covered *= taken;
    }
    divides_tile_ = covered == width;
  }

  /// In LDS, each vector is contiguous and aligned.
  bool suit_lds() const {
    const Expr position = access_.resolve("position");
    return divides_tile_ && advances(position, 1) && first(position).is_multiple_of(width_) &&
           access_.connection("lds").get("size").integer() % width_ == 0;
  }

  /// In the tensor, each vector is contiguous, masked all or not at all, and aligned enough.
  bool suit_tensor(bool must_be_aligned) const {
    const Coord tensor = access_.connection("tensor");
    const std::vector<Expr> strides = tensor.get("strides").exprs();
    if (!divides_tile_ || strides.empty() || !strides.back().is(1))
      return false;
    const std::vector<Expr> index = access_.get("index").exprs();
    Expr offset = strides.back().like(0);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const Expr resolved = access_.resolve(index[axis]);
      if (!advances(resolved, axis + 1 == index.size() ? 1 : 0))
        return false;
      offset = offset + first(resolved) * strides[axis];
    }
    const bool ends_whole = tensor.get("sizes").exprs().back().is_multiple_of(width_) ||
                            access_.get("whole").integer_or(1) % width_ == 0;
    const bool masked_alike =
        is_inside(access_, index.size() - 1) ||
        (ends_whole && first(access_.resolve(index.back())).is_multiple_of(width_));
    const int64_t bytes = bytes_of(tensor.type(), width_);
    const bool aligned =
        access_.get("aligned").integer_or(1) % bytes == 0
            ? first(access_.resolve(index.back())).is_multiple_of(width_)
            : offset.is_multiple_of(width_) && tensor.get("base").expr().is_multiple_of(bytes);
    return masked_alike && (aligned || !must_be_aligned);
  }

  /// A resolved index at the first element of a vector.
  Expr first(Expr index) const { return substitute(index, elements_[0]); }

private:
  bool advances(Expr index, int64_t step) const {
    for (int64_t element = 1; element < width_; ++element)
      if (!(substitute(index, elements_[element]) - first(index)).is(element * step))
        return false;
    return true;
  }

  Op access_;
  int64_t width_;
  std::vector<Substitution> elements_;
  bool divides_tile_ = false;
};

} // namespace wavesmith

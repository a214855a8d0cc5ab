// Whether an access can move several of a lane's elements with one instruction.
#pragma once

#include <wavesmith/draft/distribute.hpp>

#include <ranges>

namespace wavesmith {

/// What each instruction of an access moves, and should be aligned to.
inline int64_t instruction_bytes(ws_type type, int64_t width) {
  return std::max<int64_t>(bytes_of(type, width) / (bit_size(type) == 6 ? 3 : 1), 1);
}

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
    divides_tile_ = covered == width && width % group_size(access.connection("tile").type()) == 0;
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
    if (!divides_tile_ || strides.empty() || !strides.back().is(1) || has_index_from_tile())
      return false;
    if (access_.get("valid") && !is_constant(access_.resolve("valid")))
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
    const Expr column = first(access_.resolve(index.back()));
    const bool masked_alike = is_inside(access_, index.size() - 1) ||
                              access_.get("overrun").integer_or(1) >= width_ ||
                              (ends_whole && column.is_multiple_of(width_));
    const int64_t bytes = instruction_bytes(tensor.type(), width_);
    const bool aligned =
        access_.get("aligned").integer_or(1) % bytes == 0
            ? column.is_multiple_of(width_)
            : offset.is_multiple_of(width_) && tensor.get("base").expr().is_multiple_of(bytes);
    const bool starts_on_byte = offset.is_multiple_of(group_size(tensor.type()));
    return masked_alike && starts_on_byte && (aligned || !must_be_aligned);
  }

  /// A resolved index at the first element of a vector.
  Expr first(Expr index) const { return substitute(index, elements_[0]); }

private:
  /// Such an index differs between elements without mentioning their dims.
  bool has_index_from_tile() const {
    return std::ranges::any_of(access_.get("index").exprs(), [](Expr entry) {
      return !of_kind(references(entry), "WaveTile").empty();
    });
  }

  bool is_constant(Expr value) const {
    return std::ranges::all_of(elements_, [&](const Substitution& element) {
      return substitute(value, element) == first(value);
    });
  }

  bool advances(Expr index, int64_t step) const {
    const Expr start = first(index);
    for (int64_t element = 1; element < width_; ++element)
      if (!(substitute(index, elements_[element]) - start).is(element * step))
        return false;
    return true;
  }

  Op access_;
  int64_t width_;
  std::vector<Substitution> elements_;
  bool divides_tile_ = false;
};

namespace detail {

/// The last dims of an access's tile that make up `width` elements, the last first, and how many
/// values each contributes. Empty if they do not come to that.
inline std::vector<std::pair<Coord, int64_t>> exchanged_dims(Op load, int64_t width) {
  const std::vector<Coord> dims = dims_of(load.connection("tile"));
  std::vector<std::pair<Coord, int64_t>> taken;
  for (const Coord dim : std::views::reverse(dims)) {
    const int64_t count = std::min(dim.static_size(), width);
    if (dim.static_size() % count != 0 || width % count != 0)
      break;
    taken.emplace_back(dim, count);
    if (width /= count; width == 1)
      return taken;
  }
  return {};
}

} // namespace detail

/// For an LDS load that is to use an exchanging read: the position of one element that a lane must
/// fetch, which is that of the lane and element that receive it. If `at` leaves the dims of the
/// exchange open, the first of them counts whole vectors in the result.
inline Expr fetched_position(Op load, const ExchangingRead& read, int64_t element) {
  const Graph graph(load.context());
  const Coord lane = lane_of(graph);
  auto [to_lane, to_element] = read.destination(lane, graph.integer(element));

  Bindings bindings = bindings_of(load);
  for (auto& [dimension, value] : bindings)
    value = follow_edges(value);
  for (const auto& [dim, count] : detail::exchanged_dims(load, read.width())) {
    auto bound = std::ranges::find(bindings, dim, &Bindings::value_type::first);
    if (bound == bindings.end())
      bound =
          bindings.emplace(bound, dim, dim.static_size() == count ? graph.integer(0) : dim * count);
    bound->second = bound->second + to_element % count;
    to_element = to_element / count;
  }
  bindings.emplace_back(lane, to_lane);
  return substitute(laid_out(load.connection("tile"), load.get("position").expr()),
                    as_substitution(bindings));
}

/// Whether each lane's fetch would be one aligned vector.
inline bool suits_exchange(Op load, const ExchangingRead& read) {
  const auto dims = detail::exchanged_dims(load, read.width());
  const auto is_fixed = [&](const auto& dim) { return open_dims(load, {dim.first}).empty(); };
  if (read.bits() != bit_size(load.connection("tile").type()) || dims.empty() ||
      std::ranges::any_of(dims, is_fixed) ||
      load.connection("lds").get("size").integer() % read.width() != 0)
    return false;
  const Expr first = fetched_position(load, read, 0);
  for (int64_t element = 1; element < read.width(); ++element)
    if (!(fetched_position(load, read, element) - first).is(element))
      return false;
  return first.is_multiple_of(read.width());
}

/// Whether neighbouring elements of a fetch stay neighbours, as they do not in a transposing read.
inline bool keeps_neighbours(Graph graph, const ExchangingRead& read) {
  const Expr zero = graph.integer(0);
  return read.destination(zero, zero)[0] == read.destination(zero, graph.integer(1))[0];
}

/// When a tensor's address and outer strides are all multiples of `bytes`.
inline Expr has_aligned_rows(Coord tensor, int64_t bytes) {
  const std::vector<Expr> strides = tensor.get("strides").exprs();
  Expr aligned = equal(tensor.get("base").expr() % bytes, 0);
  for (size_t axis = 0; axis + 1 < strides.size(); ++axis)
    aligned = aligned & equal(strides[axis] * bit_size(tensor.type()) % (bytes * 8), 0);
  return aligned;
}

struct WideAccess {
  int64_t width;
  std::optional<ExchangingRead> exchange;
};

/// The most elements that one instruction can provably move for an access, and how.
inline WideAccess widest_access(Op access) {
  const Graph graph(access.context());
  const Target target(graph);
  const bool is_global = is_global_access(access);
  const char* memory = is_global ? "global" : "lds";
  const bool must_be_aligned = !target[memory]["unaligned_access"].boolean_or(false);
  const ws_type type = access.connection("tile").type();
  WideAccess widest{widest_vector(graph, memory, type)};
  for (; widest.width > 1; widest.width /= 2) {
    if (access.is("LoadTileDirect2LDS") &&
        !is_in(target[memory]["direct_to_lds_bytes"].integers(), bytes_of(type, widest.width)))
      continue;
    const Vectors vectors(access, widest.width);
    if ((!is_global || vectors.suit_tensor(must_be_aligned)) &&
        (!access.connection("lds") || vectors.suit_lds()))
      break;
  }
  if (access.is("LoadLDSTile"))
    for (const ExchangingRead& read : target.exchanging_reads())
      if (read.width() > widest.width && suits_exchange(access, read))
        widest = {read.width(), read};
  return widest;
}

} // namespace wavesmith

// Turns the nodes of one statement into terms. Each reduction is worked out on the way, once for
// each value of its free indices.
#pragma once

#include "host/reference/liberties.hpp"
#include "host/reference/product.hpp"
#include "host/reference/reference.hpp"

#include <functional>

namespace wavesmith::host {

/// What all statements share.
struct SharedInputs {
  const formula::Signature& signature;
  const ReferenceInputs& inputs;
  Liberties liberties;
  /// What an earlier statement gave, in row-major order.
  std::function<Array(const formula::Statement&, bool may_flush)> result_of;

  int64_t size_of(const formula::Index& extent) const;
  /// Of a tensor or a temporary, with no gaps.
  std::vector<Dimension> dense_shape(std::string_view name) const;
};

/// Throughout, `may_flush` says that the value is an operand of a sum that flushes.
class Translator {
public:
  Translator(const SharedInputs& shared, const formula::Statement& statement);

  /// Of each index in a Cursor.
  const std::vector<int64_t>& sizes() const { return sizes_; }
  Space space() const;

  Term value(const formula::Node& node, bool may_flush);
  Term condition(const formula::Node& node) { return as(WS_BOOL, node, false); }
  Term subscript(const formula::Node& node);

private:
  using Node = formula::Node;

  size_t place_of(const std::string& index) const;
  size_t block_place_of(const std::string& index) const;
  Term index_value(const std::string& name) const;
  double leaf_value(const Node& node) const;
  bool is_zeroed(const Node& node) const;
  double flushed_below(ws_type type, bool may_flush) const;

  Term as(ws_type type, const Node& node, bool may_flush);
  Term access(const Node& node, bool may_flush);
  Term operation(const Node& node, bool may_flush);

  Term reduction(const Node& node);
  std::optional<Term> kept_terms(const Node& node);
  Term total(const Node& node, const std::optional<Term>& kept, const Space& over);
  Term extreme(const Node& node, const std::optional<Term>& kept, const Space& over);
  void collect(const Node& node, const Node& sum, bool is_open, std::vector<Factor>& factors);
  void find_narrowings(const Node& node, std::vector<Narrowing>& found) const;
  bool is_compound(const Node& node) const;
  bool repeats_elements(const formula::Node& factor, const formula::Node& sum) const;
  bool has_random_signs(const Node& factor, const Node& sum) const;

  const SharedInputs& shared_;
  const formula::Signature& signature_;
  const formula::Statement& statement_;
  std::vector<int64_t> sizes_;
  /// The length of a block, for each index that the statement takes by blocks. The index's own
  /// place in a Cursor then counts within the block.
  std::map<std::string, int64_t> blocks_;
  IndexSet reduced_; ///< by the reductions around the node in hand
};

} // namespace wavesmith::host

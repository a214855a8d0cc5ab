// The places in a formula where a kernel may depart from its text, so that the bound must be wider.
// Nothing here changes an expected value. docs/kernel-files.md lists the rewrites.
#pragma once

#include <wavesmith/draft/formula/signature.hpp>

#include <set>

namespace wavesmith::host {

inline bool is_sum(const formula::Node& node) {
  return node.kind == formula::Kind::Sum || node.kind == formula::Kind::Mean;
}

/// The inputs that a node depends on, through earlier statements too.
std::set<std::string> inputs_of(const formula::Signature& formula, const formula::Node& node);

class Liberties {
public:
  explicit Liberties(const formula::Signature& formula);

  /// Whether it is a multiple of the exponential of something that holds a maximum or a minimum,
  /// for which a sum may use the running one.
  bool is_rescalable(const formula::Node& node) const { return rescalable_.contains(&node); }
  /// The same, for a node whose value reaches a sum.
  bool is_rescaled(const formula::Node& node) const {
    return is_rescalable(node) && summed_.contains(&node);
  }
  bool is_exponent(const formula::Node& node) const { return exponents_.contains(&node); }
  /// The sums and means that are subtracted from the terms of another, as in a variance. Those of
  /// parts may be merged.
  const std::set<const formula::Node*>& centres() const { return centres_; }

private:
  using Nodes = std::set<const formula::Node*>;

  /// What an access stands for, or else the node itself.
  const formula::Node& resolved(const formula::Node& node) const;
  void note_sources(const formula::Node& node);
  void note_uses(const formula::Node& node, bool is_summed);

  const formula::Signature& formula_;
  Nodes with_extreme_;
  Nodes rescalable_;
  Nodes summed_;
  Nodes exponents_;
  Nodes centres_;
};

} // namespace wavesmith::host

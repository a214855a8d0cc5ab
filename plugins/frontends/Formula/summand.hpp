// Decides which factors of a sum's term stay in the sum, and which multiply its total.
#pragma once

#include <wavesmith/draft/formula/formula.hpp>

namespace wavesmith::frontend {

using Nodes = std::vector<const formula::Node*>;

struct Summand {
  struct Constant {
    const formula::Node* node;
    bool divides;
  };

  Nodes factors; ///< at least one; they vary from term to term
  bool is_negated = false;
  std::vector<Constant> constants; ///< to be applied to the total, in this order
  ws_type type;                    ///< in which they are applied
};

/// The factors of an unbracketed product have no order. Brackets and temporaries are opened only
/// where the types prove that nothing can overflow or vanish, if need be by applying the constants
/// in f64.
Summand take_apart(const formula::Formula& formula, const formula::Node& sum, bool has_f64);

/// The factors of an unbracketed product, just as they are written.
Nodes factors_of(const formula::Node& term);

} // namespace wavesmith::frontend

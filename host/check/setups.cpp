#include "host/check/setups.hpp"

#include "host/check/usage.hpp"
#include "host/roofline/work.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <fmt/format.h>

namespace wavesmith::host {
namespace {

bool has_random_place(const Layout& layout) {
  return !layout.tensor.is_output && !layout.sizes.empty();
}

bool has_same_strides(const Problem& one, const Problem& other) {
  return std::ranges::equal(one.tensors, other.tensors, {}, &Layout::strides, &Layout::strides);
}

double operations_of(const Problem& problem) {
  return count_work(problem, draw_scalars(problem, Numbers::Whole)).rated_operations;
}

/// Given data may be too regular to show a fault, and gets the bound of the worst case.
void add_stand_ins(const Problem& given, const Problem& random, std::vector<Setup>& setups) {
  const auto is_filled = [](const Layout& layout) {
    return has_random_place(layout) && layout.fill;
  };
  const bool has_fill = std::ranges::any_of(given.tensors, is_filled);
  if (has_fill)
    setups.push_back({"random whole numbers", padded(random, {}), Numbers::Whole});
  if (has_fill || std::ranges::any_of(given.tensors,
                                      [](const Layout& layout) { return layout.input != nullptr; }))
    setups.push_back({"random reals", random, Numbers::Real});
}

/// Slow paths need an exact check too. A trial with a zero serves, if it leaves the work to be
/// done.
std::vector<Setup> whole_variations(const Problem& random) {
  const Problem aligned = padded(random, {});
  const Problem odd = padded(random, {.odd = true});
  const std::vector<std::string> factors = open_factors(random);
  std::vector<Setup> setups;
  bool needs_odd = !has_same_strides(odd, aligned);
  for (const std::string& factor : factors) {
    setups.push_back(zeroed_setup(odd, {factor}, Numbers::Whole));
    needs_odd = needs_odd && operations_of(setups.back().problem) < operations_of(odd);
  }
  if (factors.size() > 1)
    setups.push_back(zeroed_setup(aligned, factors, Numbers::Whole));
  if (needs_odd)
    setups.push_back({"odd strides", odd, Numbers::Whole});
  return setups;
}

} // namespace

Setup whole_setup(const Problem& problem) {
  return {"whole numbers", padded(problem, {}), Numbers::Whole};
}

Setup real_setup(const Problem& problem) { return {"reals", problem, Numbers::Real}; }

std::vector<Setup> further_setups(const Problem& problem) {
  const Problem random = with_random_inputs(problem);
  std::vector<Setup> setups;
  add_stand_ins(problem, random, setups);
  // A runner takes the order of waves and its addresses from the seed.
  uint32_t seed = problem.seed;
  for (Setup& setup : whole_variations(random))
    setups.emplace_back(std::move(setup)).problem.seed = ++seed;
  if (!centred_inputs(problem.signature).empty())
    setups.push_back({"large mean", random, Numbers::Offset});
  if (!weighted_inputs(problem).empty())
    setups.push_back({"sparse", random, Numbers::Sparse});
  setups.push_back({"wide range", random, Numbers::Wide});
  return setups;
}

Problem with_random_inputs(Problem problem) {
  for (Layout& layout : problem.tensors) {
    if (has_random_place(layout))
      layout.fill.reset();
    layout.input.reset();
    layout.output_file.clear();
  }
  return problem;
}

std::vector<std::string> open_factors(const Problem& problem) {
  std::vector<std::string> names;
  const auto add = [&](const auto& factor) {
    if (round_to(factor.type, 0) == 0)
      names.push_back(factor.name);
  };
  for (size_t i = 0; i < problem.scalars.size(); ++i)
    if (!problem.scalars[i])
      add(problem.signature.scalars[i]);
  for (const Layout& layout : problem.tensors)
    if (layout.tensor.indices.empty() && !layout.tensor.is_output && !layout.fill &&
        !layout.is_null)
      add(layout.tensor);
  return names;
}

Setup zeroed_setup(Problem problem, const std::vector<std::string>& zeros, Numbers numbers) {
  for (size_t i = 0; i < problem.scalars.size(); ++i)
    if (formula::has(zeros, problem.signature.scalars[i].name))
      problem.scalars[i] = 0;
  for (Layout& layout : problem.tensors)
    if (formula::has(zeros, layout.tensor.name))
      layout.fill = 0;
  const char* plain = numbers == Numbers::Whole ? "whole numbers" : "reals";
  return {zeros.empty() ? plain : fmt::format("{} = 0", fmt::join(zeros, " = ")),
          std::move(problem), numbers};
}

std::string flags_for(const Problem& tried, const Problem& asked) {
  std::vector<std::string> flags;
  if (const std::string sizes = sizes_text(tried); !sizes.empty())
    flags.push_back("--size " + sizes);
  for (size_t i = 0; i < tried.scalars.size(); ++i)
    if (tried.scalars[i] && !asked.scalars[i])
      flags.push_back(fmt::format("--arg {}=0", tried.signature.scalars[i].name));
  for (size_t i = 0; i < tried.tensors.size(); ++i) {
    const Layout& layout = tried.tensors[i];
    const std::string& name = layout.tensor.name;
    if (layout.fill && !asked.tensors[i].fill)
      flags.push_back(fmt::format("--fill {}=0", name));
    if (layout.outer_rank() != 0 && !layout.has_given_strides && !tried.signature.dense)
      flags.push_back(fmt::format("--stride {}={}", name, fmt::join(layout.outer_strides(), ",")));
    if (layout.offset != 0 && !layout.has_given_offset)
      flags.push_back(fmt::format("--offset {}={}", name, layout.offset));
  }
  flags.push_back(fmt::format("--seed {}", tried.seed));
  return fmt::to_string(fmt::join(flags, " "));
}

} // namespace wavesmith::host

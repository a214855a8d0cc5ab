#include "host/job/variants.hpp"

#include "core/abi/context.hpp"
#include "host/flags/assignments.hpp"

namespace wavesmith::host {
namespace {

Variant at_size(const SizeRange& range, int64_t size, std::string when, const Flags& flags) {
  Variant variant{flags, std::move(when)};
  variant.flags.for_sizes = range.others;
  variant.flags.for_sizes.push_back(fmt::format("{}={}", range.size, size));
  return variant;
}

void check_condition(const core::Setting& when, const formula::Signature& signature) {
  const core::Context context;
  for (const formula::Size& size : signature.sizes)
    context.graph().add_coordinate("Parameter", size.name, {{"type", "i64"}});
  Expr condition;
  try {
    condition = context.graph().parse(when.string());
  } catch (const Error& error) {
    when.refuse("in 'when': {}", error.what());
  }
  if (condition.type() != WS_BOOL)
    when.refuse("'when' takes a condition on sizes, such as \"m <= 16\"");
}

} // namespace

std::vector<std::string> size_words(const formula::Signature& signature,
                                    const core::Setting& table) {
  table.allow_only(names_of(signature.indices));
  std::vector<std::string> words;
  for (const core::Setting& size : table.table())
    words.push_back(size.kind == WS_VALUE_STRING && size.text.find("..") != std::string::npos
                        ? size.key + "=" + size.text
                        : fmt::format("{}={}", size.key, size.integer(0, INT32_MAX)));
  return words;
}

std::optional<SizeRange> range_in(const std::vector<std::string>& for_sizes,
                                  const formula::Signature& signature) {
  std::optional<SizeRange> range;
  std::vector<std::string> others;
  for (const Assignment& size :
       parse_assignments("--for-size", for_sizes, names_of(signature.indices), "index")) {
    const size_t dots = size.value.find("..");
    if (dots == std::string::npos) {
      others.push_back(size.name + "=" + size.value);
      continue;
    }
    const auto end = [&](std::string digits) {
      return Assignment{size.flag, size.name, std::move(digits)}.integer(INT32_MAX);
    };
    if (range)
      size.refuse("only one size can have a range, and {} has one", range->size);
    const formula::Index extent = signature.extent_of({size.name});
    if (extent.divisor != 1 || find_named(signature.sizes, extent.name)->fixed)
      size.refuse("that size is not free to vary");
    range = {extent.name, end(size.value.substr(0, dots)), end(size.value.substr(dots + 2))};
    if (range->least > range->most)
      size.refuse("a range goes from its least size to its most");
  }
  if (range)
    range->others = std::move(others);
  return range;
}

std::vector<Variant> variants_of(const SizeRange& range, Value plan, const Flags& flags) {
  constexpr int64_t spread = 2;
  std::vector<Variant> variants;
  for (const Value entry : plan.items())
    variants.push_back(at_size(range, entry["size"].integer(), entry["when"].expr().text(), flags));
  if (plan)
    return variants;
  for (int64_t size = range.most; variants.empty() || size >= std::max<int64_t>(range.least, 1);
       size /= spread) {
    const bool is_least = size / spread < std::max<int64_t>(range.least, 1);
    variants.push_back(at_size(
        range, size,
        fmt::format("{} && {}",
                    is_least ? "true" : fmt::format("{} < {}", size / spread, range.size),
                    size == range.most ? "true" : fmt::format("{} <= {}", range.size, size)),
        flags));
  }
  return variants;
}

std::vector<Variant> variants_of(const core::Pipeline& pipeline, const Flags& flags,
                                 const formula::Signature& signature) {
  std::vector<Variant> variants;
  std::string none_so_far = "true";
  for (const core::Setting& table : pipeline.variants) {
    table.allow_only({"when", "pipeline"});
    const core::Setting* when = table.find("when");
    if ((when == nullptr) != (&table == &pipeline.variants.back()))
      table.refuse("each variant needs a 'when', but for the last, which takes all other sizes");
    if (variants.size() == most_variants)
      table.refuse("a kernel has at most {} variants", most_variants);
    const std::string own = when != nullptr ? when->string() : "true";
    if (when != nullptr)
      check_condition(*when, signature);
    Variant& variant = variants.emplace_back(flags, fmt::format("{} && ({}\n)", none_so_far, own));
    const core::Setting& name = table.at("pipeline");
    variant.flags.pipeline =
        core::is_path(name.string()) ? core::path_in(name).string() : name.text;
    none_so_far += fmt::format(" && !({}\n)", own);
  }
  return variants;
}

} // namespace wavesmith::host

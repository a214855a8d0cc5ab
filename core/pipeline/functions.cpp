#include "core/pipeline/functions.hpp"

#include "core/expr/opcodes.hpp"
#include "core/graph/values.hpp"

#include <wavesmith/draft/formula/parser.hpp>

#include <cmath>

namespace wavesmith::core {
namespace {

bool is_built_in(std::string_view name) {
  return find_type(name) || name == "stride" ||
         std::ranges::count(formula::functions, name, &formula::Function::name) != 0 ||
         std::ranges::count(opcode_table, name, &OpcodeInfo::spelling) != 0;
}

void check_function(const ws_function& function) {
  if (function.name == nullptr || function.definition == nullptr || function.reference == nullptr)
    refuse("each of its functions needs a name, a definition and a reference");
  if (!is_plain_name(function.name) || is_built_in(function.name))
    refuse("'{}' cannot name a function: it is built in, or no plain name", function.name);
  if (function.arity < 1 || function.arity > 2)
    refuse("its function {} must take one argument or two", function.name);
  for (const double bound : {function.ulps, function.absolute_error})
    if (!std::isfinite(bound) || bound < 0)
      refuse("the error bounds of its function {} must be finite, and not negative", function.name);
}

} // namespace

void check_functions(const Plugin& plugin) {
  if (plugin.descriptor.function_count != 0 && plugin.descriptor.functions == nullptr)
    refuse("its descriptor's 'functions' is null");
  std::ranges::for_each(plugin.functions(), check_function);
}

std::optional<FoundFunction> find_function(Loader& loader, const std::vector<std::string>& plugins,
                                           const std::string& name) {
  std::optional<FoundFunction> found;
  for (const std::string& plugin : plugins) {
    if (!loader.is_foreign(plugin))
      continue;
    for (const ws_function& function : loader.get(plugin, "the function " + name).functions()) {
      if (function.name != name)
        continue;
      if (found && found->plugin != plugin)
        refuse("both {} and {} have a function {}", found->plugin, plugin, name);
      found = {plugin, &function};
    }
  }
  return found;
}

} // namespace wavesmith::core

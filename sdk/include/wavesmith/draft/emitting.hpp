// What every emitter needs: a kernel's symbol, the layout of its arguments, its LDS and its launch.
#pragma once

#include <wavesmith/draft/arguments.hpp>
#include <wavesmith/target.hpp>

#include <fmt/format.h>

namespace wavesmith {

/// Of the graph's kernels, counted from 0. The name stands in code as it is, so it may be nothing
/// but a name.
inline std::string symbol_for(Graph graph, size_t kernel) {
  const Value given = graph.root().get("name");
  const std::string name(given ? given.string() : "kernel");
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  if (name.empty() || is_digit(name[0]) || !std::ranges::all_of(name, is_allowed))
    refuse("the name \"{}\" cannot be a symbol: use letters, digits and _, and no digit first",
           name);
  return kernel == 0 ? name : fmt::format("{}_{}", name, kernel + 1);
}

struct PassedArgument {
  Coord coordinate;
  std::string_view type; ///< "ptr", "u32" and so on
  int offset;
  int bytes;
};

/// The 8-byte ones come first, so that there are no gaps.
inline std::vector<PassedArgument> lay_out_arguments(Op kernel) {
  std::vector<PassedArgument> arguments;
  for (const Coord argument : arguments_of(kernel)) {
    const std::string_view type = argument.get("type").string();
    arguments.push_back({argument, type, 0, static_cast<int>(4 * registers_for(type))});
  }
  std::ranges::stable_sort(arguments, std::greater(), &PassedArgument::bytes);
  for (int offset = 0; PassedArgument& argument : arguments)
    argument.offset = std::exchange(offset, offset + argument.bytes);
  return arguments;
}

/// Where the last of a kernel's buffers ends. Refuses more than the target has.
inline int64_t lds_in_use(const std::vector<Coord>& buffers, const Target& target) {
  int64_t end = 0;
  std::vector<std::string> shares;
  std::set<std::string_view> options;
  for (const Coord buffer : buffers) {
    end = std::max(end, buffer.get("address").integer_or(0) + lds_bytes(buffer));
    shares.push_back(fmt::format("{} in %{}", lds_bytes(buffer), buffer.name()));
    if (const Value option = buffer.get("sized_by"))
      options.insert(option.string());
  }
  if (const int64_t most = target["lds"]["bytes"].integer(); end > most)
    refuse("out of LDS: a workgroup can have {} bytes, and {} are in use ({}){}{}", most, end,
           fmt::join(shares, ", "), options.empty() ? "" : "; lower ", fmt::join(options, " or "));
  return end;
}

/// For Graph::emit_launch, with the arguments as lay_out_arguments() has them.
inline Fields launch_of(Op kernel, const std::string& symbol, int64_t dynamic_lds) {
  const Graph graph(kernel.context());
  std::vector<Expr> grid;
  for (const Expr size : kernel.get("grid").exprs())
    grid.push_back(kernel.resolve(size));
  grid.resize(3, graph.integer(1));
  // Launchers then skip it without working out its arguments.
  const bool is_optional = grid[0].opcode() == WS_SELECT && grid[0].operand(2).is(0);
  const Expr when = is_optional ? grid[0].operand(0) : Expr();
  grid[0] = is_optional ? grid[0].operand(1) : grid[0];
  std::vector<Fields> arguments;
  for (const PassedArgument& argument : lay_out_arguments(kernel))
    arguments.push_back({{"offset", argument.offset},
                         {"type", argument.type},
                         {"value", kernel.resolve(argument.coordinate.get("value").expr())}});
  const int64_t lanes = kernel.get("waves").integer() * Target(graph).wave_size();
  Fields launch{{"symbol", symbol},
                {"workgroup", std::vector<int64_t>{lanes, 1, 1}},
                {"grid", grid},
                {"dynamic_lds", dynamic_lds},
                {"arguments", arguments}};
  if (when)
    launch.emplace_back("when", when);
  return launch;
}

} // namespace wavesmith

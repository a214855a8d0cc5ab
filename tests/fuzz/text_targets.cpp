// The parsers of text: formulas, graphs, launches and lists of sizes.
#include "checks.hpp"
#include "targets.hpp"

#include "core/pipeline/session.hpp"
#include "core/text/text.hpp"
#include "core/verify/verify.hpp"
#include "host/launch/parameters.hpp"
#include "host/launch/promises.hpp"
#include "host/reference/reference.hpp"
#include "host/sweep/size_list.hpp"

#include <wavesmith/draft/arithmetic.hpp>

#include <sys/mman.h>

#include <fstream>

namespace wavesmith::fuzz {
namespace {

/// Sizes, scalars and addresses all near one number.
host::Parameters parameters_near(int64_t number, const formula::Signature& signature) {
  std::vector<ws_parameter> given;
  given.reserve(signature.sizes.size() + signature.scalars.size() + signature.tensors.size());
  for (const formula::Size& size : signature.sizes)
    given.push_back({size.name.c_str(), {.integer = number - number % size.multiple_of}});
  for (const formula::Scalar& scalar : signature.scalars)
    given.push_back({scalar.name.c_str(), convert_scalar(scalar.type, WS_I64, {-number})});
  for (const formula::Tensor& tensor : signature.tensors)
    given.push_back({tensor.name.c_str(), {.integer = number << (given.size() % 32)}});
  return host::complete_parameters(signature, given);
}

/// Runs the reference at sizes of 3, on bits that are no numbers in particular.
void evaluate_on_noise(const formula::Signature& signature) {
  constexpr int64_t size = 3;
  constexpr size_t most_indices = 6;
  if (signature.indices.size() > most_indices ||
      std::ranges::any_of(signature.statements, [](const formula::Statement& statement) {
        return statement.target.operands.size() > most_indices;
      }))
    return;
  std::vector<uint64_t> noise(size);
  for (size_t i = 0; i < noise.size(); ++i)
    noise[i] = 0x9e3779b97f4a7c15 * (i + 1);
  host::ReferenceInputs inputs{std::vector<int64_t>(signature.sizes.size(), size),
                               std::vector<double>(signature.scalars.size(), 2)};
  for (const formula::Tensor& tensor : signature.tensors) {
    host::InputView& view =
        inputs.tensors.emplace_back(noise.data(), std::vector<int64_t>(tensor.indices.size()));
    if (!view.strides.empty())
      view.strides.back() = 1;
  }
  host::evaluate_formula(signature, inputs);
}

void launch(const core::Setting& table, const formula::Signature& signature) {
  const host::Launcher launcher(table, signature);
  for (const int64_t number : {0, 1, 320, INT32_MAX}) {
    host::Parameters parameters;
    if (!accepts([&] { parameters = parameters_near(number, signature); }))
      continue;
    accepts([&] {
      const host::Promises promises(signature, launcher);
      const host::Slots values = launcher.evaluation().run(parameters);
      promises.check_sizes(values);
      promises.check_memory(values, launcher.workspace_bytes(values));
    });
    accepts([&] { launcher.pack(parameters); });
  }
}

/// With no TOML around it, every change to the input reaches the expression.
void launch_expression(std::string_view expression) {
  static const core::Session kernel = [] {
    core::Session session;
    session.open(R"toml(
      name = "k"
      compute = "D[m,n] = alpha * sum(A[m,k] * B[n,k]) + beta * C[m,n]"
      types = { A = "f16", B = "e2m1", C = "f64", D = "i8", alpha = "f32", beta = "i32" }
      [launch]
      code = "k.hsaco"
      symbol = "k"
      workgroup = [64]
      grid = [1]
      arguments = [{ offset = 0, type = "f32", value = "" }])toml",
                 "kernel");
    return session;
  }();
  static const formula::Signature signature = kernel.signature();
  core::Setting table = kernel.source().at("launch");
  table.items.back().items[0].items.back().text = expression;
  launch(table, signature);
}

} // namespace

Fields types_for(std::string_view text) {
  const std::vector<formula::Statement> statements = formula::Parser(text).statements();
  std::map<std::string, Data> types;
  const auto add = [&](const formula::Node& node) {
    const bool is_index = node.name.size() == 1 && node.name[0] >= 'a';
    if (node.kind == formula::Kind::Access ||
        (node.kind == formula::Kind::Scalar && !is_index && node.name != "inf"))
      types.emplace(node.name, type_name(WS_I32 + node.name.back() % (type_table.size() - WS_I32)));
  };
  for (const formula::Statement& statement : statements) {
    formula::walk(statement.target, add);
    formula::walk_reads(statement, add);
  }
  for (const formula::Statement& statement : statements)
    if (statement.target.name[0] >= 'a')
      types.erase(statement.target.name);
  return {types.begin(), types.end()};
}

void set_target(const core::Context& context) {
  static const Data target =
      core::read_toml(WAVESMITH_TEST_DIR "/../../configs/targets/gfx942.toml").data();
  context.exchange().target = context.graph().value(target);
}

bool check_graph(const core::Context& context) {
  if (!succeeds([&] { core::verify(context.graph()); }))
    return false;
  const std::string text = core::print_graph(context.graph());
  const core::Context copy;
  try {
    core::parse_graph(copy.graph(), text, "printed");
    set_target(copy);
    core::verify(copy.graph());
  } catch (const Error& error) {
    require(false, error.what(), text);
  }
  const std::string again = core::print_graph(copy.graph());
  require(again == text, "reading a graph's text changed it", text + "became\n" + again);
  return true;
}

void formula_text(std::string_view input) {
  accepts([&] {
    const Fields types = types_for(input);
    const core::Context context;
    const formula::Signature signature(
        context.graph().value(Fields{{"compute", input}, {"types", types}}));
    for (const formula::Statement& statement : signature.statements)
      for (const std::string& index : formula::free_indices(statement.value))
        require(formula::find_named(statement.space, index) != nullptr, "an index has no value",
                index);
    accepts([&] { parameters_near(3, signature); });
    evaluate_on_noise(signature);
  });
}

void graph_text(std::string_view input) {
  const core::Context context;
  const Graph graph = context.graph();
  if (!accepts([&] { core::parse_graph(graph, input, "input"); }))
    return;
  accepts([&] { formula::Signature(graph.root().attributes()); });
  set_target(context);
  if (!check_graph(context))
    return;
  for (const char* kind : {"Kernel", "ForLoop", "Conditional"})
    for (const Op owner : graph.ops(kind))
      succeeds([&] { owner.body().dependences(); });
}

void launch_table(std::string_view input) {
  accepts([&] {
    if (input.find("[launch]") == std::string_view::npos) {
      launch_expression(input);
      return;
    }
    core::Session session;
    session.open(input, "input");
    launch(session.source().at("launch"), session.signature());
  });
}

void size_list(std::string_view input) {
  static const std::string file = fmt::format("/proc/self/fd/{}", memfd_create("sizes", 0));
  std::ofstream(file, std::ios::binary) << input;
  const core::Context context;
  const formula::Signature signature(context.graph().value(Fields{
      {"compute", "bmk,bnk->bmn"}, {"types", Fields{{"A", "f16"}, {"B", "f16"}, {"Out", "f16"}}}}));
  constexpr size_t most = 8;
  accepts([&] {
    const std::vector<core::Setting> list = host::sweep::read_size_list(file, signature, most);
    require(!list.empty() && list.size() <= most, "the list has no sizes, or too many");
    for (const core::Setting& sizes : list)
      require(sizes.items.size() == signature.sizes.size(), "a row lacks a size", sizes.place());
  });
}

} // namespace wavesmith::fuzz

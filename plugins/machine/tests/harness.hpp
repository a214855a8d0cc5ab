// Small lowered kernels, written as graph text and run in the emulator.
#pragma once

#include <wavesmith/testing.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

namespace harness {

using namespace wavesmith;
using namespace wavesmith::testing;

/// Besides its own coordinates, every kernel has %lane, %wave and %group; the arguments %X and %Y
/// (the input's and the output's address) and %n; and for each type T the tensors %x_T and %y_T.
struct Kernel {
  std::string coordinates;
  std::string body;
  int waves = 1;
  int groups = 1;
  std::string arguments; ///< further ones: ", %a, %b"
  std::string target = "gfx942";

  std::string text() const;
  TestGraph load() const;
};

/// The bits of each parameter other than X and Y. "Y" is added to the output's address.
using Launch = std::map<std::string, uint64_t>;

class Emitted {
public:
  explicit Emitted(const Kernel& kernel) : Emitted(kernel.load()) {}
  explicit Emitted(TestGraph test);

  const std::string& assembly() const { return assembly_; }
  const std::string& code() const { return code_; }
  int64_t resource(const std::string& name) const { return resources_.at(name); }
  /// The instructions, or those of the first loop, without their indent.
  std::vector<std::string> instructions() const;
  std::vector<std::string> loop() const;

  /// Runs it once for each launch, requires that there is no finding, and gives the output.
  /// The interpreter runs the graph instead, and takes only one launch.
  template <class Out, class In = Out>
  std::vector<Out> run(const std::vector<In>& input, size_t outputs,
                       const std::vector<Launch>& launches = {{}},
                       const std::string& runner = "emulator") {
    std::vector<In> copy = input;
    copy.resize(std::max<size_t>(copy.size(), 1));
    std::vector<Out> output(outputs);
    run_bytes({copy.data(), copy.size() * sizeof(In)}, {output.data(), outputs * sizeof(Out)},
              launches, runner);
    return output;
  }

private:
  void run_bytes(ws_allocation input, ws_allocation output, const std::vector<Launch>& launches,
                 const std::string& runner);

  TestGraph test_;
  std::string assembly_;
  std::string code_;
  std::vector<Value> launches_;
  std::map<std::string, int64_t> resources_;
};

/// A kernel of `waves` waves that has this code, and so these further properties: `"selected"`.
TestGraph with_code(std::string_view properties, std::string_view code, int waves = 1,
                    const std::string& target = "gfx942");
/// The first kernel's instructions, as graph text has them.
std::vector<std::string> code_in(const TestGraph& test);

/// The lines that start with `prefix`.
std::vector<std::string> starting(const std::vector<std::string>& lines, std::string_view prefix);
/// One copy of `pattern` for each number below `count`: {0} is the number, and {1} is it times
/// `step`.
std::string repeat(int count, std::string_view pattern, int step = 1);
std::string refusal(const Kernel& kernel);

template <class Number> std::vector<Number> counting(size_t count, Number first = 1) {
  std::vector<Number> numbers(count);
  for (Number& number : numbers)
    number = first++;
  return numbers;
}

} // namespace harness

template <class Item> struct doctest::StringMaker<std::vector<Item>> {
  static String convert(const std::vector<Item>& items) {
    return fmt::format("[{}]", fmt::join(items, "; ")).c_str();
  }
};

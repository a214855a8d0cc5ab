#include "case.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>

using namespace wavesmith;

namespace {

/// A tensor's memory, with room around it that the interpreter must leave alone.
class Memory {
public:
  explicit Memory(const TestTensor& tensor)
      : tensor_(tensor), columns_(tensor.sizes.empty() ? 1 : tensor.sizes.back()),
        rows_(tensor.sizes.size() == 2 ? tensor.sizes[0] : 1), stride_(columns_ + tensor.padding),
        row_stride_(bytes_for(stride_)), bytes_(2 * margin + rows_ * row_stride_, filler) {
    for (uint64_t i = 0; i < rows_ * columns_; ++i)
      write_element(tensor.type, start(), position(i),
                    tensor.values.empty() ? untouched : tensor.values.at(i));
  }

  ws_allocation allocation() { return {bytes_.data(), bytes_.size()}; }
  ws_tensor description(uint32_t allocation) const {
    // As the host does, it gives rows that start inside a byte as one.
    const bool in_rows = stride_ * bit_size(tensor_.type) % 8 == 0;
    return {tensor_.name.c_str(),
            allocation,
            tensor_.values.empty(),
            margin,
            bytes_for(in_rows ? columns_ : position(rows_ * columns_ - 1) + 1),
            in_rows ? 1U : 0U,
            &rows_,
            &row_stride_};
  }
  ws_parameter address() {
    return {tensor_.name.c_str(), {.integer = reinterpret_cast<int64_t>(start())}};
  }

  Numbers take_values() {
    const Numbers values = tabulate(
        rows_ * columns_, [&](int i) { return read_element(tensor_.type, start(), position(i)); });
    const uint64_t filler_bits = 0x0101010101010101 * uint64_t{filler};
    for (uint64_t i = 0; i < rows_ * columns_; ++i)
      write_bits(tensor_.type, start(), position(i), filler_bits);
    CHECK_MESSAGE(bytes_ == std::string(bytes_.size(), filler), "written around ", tensor_.name);
    return values;
  }

private:
  static constexpr uint64_t margin = 4096;
  static constexpr char filler = 0x55;

  uint64_t bytes_for(uint64_t count) const { return (count * bit_size(tensor_.type) + 7) / 8; }
  uint64_t position(uint64_t i) const { return i / columns_ * stride_ + i % columns_; }
  char* start() { return &bytes_[margin]; }

  const TestTensor& tensor_;
  uint64_t columns_;
  uint64_t rows_;
  uint64_t stride_;
  uint64_t row_stride_; ///< in bytes
  std::string bytes_;
};

std::string declaration(const TestTensor& tensor) {
  std::vector<int64_t> strides(tensor.sizes.size(), 1);
  if (strides.size() == 2)
    strides[0] = tensor.sizes[1] + tensor.padding;
  return fmt::format("{0} = Parameter(type: \"i64\")\n"
                     "%{0} = Tensor(type: \"{1}\", base: {0}, sizes: [{2}], strides: [{3}])\n",
                     tensor.name, type_name(tensor.type), fmt::join(tensor.sizes, ", "),
                     fmt::join(strides, ", "));
}

std::string text_of(const Case& test) {
  std::string tensors;
  for (const TestTensor& tensor : test.tensors)
    tensors += declaration(tensor);
  const bool has_kernels = testing::contains(test.control, "Kernel(");
  return fmt::format(
      "wavesmith graph 1\nname: \"test\"\nproperties: [{}]\n{}\n"
      "coordinates {{\n%lane = Lane(size: {})\n%wave = Wavefront(size: {})\n{}{}\n}}\n"
      "control {{\n{}\n}}\n",
      test.synchronised ? "\"synchronised\"" : "", test.kinds, test.wave_size, test.waves, tensors,
      test.coordinates,
      has_kernels
          ? test.control
          : fmt::format("Kernel(waves: {}, grid: [1]) {{\n{}\n}}", test.waves, test.control));
}

Result read_reports(const testing::TestGraph& graph) {
  Result result;
  for (const Value finding : graph.report("findings").items()) {
    const std::string_view instruction = finding["instruction"].string();
    result.findings.push_back(fmt::format("{} at {}", finding["kind"].string(),
                                          instruction.substr(0, instruction.find('('))));
    result.messages += fmt::format("{}\n", finding["message"].string());
  }
  std::ranges::sort(result.findings);
  for (const auto& [name, traffic] : graph.report("traffic").entries()) {
    result.read_bytes[std::string(name)] = traffic["read_bytes"].integer();
    result.written_bytes[std::string(name)] = traffic["written_bytes"].integer();
  }
  return result;
}

} // namespace

Numbers tabulate(int count, const std::function<double(int)>& value) {
  Numbers numbers(count);
  for (int i = 0; i < count; ++i)
    numbers[i] = value(i);
  return numbers;
}

Case Case::with(std::string_view from, std::string_view to) const {
  Case changed = *this;
  std::string& text = testing::contains(coordinates, from) ? changed.coordinates : changed.control;
  text = testing::replaced(text, from, to);
  return changed;
}

Result Case::run(uint32_t seed) const {
  std::deque<Memory> memories;
  std::vector<ws_allocation> allocations;
  std::vector<ws_tensor> descriptions;
  std::vector<ws_parameter> values;
  for (const TestTensor& tensor : tensors) {
    Memory& memory = memories.emplace_back(tensor);
    descriptions.push_back(memory.description(allocations.size()));
    allocations.push_back(memory.allocation());
    values.push_back(memory.address());
  }
  for (const auto& [name, value] : parameters)
    values.push_back({name.c_str(), value});
  ws_binding binding{.struct_size = sizeof(ws_binding),
                     .parameter_count = static_cast<uint32_t>(values.size()),
                     .parameters = values.data()};
  const ws_run run{.struct_size = sizeof(ws_run),
                   .seed = seed,
                   .allocation_count = static_cast<uint32_t>(allocations.size()),
                   .tensor_count = static_cast<uint32_t>(descriptions.size()),
                   .allocations = allocations.data(),
                   .tensors = descriptions.data(),
                   .bind = [](const ws_run* self, const uint64_t*) -> const ws_binding* {
                     return static_cast<const ws_binding*>(self->host_data);
                   },
                   .host_data = &binding};

  testing::TestGraph graph(text_of(*this), target);
  graph.run("interpreter", run, options);
  Result result = read_reports(graph);
  for (size_t i = 0; i < tensors.size(); ++i)
    result.tensors[tensors[i].name] = memories[i].take_values();
  return result;
}

Numbers Case::output(uint32_t seed) const {
  const Result result = run(seed);
  CHECK(result.messages == "");
  return result.tensors.at("Y");
}

std::string Case::refusal() const {
  return testing::error_of([&] { run(); });
}

void check_finding(const Case& test, const std::string& finding, const std::string& message) {
  const Result result = test.run();
  CHECK_MESSAGE(result.findings == Strings{finding}, result.messages);
  CHECK_CONTAINS(result.messages, message);
}

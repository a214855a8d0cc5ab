// The text of one kernel's body, and its virtual registers. ptxas allocates the real ones.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <string>

namespace ptx {

/// A register, or a literal.
using Operand = std::string;

/// All of a kernel's LDS. It is dynamic, since static shared memory ends at 48 KiB.
inline constexpr std::string_view lds_symbol = "$lds";

/// Registers are untyped bits; instructions say what they mean.
enum class Width { predicate, half, word, wide };

class Code {
public:
  Operand fresh(Width width) {
    const auto file = static_cast<size_t>(width);
    return fmt::format("%{}{}", prefixes[file], counts_[file]++);
  }
  std::string fresh_label() { return fmt::format("$L{}", labels_++); }

  template <class... Operands> void emit(std::string_view opcode, const Operands&... operands) {
    const std::array<std::string, sizeof...(Operands)> all{fmt::to_string(operands)...};
    text_ += fmt::format("  {}{}{};\n", opcode, all.empty() ? "" : " ", fmt::join(all, ", "));
  }
  /// An instruction whose result goes to a fresh register.
  template <class... Operands>
  Operand compute(Width width, std::string_view opcode, const Operands&... operands) {
    Operand result = fresh(width);
    emit(opcode, result, operands...);
    return result;
  }
  void move(Width width, const Operand& to, const Operand& from) {
    emit("mov" + std::string(types[static_cast<size_t>(width)]), to, from);
  }
  Operand select(Width width, const Operand& condition, const Operand& yes, const Operand& no) {
    return compute(width, "selp" + std::string(types[static_cast<size_t>(width)]), yes, no,
                   condition);
  }
  /// ptxas works a value out again at each use if it can, though that may read a slow special
  /// register. It cannot see through a shuffle.
  Operand pinned(const Operand& value, bool is_uniform) {
    return compute(Width::word, is_uniform ? "shfl.sync.idx.b32" : "shfl.sync.bfly.b32", value, 0,
                   31, -1);
  }
  Operand lds_start() {
    return lds_start_.empty() ? compute(Width::word, "mov.u32", lds_symbol) : lds_start_;
  }
  void pin_lds_start() { lds_start_ = pinned(lds_start(), true); }
  void place(const std::string& label) { text_ += label + ":\n"; }

  std::string text() const {
    std::string declarations;
    for (size_t file = 0; file < counts_.size(); ++file)
      if (counts_[file] != 0)
        declarations +=
            fmt::format("  .reg {} %{}<{}>;\n", types[file], prefixes[file], counts_[file]);
    return declarations + "\n" + text_;
  }

private:
  static constexpr std::array<std::string_view, 4> prefixes{"p", "h", "r", "d"};
  static constexpr std::array<std::string_view, 4> types{".pred", ".b16", ".b32", ".b64"};

  std::string text_;
  Operand lds_start_;
  std::array<int, 4> counts_{};
  int labels_ = 0;
};

template <class Operands> std::string braced(const Operands& operands) {
  return fmt::format("{{{}}}", fmt::join(operands, ", "));
}

} // namespace ptx

// What the fuzzers call, and what the test that replays their findings calls too. A target returns
// if the input was accepted or clearly refused. An exception, like a crash, is a finding.
#pragma once

#include <array>
#include <string_view>

namespace wavesmith::fuzz {

void formula_text(std::string_view input);
void graph_text(std::string_view input);
void launch_table(std::string_view input);
void npy_file(std::string_view input);
void code_object(std::string_view input);
void abi_calls(std::string_view input);
void size_list(std::string_view input);
void machine_code(std::string_view input);
void whole_compile(std::string_view input);

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

inline constexpr std::array<Target, 9> targets{{{"formula", formula_text},
                                                {"graph", graph_text},
                                                {"launch", launch_table},
                                                {"npy", npy_file},
                                                {"code_object", code_object},
                                                {"abi", abi_calls},
                                                {"sizes", size_list},
                                                {"machine", machine_code},
                                                {"compile", whole_compile}}};

} // namespace wavesmith::fuzz

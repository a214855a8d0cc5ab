#include "holders.hpp"

namespace amdgpu {

using namespace wavesmith;

Data describe_holders(const Program& program) {
  std::vector<std::vector<int>> registers(program.holders.size());
  for (int number = 0; const VirtualRegister& one : program.virtuals)
    registers[one.holder].push_back(number++);
  std::vector<Fields> holders;
  for (size_t i = 1; i < registers.size(); ++i)
    holders.push_back({{"name", program.holders[i].name},
                       {"sized_by", program.holders[i].sized_by},
                       {"registers", registers[i]}});
  return holders;
}

void assign_holders(Program& program, Value description) {
  if (!description)
    program.holders[0].name = "values";
  for (const Value holder : description.items()) {
    for (const int64_t number : holder["registers"].integers())
      if (number >= 0 && number < std::ssize(program.virtuals))
        program.virtuals[number].holder = static_cast<int>(program.holders.size());
    program.holders.push_back(
        {std::string(holder["name"].string()), std::string(holder["sized_by"].string())});
  }
}

} // namespace amdgpu

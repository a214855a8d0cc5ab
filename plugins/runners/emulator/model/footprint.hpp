// Turns the addresses of one instruction into what it asks of LDS and of memory.
#pragma once

#include "isa/addressing.hpp"
#include "model/request.hpp"
#include "model/trace.hpp"

namespace emulator::model {

// Adds the lines of a tensor that it touches to `lines`.
Demand demand_of(const Wave& wave, const Request& request, std::vector<u64>& lines);

} // namespace emulator::model

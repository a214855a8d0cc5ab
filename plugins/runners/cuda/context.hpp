// What stays on a device from one call of the runner to the next. A sweep calls it for each variant
// and round, and to start a context, compile PTX or map memory takes far longer than most kernels.
#pragma once

#include "library.hpp"

#include <wavesmith/device/driver.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <map>

namespace cuda {

/// A device's primary context, which is never released: the driver does that as the process ends.
/// It must be current for all but the constructor.
class Context {
public:
  Context(Api api, int device) : api_(std::move(api)) {
    if (const Status status = api_.primary_context_retain.call(&handle_, device))
      wavesmith::refuse("device {} cannot be used ({})", device, api_.error_name(status));
  }

  Handle handle() const { return handle_; }

  Handle module(std::string_view code) {
    if (const auto found = std::ranges::find(modules_, code, &Module::code);
        found != modules_.end())
      return found->handle;
    if (modules_.size() == most_modules) {
      api_.module_unload.call(modules_.front().handle);
      modules_.pop_front();
    }
    // Aligned, and ending in the zero that PTX needs.
    std::string image(code);
    const Handle loaded = load(image);
    return modules_.emplace_back(Module{std::move(image), loaded}).handle;
  }

  /// Only a buffer of the very size is used again, so compute-sanitizer sees the true bounds.
  Address allocate(uint64_t bytes, std::string_view purpose) {
    if (const auto spare = spare_.extract(bytes))
      return used_.insert({bytes, spare.mapped()})->second;
    // This is another problem, which may need the room.
    for (; !spare_.empty(); spare_.erase(spare_.begin()))
      api_.mem_free.call(spare_.begin()->second);
    Address address = 0;
    const Status status = api_.mem_alloc.call(&address, bytes);
    if (status == out_of_memory) {
      size_t available = 0;
      size_t total = 0;
      api_.call(api_.mem_get_info, &available, &total);
      wavesmith::device::refuse_allocation(purpose, bytes, available, total);
    }
    api_.check(api_.mem_alloc.name, status);
    return used_.insert({bytes, address})->second;
  }

  /// Nothing that uses the buffers may be queued any longer.
  void release_buffers() { spare_.merge(used_); }

private:
  /// More than a sweep times together.
  static constexpr size_t most_modules = 128;

  struct Module {
    std::string code;
    Handle handle;
  };

  Handle load(const std::string& image) const {
    if (image.starts_with(ELFMAG))
      wavesmith::device::check_whole_elf(image, EM_CUDA, "PTX or a cubin");
    std::string log(16384, '\0');
    std::array options{error_log, error_log_bytes};
    std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size() - 1)};
    Handle loaded = nullptr;
    if (const Status status = api_.module_load.call(&loaded, image.c_str(), options.size(),
                                                    options.data(), values.data())) {
      log.resize(log.find('\0'));
      log.resize(log.find_last_not_of('\n') + 1);
      wavesmith::refuse("CUDA cannot load the code ({}):{}", api_.error_name(status),
                        log.empty() ? " it is for another processor, or needs a newer driver"
                                    : "\n" + log);
    }
    return loaded;
  }

  Api api_;
  Handle handle_ = nullptr;
  std::deque<Module> modules_;
  std::multimap<uint64_t, Address> used_; ///< by size
  std::multimap<uint64_t, Address> spare_;
};

} // namespace cuda

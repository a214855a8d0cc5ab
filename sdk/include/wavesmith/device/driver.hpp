// What a device runner needs of a vendor's library. See <wavesmith/device.hpp>.
#pragma once

#include <wavesmith/c/runner.h>
#include <wavesmith/value.hpp>

namespace wavesmith::device {

struct Info {
  std::string name;
  std::string architecture; ///< as targets are named: "gfx942"
  int compute_units = 0;
  std::string runtime;    ///< the library and its version
  bool simulated = false; ///< a stand-in for tests, whose times mean nothing
};

/// One device, one code object and one queue. Failures are thrown, by refuse() or fail(). The
/// destructor releases all that the calls made.
class Driver {
public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// By their numbers. Refuses if there is none.
  virtual std::vector<Info> devices() = 0;
  virtual bool fits(const Info& device, Value target) const {
    return device.architecture == target["name"].string();
  }
  virtual void open(int number) = 0;
  virtual void load(std::string_view code) = 0;
  /// `purpose` is for the message if there is no room.
  virtual uint64_t allocate(uint64_t bytes, std::string_view purpose) = 0;

  // These keep their order with the queue, and are done with the host's memory when they return.
  virtual void upload(uint64_t to, const void* from, uint64_t bytes) = 0;
  virtual void download(void* to, uint64_t from, uint64_t bytes) = 0;

  /// Writes what the device's tile copies need into a launch's arguments.
  virtual void encode(const ws_tensor_map& /*map*/, char* /*place*/) {
    refuse("this runner cannot encode the kernel's tensor maps");
  }

  // These only add to the queue.
  virtual void fill(uint64_t address, uint64_t bytes) = 0;
  virtual void launch(const ws_launch& launch) = 0; ///< its grid is not empty
  /// Records an event, and returns its number.
  virtual size_t mark() = 0;

  virtual void wait() = 0;
  /// Of two marks that have been waited for.
  virtual double seconds_between(size_t start, size_t stop) = 0;
};

[[noreturn]] inline void refuse_allocation(std::string_view purpose, uint64_t bytes,
                                           uint64_t available, uint64_t total) {
  refuse("{} takes {} MiB on the device, which has {} of its {} MiB free", purpose,
         (bytes >> 20) + 1, available >> 20, total >> 20);
}

} // namespace wavesmith::device

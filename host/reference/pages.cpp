#include "host/reference/pages.hpp"

#include <wavesmith/error.hpp>

#include <sys/mman.h>
#include <unistd.h>

namespace wavesmith::host {

Pages::Pages(double bytes, Use use) {
  if (use == Use::Dense)
    require_memory(bytes);
  bytes_ = static_cast<uint64_t>(std::min(bytes, 0x1p62));
  const size_t length = bytes_ + 1; // mmap takes no empty range
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    refuse("cannot map {:.4g} GiB of address space; use smaller sizes or strides", bytes / 0x1p30);
  // Huge pages spare dense data most page faults, but would cost sparse data 2 MiB a row.
  madvise(start, length, use == Use::Dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  start_.reset(start, [length](void* mapped) { munmap(mapped, length); });
}

void require_memory(double bytes) {
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes > installed)
    refuse("these sizes take about {:.4g} GiB of memory, and this machine has {:.4g} GiB",
           bytes / 0x1p30, installed / 0x1p30);
}

} // namespace wavesmith::host

// Finds the races on global memory of one launch.
//
// Each workgroup hands in what it did once it has ended, and the logs are compared in the order of
// the grid. So the findings do not depend on which ran first, or on the number of threads.
#pragma once

#include "checks/global_accesses.hpp"

#include <mutex>

namespace emulator {

class Dispatch;

class GlobalRaces {
public:
  // Any thread may call this.
  void add(u64 position, AccessLog log);

  // The rest is for when all workgroups have been added.
  bool has_racing_reads() const;
  // The bytes of a line for which a read races with some write.
  u64 unsettled(const Touch& read, u64 line) const;
  // `reads_matter` says whether the kernel uses a value that a racing read gave it.
  std::vector<Finding> findings(const Dispatch& dispatch, bool reads_matter) const;

private:
  void merge(AccessLog& log);
  void merge(u64 number, const Line& from, Line& into);

  std::mutex mutex_;
  std::map<u64, AccessLog> waiting_; // for workgroups before them to end
  u64 next_ = 0;
  AccessLog all_;
};

} // namespace emulator

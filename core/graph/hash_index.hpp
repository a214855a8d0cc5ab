// Finds the handle of an item by its contents, for pools that keep each item once.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace wavesmith::core {

/// Folds one more word into a hash. Only for finding things: no order may depend on it.
inline uint64_t mix(uint64_t hash, uint64_t word) {
  const uint64_t product = (hash ^ word) * 0x9e3779b97f4a7c15;
  return product ^ product >> 32;
}

/// Open addressing over a power of two of buckets, at most half full.
template <class Raw> class HashIndex {
public:
  /// The handle with this hash that `matches` accepts, or else the new one that `add` gives.
  template <class Matches, class Add>
  Raw find_or_add(uint64_t hash, const Matches& matches, const Add& add) {
    Bucket& bucket = bucket_for(hash, matches);
    if (bucket.raw.id) [[likely]]
      return bucket.raw;
    const Raw added = add();
    bucket = {hash, added};
    if (++size_ * 2 >= buckets_.size())
      grow();
    return added;
  }

private:
  struct Bucket {
    uint64_t hash = 0;
    Raw raw{};
  };

  template <class Matches> Bucket& bucket_for(uint64_t hash, const Matches& matches) {
    for (size_t probe = hash;; ++probe) {
      Bucket& bucket = buckets_[probe & (buckets_.size() - 1)];
      if (!bucket.raw.id || (bucket.hash == hash && matches(bucket.raw)))
        return bucket;
    }
  }

  void grow() {
    for (const Bucket& old : std::exchange(buckets_, std::vector<Bucket>(buckets_.size() * 4)))
      if (old.raw.id)
        bucket_for(old.hash, [](Raw) { return false; }) = old;
  }

  std::vector<Bucket> buckets_ = std::vector<Bucket>(1024);
  size_t size_ = 0;
};

} // namespace wavesmith::core

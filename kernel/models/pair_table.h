// Pairs of symbols to the symbol that they merge into, by perfect hashing. A look-up reads one
// 8-byte entry and takes no branch, so many can be in flight at once.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/hash.h"

namespace tokmill {

class PairTable {
 public:
  static constexpr int kSymbolBits = 21;
  static constexpr uint32_t kNone = (1 << kSymbolBits) - 1;

  struct Entry {
    uint32_t left, right, merged;
  };

  // The pairs are distinct. Nothing if no hash function for them turns up.
  static std::optional<PairTable> build(std::span<const Entry> entries);

  // The table by value, for a loop whose stores the compiler could not tell from it.
  struct View {
    uint64_t seed;
    int bucket_shift;
    size_t slot_count;
    const uint16_t* pilots;
    const uint64_t* entries;

    size_t slot_of(uint64_t hash, uint64_t pilot) const {
      return ((hash ^ pilot) * kOddMixer >> 32) * slot_count >> 32;
    }
    uint32_t find(uint32_t left, uint32_t right) const {
      const uint64_t key = key_of(left, right), hash = key * seed;
      const uint64_t entry = entries[slot_of(hash, pilots[hash >> bucket_shift])];
      // The difference is small only if the keys cancel.
      return static_cast<uint32_t>(std::min<uint64_t>(entry ^ key << kSymbolBits, kNone));
    }
  };

  View view() const { return {seed_, bucket_shift_, slot_count_, pilots_.data(), entries_.data()}; }
  uint32_t find(uint32_t left, uint32_t right) const { return view().find(left, right); }

 private:
  static uint64_t key_of(uint32_t left, uint32_t right) {
    return uint64_t{left} << kSymbolBits | right;
  }
  bool place(std::span<const Entry> entries);

  uint64_t seed_ = kGolden;
  int bucket_shift_ = 0;
  size_t slot_count_ = 0;
  // A few pairs share a bucket. Its pilot is the first number that sends them all to free slots.
  std::vector<uint16_t> pilots_;
  std::vector<uint64_t> entries_;
};

}  // namespace tokmill

#include "models/pair_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tokmill {
namespace {

constexpr uint64_t kVacant = UINT64_MAX;
constexpr int kAttempts = 8;

}  // namespace

std::optional<PairTable> PairTable::build(std::span<const Entry> entries) {
  PairTable table;
  table.slot_count_ = entries.size() * 5 / 4 + 16;
  const size_t entry_count = 1 + table.slot_count_,
               bucket_count = std::bit_ceil(entries.size() / 4 + 2);
  table.pages_ = Pages(entry_count * sizeof(uint64_t) + bucket_count * sizeof(Bucket));
  table.entries_ = {table.pages_.as<uint64_t>(), entry_count};
  table.buckets_ = {reinterpret_cast<Bucket*>(table.entries_.data() + entry_count), bucket_count};
  table.bucket_shift_ = std::countl_zero(table.buckets_.size()) + 1;
  for (int attempt = 0; attempt < kAttempts; ++attempt, table.seed_ *= kOddMixer) {
    if (table.place(entries)) return table;
  }
  return std::nullopt;
}

bool PairTable::place(std::span<const Entry> entries) {
  const auto hash_of = [this](const Entry& entry) {
    return key_of(entry.left, entry.right) * seed_;
  };
  std::vector<uint32_t> starts(buckets_.size() + 1);
  for (const Entry& entry : entries) ++starts[hash_of(entry) >> bucket_shift_];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Entry> grouped(entries.size());
  for (const Entry& entry : entries) grouped[--starts[hash_of(entry) >> bucket_shift_]] = entry;

  // Large buckets go first, while most slots are free.
  std::vector<uint32_t> order(buckets_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](uint32_t b) { return starts[b + 1] - starts[b]; });

  std::ranges::fill(entries_, kVacant);
  std::vector<uint8_t> taken(entries_.size());
  for (const uint32_t bucket : order) {
    const std::span members(grouped.data() + starts[bucket], grouped.data() + starts[bucket + 1]);
    uint16_t& pilot = (buckets_[bucket] = {}).pilot;
    const auto slot = [&](size_t member) {
      return view().slot_of(hash_of(members[member]), pilot);
    };
    for (size_t placed = 0; placed < members.size();) {
      if (!std::exchange(taken[slot(placed)], 1)) {
        ++placed;
        continue;
      }
      while (placed > 0) taken[slot(--placed)] = 0;
      if (++pilot == 0) return false;
    }
    for (size_t i = 0; i < members.size(); ++i) {
      buckets_[bucket].filter |= 1 << view().filter_bit(hash_of(members[i]));
      entries_[slot(i)] =
          key_of(members[i].left, members[i].right) << kSymbolBits | members[i].merged;
    }
  }
  return true;
}

}  // namespace tokmill

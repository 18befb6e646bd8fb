#include "training/word_tally.h"

#include "errors.h"

namespace tokmill {

void WordTally::add(std::string_view word, uint64_t hash, int64_t count) {
  size_t at = hash >> shift_;
  for (; slots_[at] != 0; at = (at + 1) & (slots_.size() - 1)) {
    const size_t record = (slots_[at] & ((uint64_t{1} << kOffsetBits) - 1)) - 1;
    if (slots_[at] != slot_of(hash, record) || word_at(record) != word) continue;
    if (__builtin_add_overflow(count_at(record), count, &count)) {
      throw InputError("a word's count does not fit 64 bits");
    }
    std::memcpy(&records_[record], &count, sizeof count);
    return;
  }
  const auto size = static_cast<uint32_t>(word.size());
  char* const record = records_.room(kHeader + size);
  std::memcpy(record, &count, sizeof count);
  std::memcpy(record + sizeof count, &size, sizeof size);
  std::memcpy(record + kHeader, word.data(), size);
  slots_[at] = slot_of(hash, records_.size());
  records_.end_at(record + kHeader + size);
  if (++size_ > slots_.size() / 3 * 2) grow();
}

void WordTally::grow() {
  slots_ = std::vector<uint64_t>(2 * slots_.size());
  --shift_;
  for_each_record([this](size_t record) {
    const uint64_t hash = hash_bytes(word_at(record));
    size_t at = hash >> shift_;
    while (slots_[at] != 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot_of(hash, record);
  });
}

int64_t WordTally::keep_commonest(size_t count) {
  if (size_ <= count) return 0;
  std::vector<size_t> records;
  for_each_record([&](size_t record) { records.push_back(record); });
  std::ranges::nth_element(records, records.begin() + count, {}, [this](size_t record) {
    return std::pair(-count_at(record), word_at(record));
  });
  WordTally kept;
  uint64_t dropped = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    const std::string_view word = word_at(records[i]);
    if (i < count) {
      kept.add(word, hash_bytes(word), count_at(records[i]));
    } else {
      dropped += count_at(records[i]);
    }
  }
  *this = std::move(kept);
  return static_cast<int64_t>(dropped);
}

WordTally::Columns WordTally::take_sorted() {
  WordTally taken = std::exchange(*this, {});
  taken.slots_ = std::vector<uint64_t>();
  // Each word's first bytes stand beside it, which settles most comparisons without a cache miss.
  std::vector<std::pair<uint64_t, size_t>> order;
  order.reserve(taken.size_);
  taken.for_each_record([&](size_t record) {
    const std::string_view word = taken.word_at(record);
    order.emplace_back(__builtin_bswap64(load_short(word.data(), std::min<size_t>(word.size(), 8))),
                       record);
  });
  std::ranges::sort(order, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first
                              : taken.word_at(a.second) < taken.word_at(b.second);
  });

  Columns columns;
  columns.text.room(taken.records_.size() - kHeader * order.size());
  columns.counts.room(order.size());
  columns.bounds.room(order.size() + 1);
  columns.bounds.push(0);
  for (const auto& [start, record] : order) {
    columns.text.append(taken.word_at(record));
    columns.bounds.push(static_cast<int64_t>(columns.text.size()));
    columns.counts.push(taken.count_at(record));
  }
  return columns;
}

}  // namespace tokmill

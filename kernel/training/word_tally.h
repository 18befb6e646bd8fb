// How often each word occurs.
#pragma once

#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/hash.h"

namespace tokmill {

class WordTally {
 public:
  struct Columns {
    Buffer<char> text;
    Buffer<int64_t> bounds, counts;
  };

  void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }
  // `hash` is hash_bytes(word).
  void add(std::string_view word, uint64_t hash, int64_t count);
  size_t size() const { return size_; }

  // Keeps the commonest words; of equally common ones, the first by their bytes. Returns the sum of
  // the counts that it drops.
  int64_t keep_commonest(size_t count);
  // Empties the tally into columns, sorted by the words' bytes.
  Columns take_sorted();

 private:
  // A record is a count, a size and the word. A slot has part of the hash above a record's offset.
  static constexpr size_t kHeader = sizeof(int64_t) + sizeof(uint32_t);
  static constexpr int kOffsetBits = 40, kFirstSlotBits = 10;

  int64_t count_at(size_t record) const { return load<int64_t>(&records_[record]); }
  std::string_view word_at(size_t record) const {
    return {records_.data() + record + kHeader,
            load<uint32_t>(&records_[record + sizeof(int64_t)])};
  }
  template <class Visit>
  void for_each_record(Visit&& visit) const {
    for (size_t at = 0; at < records_.size(); at += kHeader + word_at(at).size()) visit(at);
  }
  static uint64_t slot_of(uint64_t hash, size_t record) {
    return hash >> 16 << kOffsetBits | (record + 1);
  }
  void grow();

  Buffer<char> records_;
  std::vector<uint64_t> slots_ = std::vector<uint64_t>(1 << kFirstSlotBits);
  int shift_ = 64 - kFirstSlotBits;
  size_t size_ = 0;
};

}  // namespace tokmill

// Merges many short words in step. One word's merges each wait for the last one's look-ups, and end
// at an unpredictable point; a round over many words has neither the waits nor the branches.
#pragma once

#include "models/fast_bpe.h"

namespace tokmill {

class Merger {
 public:
  // Queues a word that `bpe` covers, past which 16 bytes can be read. Its fragments take the
  // numbers from size() on.
  void add(const FastBpe& bpe, std::string_view word, ModelScratch& scratch);
  size_t size() const { return fragments_.size(); }
  void run(const FastBpe& bpe);
  void copy_ids(const FastBpe& bpe, size_t fragment, Ids& out) const;
  void clear();

 private:
  // A fragment's symbols stand in lanes 1 and up, between two that never merge.
  template <size_t kLanes>
  struct Lanes {
    static constexpr size_t kCapacity = std::min(kLanes - 1, FastBpe::kMostSymbols);
    // For each lane and the next that is alive, their merge and the lane, as one sortable number.
    uint32_t order[kLanes];
    uint32_t symbols[kLanes + 2];
    uint64_t alive;
  };

  // Where a fragment waits: in the queue of that many lanes, or with none, merged in `long_ids_`.
  struct Fragment {
    uint32_t lanes, index, count;
  };

  struct FirstLookup {
    PairTable::Search search;
    uint32_t index, lane;
  };
  struct Lookup {
    PairTable::Search search;
    uint32_t* order;
    size_t lane;
  };

  template <size_t kLanes>
  Lanes<kLanes>& open_lanes(size_t count, Buffer<Lanes<kLanes>>& queue);
  void enqueue_bytes(const FastBpe& bpe, std::string_view word);
  template <size_t kLanes>
  void enqueue(const FastBpe& bpe, std::span<const uint32_t> spelled, Buffer<Lanes<kLanes>>& queue);
  template <size_t kLanes>
  void run(const PairTable& pairs, Buffer<Lanes<kLanes>>& queue);
  template <size_t kLanes>
  void run_rounds(PairTable::View pairs, Lanes<kLanes>* all, size_t count);
  void merge_long(const FastBpe& bpe, std::span<const uint32_t> spelled, ModelScratch& scratch);

  Buffer<Fragment> fragments_;
  Buffer<Lanes<16>> narrow_;
  Buffer<Lanes<32>> medium_;
  Buffer<Lanes<64>> wide_;
  Buffer<uint32_t> symbols_, ends_, active_, firsts_;
  Buffer<FirstLookup> first_lookups_[3];  // For each of those queues.
  Buffer<Lookup> lookups_;
  Buffer<Token> tokens_;
  Ids long_ids_;
};

}  // namespace tokmill

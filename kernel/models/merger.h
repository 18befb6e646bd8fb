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

  // A pair whose merge is wanted in one lane's `order`.
  struct Lookup {
    uint64_t key;
    uint64_t place;  // The lane, below its offset in bytes from the start of the queue.
  };

  template <size_t kLanes>
  struct Queue {
    Buffer<Lanes<kLanes>> lanes;
    Buffer<Lookup> lookups;

    void clear() { lanes.clear(), lookups.clear(); }
  };

  template <size_t kLanes>
  Lanes<kLanes>& open_lanes(size_t count, Queue<kLanes>& queue);
  void find_joins(const FastBpe& bpe);
  void enqueue_bytes(const FastBpe& bpe, std::string_view word);
  // Takes `count` of symbols_. Bit i of `joined` says that a merge may join the ith to the one
  // before.
  template <size_t kLanes>
  void enqueue(const FastBpe& bpe, size_t begin, size_t count, uint64_t joined,
               Queue<kLanes>& queue);
  template <size_t kLanes>
  void run(const PairTable& pairs, Queue<kLanes>& queue);
  template <size_t kLanes>
  void run_rounds(PairTable::View pairs, Lanes<kLanes>* all, size_t count, Lookup* lookups);
  void look_up(PairTable::View pairs, std::span<Lookup> lookups, void* lanes);
  void merge_long(const FastBpe& bpe, std::span<const uint32_t> spelled, ModelScratch& scratch);

  Buffer<Fragment> fragments_;
  Queue<16> narrow_;
  Queue<32> medium_;
  Queue<64> wide_;
  Buffer<uint32_t> symbols_, neighbours_, active_, firsts_;
  Buffer<uint8_t> joined_;  // For each of symbols_.
  Buffer<const uint64_t*> entries_;
  Buffer<Token> tokens_;
  Ids long_ids_;
};

}  // namespace tokmill

#include "training/bpe_learner.h"

#include <bit>
#include <memory>

#include "training/bpe_corpus.h"

namespace tokmill::bpe_training {
namespace {

// The positions, in order, at which one merge formed a pair. Later merges may have spoilt some.
struct Candidate {
  uint64_t count;  // When it was queued.
  PairKey key;
  std::unique_ptr<uint32_t[]> positions;
  uint32_t size;
  uint32_t round;
};

// Only those of the highest level are in the heap, which so stays in the processor's cache.
class Candidates {
 public:
  bool empty() const { return heap_.empty(); }

  const Candidate& next() const { return heap_.front(); }

  void push(Candidate candidate) {
    const size_t level = level_of(candidate.count);
    if (heap_.empty()) heap_level_ = level;
    if (level < heap_level_) return lower_[level].push_back(std::move(candidate));
    heap_.push_back(std::move(candidate));
    std::ranges::push_heap(heap_, kComesLater);
  }

  Candidate pop() {
    std::ranges::pop_heap(heap_, kComesLater);
    Candidate best = std::move(heap_.back());
    heap_.pop_back();
    while (heap_.empty() && heap_level_ > 0) {
      heap_ = std::exchange(lower_[--heap_level_], {});
      std::ranges::make_heap(heap_, kComesLater);
    }
    return best;
  }

 private:
  static constexpr auto kComesLater = [](const Candidate& a, const Candidate& b) {
    if (a.count != b.count) return a.count < b.count;
    return a.key != b.key ? a.key > b.key : a.round > b.round;
  };

  // It rises with the count, by eight each time that doubles.
  static size_t level_of(uint64_t count) {
    const int shift = std::max<int>(std::bit_width(count), 4) - 4;
    return 8 * shift + (count >> shift);
  }

  std::vector<Candidate> heap_, lower_[8 * 62];
  size_t heap_level_ = 0;
};

}  // namespace

Learned learn(Words words, std::vector<std::string> given, const Rules& rules,
              const std::function<void(size_t)>& report) {
  Tokens tokens(std::move(given), rules);
  const Poll poll = [&] { report(tokens.size()); };
  Pacer pacer(poll);
  int64_t floor = 1;
  if (!rules.tokens_recur)
    floor = std::max({floor, rules.min_frequency, words.least_count_of_first(rules.vocab_size)});

  Candidates queue;
  std::vector<std::pair<uint32_t, uint32_t>> merges;
  const auto enqueue = [&](const PairCounts::Entry& pair, uint32_t size) -> uint32_t* {
    if (pair.count < floor) return nullptr;
    uint32_t* const positions = new uint32_t[size];
    queue.push({static_cast<uint64_t>(pair.count), pair.key, std::unique_ptr<uint32_t[]>(positions),
                size, static_cast<uint32_t>(merges.size())});
    return positions;
  };
  Corpus corpus(std::move(words), tokens, {rules.length_limit, floor, rules.tokens_recur}, pacer,
                enqueue);
  corpus.count_first_pairs();

  while (tokens.size() < rules.vocab_size && !queue.empty()) {
    pacer.tick(16);
    Candidate best = queue.pop();
    if (!queue.empty()) {
      corpus.prefetch(queue.next().key);
      platform::prefetch(queue.next().positions.get());
    }
    // Unsigned, as in the reference: a count that the length limit drove below zero wins.
    if (const int64_t count = corpus.find(best.key)->count;
        static_cast<uint64_t>(count) != best.count) {
      best.count = count;
      if (rules.tokens_recur || count >= floor) queue.push(std::move(best));
      continue;
    }
    if (best.count == 0 || best.count < static_cast<uint64_t>(rules.min_frequency)) break;
    // The merged pair keeps its count, as in the reference. That shows only if it forms again.
    const auto [left, right] = merges.emplace_back(best.key >> 32, best.key);
    corpus.merge(best.key, tokens.join(left, right), {best.positions.get(), best.size});
  }
  return {tokens.learned(), std::move(merges)};
}

}  // namespace tokmill::bpe_training

#include "models/merger.h"

#include "base/stop.h"
#include "simd/minimum.h"
#include "simd/slots.h"

namespace tokmill {
namespace {

constexpr int kLaneBits = 6;

constexpr uint32_t order_of(uint32_t merged, size_t lane) {
  return simd::kSmallestOperand + (merged << kLaneBits) + static_cast<uint32_t>(lane);
}

constexpr uint32_t kNoMerge = order_of(PairTable::kNone, 0);

// Of a short word, past which 16 bytes can be read.
bool is_ascii(std::string_view word) {
  const simd::Key key = simd::Key::of(word);
  return ((key.low | key.high) & 0x8080808080808080) == 0;
}

template <class Lanes>
void copy_lanes(const FastBpe& bpe, const Lanes& lanes, Ids& out) {
  uint32_t* to = out.room(Lanes::kCapacity);
  for (uint64_t rest = lanes.alive & ~uint64_t{1}; rest & (rest - 1); rest &= rest - 1) {
    *to++ = bpe.id_of(lanes.symbols[std::countr_zero(rest)]);
  }
  out.end_at(to);
}

}  // namespace

void Merger::add(const FastBpe& bpe, std::string_view word, ModelScratch& scratch) {
  if (bpe.reads_bytes() && !bpe.has_suffix() && word.size() <= Lanes<16>::kCapacity &&
      is_ascii(word)) {
    return enqueue_bytes(bpe, word);
  }
  bpe.divide(word, symbols_, ends_);
  StopCheck stop;
  for (size_t begin = 0, i = 0; i < ends_.size(); begin = ends_[i++]) {
    stop.step();
    // As many fragments as fit share their lanes.
    while (i + 1 < ends_.size() && ends_[i + 1] - begin <= Lanes<16>::kCapacity) ++i;
    const std::span<const uint32_t> symbols(symbols_.data() + begin, ends_[i] - begin);
    if (symbols.size() <= Lanes<16>::kCapacity) {
      enqueue(bpe, symbols, narrow_);
    } else if (symbols.size() <= Lanes<32>::kCapacity) {
      enqueue(bpe, symbols, medium_);
    } else if (symbols.size() <= Lanes<64>::kCapacity) {
      enqueue(bpe, symbols, wide_);
    } else {
      merge_long(bpe, symbols, scratch);
    }
  }
}

template <size_t kLanes>
Merger::Lanes<kLanes>& Merger::open_lanes(size_t count, Buffer<Lanes<kLanes>>& queue) {
  fragments_.emplace(uint32_t{kLanes}, static_cast<uint32_t>(queue.size()), 0u);
  queue.resize(queue.size() + 1);
  Lanes<kLanes>& lanes = queue.back();
  std::ranges::fill(lanes.order, kNoMerge);
  lanes.symbols[0] = lanes.symbols[count + 1] = PairTable::kNone;
  lanes.alive = UINT64_MAX >> (62 - count);
  return lanes;
}

// The usual new word: short, with nothing to divide, and its first pairs in a dense table.
void Merger::enqueue_bytes(const FastBpe& bpe, std::string_view word) {
  auto& [order, symbols, alive] = open_lanes(word.size(), narrow_);
  for (size_t lane = 1; lane < word.size(); ++lane) {
    symbols[lane] = bpe.byte_symbol(word[lane - 1]);
    order[lane] = order_of(bpe.byte_pair(word[lane - 1], word[lane]), lane);
  }
  symbols[word.size()] = bpe.byte_symbol(word.back());
}

template <size_t kLanes>
void Merger::enqueue(const FastBpe& bpe, std::span<const uint32_t> spelled,
                     Buffer<Lanes<kLanes>>& queue) {
  auto& [order, symbols, alive] = open_lanes(spelled.size(), queue);
  symbols[1] = spelled[0];
  // The look-ups are begun here and used in run(), by when their entries have arrived.
  const PairTable::View pairs = bpe.pairs().view();
  FirstLookup* lookup = first_lookups_[kLanes / 32].room(spelled.size());
  for (size_t lane = 1; lane < spelled.size(); ++lane, ++lookup) {
    symbols[lane + 1] = spelled[lane];
    const PairTable::Search search = pairs.begin(spelled[lane - 1], spelled[lane]);
    __builtin_prefetch(search.entry);
    lookup->search.entry = search.entry;
    lookup->search.key = search.key;
    lookup->index = static_cast<uint32_t>(queue.size() - 1);
    lookup->lane = static_cast<uint32_t>(lane);
  }
  first_lookups_[kLanes / 32].end_at(lookup);
}

void Merger::merge_long(const FastBpe& bpe, std::span<const uint32_t> spelled,
                        ModelScratch& scratch) {
  scratch.symbols.clear();
  StopCheck stop;
  for (const uint32_t symbol : spelled) {
    stop.step();
    scratch.symbols.push({bpe.id_of(symbol), 1, 0, 0, {}});
  }
  tokens_.clear();
  bpe.model().merge_symbols(scratch, tokens_);
  fragments_.push(
      {0, static_cast<uint32_t>(long_ids_.size()), static_cast<uint32_t>(tokens_.size())});
  for (const Token& token : tokens_) long_ids_.push(token.id);
}

template <size_t kLanes>
void Merger::run(const PairTable& pairs, Buffer<Lanes<kLanes>>& queue) {
  for (const auto& [search, index, lane] : first_lookups_[kLanes / 32]) {
    queue[index].order[lane] = order_of(search.finish(), lane);
  }
  // One enormous word makes more fragments than the processor's cache holds.
  constexpr size_t kAtOnce = 2048;
  for (size_t first = 0; first < queue.size(); first += kAtOnce) {
    if (first > 0) check_stop();
    run_rounds(pairs.view(), queue.data() + first, std::min(kAtOnce, queue.size() - first));
  }
}

template <size_t kLanes>
void Merger::run_rounds(const PairTable::View pairs, Lanes<kLanes>* const all, size_t count) {
  uint32_t* const active = active_.room(count);
  uint32_t* const firsts = firsts_.room(count);
  Lookup* const lookups = lookups_.room(2 * count);
  for (uint32_t i = 0; i < count; ++i) active[i] = i;
  while (count > 0) {
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint32_t index = active[i], first = simd::minimum(all[index].order);
      active[kept] = index;
      firsts[kept] = first - simd::kSmallestOperand;
      kept += first < kNoMerge;
    }
    count = kept;
    for (size_t i = 0; i < count; ++i) {
      Lanes<kLanes>& own = all[active[i]];
      auto& [order, symbols, alive] = own;
      const uint32_t merged = firsts[i] >> kLaneBits, lane = firsts[i] % (1 << kLaneBits);
      const uint64_t later = alive & (UINT64_MAX - 1) << lane, beyond = later & (later - 1);
      const uint64_t earlier = alive ^ later ^ uint64_t{1} << lane;
      const size_t previous = 63 ^ __builtin_clzll(earlier);
      alive ^= later ^ beyond;
      symbols[lane] = merged;
      order[__builtin_ctzll(later)] = kNoMerge;
      const auto begin = [&](Lookup& lookup, size_t at, uint32_t left, uint32_t right) {
        const PairTable::Search search = pairs.begin(left, right);
        __builtin_prefetch(search.entry);
        lookup.search.entry = search.entry;
        lookup.search.key = search.key;
        lookup.order = &own.order[at];
        lookup.lane = at;
      };
      begin(lookups[2 * i], previous, symbols[previous], merged);
      begin(lookups[2 * i + 1], lane, merged, symbols[__builtin_ctzll(beyond)]);
    }
    for (const Lookup& lookup : std::span(lookups, 2 * count)) {
      *lookup.order = order_of(lookup.search.finish(), lookup.lane);
    }
  }
}

void Merger::run(const FastBpe& bpe) {
  if (!narrow_.empty()) run(bpe.pairs(), narrow_);
  if (!medium_.empty()) run(bpe.pairs(), medium_);
  if (!wide_.empty()) run(bpe.pairs(), wide_);
}

void Merger::copy_ids(const FastBpe& bpe, size_t fragment, Ids& out) const {
  const auto [lanes, index, count] = fragments_[fragment];
  if (lanes == 16) return copy_lanes(bpe, narrow_[index], out);
  if (lanes == 32) return copy_lanes(bpe, medium_[index], out);
  if (lanes == 64) return copy_lanes(bpe, wide_[index], out);
  out.append(long_ids_.data() + index, count);
}

void Merger::clear() {
  fragments_.clear();
  narrow_.clear();
  medium_.clear();
  wide_.clear();
  long_ids_.clear();
  for (auto& lookups : first_lookups_) lookups.clear();
}

}  // namespace tokmill

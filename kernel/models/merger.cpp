#include "models/merger.h"

#include "simd/minimum.h"

namespace tokmill {
namespace {

constexpr int kLaneBits = 6;

constexpr uint32_t order_of(uint32_t merged, size_t lane) {
  return simd::kSmallestOperand + (merged << kLaneBits) + static_cast<uint32_t>(lane);
}

constexpr uint32_t kNoMerge = order_of(PairTable::kNone, 0);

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
  while (!word.empty()) {
    const std::string_view fragment = word.substr(0, bpe.fragment_size(word, Lanes<16>::kCapacity));
    word.remove_prefix(fragment.size());
    if (fragment.size() <= Lanes<16>::kCapacity) {
      enqueue(bpe, fragment, narrow_);
    } else if (fragment.size() <= Lanes<32>::kCapacity) {
      enqueue(bpe, fragment, medium_);
    } else if (fragment.size() <= Lanes<64>::kCapacity) {
      enqueue(bpe, fragment, wide_);
    } else {
      merge_long(bpe, fragment, scratch);
    }
  }
}

template <size_t kLanes>
void Merger::enqueue(const FastBpe& bpe, std::string_view fragment, Buffer<Lanes<kLanes>>& queue) {
  fragments_.emplace(uint32_t{kLanes}, static_cast<uint32_t>(queue.size()), 0u);
  queue.resize(queue.size() + 1);
  auto& [order, symbols, alive] = queue.back();
  std::ranges::fill(order, kNoMerge);
  size_t count = 0;
  const auto look_up = [&](size_t lane) {
    queue.back().order[lane] = order_of(
        bpe.pairs().find(queue.back().symbols[lane], queue.back().symbols[lane + 1]), lane);
  };
  if (bpe.reads_bytes()) {
    count = fragment.size();
    for (size_t lane = 1; lane < count; ++lane) {
      symbols[lane] = bpe.byte_symbol(fragment[lane - 1]);
      order[lane] = order_of(bpe.byte_pair(fragment[lane - 1], fragment[lane]), lane);
    }
    symbols[count] = bpe.last_byte_symbol(fragment.back());
    if (bpe.has_suffix() && count > 1) look_up(count - 1);
  } else {
    bpe.spell(fragment, [&](uint32_t symbol) { queue.back().symbols[++count] = symbol; });
    for (size_t lane = 1; lane < count; ++lane) look_up(lane);
  }
  symbols[0] = symbols[count + 1] = PairTable::kNone;
  alive = UINT64_MAX >> (62 - count);
}

void Merger::merge_long(const FastBpe& bpe, std::string_view fragment, ModelScratch& scratch) {
  scratch.symbols.clear();
  bpe.spell(fragment,
            [&](uint32_t symbol) { scratch.symbols.push({bpe.id_of(symbol), 1, 0, 0, {}}); });
  tokens_.clear();
  bpe.model().merge_symbols(scratch, tokens_);
  fragments_.push(
      {0, static_cast<uint32_t>(long_ids_.size()), static_cast<uint32_t>(tokens_.size())});
  for (const Token& token : tokens_) long_ids_.push(token.id);
}

template <size_t kLanes>
void Merger::run(const PairTable& shared_pairs, Buffer<Lanes<kLanes>>& queue) {
  const PairTable::View pairs = shared_pairs.view();
  Lanes<kLanes>* const all = queue.data();
  size_t count = queue.size();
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
  run(bpe.pairs(), narrow_);
  run(bpe.pairs(), medium_);
  run(bpe.pairs(), wide_);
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
}

}  // namespace tokmill

#include "models/merger.h"

#include "base/platform.h"
#include "base/stop.h"

namespace tokmill {
namespace {

// In bytes: how much of a long word is merged at a time, and how much of that is merged again.
constexpr size_t kWindow = 4096, kOverlap = 32;

// Whether a word of under 16 bytes is all ASCII. Reads 16 bytes, however short it is.
bool is_short_ascii(std::string_view word) {
  const auto first_other = [&](size_t at) {
    return std::countr_zero(load<uint64_t>(word.data() + at) & 0x8080808080808080) / 8u;
  };
  return first_other(0) + first_other(0) / 8 * first_other(8) >= word.size();
}

// Characters of three bytes mostly belong to scripts without spaces, whose words are whole clauses.
// Other words seldom divide, unless they are very long.
bool is_worth_dividing(std::string_view word) {
  return word.size() > 30 || (word.size() > 3 && (word[word.size() - 3] & 0xF0) == 0xE0);
}

// The first start of a character that is `distance` or more past `at`, or else `end`.
const char* advance(const char* at, size_t distance, const char* end) {
  at += std::min<size_t>(distance, end - at);
  while (at < end && utf8::is_continuation(*at)) ++at;
  return at;
}

}  // namespace

uint32_t Merger::add(const FastBpe& bpe, std::string_view word, ModelScratch& scratch) {
  if (bpe.has_suffix()) {
    add_whole(bpe, word, scratch);  // A part of a word would get the suffix too.
  } else if (word.size() > kWindow) {
    add_long(bpe, word, scratch);
  } else if (!enqueue_ascii(bpe, word)) {
    is_worth_dividing(word) || bpe.late() ? add_divided(bpe, word, scratch)
                                          : add_whole(bpe, word, scratch);
  }
  return static_cast<uint32_t>(fragments_.size() - 1);
}

// Merges a window at a time, so that an enormous word needs little memory.
//
// Tokens are the result of BPE exactly if each two neighbours, merged alone, give those two. So a
// window starts a few tokens before the end of those so far. If its first token is the one that
// stood there, every pair of neighbours comes from one result or the other, and all is well.
// Otherwise it starts further back, and reaches as much further on, which keeps the work linear.
void Merger::add_long(const FastBpe& bpe, std::string_view word, ModelScratch& scratch) {
  if (!windows_) windows_ = std::make_unique<Merger>();
  const char *const begin = word.data(), *const end = begin + word.size();
  const size_t first = ready_ids_.size();
  ready_ids_.room(word.size());  // Room costs nothing until it is written, but growing leaves gaps.
  Ids ids;
  for (const char* done = begin; done < end;) {
    const char *from = done, *to;
    size_t kept = ready_ids_.size();
    for (ptrdiff_t overlap = kOverlap;; overlap = 2 * (done - from)) {
      check_stop();
      while (from > begin && (done - from < overlap || utf8::is_continuation(*from)))
        from -= bpe.size_of(ready_ids_[--kept]);
      to = advance(done, std::max<size_t>(kWindow, done - from), end);
      windows_->clear();
      windows_->add_divided(bpe, {from, to}, scratch);
      windows_->run(bpe, scratch);
      ids.clear();
      windows_->copy_early_ids(bpe, 0, ids);
      if (from == begin || ids[0] == ready_ids_[kept]) break;
    }
    ready_ids_.resize(kept);
    ready_ids_.append(ids.from(0));
    done = to;
  }
  fragments_.push({Fragment::kReady, uint32_t(first), uint32_t(ready_ids_.size() - first)});
}

// Only asks for the slots in the memo, which run() then reads.
void Merger::add_divided(const FastBpe& bpe, std::string_view word, ModelScratch& scratch) {
  const char** const ends = bounds_.room(word.size() + 1);
  const size_t count = bpe.joins().divide(word, ends) - ends;
  if (count == 1) return add_whole(bpe, word, scratch);
  fragments_.emplace(Fragment::kProbes, uint32_t(probes_.size()), uint32_t(count));
  const FragmentMemo::Table memo = memo_.table();
  Probe* probe = probes_.room(count);
  const char* at = word.data();
  for (const char* const end : std::span(ends, count)) {
    const auto key = FragmentMemo::Key::of(at, end - at);
    probe->key.low = key.low;
    probe->key.high = key.high;
    platform::prefetch(probe->slot = &memo.slot_of(key));
    probe->size = static_cast<uint32_t>(end - at);
    probe++->text = std::exchange(at, end);
  }
  probes_.end_at(probe);
}

void Merger::add_whole(const FastBpe& bpe, std::string_view text, ModelScratch& scratch) {
  uint32_t* const spelled = rounds_.open(text.size()).symbols;
  const size_t count = bpe.spell(text, spelled);
  if (count <= Rounds::kMostSymbols)
    return fragments_.emplace(Fragment::kRounds, rounds_.close(count, false), 0u);
  add_on_heap(bpe, {spelled, count}, scratch);
}

void Merger::add_on_heap(const FastBpe& bpe, std::span<const uint32_t> spelled,
                         ModelScratch& scratch) {
  scratch.symbols.clear();
  StopCheck stop;
  for (const uint32_t symbol : spelled) {
    stop.tick();
    scratch.symbols.push({bpe.id_of(symbol), 1, 0, 0, {}});
  }
  tokens_.clear();
  bpe.model().merge_symbols(scratch, tokens_, bpe.late() ? bpe.late()->first_rank() : kNoId);
  fragments_.push({Fragment::kReady, uint32_t(ready_ids_.size()), uint32_t(tokens_.size())});
  for (const Token& token : tokens_) ready_ids_.push(token.id);
}

// The usual new word: short, and ASCII but perhaps for a mark such as "▁" that stands for the space
// before it. Its first pairs are in a dense table. Returns false for any other word.
bool Merger::enqueue_ascii(const FastBpe& bpe, std::string_view word) {
  uint32_t mark = PairTable::kNone;
  const size_t marks = !bpe.reads_bytes() && !utf8::is_ascii(word[0]);
  if (marks) {
    mark = bpe.char_symbol(utf8::peek(word.data()));
    word.remove_prefix(utf8::width(word[0]));
    if (mark == PairTable::kNone || word.empty()) return false;
  }
  const size_t count = marks + word.size();
  if (count > 15 || !is_short_ascii(word)) return false;
  const auto [symbols, ranks] = rounds_.open(count);
  if (marks) {
    symbols[0] = mark;
    ranks[0] = bpe.pairs().find(mark, bpe.byte_symbol(word[0]));
  }
  const uint32_t* const byte_pairs = bpe.byte_pairs();
  // The rank of the last byte with whatever follows it is never read.
  for (size_t i = 0; i < word.size(); ++i) {
    symbols[marks + i] = bpe.byte_symbol(word[i]);
    ranks[marks + i] = byte_pairs[load<uint16_t>(word.data() + i)];
  }
  fragments_.emplace(Fragment::kRounds, rounds_.close(count, true), 0u);
  return true;
}

void Merger::run(const FastBpe& bpe, ModelScratch& scratch) {
  unknown_.clear();
  for (Probe& probe : probes_) {
    if (probe.slot->key == probe.key) [[likely]] {
      continue;
    }
    probe.slot = nullptr;
    probe.number = static_cast<uint32_t>(fragments_.size());
    add_whole(bpe, {probe.text, probe.size}, scratch);
    if (probe.size <= FragmentMemo::kLongestText) unknown_.push(&probe);
  }
  rounds_.run(bpe.pairs());
  for (const Probe* const probe : unknown_) {
    novel_ids_.clear();
    copy_undivided(bpe, fragments_[probe->number], novel_ids_);
    if (novel_ids_.size() > FragmentMemo::kMostIds) continue;
    novel_ids_.room(FragmentMemo::kMostIds);
    novel_.resize(novel_.size() + 1);
    novel_.back().key = probe->key;
    std::memcpy(novel_.back().ids, novel_ids_.data(), sizeof novel_.back().ids);
    novel_.back().count = static_cast<uint32_t>(novel_ids_.size());
  }
}

inline void Merger::copy_undivided(const FastBpe& bpe, Fragment fragment, Ids& out) const {
  const auto [home, index, count] = fragment;
  if (home == Fragment::kReady) return out.append(ready_ids_.data() + index, count);
  bpe.append_ids_of(rounds_.result(index), out);
}

void Merger::copy_early_ids(const FastBpe& bpe, size_t word, Ids& out) const {
  const auto [home, index, count] = fragments_[word];
  if (home != Fragment::kProbes) return copy_undivided(bpe, fragments_[word], out);
  constexpr size_t kCopied = FragmentMemo::kMostIds + 1;  // With the count, two whole vectors.
  uint32_t* to = out.room(kCopied * count);
  for (const Probe& probe : std::span(&probes_[index], count)) {
    if (const FragmentMemo::Slot* const slot = probe.slot) [[likely]] {
      std::memcpy(to, reinterpret_cast<const char*>(slot) + sizeof slot->key, kCopied * sizeof *to);
      to += slot->count;
    } else {
      out.end_at(to);
      copy_undivided(bpe, fragments_[probe.number], out);
      to = out.room(kCopied * count);
    }
  }
  out.end_at(to);
}

void Merger::clear() {
  fragments_.clear();
  rounds_.clear();
  ready_ids_.clear_and_trim();
  probes_.clear();
  for (const FragmentMemo::Slot& slot : novel_) memo_.store(slot);
  novel_.clear();
}

}  // namespace tokmill

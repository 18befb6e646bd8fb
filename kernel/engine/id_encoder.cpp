#include "engine/id_encoder.h"

#include <numeric>

#include "base/platform.h"
#include "base/stop.h"

namespace tokmill {
namespace {

constexpr size_t kLongestReach = 32 << 10;
constexpr size_t kFewMisses = 16;

// Sends what the steps make of a piece to the word encoder.
struct PieceSink {
  WordEncoder& words;
  PieceQueue::Miss& piece;

  void word(const Split& split) {
    piece.is_word =
        split.text.data() == piece.text.data() && split.text.size() == piece.text.size();
    if (piece.is_word) return words.add_piece(split.text, piece.place);
    // A word that has outgrown its piece is that piece rewritten, and needs no entry of its own.
    words.add_word(split.text, split.text.size() <= piece.text.size());
  }
  void added(const Split&, uint32_t id) { words.add_id(id); }
};

// The same for a whole split. The cache may grow only while no queued word points into it.
struct UncutSink {
  WordEncoder& words;
  Cache& cache;

  void word(const Split& split) {
    if (words.idle()) cache.make_room();
    words.add_word(split.text);
  }
  void added(const Split&, uint32_t id) { words.add_id(id); }
};

}  // namespace

void IdEncoder::add_id(uint32_t id) {
  // A template's ids need not be in the vocabulary, and may use the byte that holds the count.
  queue_.values.push(id <= kIdMask
                         ? Cache::Values::of({&id, 1})
                         : Cache::Values::at(Cache::Values::kQueue, queue_.ids.size(), 1));
  if (id > kIdMask) queue_.ids.push(id);
  if (queue_.is_full()) flush();
}

void IdEncoder::add_passage(const Passage& passage) {
  const auto on_split = [this](std::string_view text, Start start) { add_split(text, start); };
  for_each_raw_split(plan_, worker_, passage, on_split,
                     [this](std::string_view, uint32_t id) { add_id(id); });
  keep_misses();
}

void IdEncoder::add_kept(const TextRef& input, Keep keep) {
  flush();
  const size_t first = out_.size();
  const auto count = [&] { return out_.size() - first; };
  const auto encode = [&](size_t begin, size_t end) {
    add_passage({input, begin, end, begin == 0, worker_});
    flush();
  };
  const Cuts* const cuts = plan_.id_cuts.get();
  if (keep.from_end) {
    // Works backwards in ever longer passages, and moves the ids of each before those that follow.
    for (size_t at = input.size, reach = keep.reach(); at > 0 && count() < keep.count; reach *= 2) {
      const size_t begin = plan_.last_cut(plan_.summed_scores ? nullptr : cuts, input, 0,
                                          at - std::min(at, reach), 0);
      const size_t later_count = count();
      encode(begin, std::exchange(at, begin));
      std::rotate(out_.begin() + first, out_.begin() + first + later_count, out_.end());
    }
  } else {
    for (size_t at = 0; at < input.size && count() < keep.count;) {
      const size_t reach = std::min(Keep{keep.count - count()}.reach(), kLongestReach);
      const size_t end = plan_.next_cut(cuts, input, at + reach, input.size, input.size);
      if (at > 0) check_stop();
      encode(std::exchange(at, end), end);
    }
  }
  const size_t excess = count() - std::min(keep.count, count());
  out_.erase(keep.from_end ? first : out_.size() - excess, excess);
  *queue_.texts.back().length -= excess;
}

void IdEncoder::add_uncut(std::string_view text, Start start) {
  flush();
  const size_t first = out_.size();
  WordEncoder words(plan_, worker_, out_);
  UncutSink sink{words, cache_};
  run_piece(plan_, worker_, nullptr, unaligned(plan_, worker_, text, start), start,
            plan_.word_step_count, sink);
  words.flush();
  *queue_.texts.back().length += out_.size() - first;
}

void IdEncoder::add_pieces(std::string_view text, Start start) {
  Block block(text);
  StopCheck stop;
  while (block.next(*plan_.id_cuts)) {
    stop.tick();
    const size_t first = queue_.values.size(), count = block.count;
    Cache::Values* const found = queue_.values.room(Cuts::kMostEnds);
    // `slow` lists the pieces whose ids are not in a slot: those that missed, or that spilled.
    std::span slow = block.look_up(cache_, Cache::kPiece, found);
    queue_.values.end_at(found + count);

    // The first piece of a split may get a prefix or be stripped, so it has an entry of its own.
    if (const auto role = role_at(plan_, Cache::kPiece, start);
        role != Cache::kPiece && block.starts_split()) {
      const std::string_view piece = block.piece(0);
      if (!slow.empty() && slow[0] == 0) slow = slow.subspan(1);
      const Cache::Values* const values = cache_.find(cache_.place(piece), piece, role);
      if (values) {
        found[0] = *values;
      } else {
        defer(first, piece, start);
      }
    }
    for (const size_t at : slow) {
      if (found[at][3] == Cache::Values::kSpill) {
        cache_.prefetch_spill(found[at]);
      } else {
        defer(first + at, block.piece(at), Start::kAfterCut);
      }
    }
    if (queue_.is_full()) flush();
  }
}

// Leaves a gap at `position` for flush() to fill. Repeats of a piece mostly share one miss.
inline void IdEncoder::defer(size_t position, std::string_view piece, Start start) {
  const Cache::Place place = cache_.place(piece);
  platform::prefetch(place.bucket);
  const size_t hash = reinterpret_cast<uintptr_t>(place.bucket) / sizeof *place.bucket;
  uint16_t& recent = queue_.recent[hash % std::size(queue_.recent)];
  // The new miss is always written, and counts only if it is no repeat: that is hard to predict.
  const size_t count = queue_.misses.size(), index = std::min<size_t>(recent, count);
  PieceQueue::Miss* const fresh = queue_.misses.room(1);
  fresh->text = piece;
  fresh->place.low = place.low, fresh->place.high = place.high, fresh->place.bucket = place.bucket;
  fresh->start = start;
  fresh->is_word = false;
  const PieceQueue::Miss& other = queue_.misses[index];
  bool is_same = ((other.place.low ^ place.low) | (other.place.high ^ place.high) |
                  (uint64_t(other.start) ^ uint64_t(start))) == 0;
  if (!Cache::is_short(piece)) is_same = is_same && other.text == piece;
  const size_t chosen = count - ((count - index) & -size_t{is_same});
  queue_.misses.end_at(fresh + (chosen == count));
  recent = static_cast<uint16_t>(chosen);
  queue_.gaps.emplace(static_cast<uint32_t>(position), static_cast<uint32_t>(chosen));
}

// The next passage overwrites the text that the misses point into. Copies them, or if they do not
// fit, encodes them now.
void IdEncoder::keep_misses() {
  for (; queue_.kept_count < queue_.misses.size(); ++queue_.kept_count) {
    std::string_view& text = queue_.misses[queue_.kept_count].text;
    const size_t room = sizeof queue_.kept_text - StepScratch::kOvershoot - queue_.kept_size;
    if (text.size() > room) return flush();
    char* const copy = queue_.kept_text + queue_.kept_size;
    Cache::is_short(text) ? std::memcpy(copy, text.data(), 16)
                          : std::memcpy(copy, text.data(), text.size());
    queue_.kept_size += text.size();
    text = {copy, text.size()};
  }
}

// The block's look-up sees only pieces of up to 15 bytes, so a longer miss may be in the cache
// after all. Lists the others in `unknown`.
void IdEncoder::find_long_misses() {
  queue_.unknown.clear();
  uint16_t* unknown = queue_.unknown.room(queue_.misses.size());
  uint16_t *const first_long = queue_.sorted.room(queue_.misses.size()), *long_end = first_long;
  for (size_t i = 0; i < queue_.misses.size(); ++i) {
    const PieceQueue::Miss& miss = queue_.misses[i];
    const bool may_be_cached = !Cache::is_short(miss.text) & (miss.place.bucket != nullptr);
    *unknown = *long_end = static_cast<uint16_t>(i);
    unknown += !may_be_cached, long_end += may_be_cached;
  }
  const std::span long_misses(first_long, long_end);
  for (const uint16_t index : long_misses) cache_.prefetch_spill(queue_.misses[index].place);
  for (const uint16_t index : long_misses) {
    PieceQueue::Miss& miss = queue_.misses[index];
    const Cache::Role role = role_at(plan_, Cache::kPiece, miss.start);
    if (const auto* values = cache_.find(miss.place, miss.text, role)) {
      miss.values = *values;
    } else {
      *unknown++ = index;
    }
  }
  queue_.unknown.end_at(unknown);
}

// A counting sort. When words of one size follow each other, the processor predicts where the
// loops over their bytes end.
void IdEncoder::sort_unknown_by_size() {
  constexpr size_t kSizes = 17;
  const auto size_of = [this](size_t miss) {
    return std::min(queue_.misses[miss].text.size(), kSizes - 1);
  };
  uint16_t starts[kSizes + 1] = {};
  for (const size_t miss : queue_.unknown) ++starts[size_of(miss) + 1];
  std::partial_sum(std::begin(starts), std::end(starts), starts);
  queue_.sorted.resize(queue_.unknown.size());
  for (const uint16_t miss : queue_.unknown) queue_.sorted[starts[size_of(miss)]++] = miss;
  std::swap(queue_.unknown, queue_.sorted);
}

// Gives a miss its ids, which stand in the queue with room after them, and caches them.
inline void IdEncoder::settle(PieceQueue::Miss& miss, size_t first_id, size_t end_id) {
  const std::span ids(queue_.ids.data() + first_id, end_id - first_id);
  const Cache::Role role = role_at(plan_, Cache::kPiece, miss.start);
  const bool fits = ids.size() <= Cache::Values::kMostIds;
  const bool is_word = miss.is_word && role == Cache::kPiece;
  const auto values = fits ? Cache::Values::of_first(ids.data(), ids.size())
                           : Cache::Values::at(Cache::Values::kQueue, first_id, ids.size());
  miss.values = values;
  if (fits && is_word && Cache::is_short(miss.text)) return cache_.store_word(miss.place, values);
  cache_.store(miss.place, miss.text, role, ids, is_word);
}

// Marks the unknown pieces that no step changes. In a loop of their own, the checks overlap.
void IdEncoder::find_words() {
  const OneWord* const one_word = plan_.maps_bytes_last ? nullptr : plan_.id_cuts->one_word.get();
  if (!one_word) return;
  for (const uint16_t index : queue_.unknown) {
    PieceQueue::Miss& miss = queue_.misses[index];
    miss.is_word =
        role_at(plan_, Cache::kPiece, miss.start) == Cache::kPiece && one_word->accepts(miss.text);
  }
}

// The usual new piece is one word, and goes straight to the merger, without a WordEncoder's
// queue. The others stay unknown.
void IdEncoder::merge_words() {
  const FastBpe* const bpe = plan_.fast_bpe.get();
  if (!bpe || plan_.barrier.has_detour()) return;
  Merger& merger = worker_.words.merger;
  merger.clear();
  queue_.merged.clear();
  uint16_t* left = queue_.unknown.data();
  for (const uint16_t index : queue_.unknown) {
    PieceQueue::Miss& miss = queue_.misses[index];
    const std::string_view text = miss.text;
    if (miss.is_word && bpe->covers(text) && bpe->find_whole(text) == kNoId) {
      queue_.merged.emplace(uint32_t{index}, merger.add(*bpe, text, worker_.model));
    } else {
      *left++ = index;
    }
  }
  queue_.unknown.end_at(left);
  if (merger.empty()) return;
  merger.run(*bpe, worker_.model);
  for (const auto [index, number] : queue_.merged)
    platform::prefetch(queue_.misses[index].place.bucket);
  for (const auto [index, number] : queue_.merged) {
    const size_t first = queue_.ids.size();
    merger.copy_ids(*bpe, number, queue_.ids);
    queue_.ids.room(Cache::Values::kMostIds);
    settle(queue_.misses[index], first, queue_.ids.size());
  }
  merger.clear();  // Or it would hold an enormous word's ids while they are copied once more.
}

// Turns each unknown piece into words, encodes all the words together, and caches the results. A
// mark after each piece shows which ids are its own.
void IdEncoder::encode_misses() {
  WordEncoder words(plan_, worker_, queue_.ids);
  words.add_mark();
  for (const size_t index : queue_.unknown) {
    PieceQueue::Miss& miss = queue_.misses[index];
    PieceSink sink{words, miss};
    if (miss.is_word) {
      sink.word({miss.text});
    } else {
      run_piece(plan_, worker_, plan_.id_cuts.get(),
                unaligned(plan_, worker_, miss.text, miss.start), miss.start, plan_.word_step_count,
                sink);
    }
    words.add_mark();
  }
  words.flush();
  check_split_size(queue_.ids.size());
  queue_.ids.room(Cache::Values::kMostIds);

  const size_t* bound = words.marks().data();
  for (const size_t index : queue_.unknown) {
    settle(queue_.misses[index], bound[0], bound[1]);
    ++bound;
  }
}

// Appends the ids of these values. The vector loop stops at each one whose ids stand elsewhere.
void IdEncoder::write(size_t begin, size_t end) {
  const Cache::Values* const last = queue_.values.data() + end;
  for (const Cache::Values* at = last - (end - begin); at < last; ++at) {
    uint32_t* out = out_.room(Cache::Values::kMostIds * (last - at) + simd::kSpareIds);
    at = simd::back_end().copy_ids(at, last, out);
    out_.end_at(out);
    if (at == last) return;
    const uint32_t* const ids = (*at)[3] == Cache::Values::kSpill ? cache_.spilled(*at).data()
                                                                  : queue_.ids.data() + (*at)[0];
    append_ids(out_, ids, (*at)[1]);
  }
}

void IdEncoder::flush() {
  if (queue_.values.empty()) return;
  if (!queue_.misses.empty()) {
    find_long_misses();
    if (queue_.unknown.size() > kFewMisses) sort_unknown_by_size();
    find_words();
    merge_words();
    if (!queue_.unknown.empty()) encode_misses();
    for (const auto [position, miss] : queue_.gaps)
      queue_.values[position] = queue_.misses[miss].values;
  }
  queue_.ids.room(kIdsAtOnce);
  for (const PieceQueue::Text& text : queue_.texts) {
    const size_t first = out_.size();
    write(text.begin, &text == &queue_.texts.back() ? queue_.values.size() : (&text + 1)->begin);
    *text.length += out_.size() - first;
  }
  int64_t& length = *queue_.texts.back().length;
  queue_.clear();
  cache_.make_room();
  start_text(length);
}

}  // namespace tokmill

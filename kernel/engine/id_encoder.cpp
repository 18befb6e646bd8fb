#include "engine/id_encoder.h"

namespace tokmill {
namespace {

constexpr size_t kLongestReach = 32 << 10;

// Sends what the stages make of a piece to the word encoder.
struct PieceSink {
  WordEncoder& words;
  Misses::Piece& piece;

  void word(const Split& split) {
    piece.is_word =
        split.text.data() == piece.text.data() && split.text.size() == piece.text.size();
    piece.is_word ? words.add_piece(split.text, piece.place) : words.add_word(split.text);
  }
  void added(const Split&, uint32_t id) { words.add_id(id); }
};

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

void IdEncoder::encode_text(const Source& source, Keep keep) {
  const size_t first = out_.size();
  const Cuts* const cuts = plan_.id_cuts.get();
  size_t reach = keep.reach();
  if (!keep.from_end) {
    for (size_t at = 0; at < source.size && out_.size() - first < keep.count;) {
      const size_t step = std::min(Keep{keep.count - (out_.size() - first)}.reach(), kLongestReach);
      const size_t end = plan_.next_cut(cuts, source, at + step, source.size, source.size);
      encode({source, at, end, at == 0, worker_});
      at = end;
    }
    out_.resize(first + std::min(keep.count, out_.size() - first));
    return;
  }
  for (size_t at = source.size; at > 0 && out_.size() - first < keep.count; reach *= 2) {
    const size_t begin = plan_.last_cut(cuts, source, 0, at - std::min(at, reach), 0);
    const size_t later_count = out_.size() - first;
    encode({source, begin, at, begin == 0, worker_});
    std::rotate(out_.begin() + first, out_.begin() + first + later_count, out_.end());
    at = begin;
  }
  out_.erase(first, out_.size() - first - std::min(keep.count, out_.size() - first));
}

void IdEncoder::encode(const Segment& segment) {
  misses_.pieces.clear();
  misses_.gaps.clear();
  const auto on_split = [this](std::string_view text, Start start) {
    plan_.id_cuts ? encode_pieces(text, start) : encode_uncut(text, start);
  };
  for_each_raw_split(plan_, worker_, segment, on_split,
                     [this](std::string_view, uint32_t id) { out_.push(id); });
  if (!misses_.gaps.empty()) encode_misses();
}

void IdEncoder::encode_uncut(std::string_view text, Start start) {
  WordEncoder words(plan_, worker_, out_);
  UncutSink sink{words, cache_};
  run_piece(plan_, worker_, nullptr, unaligned(plan_, worker_, text, start), start,
            plan_.word_stage_count, sink);
  words.flush();
}

// The hot loop. A hit takes no branch that depends on the piece.
void IdEncoder::encode_pieces(std::string_view text, Start start) {
  Block block(text);
  Cache::Values found[Cuts::kBlock];
  while (block.next(*plan_.id_cuts)) {
    if (misses_.gaps.empty()) cache_.make_room();
    block.look_up(cache_, found);
    const size_t count = block.count;
    size_t i = 0;
    if (block.starts_split() && role_at(plan_, Cache::kPiece, start) != Cache::kPiece) {
      encode_piece(block.piece(i++), start);
    }
    for (; i < count; ++i) {
      uint32_t* out = out_.room(Cache::kInlineIds * (count - i));
      for (size_t ids; i < count && (ids = found[i].count()) <= Cache::kInlineIds;
           ++i, out += ids) {
        found[i].copy_ids(out);
      }
      out_.end_at(out);
      if (i < count) encode_piece(block.piece(i), Start::kAfterCut);
    }
    if (misses_.gaps.size() >= Misses::kBatch) encode_misses();
  }
}

void IdEncoder::encode_piece(std::string_view piece, Start start) {
  const Cache::Place place = cache_.place(piece);
  if (const auto* slot = cache_.find(place, piece, role_at(plan_, Cache::kPiece, start))) {
    return cache_.copy_ids(*slot, out_);
  }
  const size_t hash = reinterpret_cast<uintptr_t>(place.bucket) / sizeof(Cache::Bucket);
  uint16_t& index = misses_.recent[hash % std::size(misses_.recent)];
  const auto is_same = [&](const Misses::Piece& other) {
    return other.place.key == place.key && other.start == start && other.text == piece;
  };
  if (index >= misses_.pieces.size() || !is_same(misses_.pieces[index])) {
    index = static_cast<uint16_t>(misses_.pieces.size());
    misses_.pieces.emplace(piece, place, start, false);
  }
  misses_.gaps.emplace(out_.size(), size_t{index});
}

void IdEncoder::encode_misses() {
  misses_.ids.clear();
  WordEncoder words(plan_, worker_, misses_.ids);
  const OneWord* const one_word = plan_.maps_bytes_last ? nullptr : plan_.id_cuts->one_word.get();
  words.add_mark();
  for (Misses::Piece& piece : misses_.pieces) {
    PieceSink sink{words, piece};
    if (one_word && role_at(plan_, Cache::kPiece, piece.start) == Cache::kPiece &&
        one_word->accepts(piece.text)) {
      sink.word({piece.text});
    } else {
      run_piece(plan_, worker_, plan_.id_cuts.get(),
                unaligned(plan_, worker_, piece.text, piece.start), piece.start,
                plan_.word_stage_count, sink);
    }
    words.add_mark();
  }
  words.flush();

  const Buffer<size_t>& bounds = words.marks();
  for (size_t i = 0; i < misses_.pieces.size(); ++i) {
    const auto& [text, place, start, is_word] = misses_.pieces[i];
    const Cache::Role role = role_at(plan_, Cache::kPiece, start);
    cache_.store(place, text, role, {misses_.ids.data() + bounds[i], bounds[i + 1] - bounds[i]},
                 is_word && role == Cache::kPiece);
  }
  fill_gaps(bounds);
  misses_.pieces.clear();
  misses_.gaps.clear();
}

// Works from the end, so that each id moves once.
void IdEncoder::fill_gaps(const Buffer<size_t>& bounds) {
  size_t end = out_.size(), shift = 0;
  for (const Misses::Gap& gap : misses_.gaps) shift += bounds[gap.piece + 1] - bounds[gap.piece];
  out_.resize(end + shift);
  for (size_t i = misses_.gaps.size(); shift > 0 && i-- > 0;) {
    const auto [position, piece] = misses_.gaps[i];
    const size_t count = bounds[piece + 1] - bounds[piece];
    uint32_t* const at = out_.data() + position;
    std::memmove(at + shift, at, (std::exchange(end, position) - position) * sizeof *at);
    shift -= count;
    std::memcpy(at + shift, misses_.ids.data() + bounds[piece], count * sizeof *at);
  }
}

}  // namespace tokmill

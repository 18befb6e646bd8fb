#include "engine/id_encoder.h"

namespace tokmill {
namespace {

constexpr size_t kLongestReach = 32 << 10;

// Short ASCII words have few places that no merge joins, so looking for them does not pay.
bool may_have_fragments(std::string_view word) {
  return word.size() > 24 || !std::ranges::all_of(word, utf8::is_ascii);
}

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
  const auto on_split = [this](std::string_view text, Start start) {
    if (plan_.id_cuts) return encode_pieces(text, start);
    piece_ = {};
    run_piece(plan_, worker_, nullptr, unaligned(plan_, worker_, text, start), start,
              plan_.word_stage_count, *this);
  };
  for_each_raw_split(plan_, worker_, segment, on_split,
                     [this](std::string_view, uint32_t id) { out_.push(id); });
}

// The hot loop. A block's look-ups are all begun before any is used, so that their trips to memory
// overlap; and a hit takes no branch that depends on the piece.
void IdEncoder::encode_pieces(std::string_view text, Start start) {
  uint32_t bounds[1 + Cuts::kMostEnds];
  Cache::Place places[Cuts::kBlock];
  bounds[0] = 0;
  for (size_t scanned = 0; scanned < text.size();) {
    const size_t count = plan_.id_cuts->scan(text, scanned, bounds + 1);
    const auto piece = [&](size_t i) {
      return std::string_view(text.data() + bounds[i], bounds[i + 1] - bounds[i]);
    };
    cache_.make_room();
    const Cache::Table table = cache_.table();
    for (size_t i = 0; i < count; ++i) {
      places[i] = table.place_padded(piece(i).data(), piece(i).size());
      __builtin_prefetch(places[i].bucket);
    }

    size_t i = 0;
    if (count > 0 && bounds[0] == 0 && role_at(plan_, Cache::kPiece, start) != Cache::kPiece) {
      encode_piece(piece(i++), start);
    }
    for (; i < count; ++i) {
      uint32_t* out = out_.room(Cache::kInlineIds * (count - i));
      for (; i < count; ++i) {
        const auto [key, bucket] = places[i];
        const auto differs = [key](const Cache::Slot& slot) {
          return (slot.key.low ^ key.low) | (slot.key.high ^ key.high);
        };
        const Cache::Slot& slot = bucket->slots[differs(bucket->slots[0]) != 0];
        if (differs(slot) || slot.inline_count() > Cache::kInlineIds) [[unlikely]] {
          break;
        }
        const size_t found = slot.inline_count();
        slot.copy_inline(out);
        out += found;
      }
      out_.end_at(out);
      if (i < count) encode_piece(piece(i), Start::kAfterCut);
    }
    bounds[0] = bounds[count];
  }
}

void IdEncoder::encode_piece(std::string_view piece, Start start) {
  const Cache::Place place = cache_.place(piece);
  if (const auto* slot = cache_.find(place, piece, role_at(plan_, Cache::kPiece, start))) {
    cache_.copy_ids(*slot, out_);
  } else {
    encode_new_piece(place, piece, start);
  }
}

void IdEncoder::encode_new_piece(const Cache::Place& place, std::string_view piece, Start start) {
  const size_t first = out_.size();
  const Cache::Role role = role_at(plan_, Cache::kPiece, start);
  piece_ = piece;
  piece_place_ = place;
  piece_is_word_ = false;
  run_piece(plan_, worker_, plan_.id_cuts.get(), unaligned(plan_, worker_, piece, start), start,
            plan_.word_stage_count, *this);
  cache_.store(place, piece, role, out_.from(first), piece_is_word_ && role == Cache::kPiece);
}

void IdEncoder::word(const Split& split) {
  const std::string_view word = split.text;
  if (!plan_.cached || word.size() > Cache::kLongestText) return encode_new_word(word);
  if (piece_.empty()) cache_.make_room();
  const bool is_piece = word.data() == piece_.data() && word.size() == piece_.size();
  piece_is_word_ = is_piece;
  const Cache::Place place = is_piece ? piece_place_ : cache_.place(word);
  if (const auto* slot = cache_.find(place, word, Cache::kWord))
    return cache_.copy_ids(*slot, out_);
  const size_t first = out_.size();
  encode_new_word(word);
  if (!is_piece) cache_.store(place, word, Cache::kWord, out_.from(first));
}

void IdEncoder::encode_new_word(std::string_view word) {
  const FastBpe* const bpe = plan_.fast_bpe.get();
  if (!bpe || !bpe->covers(word)) return run_model(word);
  if (const uint32_t id = bpe->find_whole(word, worker_.model); id != kNoId) return out_.push(id);
  if (may_have_fragments(word)) return encode_fragments(word);
  bpe->merge(word, worker_.model, worker_.tokens, out_);
}

void IdEncoder::encode_fragments(std::string_view word) {
  const FastBpe& bpe = *plan_.fast_bpe;
  const char* const end = word.data() + word.size();
  for (const char* at = word.data(); at < end;) {
    const std::string_view fragment(at, bpe.fragment_end(at, end));
    at += fragment.size();
    if (fragment.size() == word.size()) return bpe.merge(word, worker_.model, worker_.tokens, out_);
    const Cache::Place place = cache_.place(fragment);
    if (const auto* slot = cache_.find(place, fragment, Cache::kFragment)) {
      cache_.copy_ids(*slot, out_);
      continue;
    }
    const size_t first = out_.size();
    bpe.merge(fragment, worker_.model, worker_.tokens, out_);
    cache_.store(place, fragment, Cache::kFragment, out_.from(first));
  }
}

void IdEncoder::run_model(std::string_view word) {
  Split split{word};
  for (size_t i = plan_.word_stage_count; i < plan_.stages.size(); ++i) {
    plan_.stages[i]->edit(split, false, worker_.stages[i]);
  }
  worker_.tokens.clear();
  plan_.model->tokenize(split.text, worker_.model, worker_.tokens);
  for (const Token& token : worker_.tokens) out_.push(token.id);
}

}  // namespace tokmill

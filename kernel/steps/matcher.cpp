#include "steps/matcher.h"

#include <bit>

namespace tokmill {

void CharMatcher::find(std::string_view text, StepScratch& scratch) const {
  // Room is made a stretch at a time, as few characters match.
  constexpr ptrdiff_t kStretch = 1024;
  const char *const begin = text.data(), *const end = begin + text.size();
  const CharSet::View members = members_.view();
  scratch.matches.clear();
  StopCheck stop;
  for (const char* at = begin; at < end;) {
    stop.tick();
    const char* const last = at + std::min(end - at, kStretch);
    Range* match = scratch.matches.room(last - at);
    while (at < last) {
      match->begin = static_cast<uint32_t>(at - begin);
      const uint8_t is_member = members.next(at);
      match->end = static_cast<uint32_t>(at - begin);
      match += is_member;
    }
    scratch.matches.end_at(match);
  }
}

Automaton::Automaton(const Runs& classes, size_t class_count, std::vector<uint16_t> backward,
                     const std::vector<uint16_t>& forward)
    : classes_(classes, class_count), class_bits_(std::bit_width(class_count - 1)) {
  const size_t backward_count = backward.size() / class_count;
  require(backward_count > 0 && backward_count <= kStateMask &&
              backward.size() % class_count == 0 && std::ranges::max(backward) < backward_count,
          "backward table");
  const size_t forward_count = forward.size() / backward_count;
  require(forward_count > 0 && forward.size() % backward_count == 0 &&
              size_t{std::ranges::max(forward)} >> kEventBits < forward_count &&
              forward.size() < 1 << 24,
          "forward table");

  backward_.resize(backward_count << class_bits_);
  for (size_t state = 0; state < backward_count; ++state) {
    std::copy_n(&backward[state * class_count], class_count, &backward_[state << class_bits_]);
  }
  for (const uint16_t entry : forward) {
    forward_.push_back((entry >> kEventBits) * backward_count << 8 |
                       (entry & ((1 << kEventBits) - 1)));
  }
}

void Automaton::find(std::string_view text, StepScratch& scratch) const {
  constexpr ptrdiff_t kBetweenChecks = 1 << 18;
  // A cell for each character, filled from the back, and one for the end of the text.
  uint16_t* const cells_end = scratch.states.room(text.size() + 1) + text.size() + 1;
  uint16_t* cell = cells_end;
  size_t ahead = *--cell = 0;
  for (const char* at = text.data() + text.size(); at > text.data();) {
    const char* const end = at;
    const uint8_t char_class =
        utf8::is_ascii(at[-1]) ? classes_.ascii(*--at) : classes_[utf8::previous(at)];
    ahead = backward_[ahead << class_bits_ | char_class];
    *--cell = static_cast<uint16_t>(ahead | (end - at) << kStateBits);
    if (((cells_end - cell) & (kBetweenChecks - 1)) == 0) check_stop();
  }

  // Each position writes a match and keeps it only if it is one: words end unpredictably, and a
  // branch would cost more. Room is made a stretch at a time, as few positions end a match.
  constexpr ptrdiff_t kStretch = 1024;
  scratch.matches.clear();
  uint32_t entry = 0, begin = 0, position = 0;
  while (cell < cells_end) {
    const uint16_t* const stop = cell + std::min(cells_end - cell, kStretch);
    Range* match = scratch.matches.room(stop - cell);
    for (; cell < stop; position += *cell++ >> kStateBits) {
      entry = forward_[(entry >> 8) + (*cell & kStateMask)];
      *match = {entry & kEmptyMatch ? position : begin, position};
      match += (entry & (kMatchEnds | kEmptyMatch)) != 0;
      begin = entry & kMatchStarts ? position : begin;
    }
    scratch.matches.end_at(match);
    if (cells_end - cell >= kBetweenChecks && (cells_end - cell) % kBetweenChecks < kStretch)
      check_stop();
  }
  scratch.states.clear_and_trim();  // An enormous word has yet to be merged.
}

}  // namespace tokmill

#include "engine/source.h"

#include <cstdio>

#include "base/utf8.h"
#include "errors.h"

namespace tokmill {
namespace {

[[noreturn]] void refuse(const char* format, unsigned value, size_t position) {
  char message[200];
  std::snprintf(message, sizeof message, format, value, position);
  throw InputError(message);
}

// Writes a character below U+10000 without a branch: scripts mix too freely to predict one.
char* write_narrow(uint32_t c, char* out) {
  const uint32_t two = 0x80C0 | c >> 6 | (c & 0x3F) << 8;
  const uint32_t three = 0x8080E0 | c >> 12 | (c << 2 & 0x3F00) | (c & 0x3F) << 16;
  const uint32_t over_one = -uint32_t{c >= 0x80}, over_two = -uint32_t{c >= 0x800};
  const uint32_t bytes = c ^ ((c ^ two) & over_one) ^ ((two ^ three) & over_two);
  std::memcpy(out, &bytes, sizeof bytes);
  return out + (1 - over_one - over_two);
}

template <class Unit>
void transcode(const void* data, size_t begin, size_t end, Buffer<char>& storage) {
  constexpr size_t kGroup = 16, kStretch = 4096;
  const auto* const units = static_cast<const Unit*>(data);
  for (size_t at = begin; at < end;) {
    const size_t stop = std::min(end, at + kStretch);
    char* out = storage.room(4 * (stop - at));
    while (at < stop) {
      if (stop - at >= kGroup) {
        Unit group[kGroup];
        uint64_t words[sizeof group / 8], any = 0;
        std::memcpy(words, units + at, sizeof words);
        for (const uint64_t word : words) any |= word;
        if ((any & ~(UINT64_MAX / Unit(~0u) * 0x7F)) == 0) {
          std::memcpy(group, units + at, sizeof group);
          for (size_t i = 0; i < kGroup; ++i) out[i] = static_cast<char>(group[i]);
          out += kGroup;
          at += kGroup;
          continue;
        }
      }
      for (const size_t group_end = std::min(stop, at + kGroup); at < group_end; ++at) {
        const uint32_t c = units[at];
        if (utf8::is_surrogate(c)) [[unlikely]] {
          refuse(
              "lone surrogate U+%04X at position %zu; it is not a character, so remove it or "
              "decode "
              "the text with errors=\"replace\"",
              c, at);
        }
        out = c < 0x10000 ? write_narrow(c, out) : utf8::write(c, out);
      }
    }
    storage.end_at(out);
  }
}

template <class Unit>
std::pair<char32_t, char32_t> units_around(const void* data, size_t position) {
  const auto* const units = static_cast<const Unit*>(data);
  return {units[position - 1], units[position]};
}

}  // namespace

std::string_view Source::read(size_t begin, size_t end, Buffer<char>& storage) const {
  storage.clear();
  if (form == Form::kAscii || form == Form::kUtf8) {
    storage.room(end - begin + kPadding);
    storage.append(static_cast<const char*>(data) + begin, end - begin);
  } else if (form == Form::kLatin1) {
    transcode<uint8_t>(data, begin, end, storage);
  } else if (form == Form::kUcs2) {
    transcode<uint16_t>(data, begin, end, storage);
  } else {
    transcode<uint32_t>(data, begin, end, storage);
  }
  std::memset(storage.room(kPadding), 0, kPadding);
  const std::string_view text(storage.data(), storage.size());
  if (const size_t bad = form == Form::kUtf8 ? utf8::find_invalid(text) : text.npos;
      bad != text.npos) {
    refuse("invalid UTF-8 (0x%02X) at byte position %zu; convert the text to UTF-8",
           static_cast<uint8_t>(text[bad]), begin + bad);
  }
  return text;
}

std::optional<std::pair<char32_t, char32_t>> Source::chars_around(size_t position) const {
  if (form == Form::kUcs2) return units_around<uint16_t>(data, position);
  if (form == Form::kUcs4) return units_around<uint32_t>(data, position);
  if (form != Form::kUtf8) return units_around<uint8_t>(data, position);
  const std::string_view text(static_cast<const char*>(data), size);
  size_t left = position - 1;
  while (left > 0 && position - left < 4 && utf8::is_continuation(text[left])) --left;
  if (utf8::valid_width(text.substr(left)) != position - left ||
      utf8::valid_width(text.substr(position)) == 0) {
    return std::nullopt;
  }
  return std::pair{utf8::peek(&text[left]), utf8::peek(&text[position])};
}

size_t Source::chars_before(size_t position) const {
  return form == Form::kUtf8 ? utf8::count_chars({static_cast<const char*>(data), position})
                             : position;
}

}  // namespace tokmill

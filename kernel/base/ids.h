// Token ids.
#pragma once

#include "base/buffer.h"

namespace tokmill {

constexpr uint32_t kNoId = UINT32_MAX;
// Ids fit 24 bits, which leaves the cache a byte beside each.
constexpr uint32_t kIdMask = (1 << 24) - 1;

using Ids = Buffer<uint32_t>;

// Nearly every word has at most this many ids. Copying them all spares a branch on the count.
constexpr size_t kIdsAtOnce = 8;

// `ids` has kIdsAtOnce readable values at least.
inline void append_ids(Ids& out, const uint32_t* ids, size_t count) {
  if (count > kIdsAtOnce) return out.append(ids, count);
  uint32_t* const to = out.room(kIdsAtOnce);
  std::memcpy(to, ids, kIdsAtOnce * sizeof *to);
  out.end_at(to + count);
}

}  // namespace tokmill

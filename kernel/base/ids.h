// Token ids.
#pragma once

#include "base/buffer.h"

namespace tokmill {

constexpr uint32_t kNoId = UINT32_MAX;
// Ids fit 24 bits, which leaves the cache a byte beside each.
constexpr uint32_t kIdMask = (1 << 24) - 1;

using Ids = Buffer<uint32_t>;

}  // namespace tokmill

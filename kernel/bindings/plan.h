// Encoding, as the bindings share it.
#pragma once

#include "bindings/bindings.h"
#include "engine/batch.h"

namespace tokmill::bindings {

// Below this, giving up the GIL and dividing the work would cost more than they gain.
constexpr size_t kShortText = 2048;

// A negative count keeps all.
inline Keep to_keep(int64_t count, bool from_end) {
  return count < 0 ? Keep{} : Keep{static_cast<size_t>(count), from_end};
}

// The ids of a `str`, 4 bytes each.
nb::bytes encode_text(const Plan& plan, nb::handle text, const BatchOptions& options);
void align_text(const Plan& plan, nb::handle text, Keep keep, Alignment& alignment);

}  // namespace tokmill::bindings

// Encodes one text a call, with options that were settled before.
#pragma once

#include "bindings/plan.h"

namespace tokmill::bindings {

class OneText {
 public:
  OneText(const Plan& plan, std::vector<uint32_t> prefix, std::vector<uint32_t> suffix,
          int64_t keep, bool from_end)
      : plan_(plan),
        prefix_(std::move(prefix)),
        suffix_(std::move(suffix)),
        keep_(to_keep(keep, from_end)) {}

  nb::object encode(nb::handle result_type, nb::handle receipt, nb::handle text) const;
  // The results of texts whose own ids the plan has given already.
  nb::list enclose_each(nb::handle result_type, nb::handle receipt, const nb::list& texts,
                        const nb::list& packed) const;

 private:
  const Plan& plan_;
  std::vector<uint32_t> prefix_, suffix_;
  Keep keep_;
};

}  // namespace tokmill::bindings

// The parts of the Python module, and what they share.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace tokmill::bindings {

namespace nb = nanobind;

// Raises the class of this name from tokmill.errors.
[[noreturn]] void raise_error(const char* error_class, const std::string& message);

void bind_texts(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_models(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_stored_plan(nb::module_& module);
void bind_one_text(nb::module_& module);
void bind_text_alignment(nb::module_& module);
void bind_counting(nb::module_& module);
void bind_decoding(nb::module_& module);
void bind_decode_stream(nb::module_& module);
void bind_lists(nb::module_& module);
void bind_look_ups(nb::module_& module);
void bind_short_cut(nb::module_& module);
void bind_rows(nb::module_& module);
void bind_unigram_training(nb::module_& module);
void bind_records(nb::module_& module);
void bind_bpe_training(nb::module_& module);

}  // namespace tokmill::bindings

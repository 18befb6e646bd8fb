#include "base/errors.h"
#include "bindings/bindings.h"

namespace tokmill::bindings {
namespace {

void set_error(const char* error_class, const char* message) {
  PyErr_SetString(nb::module_::import_("tokmill.errors").attr(error_class).ptr(), message);
}

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ConfigError& error) {
    set_error("ConfigError", error.what());
  } catch (const InputError& error) {
    set_error("InputError", error.what());
  }
}

}  // namespace

void raise_error(const char* error_class, const std::string& message) {
  set_error(error_class, message.c_str());
  throw nb::python_error();
}

NB_MODULE(_kernel, module) {
  module.doc() = "The per-byte and per-token loops of tokmill. Private.";
  nb::register_exception_translator(translate_error);
  // Caches keep compiled objects until the process ends.
  nb::set_leak_warnings(false);
  bind_texts(module);
  bind_steps(module);
  bind_models(module);
  bind_plan(module);
  bind_stored_plan(module);
  bind_one_text(module);
  bind_text_alignment(module);
  bind_counting(module);
  bind_decoding(module);
  bind_decode_stream(module);
  bind_lists(module);
  bind_look_ups(module);
  bind_short_cut(module);
  bind_rows(module);
  bind_unigram_training(module);
  bind_records(module);
  bind_bpe_training(module);
}

}  // namespace tokmill::bindings

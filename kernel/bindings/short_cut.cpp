// A wrapper for `Tokenizer.encode`, which answers the usual call on a short text by itself.
// Python's frame would cost a seventh of such a call. Any other goes to the function that it wraps.
#include <nanobind/nanobind.h>
#include <structmember.h>

#include "bindings/look_ups.h"
#include "bindings/methods.h"
#include "bindings/one_text.h"

namespace tokmill::bindings {
namespace {

struct ShortCut {
  PyObject object;
  vectorcallfunc call;
  PyObject *function, *result_type, *keyword, *attributes;
};

// Null if the call is for the function, which also turns the kernel's faults into errors.
nb::object try_call(const ShortCut& own, PyObject* const* values, Py_ssize_t count,
                    PyObject* keywords) {
  if (count != 2 || !is_look_ups(values[0]) || !PyUnicode_CheckExact(values[1])) return {};
  if (static_cast<size_t>(PyUnicode_GET_LENGTH(values[1])) > kShortText) return {};
  PyObject* adds = Py_True;
  if (keywords && PyTuple_GET_SIZE(keywords) > 0) {
    if (PyTuple_GET_SIZE(keywords) > 1 || PyTuple_GET_ITEM(keywords, 0) != own.keyword) return {};
    if (!PyBool_Check(adds = values[2])) return {};
  }
  const nb::object tables = short_call_of(values[0], adds == Py_True);
  const nb::handle one_text = PyTuple_GET_ITEM(tables.ptr(), 0);
  if (one_text.is_none()) return {};
  try {
    return nb::inst_ptr<OneText>(one_text)->encode(own.result_type,
                                                   PyTuple_GET_ITEM(tables.ptr(), 1), values[1]);
  } catch (const nb::python_error&) {
    throw;
  } catch (const std::exception&) {
    return {};
  }
}

PyObject* call(PyObject* self, PyObject* const* values, size_t flagged_count, PyObject* keywords) {
  const auto& own = *reinterpret_cast<ShortCut*>(self);
  return guarded([&] {
    nb::object result = try_call(own, values, PyVectorcall_NARGS(flagged_count), keywords);
    if (result.is_valid()) return result;
    return run_python(
        [&] { return PyObject_Vectorcall(own.function, values, flagged_count, keywords); });
  });
}

PyObject* bind(PyObject* self, PyObject* owner, PyObject*) {
  return owner && owner != Py_None ? PyMethod_New(self, owner) : Py_NewRef(self);
}

// As a function's, so that it pickles by its name.
PyObject* reduce(PyObject* self, PyObject*) { return PyObject_GetAttrString(self, "__qualname__"); }

nb::handle short_cut(nb::callable function, nb::type_object result_type) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(ShortCut, call), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(ShortCut, attributes), READONLY, nullptr},
      {}};
  static PyGetSetDef getters[] = {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr},
                                  {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
                         {Py_tp_members, members},
                         {Py_tp_getset, getters},
                         {Py_tp_methods, methods},
                         {}};
  PyType_Spec spec{"tokmill._kernel.ShortCut", sizeof(ShortCut), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR |
                       Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots};
  const nb::object type = run_python([&] { return PyType_FromSpec(&spec); });
  nb::object made = run_python(
      [&] { return PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0); });
  auto& own = *reinterpret_cast<ShortCut*>(made.ptr());
  own.call = call;
  own.keyword =
      run_python([] { return PyUnicode_InternFromString("add_special_tokens"); }).release().ptr();
  own.function = function.release().ptr();
  own.result_type = result_type.release().ptr();
  // It is never freed. Without a GIL, threads would otherwise fight over its count of references.
  if constexpr (kFreeThreaded) Py_SET_REFCNT(made.ptr(), PY_SSIZE_T_MAX);
  return made.release();
}

}  // namespace

void bind_short_cut(nb::module_& module) { module.def("short_cut", short_cut); }

}  // namespace tokmill::bindings

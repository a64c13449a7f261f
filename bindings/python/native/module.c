/* grunning._native: its functions and types. _native.pyi describes them. */
#include "native.h"

#define CALLED_KEY "grunning._native.called"

static PyObject *cpu_time(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
	return PyLong_FromLongLong(grunning_cpu_time());
}

static PyObject *enter(PyObject *Py_UNUSED(module), PyObject *account)
{
	return thread_enter(account);
}

static PyObject *is_first_call_on_thread(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
	PyObject *state = PyThreadState_GetDict();

	if (!state)
		return PyErr_NoMemory();
	if (PyDict_GetItemString(state, CALLED_KEY))
		Py_RETURN_FALSE;
	if (PyDict_SetItemString(state, CALLED_KEY, Py_None))
		return NULL;
	Py_RETURN_TRUE;
}

static PyObject *tracer(PyObject *Py_UNUSED(module), PyObject *previous)
{
	static PyMethodDef trace = { "grunning_trace", context_trace, METH_VARARGS, NULL };

	return PyCFunction_New(&trace, previous);
}

static PyMethodDef functions[] = {
	{ "cpu_time_ns", cpu_time, METH_NOARGS,
	  "cpu_time_ns()\n--\n\nCPU time that the calling kernel thread has used." },
	{ "enter", enter, METH_O, NULL },
	{ "enter_context", context_enter, METH_O, NULL },
	{ "hook_call_soon", callback_hook_call_soon, METH_VARARGS, NULL },
	{ "hook_run", handle_hook_run, METH_VARARGS, NULL },
	{ "is_first_call_on_thread", is_first_call_on_thread, METH_NOARGS, NULL },
	{ "tracer", tracer, METH_O, NULL },
	{ "wrap_callback", callback_wrap, METH_O, NULL },
	{ 0 },
};

/* The state is the process's, like the ledger, and is made once. */
static PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "grunning._native",
	.m_size = -1,
	.m_methods = functions,
};

/* Returns a reference that is never given up, or NULL. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
	PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);

	return type && !PyModule_AddType(module, type) ? type : NULL;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (!module || PyModule_AddObjectRef(module, "variable", context_init()))
		goto fail;
	account_type = add_type(module, &account_spec);
	callback_type = account_type ? add_type(module, &callback_spec) : NULL;
	if (callback_type && add_type(module, &metrics_spec))
		return module;
fail:
	Py_XDECREF(module);
	return NULL;
}

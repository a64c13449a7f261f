/*
 * asyncio's Handle._run(), inside the account of the handle's context. A wrapper around that method
 * would add a sixth to a task's step. So this does its one line of work, and leaves it only errors.
 */
#include "native.h"

static PyObject *report, *args_name, *callback_name, *context_name, *run_name;

/* context.run(callback, *args) */
static PyObject *run_in(PyObject *context, PyObject *callback, PyObject *args)
{
	/* A task's steps have one argument or none, and need no tuple. */
	if (PyTuple_CheckExact(args) && PyTuple_Size(args) <= 1)
		return PyObject_CallMethodObjArgs(
			context, run_name, callback,
			PyTuple_Size(args) ? PyTuple_GetItem(args, 0) : NULL, NULL);

	PyObject *list = PySequence_List(args);
	PyObject *all = list && !PyList_Insert(list, 0, callback) ? PyList_AsTuple(list) : NULL;
	PyObject *run = all ? PyObject_GetAttr(context, run_name) : NULL;
	PyObject *result = run ? PyObject_Call(run, all, NULL) : NULL;

	Py_XDECREF(run);
	Py_XDECREF(all);
	Py_XDECREF(list);
	return result;
}

static PyObject *report_error(PyObject *handle)
{
	PyObject *type, *error, *traceback;

	PyErr_Fetch(&type, &error, &traceback);
	PyErr_NormalizeException(&type, &error, &traceback);
	if (traceback)
		PyException_SetTraceback(error, traceback);

	PyObject *result = PyObject_CallFunctionObjArgs(report, handle, error, NULL);

	Py_XDECREF(traceback);
	Py_XDECREF(error);
	Py_XDECREF(type);
	return result;
}

static PyObject *run_handle(PyObject *handle, PyObject *Py_UNUSED(none))
{
	PyObject *context = PyObject_GetAttr(handle, context_name);
	PyObject *callback = context ? PyObject_GetAttr(handle, callback_name) : NULL;
	PyObject *args = callback ? PyObject_GetAttr(handle, args_name) : NULL;
	PyObject *previous = args ? context_enter(NULL, context) : NULL;
	PyObject *result = previous ? run_in(context, callback, args) : NULL;

	if (previous) {
		if (!result)
			result = report_error(handle);
		thread_return(previous);
	}
	Py_XDECREF(args);
	Py_XDECREF(callback);
	Py_XDECREF(context);
	if (!result)
		return NULL;
	Py_DECREF(result);
	Py_RETURN_NONE;
}

PyObject *handle_hook_run(PyObject *Py_UNUSED(module), PyObject *args)
{
	static PyMethodDef hook = { "_run", run_handle, METH_NOARGS, NULL };
	PyObject *type, *function;

	if (!PyArg_ParseTuple(args, "O!O", &PyType_Type, &type, &function))
		return NULL;
	if (!report) {
		if (!(args_name = PyUnicode_InternFromString("_args")) ||
		    !(callback_name = PyUnicode_InternFromString("_callback")) ||
		    !(context_name = PyUnicode_InternFromString("_context")) ||
		    !(run_name = PyUnicode_InternFromString("run")))
			return NULL;
		report = Py_NewRef(function);
	}
	return PyDescr_NewMethod((PyTypeObject *)type, &hook);
}

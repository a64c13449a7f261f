/*
 * A context variable says which account the running code is in, and asyncio and greenlet already
 * switch contexts. Python tells nobody of that, so _hooks.py has these called where it happens, to
 * move the thread to the account that the new context names.
 */
#include "native.h"

static PyObject *variable, *variable_get;

/* Consumes `account`, which is NULL after an error. */
static PyObject *enter(PyObject *account)
{
	PyObject *previous = account ? thread_enter(account) : NULL;

	Py_XDECREF(account);
	return previous;
}

PyObject *context_enter_current(void)
{
	return enter(PyObject_CallNoArgs(variable_get));
}

PyObject *context_enter(PyObject *Py_UNUSED(module), PyObject *context)
{
	int is_set = PySequence_Contains(context, variable);

	/* To asyncio, anything with a run() is a context. One that cannot be asked has no account.
	 */
	if (is_set < 0)
		PyErr_Clear();
	return enter(is_set > 0 ? PyObject_GetItem(context, variable) : Py_NewRef(Py_None));
}

/*
 * greenlet calls this in the greenlet that it has switched to. A new one has no frame yet, and an
 * empty context unless its maker gave it one. It stays in the account of whoever started it.
 */
static PyObject *account_of_greenlet(void)
{
	PyObject *account = PyObject_CallFunctionObjArgs(variable_get, Py_Ellipsis, NULL);

	if (account != Py_Ellipsis)
		return account;
	Py_DECREF(account);
	account = PyEval_GetFrame() ? Py_NewRef(Py_None) : thread_account();

	PyObject *token = PyObject_CallMethod(variable, "set", "O", account);

	if (!token)
		Py_CLEAR(account);
	Py_XDECREF(token);
	return account;
}

PyObject *context_trace(PyObject *previous, PyObject *args)
{
	PyObject *left = enter(account_of_greenlet());

	if (!left)
		return NULL;
	Py_DECREF(left);
	return previous == Py_None ? Py_NewRef(Py_None) : PyObject_Call(previous, args, NULL);
}

PyObject *context_init(void)
{
	PyObject *module = PyImport_ImportModule("contextvars");
	PyObject *type = module ? PyObject_GetAttrString(module, "ContextVar") : NULL;
	PyObject *args = type ? Py_BuildValue("(s)", "grunning.account") : NULL;
	PyObject *kwargs = args ? Py_BuildValue("{sO}", "default", Py_None) : NULL;

	variable = kwargs ? PyObject_Call(type, args, kwargs) : NULL;
	Py_XDECREF(kwargs);
	Py_XDECREF(args);
	Py_XDECREF(type);
	Py_XDECREF(module);
	variable_get = variable ? PyObject_GetAttrString(variable, "get") : NULL;
	return variable_get ? variable : NULL;
}

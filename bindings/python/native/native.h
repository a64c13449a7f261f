/* What the files of grunning._native share. Every call needs the GIL. */
#ifndef GRUNNING_PYTHON_NATIVE_H
#define GRUNNING_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030a0000
#include <Python.h>
#include <grunning/grunning.h>

/* Wherever an account is passed or returned, None is the root. */
struct account {
	PyObject_HEAD
	grunning_account *raw;
};

/* account.c */
extern PyType_Spec account_spec;
extern PyTypeObject *account_type;

/* Raises TypeError and returns -1 unless `object` is an account or None. */
int account_unwrap(PyObject *object, grunning_account **out);

/* thread.c */

/* Returns a new reference to the account that this thread is in. */
PyObject *thread_account(void);

/* Charges this thread to `account`. Returns a new reference to the one that it left, or NULL. */
PyObject *thread_enter(PyObject *account);

/* Goes back to what thread_enter() returned, and consumes it. A pending exception is kept. */
void thread_return(PyObject *previous);

/* context.c */

/* Returns a borrowed reference to the context variable that holds the account, or NULL. */
PyObject *context_init(void);

/* thread_enter(), for the account of the current context or of a given one. */
PyObject *context_enter_current(void);
PyObject *context_enter(PyObject *module, PyObject *context);

/* greenlet's trace function. `previous` is the one that it replaced, or None. */
PyObject *context_trace(PyObject *previous, PyObject *args);

/* callback.c */
extern PyType_Spec callback_spec;
extern PyTypeObject *callback_type;

PyObject *callback_wrap(PyObject *module, PyObject *function);
PyObject *callback_hook_call_soon(PyObject *module, PyObject *args);

/* handle.c */
PyObject *handle_hook_run(PyObject *module, PyObject *args);

/* metrics.c */
extern PyType_Spec metrics_spec;

/* For a call that returned -errno. Returns NULL. */
static inline PyObject *raise_error(int error)
{
	if (error == -ENOMEM)
		return PyErr_NoMemory();
	errno = -error;
	return PyErr_SetFromErrno(PyExc_OSError);
}

/* The end of a deallocator. An instance of a heap type owns a reference to that type. */
static inline void free_instance(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF(type);
}

#endif

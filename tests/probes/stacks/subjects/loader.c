/* A C program that runs the main() of a library, whose own libraries stay out of the global scope.
 */
#include <dlfcn.h>

int main(int argc, char **argv)
{
	void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);

	return library ? ((int (*)(void))dlsym(library, "main"))() : 2;
}

/* A user's program on Boost.Fiber. installed.sh builds it. */
#include <grunning/boost_fiber.hpp>

#include "tenants.h"

#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <cstdlib>

int main(int argc, char **argv)
try {
	boost::fibers::fiber fibers[2];

	if (argc != 2 || grunning::use_scheduling_algorithm())
		return 2;
	turns = std::strtol(argv[1], nullptr, 10);
	for (int i = 0; i < 2; i++) {
		if (grunning_account_create(&tenants[i].account, nullptr, tenants[i].name))
			return 2;
		grunning_account_enter(tenants[i].account);
		fibers[i] =
			boost::fibers::fiber(tenant_main, &tenants[i], boost::this_fiber::yield);
	}
	grunning_account_enter(nullptr);
	for (auto &fiber : fibers)
		fiber.join();
	return check_bills();
} catch (const std::exception &) {
	return 2;
}

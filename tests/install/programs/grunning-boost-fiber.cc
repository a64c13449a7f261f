#include <boost/fiber/fiber.hpp>
#include <grunning/boost_fiber.hpp>

int main()
{
	grunning_task *task = nullptr;

	if (grunning::use_scheduling_algorithm())
		return 1;
	boost::fibers::fiber([&task] { task = grunning_task_self(); }).join();
	return !task || task == grunning_task_self();
}
